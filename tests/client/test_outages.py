"""What the client library makes of a real daemon that is away, or has lost its store."""

import json
import subprocess

import pytest

from support.daemon import BUILD, PATIENCE_S, Daemon, wait_for
from support.faults import ride_out_outage
from support.ingest import Sender, history


@pytest.mark.tsan
def test_attachments_made_during_an_outage_arrive_whole(daemon):
    daemon.stop()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([BUILD / "tests/client/attacher"], env=daemon.env, **pipes) as process:
        assert process.stdout.readline() == b"failed\n"
        daemon.start()
        process.stdin.close()
        assert process.wait(PATIENCE_S) == 0

    model = (bytes(range(251)) * 10_000)[:2_500_000]
    episodes = daemon.get("/v1/runs/attacher/episodes")["episodes"]
    assert ["DATA_GAP" in episode["flags"] for episode in episodes] == [False] * 3
    for episode in range(3):
        incident = daemon.get(f"/v1/runs/attacher/worlds/0/incident?episode={episode}")
        stored = {a["name"]: daemon.request(a["url"])[2] for a in incident["attachments"]}
        assert stored == {"model": model, "note": str(episode).encode()}


@pytest.mark.tsan
def test_a_daemon_that_lost_its_store_gets_every_worlds_verdict(daemon):
    with Sender(daemon.env, "kept") as sender:
        sender.do("jam", 3)
        sender.do("step", 100)
        sender.sync()
        daemon.stop()
        daemon.db.unlink()
        daemon.start()
        sender.do("step", 5)
        result = sender.finish()

    stored = history(daemon, "kept")
    assert (stored["run"]["seq"], stored["run"]["frames"]) == (result["seq"], 8 * 105)
    assert all("DATA_GAP" in world["flags"] for world in stored["worlds"])
    assert stored["worlds"][3]["failure"]["rule"] == "hard_depth"


@pytest.mark.tsan
def test_blocking_on_a_tiny_buffer_delivers_every_frame(daemon):
    for run, options in {"roomy": {}, "tiny": {"buffer_bytes": 20_000, "block": True}}.items():
        with Sender(daemon.env, run, **options) as sender:
            sender.do("step", 1000)
            assert sender.finish()["dropped_frames"] == 0
    assert history(daemon, "tiny") == history(daemon, "roomy")


def in_any_order(stored):
    """Episodes of different worlds reach history in another order after a gap."""
    stored["run"].pop("seq")
    for name in ("episodes", "flags"):
        stored[name].sort(key=lambda row: (row["world"], row["episode"], row.get("flag")))
    return stored


@pytest.mark.tsan
def test_gaps_while_the_simulator_goes_on_leave_the_same_history(daemon):
    for run, options in {"roomy": {}, "tiny": {"buffer_bytes": 20_000}}.items():
        with Sender(daemon.env, run, worlds=300, **options) as sender:
            sender.sync()
            sender.do("pace", 500)
            sender.do("step", 900)
            assert (sender.finish()["dropped_frames"] > 0) == (run == "tiny")
    assert in_any_order(history(daemon, "tiny")) == in_any_order(history(daemon, "roomy"))


def test_an_outage_that_outgrows_memory_leaves_exact_totals(daemon):
    totals, _ = ride_out_outage(daemon, 500, episode_steps=20, steps=2000, buffer_bytes=65536)
    assert totals["episode_counts"]["OK"] > 0
    assert "DATA_GAP" not in totals["flag_counts"]


@pytest.mark.parametrize("wrong", ["write " + "x" * 32, "read " + "w" * 32])
def test_a_sender_comes_back_once_its_token_is_mended(tmp_path, wrong):
    tokens, token = tmp_path / "tokens", "w" * 32
    tokens.write_text(f"write {token}\n")
    with Daemon(tmp_path, "--tokens", tokens) as daemon:
        with Sender({**daemon.env, "SIMHEALTH_TOKEN": token}, "r") as sender:
            sender.do("step", 100)
            sender.sync()
            daemon.stop()
            tokens.write_text(wrong + "\n")
            daemon.start()
            wait_for(lambda: sender.do("sync", 5)["trouble"] == "refused")
            sender.do("step", 100)
            daemon.stop()
            tokens.write_text(f"write {token}\n")
            daemon.start()
            assert sender.finish()["dropped_frames"] == 0
        body = daemon.request("/v1/runs/r", headers={"Authorization": f"Bearer {token}"})[2]
    assert json.loads(body)["frames"] == 8 * 200


def test_a_run_that_was_never_accepted_keeps_nobody_waiting(tmp_path):
    (tmp_path / "tokens").write_text("write " + "w" * 32)
    with (
        Daemon(tmp_path, "--tokens", tmp_path / "tokens") as daemon,
        Sender(daemon.env, "r", buffer_bytes=4096, block=True) as sender,
    ):
        assert sender.do("step", 1000)["dropped_frames"] > 0
        result = sender.do("close", 3600)
    assert (result["ok"], result["trouble"]) == (False, "refused")
