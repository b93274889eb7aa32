"""Usage: time_steps.py SUITE TASK STEPS

For each seed on standard input, plays that episode and prints the CPU seconds of its steps.
"""

import sys
import time

import tasks

task = tasks.make(*sys.argv[1:3])
for seed in map(int, sys.stdin):
    actions = tasks.random_actions(task, seed, int(sys.argv[3]))
    task.reset(seed)
    started_s = time.process_time()
    for action in actions:
        task.step(action)
    print("cpu_s", time.process_time() - started_s, flush=True)
