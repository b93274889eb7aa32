"""Many real simulators at once, and very many worlds."""

import subprocess

import pytest
from support.daemon import SCENES, SIMHEALTH, wait_for
from support.ingest import SYNC, Sender, history, memory_kib, metric, opening, press

RESTING_BOX = """
<mujoco>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 1"/>
    <body pos="0 0 0.05"><freejoint/><geom name="box" type="box" size="0.05 0.05 0.05"/></body>
  </worldbody>
</mujoco>
"""


def test_64_simulators_and_4096_worlds_read_the_same_after_a_kill(daemon, tmp_path):
    healthy = tmp_path / "box.xml"
    healthy.write_text(RESTING_BOX)
    failing = {f"sim{index}" for index in range(0, 64, 5)}
    arguments = {f"sim{index}": [healthy, "--seconds", "1"] for index in range(64)}
    arguments |= {run: [SCENES / "servo_press.xml"] for run in failing}
    arguments["wide"] = [healthy, "--seconds", "0.01", "--worlds", "4096"]
    processes = {
        run: subprocess.Popen(
            [SIMHEALTH, "run", *rest, "--run", run], env=daemon.env, stdout=subprocess.DEVNULL
        )
        for run, rest in arguments.items()
    }
    assert {run: process.wait() for run, process in processes.items()} == {
        run: int(run in failing) for run in arguments
    }

    def everything():
        paths = ["/v1/runs", "/v1/events"]
        lists = [daemon.get_all(path, path.split("/")[-1]) for path in paths]
        return lists, {run: history(daemon, run) for run in arguments}

    before = everything()
    daemon.kill()
    daemon.start()
    assert everything() == before
    assert {run["id"] for run in daemon.get_all("/v1/runs?flag=PEN_FAIL", "runs")} == failing
    assert {run["run"]["state"] for run in before[1].values()} == {"closed"}
    assert [world["status"] for world in before[1]["wide"]["worlds"]] == ["OK"] * 4096


def test_100000_worlds_take_2_kib_each_and_give_it_back(daemon):
    daemon.record({}, [])
    idle_kib = memory_kib(daemon, "VmRSS")
    with Sender(daemon.env, "r", worlds=100_000) as sender:
        sender.do("step", 1)
        sender.sync()
        assert memory_kib(daemon, "VmHWM") - idle_kib <= 2 * 100_000
    wait_for(lambda: memory_kib(daemon, "VmRSS") - idle_kib < 30_000, "the memory to be given back")


@pytest.mark.tsan
def test_a_run_too_large_to_copy_is_stored_as_of_its_seq(daemon):
    """Its parts make it large, so the writer reads the judge itself while the sender waits."""
    with daemon.connect() as connection:
        connection.ask(opening("r", worlds=500))
        for batch in range(40):
            parts = [
                {"name": f"{batch}-{i}".ljust(1000, "."), "body": "." * 1000} for i in range(900)
            ]
            connection.send({"type": "parts", "parts": parts})
        connection.ask(SYNC)
        assert metric(daemon, "memory_bytes") > 64 << 20
        for step in range(20):
            connection.send(*(press(step, step + 1, world)[0] for world in range(500)), SYNC)
        while connection.reply()["seq"] < 40 + 10 * 500:
            pass
        daemon.kill()
    frames = daemon.start().get("/v1/runs/r")["seq"] - 40
    worlds = daemon.get_all("/v1/runs/r/worlds", "worlds")
    assert frames >= 10 * 500
    assert [w["frames"] for w in worlds] == [(frames + 499 - world) // 500 for world in range(500)]
