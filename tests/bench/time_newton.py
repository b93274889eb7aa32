"""For bench_newton.py: CPU time for 4,096 worlds of 17 bodies and 34 shapes, with no contact."""

import json
import statistics
import time

import newton
import warp as wp

import simhealth.newton

WORLDS, PERIOD = 4096, 24


def cpu_s(call):
    started = time.process_time()
    call()
    wp.synchronize()
    return time.process_time() - started


robot = newton.ModelBuilder()
for index in range(17):
    body = robot.add_body(xform=wp.transform((index, 0, 1), wp.quat_identity()))
    robot.add_shape_capsule(body, radius=0.03, half_height=0.1)
    robot.add_shape_box(body, cfg=robot.ShapeConfig(has_shape_collision=False))
builder = newton.ModelBuilder()
builder.replicate(robot, WORLDS)
builder.add_ground_plane()
model = builder.finalize()
step = model.state(), newton.Contacts(16, 0)
observing, scanning = (
    simhealth.newton.watch(model, dt_s=0.005, contacts=step[1], server=None) for _ in range(2)
)

rounds = []
for _ in range(6):
    rounds.append(
        {
            "observe": cpu_s(lambda: observing.observe(*step)),
            "reset": cpu_s(lambda: (observing.reset(0), observing.observe(*step))),
            "scan": cpu_s(lambda: [scanning.scan(*step) for _ in range(PERIOD)]) / PERIOD,
            "collect": cpu_s(scanning.collect) / PERIOD,
        }
    )
print(
    json.dumps({name: statistics.median(each[name] for each in rounds[1:]) for name in rounds[0]})
)
