"""Many real simulators at once, and very many worlds."""

import subprocess

from support.daemon import SCENES, SIMHEALTH, wait_for
from support.ingest import Sender, history, memory_kib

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


def test_a_run_that_is_not_connected_holds_no_memory(daemon):
    daemon.record({}, [])
    idle_kib = memory_kib(daemon)
    with Sender(daemon.env, "r", worlds=30_000, block=True) as sender:
        sender.do("step", 2)
        sender.sync()
        held_kib = memory_kib(daemon) - idle_kib
        assert 0 < held_kib <= 2 * 30_000
    wait_for(lambda: memory_kib(daemon) - idle_kib < held_kib / 2, "the memory to be given back")
