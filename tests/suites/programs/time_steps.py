"""Usage: time_steps.py SUITE TASK STEPS TURN_STEPS

Plays episodes of STEPS steps under random actions, TURN_STEPS of them for each line on standard
input. After each turn it prints the CPU seconds of its steps, and the simulated time at its start.
"""

import itertools
import os
import sys
import time

import tasks

# Two that are compared must share a core, since the cores of a virtual machine differ in speed.
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
task = tasks.make(*sys.argv[1:3])
steps, turn_steps = map(int, sys.argv[3:5])
turns = ((seed, first) for seed in itertools.count() for first in range(0, steps, turn_steps))
for _, (seed, first) in zip(sys.stdin, turns, strict=False):
    if first == 0:
        actions = tasks.random_actions(task, seed, steps)
        task.reset(seed)
    t_s = task.simulator()[1].time
    started_s = time.process_time()
    for action in actions[first : first + turn_steps]:
        task.step(action)
    print("turn", time.process_time() - started_s, t_s, flush=True)
