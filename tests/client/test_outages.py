"""What the client library makes of a real daemon that is away, or has lost its store."""

import subprocess

import pytest

from support.daemon import BUILD, PATIENCE_S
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
    assert ["DATA_GAP" in episode["flags"] for episode in episodes] == [False, True, True]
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
