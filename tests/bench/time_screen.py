"""For bench_gpu: `time_screen.py ROBOT GROUND SERVER [WORLDS]` prints its figures as JSON."""

import json
import sys
import time
from collections import Counter

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

import simhealth
from support.walkers import DECIMATION, Walkers

PERIOD = 24
SAMPLES = 256


def scatter(walkers, data):
    """Starts the worlds at all stages of their episodes, as in the middle of training."""
    host = mujoco.MjData(walkers.model)
    states = []
    while len(states) < SAMPLES:
        mujoco.mj_resetData(walkers.model, host)
        host.qpos[:] = walkers.starts(1)
        for action in range(250):
            if walkers.have_fallen(host.qpos[np.newaxis])[0]:
                break
            if action % 10 == len(states) % 7:
                states.append((host.qpos.copy(), host.qvel.copy()))
            host.ctrl[:] = walkers.actions(1)
            mujoco.mj_step(walkers.model, host, DECIMATION)
    for array, values in zip((data.qpos, data.qvel), zip(*states, strict=True), strict=True):
        array.assign(np.resize(np.array(values, np.float32), array.shape))


def captured(*calls):
    with wp.ScopedCapture() as capture:
        for call in calls:
            call()
    return lambda: wp.capture_launch(capture.graph)


def on_the_cpu(walkers, data, w, step, mask):
    """The CPU time of each part, and of the thread that sends."""
    parts = {"step": captured(step), "scan": captured(w.scan), "collect": w.collect}
    reset = captured(lambda: w.reset(mask))
    spent = Counter()

    def timed(name, call):
        started = time.thread_time()
        call()
        spent[name] += time.thread_time() - started

    for period in range(5):
        if period == 1:  # The first has every world's first step, and loads the kernels.
            spent.clear()
            before, others_s = w.screened, time.process_time() - time.thread_time()
        for _ in range(PERIOD // DECIMATION):
            mask.assign(walkers.drive(data))
            timed("scan", reset)
            for name in ("step", "scan") * DECIMATION:
                timed(name, parts[name])
        timed("collect", w.collect)
    spent["sender"] = time.process_time() - time.thread_time() - others_s
    shares = {name: spent[name] / spent["step"] for name in ("scan", "collect", "sender")}
    return shares, spent["step"], before


def on_a_gpu(walkers, data, w, step, mask):
    """The wall time of the same stretches of steps, with and without watching them."""
    plain = captured(*[step] * DECIMATION)
    watched = captured(lambda: w.reset(mask), *[step, w.scan] * DECIMATION)
    state = (data.qpos, data.qvel, data.qacc_warmstart, data.time)
    start = [wp.clone(array) for array in state]
    script = []
    for _ in range(20 * PERIOD // DECIMATION):
        ended = wp.array(walkers.drive(data), dtype=wp.bool)
        script.append([ended, *(wp.clone(array) for array in (data.qpos, data.qvel, data.ctrl))])
        plain()

    def play(graph):
        for array, values in zip(state, start, strict=True):
            wp.copy(array, values)
        wp.synchronize()
        started = time.perf_counter()
        for action, inputs in enumerate(script, 1):
            for array, values in zip((mask, data.qpos, data.qvel, data.ctrl), inputs, strict=True):
                wp.copy(array, values)
            graph()
            if graph is watched and action * DECIMATION % PERIOD == 0:
                w.collect(wait=False)
        wp.synchronize()
        return time.perf_counter() - started

    play(watched)
    w.collect(wait=True)
    before = w.screened
    plain_s, watched_s = np.sum([(play(plain), play(watched)) for _ in range(3)], axis=0)
    w.collect(wait=True)
    return {"added": watched_s / plain_s - 1}, plain_s, before


def main(robot, ground, server, worlds=4096):
    walkers = Walkers(robot, ground)
    model = mjw.put_model(walkers.model)
    model.opt.warn_overflow = 0  # Printing would count as part of the step.
    data = mjw.make_data(walkers.model, nworld=int(worlds), **walkers.room)
    scatter(walkers, data)
    mask = wp.zeros(data.nworld, dtype=wp.bool)
    device = wp.get_device()
    with simhealth.warp.watch(walkers.model, model, data, name=robot, server=server) as w:
        measure = on_a_gpu if device.is_cuda else on_the_cpu
        shares, step_s, before = measure(walkers, data, w, lambda: mjw.step(model, data), mask)
        totals = {name: count - before[name] for name, count in w.screened.items()}
        assert not any("DATA_GAP" in w.health(world)["seen_flags"] for world in range(w.worlds))
    figures = {
        "device": device.name,
        "worlds": data.nworld,
        "step_us": step_s / totals["steps"] * 1e6,
        "bytes": totals["bytes"] / totals["steps"],
        "judged": totals["judged_steps"] / totals["steps"],
    }
    print(json.dumps(figures | shares))


if __name__ == "__main__":
    main(*sys.argv[1:])
