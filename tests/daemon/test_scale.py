"""Many real simulators at once, and very many worlds."""

import subprocess

import pytest

from support.daemon import SCENES, SIMHEALTH, frame, wait_for
from support.ingest import SYNC, Sender, history, memory_kib, metric, opening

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
    """Its fits make it large, so the writer reads the judge itself while the sender waits."""
    fit = {
        "peg": ["p"],
        "bore": ["b"],
        "peg_diameter_m": 1,
        "bore_diameter_m": 2,
        "engagement_m": 1,
    }
    policy = {"fits": [{**fit, "name": f"fit{index}"} for index in range(64)]}
    idle, busy = 2500, 20
    with daemon.connect() as connection:
        connection.ask(opening("r", worlds=busy + idle, policy=policy))
        connection.send(*(frame(0, world=busy + index) for index in range(idle)))
        connection.ask(SYNC)
        assert metric(daemon, "memory_bytes") > 64 << 20
        for step in range(60):
            connection.send(*(frame(step, world=world) for world in range(busy)), SYNC)
            if step % 10 == 0:
                connection.reply()
        daemon.kill()
    frames = daemon.start().get("/v1/runs/r")["seq"] - idle
    worlds = daemon.get(f"/v1/runs/r/worlds?limit={busy}")["worlds"]
    assert frames >= 6 * busy
    assert [w["frames"] for w in worlds] == [len(range(w, frames, busy)) for w in range(busy)]
