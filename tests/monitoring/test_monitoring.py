"""The shipped Prometheus and Grafana files, against promtool and a Prometheus that scrapes."""

import json
import re
import socket
import subprocess
import urllib.parse
import urllib.request

import pytest
import yaml

from support.daemon import ROOT, Daemon, frame, wait_for
from support.fleet_view import View

CONFIG = ROOT / "deploy/prometheus/prometheus.yml"
ALERTS = ROOT / "deploy/prometheus/alerts.yml"
ALERT_TESTS = ROOT / "tests/monitoring/alerts_test.yml"
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
GRAFANA = json.loads((ROOT / "deploy/grafana/simhealth.json").read_text())
PANEL_QUERIES = [
    target["expr"].replace("$instance", ".*").replace("$__rate_interval", "5m")
    for panel in GRAFANA["panels"]
    for target in panel["targets"]
]
TOKEN = "a-token-for-prometheus"
AWKWARD = ["<b>x</b>", 'a"b', "=1+1", "板", "new\nline\\"]


def promtool(*arguments, stdin=None):
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def fail_an_episode(daemon, text, **opening):
    """Records a run with `text` as its name, a tag and a part."""
    frames = [frame(step / 100, (text, "floor", 0.05)) for step in range(5)]
    daemon.record({"name": text, "tags": {text: text}, **opening}, frames)


def series_of(daemon):
    lines = daemon.request("/metrics")[2].decode().splitlines()
    return {line.rsplit(" ", 1)[0] for line in lines if not line.startswith("#")}


class Prometheus:
    """Runs the shipped configuration, changed only in its target, pace and token."""

    def __init__(self, folder, daemon, view):
        (folder / "token").write_text(TOKEN)
        config = yaml.safe_load(CONFIG.read_text())
        config["global"] = {"evaluation_interval": "200ms"}
        config["rule_files"] = [str(CONFIG.parent / name) for name in config["rule_files"]]
        config["scrape_configs"][0].update(
            scrape_interval="500ms",
            static_configs=[{"targets": [daemon.http, view.http]}],
            authorization={"credentials_file": str(folder / "token")},
        )
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.daemon = daemon
        self.log = folder / "prometheus.log"
        options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["prometheus", *options, f"--web.listen-address={self.address}"],
                cwd=folder,
                stderr=log,
            )

    def ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return "ready to receive" in self.log.read_text()

    def get(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.address}/api/v1/{path}") as response:
            return json.load(response)["data"]

    def query(self, expression):
        return self.get("query?" + urllib.parse.urlencode({"query": expression}))["result"]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("prometheus")
    (folder / "tokens").write_text(f"read {TOKEN}\nwrite another-{TOKEN}\n")
    (folder / "tokens").chmod(0o600)
    fleet = postgres.create_database()
    tokens = "--tokens", folder / "tokens"
    with (
        Daemon(folder, *tokens, "--ship", fleet.uri) as daemon,
        View(folder, fleet.uri, *tokens) as view,
    ):
        server = Prometheus(folder, daemon, view)
        try:
            wait_for(server.ready, "Prometheus to start")
            wait_for(lambda: server.query("rate(simhealth_frames_total[5m])"), "two scrapes")
            wait_for(lambda: server.query("simhealth_fleet_store_bytes"), "the view's metrics")
            yield server
        finally:
            server.process.terminate()
            server.process.wait()


def test_promtool_accepts_the_configuration_and_passes_the_rules():
    promtool("check", "config", CONFIG)
    promtool("test", "rules", ALERT_TESTS)


def test_every_alert_is_tested_and_documented():
    for page in (ALERT_TESTS, ROOT / "docs/operating/monitoring.md"):
        named = set(re.findall(r"Simhealth[A-Z]\w+", page.read_text()))
        assert named == {rule["alert"] for rule in RULES}, page


def test_metrics_are_well_formed_and_bounded_whatever_the_runs(daemon):
    before = series_of(daemon)
    for text in AWKWARD:
        fail_an_episode(daemon, text)
    metrics = daemon.request("/metrics")[2]
    promtool("check", "metrics", stdin=metrics)
    assert f'simhealth_runs{{state="closed"}} {len(AWKWARD)}\n'.encode() in metrics
    assert series_of(daemon) == before


def test_the_scraped_daemon_feeds_every_rule_and_panel_and_a_failure_fires(prometheus):
    expressions = [rule["expr"] for rule in RULES] + PANEL_QUERIES
    expressions += [variable["query"] for variable in GRAFANA["templating"]["list"]]
    selectors = set(re.findall(r"(?:simhealth_\w+|\bup\b)(?:\{[^}]*\})?", " ".join(expressions)))
    assert len(selectors) > len(RULES)
    assert [each for each in selectors if not prometheus.query(each)] == []
    assert [each for each in PANEL_QUERIES if not prometheus.query(each)] == []
    assert prometheus.query('ALERTS{alertstate="firing"}') == []

    fail_an_episode(prometheus.daemon, "cube", token=f"another-{TOKEN}")
    [alert] = wait_for(lambda: prometheus.query('ALERTS{alertstate="firing"}'), "an alert")
    assert alert["metric"]["alertname"] == "SimhealthEpisodesFailed"
    assert alert["metric"]["flag"] == "PEN_FAIL"
    health = {
        rule["health"] for group in prometheus.get("rules")["groups"] for rule in group["rules"]
    }
    assert health == {"ok"}
