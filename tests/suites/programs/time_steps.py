"""Usage: time_steps.py SUITE TASK STEPS TURN_STEPS

Plays episodes of STEPS steps under random actions, TURN_STEPS of them for each line on standard
input. After each turn it prints the CPU seconds of its steps, and the simulated time at its start.
Other threads may do a turn's work after it, so all of their time counts, between turns too.
"""

import itertools
import os
import sys
import time

import tasks


def other_threads_s():
    return time.process_time() - time.thread_time()


# Two that are compared must share a core, since the cores of a virtual machine differ in speed.
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
task = tasks.make(*sys.argv[1:3])
steps, turn_steps = map(int, sys.argv[3:5])
turns = ((seed, first) for seed in itertools.count() for first in range(0, steps, turn_steps))
counted_s = other_threads_s()
for _, (seed, first) in zip(sys.stdin, turns, strict=False):
    if first == 0:
        actions = tasks.random_actions(task, seed, steps)
        task.reset(seed)
    t_s = task.simulator()[1].time
    started_s = time.thread_time()
    for action in actions[first : first + turn_steps]:
        task.step(action)
    own_s = time.thread_time() - started_s
    others_s = other_threads_s() - counted_s
    counted_s += others_s
    print("turn", own_s + others_s, t_s, flush=True)
