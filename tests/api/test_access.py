"""Tokens, the Host rule, other origins, and the dashboard's files."""

import json

import pytest

from support.contract import SPEC, CheckedDaemon

pytestmark = pytest.mark.asan
ORIGIN = "https://grafana.example"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def guarded(new_daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "tokens").write_text("read r-secret\nwrite w-secret\n")
    arguments = ["--tokens", folder / "tokens", "--host-names", "sim.example"]
    with new_daemon(folder, *arguments, "--cors-origins", f"http://a, {ORIGIN}/") as daemon:
        yield daemon
    assert "secret" not in daemon.log.read_text()


def test_every_route_needs_a_token_unless_its_description_says_not(guarded):
    for template, operations in SPEC["paths"].items():
        path = template.format(run="r", group="g", world=0)
        for method in operations.keys() - {"parameters"}:
            status, headers, _ = guarded.request(path, method.upper())
            if operations[method].get("security") == []:
                assert status == 200, template
            else:
                assert (status, headers["WWW-Authenticate"]) == (401, "Bearer"), template


@pytest.mark.parametrize("token", ["", "r-secre", "r-secret2", "R-SECRET", "r" * 600])
def test_a_near_miss_is_no_token(guarded, token):
    assert guarded.error("/v1/runs", headers=bearer(token))[:2] == (401, "unauthorized")


def test_only_a_write_token_deletes_or_backs_up(guarded):
    is_fleet = json.loads(guarded.request("/v1/daemon", headers=bearer("r-secret"))[2])["fleet"]
    guarded.record({"run": "r", "token": "w-secret"}, [])
    assert guarded.request("/v1/runs/r", headers={"Authorization": "bearer r-secret"})[0] == 200
    for path, method in (("/v1/backup", "GET"), ("/v1/runs/r", "DELETE")):
        assert guarded.error(path, method, bearer("r-secret"))[:2] == (403, "forbidden")
    assert guarded.request("/v1/backup", "GET", bearer("w-secret"))[0] == (404 if is_fleet else 200)
    assert guarded.request("/v1/runs/r", "DELETE", bearer("w-secret"))[0] == 200


@pytest.mark.parametrize(
    "text",
    [
        b"# ours\n\n  read \t x  # the dashboard\nwrite y",
        b"\xef\xbb\xbfread x\r\nwrite y\r\n",
        b"read x\rwrite y\r",
        "read x\r\nwrite y\r\n".encode("utf-16"),
    ],
)
def test_token_files_as_editors_save_them(tmp_path, text):
    (tmp_path / "tokens").write_bytes(text)
    with CheckedDaemon(tmp_path, "--tokens", tmp_path / "tokens") as daemon:
        statuses = [daemon.request("/v1/runs/r", "DELETE", bearer(token))[0] for token in "xyz"]
    assert statuses == [403, 404, 401]


@pytest.mark.parametrize("host", ["localhost", "LocalHost:1", "127.0.0.2:7451", "[::1]:7451"])
def test_loopback_answers_to_its_own_names(guarded, host):
    assert guarded.request("/healthz", headers={"Host": host})[0] == 200


@pytest.mark.parametrize("host", ["other.example", "127.0.0.1.example", "localhost.example:1", ""])
def test_loopback_refuses_other_names_unless_they_are_listed(guarded, host):
    for path in ("/", "/v1/runs"):
        assert guarded.error(path, headers={"Host": host})[:2] == (403, "bad_host")
    assert guarded.request("/", headers={"Host": "sim.example:443"})[0] == 200


def test_listed_origins_may_read(guarded):
    status, headers, _ = guarded.request("/v1/runs", "OPTIONS", {"Origin": ORIGIN})
    assert (status, headers["Access-Control-Allow-Methods"]) == (204, "GET")
    assert "Authorization" in headers["Access-Control-Allow-Headers"]
    for origin, allowed in ((ORIGIN, ORIGIN), (ORIGIN + ".test", None), ("null", None)):
        headers = guarded.request("/v1/runs", headers={"Origin": origin})[1]
        assert headers["Access-Control-Allow-Origin"] == allowed


def test_no_origin_may_by_default(history):
    for method in ("GET", "OPTIONS"):
        headers = history.request("/v1/runs", method, {"Origin": ORIGIN})[1]
        assert "Access-Control-Allow-Origin" not in headers


def test_the_dashboard_may_load_only_from_the_daemon(history):
    _, headers, _ = history.request("/?from=bookmark")
    policy = dict(rule.split(" ", 1) for rule in headers["Content-Security-Policy"].split("; "))
    assert (policy["default-src"], policy["script-src"]) == ("'none'", "'self'")
    assert headers["X-Content-Type-Options"] == "nosniff"
