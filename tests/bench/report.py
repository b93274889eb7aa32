"""Runs the benchmarks named on the command line, or all, and prints each figure by its target.

Exits 1 if a target is missed.
"""

import importlib
import os
import re
import sys
import tempfile
from pathlib import Path

from support.daemon import BUILD

NAMES = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)


def main(names):
    if unknown := set(names) - set(NAMES):
        sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; there are {', '.join(NAMES)}")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else 'unknown processor'}, {os.cpu_count()} cores")
    missed = []
    for name in names or NAMES:
        print(f"\n{name}", flush=True)
        # Not in /tmp, which may be memory: the store has to reach a real disk.
        with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
            for result in importlib.import_module(f"bench_{name}").measure(Path(scratch)):
                value = f"{result.value:.4g} {result.unit}"
                verdict = "MISSED" if result.missed else "ok" if result.target else ""
                print(f"  {result.measure:<58} {value:>13}  {result.target:<14} {verdict}")
                if result.detail:
                    print(f"      {result.detail}")
                sys.stdout.flush()
                if result.missed:
                    missed.append(result.measure)
    if missed:
        sys.exit("\n  ".join(["\nMissed targets:", *missed]))


if __name__ == "__main__":
    main(sys.argv[1:])
