"""Reads and looks after run history, through the daemon's HTTP API."""

import json
import os
import urllib.error
import urllib.parse
import urllib.request
import warnings
from collections.abc import Mapping
from datetime import UTC, datetime
from http.client import HTTPException
from typing import Any, NoReturn

from ._judged import DaemonWarning
from ._options import Tags, tag_text
from ._world import parse

Row = dict[str, Any]

_PAGE_ROWS = 1000


class QueryError(Exception):
    """The daemon refused a query, or could not be reached (then `status` is None)."""

    def __init__(self, message: str, code: str = "unreachable", status: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


class Client:
    """Lists come back whole, as plain dicts: `pandas.DataFrame(client.episodes(run))`.

    `url` and `token` default to SIMHEALTH_URL and SIMHEALTH_TOKEN. A name stands for its newest
    group in `group`, `episodes`, `outcomes`, `pin`, `unpin` and `group=`, and otherwise for
    its newest run. To a daemon of release 0.1.0, each run is a group by itself. In a fleet, a
    run is also ID@HOST, and `host=` filters by where it was judged.
    """

    def __init__(
        self, url: str | None = None, *, token: str | None = None, timeout_s: float = 30.0
    ) -> None:
        url = url or os.environ.get("SIMHEALTH_URL") or "http://127.0.0.1:7451"
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise ValueError(f"url must start with http:// or https://, not {url!r}")
        self._token = token or os.environ.get("SIMHEALTH_TOKEN")
        self._timeout_s = timeout_s

    def runs(
        self,
        *,
        group: str | None = None,
        name: str | None = None,
        host: str | None = None,
        worst_status: str | None = None,
        flag: str | None = None,
        state: str | None = None,
        tags: Tags | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        limit: int | None = None,
    ) -> list[Row]:
        """Runs, newest first. A datetime without a time zone is local time."""
        query: Row = {"name": name, "worst_status": worst_status, "flag": flag, "state": state}
        query |= {"host": host, **_spelled(tags, since, until)}
        if group is None:
            return self._list("/v1/runs", "runs", query, limit)
        found = self.group(group)
        if "run_counts" in found:
            return self._list("/v1/runs", "runs", {**query, "group": found["id"]}, limit)
        # This daemon has no groups, so the one that was found is a run.
        alike = self._list("/v1/runs", "runs", {**query, "search": found["id"]}, None)
        return [run for run in alike if run["id"] == found["id"]][:limit]

    def groups(
        self,
        *,
        name: str | None = None,
        host: str | None = None,
        worst_status: str | None = None,
        flag: str | None = None,
        state: str | None = None,
        tags: Tags | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        limit: int | None = None,
    ) -> list[Row]:
        """Groups, newest first. A group is the runs that one launch opened under one name."""
        query: Row = {"name": name, "worst_status": worst_status, "flag": flag, "state": state}
        query |= {"host": host, **_spelled(tags, since, until)}
        try:
            return self._list("/v1/groups", "groups", query, limit)
        except QueryError as error:
            if error.status != 404:
                raise
        return [_group_of_one(run) for run in self._list("/v1/runs", "runs", query, limit)]

    def hosts(self) -> list[Row]:
        """The daemons that ship to a fleet, with their last heartbeat, lag and losses."""
        return self._list("/v1/hosts", "hosts", {}, None)

    def run(self, run: str) -> Row:
        """One run, with its policy, totals and findings."""
        return self._find("run", run) or _not_found("run", run)

    def group(self, group: str) -> Row:
        """One group, with its totals and findings over all its runs."""
        if found := self._find("group", group):
            return found
        run = self._find("run", group)
        if run is None or "group" in run:
            _not_found("group", group)
        return _group_of_one(run)

    def worlds(
        self,
        run: str,
        *,
        status: str | None = None,
        flag: str | None = None,
        limit: int | None = None,
    ) -> list[Row]:
        """Each world of a run as it is now, or as it was when the run closed."""
        path = f"/v1/runs/{self.run(run)['id']}/worlds"
        return self._list(path, "worlds", {"status": status, "flag": flag}, limit)

    def episodes(
        self,
        run: str,
        *,
        world: int | None = None,
        flag: str | None = None,
        limit: int | None = None,
    ) -> list[Row]:
        """The ended episodes of a run or a group, oldest first, with their `run` and `outcome`.

        If the daemon has kept only a sample of them, a DaemonWarning says of how many.
        """
        path, found = self._subject(run)
        rows = self._list(f"{path}/episodes", "episodes", {"world": world, "flag": flag}, limit)
        for row in rows:  # a daemon without groups gives neither
            row.setdefault("run", found["id"])
            row.setdefault("outcome", {})
        return rows

    def sample(self, run: str) -> Row | None:
        """How many of a run's or a group's episodes are kept, and why; None if all are."""
        sample: Row | None = self._get(f"{self._subject(run)[0]}/episodes", {"limit": 1}).get(
            "sample"
        )
        return sample

    def outcomes(self, run: str) -> Row:
        """Flagged against clean episodes of a run or a group, by outcome, and their trend."""
        path, found = self._subject(run)
        if "group" not in found:
            message = f"simhealthd at {self.url} is too old to keep outcomes: upgrade it"
            raise QueryError(message, "not_found", 404)
        return self._get(f"{path}/outcomes", {})

    def causes(
        self,
        *,
        part: str | None = None,
        flag: str | None = None,
        run: str | None = None,
        group: str | None = None,
        name: str | None = None,
        host: str | None = None,
        worst_status: str | None = None,
        state: str | None = None,
        search: str | None = None,
        tags: Tags | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        limit: int | None = None,
    ) -> list[Row]:
        """Each flag with its pair or joint, across runs, by failed episodes. `part` is a glob."""
        query: Row = {"part": part, "flag": flag, "run": run, "group": group, "name": name}
        query |= {"worst_status": worst_status, "state": state, "search": search, "host": host}
        try:
            return self._list("/v1/causes", "causes", query | _spelled(tags, since, until), limit)
        except QueryError as error:
            if not str(error).startswith("there is no route"):
                raise
        message = f"simhealthd at {self.url} is too old to count causes: upgrade it"
        raise QueryError(message, "not_found", 404)

    def compare(
        self,
        metric: str,
        rows: str,
        cols: str | None = None,
        *,
        name: str | None = None,
        host: str | None = None,
        tags: Tags | None = None,
    ) -> list[Row]:
        """One row for each cell of a table of `metric` by the tags `rows` and `cols`."""
        query = {"metric": metric, "rows": rows, "cols": cols, "name": name, "host": host}
        cells: list[Row] = self._get("/v1/compare", {**query, "tag": _tag_filters(tags)})["cells"]
        return cells

    def pin(self, run: str, note: str | None = None) -> list[str]:
        """Keeps a run, or all those of a group, from retention and deletes. Returns their ids."""
        return [self._change("PUT", f"{each}/pin", note=note)["pinned"] for each in self._ids(run)]

    def unpin(self, run: str) -> list[str]:
        """Removes the pin and the note of a run, or of all those of a group. Returns their ids."""
        return [self._change("DELETE", f"{each}/pin")["unpinned"] for each in self._ids(run)]

    def close_run(self, run: str) -> str:
        """Closes a run that is stale or disconnected, and returns its id."""
        return str(self._change("PUT", f"{_id_to_change(self.run(run), run)}/close")["closed"])

    def delete(self, run: str) -> str:
        """Deletes a run that is neither connected nor pinned, for good, and returns its id."""
        return str(self._change("DELETE", _id_to_change(self.run(run), run))["deleted"])

    def _change(self, method: str, path: str, **query: object) -> Row:
        return self._request(method, f"/v1/runs/{path}", query)

    def _ids(self, text: str) -> list[str]:
        """The id of the run that is meant, or those of the group's runs."""
        _, found = self._subject(text)
        runs = self.runs(group=found["id"]) if "run_counts" in found else [found]
        return [_id_to_change(run, text) for run in runs]

    def _find(self, kind: str, text: str) -> Row | None:
        """The run or group that has this id, or else the newest of this name."""
        if not isinstance(text, str):
            raise TypeError(f"{kind} must be an id or a name, not {type(text).__name__}")
        try:
            # Other text cannot be an id, and might read as another route.
            if text[:1].isalnum() and "/" not in text:
                return self._get(f"/v1/{kind}s/{urllib.parse.quote(text)}", {})
            newest = self._list(f"/v1/{kind}s", f"{kind}s", {"name": text}, 1) if text else []
        except QueryError as error:
            if error.status not in (400, 404):
                raise
            return None
        return newest[0] if newest else None

    def _subject(self, text: str) -> tuple[str, Row]:
        """The path and the summary of the run with this id, or else of the group that is meant."""
        run = self._find("run", text)
        if run and (_is_id(text, run) or "group" not in run):
            return f"/v1/runs/{run['id']}", run
        group = self._find("group", text) or _not_found("run or group", text)
        return f"/v1/groups/{group['id']}", group

    def _list(
        self, path: str, plural: str, filters: Mapping[str, object], limit: int | None
    ) -> list[Row]:
        if limit is not None and limit < 0:
            raise ValueError(f"limit must be 0 or more, not {limit}")
        rows: list[Row] = []
        cursor = sample = None
        while limit is None or len(rows) < limit:
            wanted = _PAGE_ROWS if limit is None else min(_PAGE_ROWS, limit - len(rows))
            page = self._get(path, {**filters, "limit": wanted, "cursor": cursor})
            rows += page[plural]
            sample = page.get("sample")
            if (cursor := page["next_cursor"]) is None:
                break
        if sample:
            text = f"simhealth: these {plural} are a sample: {sample['summary']}"
            warnings.warn(text, DaemonWarning, stacklevel=3)
        return rows

    def _get(self, path: str, query: Mapping[str, object]) -> Row:
        answer = self._request("GET", path, query)
        if warning := answer.get("warning"):
            warnings.warn(f"simhealth: {warning}", DaemonWarning, stacklevel=1)
        return answer

    def _request(self, method: str, path: str, query: Mapping[str, object]) -> Row:
        given = {key: value for key, value in query.items() if value is not None}
        encoded = urllib.parse.urlencode(given, doseq=True, quote_via=urllib.parse.quote)
        url = self.url + path + (f"?{encoded}" if encoded else "")
        request = urllib.request.Request(url, method=method)
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with self._opener().open(request, timeout=self._timeout_s) as response:
                if response.headers.get("Simhealth-Store") == "failing":
                    text = f"simhealth: the store at {self.url} is failing, so this may be old"
                    warnings.warn(text, DaemonWarning, stacklevel=1)
                return parse(response.read().decode())
        except urllib.error.HTTPError as refusal:
            raise _refused(refusal) from None
        except (OSError, HTTPException, json.JSONDecodeError, UnicodeDecodeError) as error:
            cause = getattr(error, "reason", error)
            raise QueryError(f"no answer from simhealthd at {self.url}: {cause}") from None

    def _opener(self) -> urllib.request.OpenerDirector:
        # A proxy from the environment could not reach this machine's loopback.
        local = urllib.parse.urlsplit(self.url).hostname in ("127.0.0.1", "::1", "localhost")
        return urllib.request.build_opener(urllib.request.ProxyHandler({} if local else None))


def _spelled(tags: Tags | None, since: datetime | str | None, until: datetime | str | None) -> Row:
    return {"tag": _tag_filters(tags), "since": _rfc3339(since), "until": _rfc3339(until)}


def _is_id(text: str, run: Row) -> bool:
    """Whether the text found this run as an id, of which it has several in a fleet."""
    return text == run["id"] or text not in (run["name"], run.get("group"))


def _id_to_change(run: Row, given: str) -> str:
    """An id that was given goes as it is, so that a fleet can refuse one that two runs share."""
    return given if _is_id(given, run) else str(run.get("full_id", run["id"]))


def _group_of_one(run: Row) -> Row:
    return {**run, "group": run["id"], "runs": 1, "newest_run": run["id"]}


def _not_found(kind: str, text: str) -> NoReturn:
    raise QueryError(f"no {kind} has the id or name {text!r}", "not_found", 404)


def _refused(refusal: urllib.error.HTTPError) -> QueryError:
    with refusal:
        try:
            error = json.load(refusal)["error"]
            return QueryError(error["message"], error["code"], refusal.code)
        except (ValueError, KeyError, TypeError, OSError):
            return QueryError(f"{refusal.url}: {refusal}", "http_error", refusal.code)


def _tag_filters(tags: Tags | None) -> list[str]:
    return [f"{key}:{tag_text(key, value)}" for key, value in (tags or {}).items()]


def _rfc3339(time: datetime | str | None) -> str | None:
    if isinstance(time, datetime):
        return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return time
