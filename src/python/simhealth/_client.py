"""Reads run history from the daemon's HTTP API."""

import json
import os
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping
from datetime import UTC, datetime
from http.client import HTTPException
from typing import Any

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

    `url` and `token` default to SIMHEALTH_URL and SIMHEALTH_TOKEN. Wherever a method takes a run,
    that is an id, or a name for its newest run.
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
        name: str | None = None,
        worst_status: str | None = None,
        flag: str | None = None,
        state: str | None = None,
        tags: Tags | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        limit: int | None = None,
    ) -> list[Row]:
        """Runs, newest first. A datetime without a time zone is local time."""
        filters = {
            "name": name,
            "worst_status": worst_status,
            "flag": flag,
            "state": state,
            "tag": _tag_filters(tags),
            "since": _rfc3339(since),
            "until": _rfc3339(until),
        }
        return self._list("/v1/runs", "runs", filters, limit)

    def run(self, run: str) -> Row:
        """One run, with its policy and totals."""
        if not isinstance(run, str):
            raise TypeError(f"run must be an id or a name, not {type(run).__name__}")
        # Other text cannot be an id, and might read as another route.
        if run[:1].isalnum() and "/" not in run:
            try:
                return self._get(f"/v1/runs/{urllib.parse.quote(run)}", {})
            except QueryError as error:
                if error.status not in (400, 404):
                    raise
        newest = self.runs(name=run, limit=1) if run else []
        if not newest:
            raise QueryError(f"no run has the id or name {run!r}", "not_found", 404)
        return newest[0]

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
        """A run's ended episodes, oldest first."""
        path = f"/v1/runs/{self.run(run)['id']}/episodes"
        return self._list(path, "episodes", {"world": world, "flag": flag}, limit)

    def compare(
        self,
        metric: str,
        rows: str,
        cols: str | None = None,
        *,
        name: str | None = None,
        tags: Tags | None = None,
    ) -> list[Row]:
        """One row for each cell of a table of `metric` by the tags `rows` and `cols`."""
        query = {"metric": metric, "rows": rows, "cols": cols, "name": name}
        cells: list[Row] = self._get("/v1/compare", {**query, "tag": _tag_filters(tags)})["cells"]
        return cells

    def _list(
        self, path: str, plural: str, filters: Mapping[str, object], limit: int | None
    ) -> list[Row]:
        if limit is not None and limit < 0:
            raise ValueError(f"limit must be 0 or more, not {limit}")
        rows: list[Row] = []
        cursor = None
        while limit is None or len(rows) < limit:
            wanted = _PAGE_ROWS if limit is None else min(_PAGE_ROWS, limit - len(rows))
            page = self._get(path, {**filters, "limit": wanted, "cursor": cursor})
            rows += page[plural]
            if (cursor := page["next_cursor"]) is None:
                break
        return rows

    def _get(self, path: str, query: Mapping[str, object]) -> Row:
        given = {key: value for key, value in query.items() if value is not None}
        encoded = urllib.parse.urlencode(given, doseq=True, quote_via=urllib.parse.quote)
        request = urllib.request.Request(self.url + path + (f"?{encoded}" if encoded else ""))
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with self._opener().open(request, timeout=self._timeout_s) as response:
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
