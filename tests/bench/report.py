"""Runs the benchmarks named on the command line, or all, and prints each figure by its target.

A benchmark is a file bench_NAME.py with one or both of two generators of results, each given a
scratch folder: `headline` has its rows of the closing table, and `measure` has the rest. The name
`headline` runs only the first kind, of the other names or of all. Exits 1 if a target is missed or
a benchmark breaks, but only after running the others.
"""

import importlib
import os
import re
import sys
import tempfile
import traceback
from pathlib import Path

from harness import Headline

from support.daemon import BUILD

NAMES = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)


def print_result(result):
    value = f"{result.value:.4g} {result.unit}"
    verdict = "MISSED" if result.missed else "ok" if result.target else ""
    print(f"  {result.measure:<58} {value:>13}  {result.target:<14} {verdict}")
    if result.detail:
        print(f"      {result.detail}")
    sys.stdout.flush()


def run(name, stages):
    module = importlib.import_module(f"bench_{name}")
    generators = [getattr(module, stage) for stage in stages if hasattr(module, stage)]
    if generators:
        print(f"\n{name}", flush=True)
    for generator in generators:
        # Not in /tmp, which may be memory: the store has to reach a real disk.
        with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
            for result in generator(Path(scratch)):
                print_result(result)
                yield result


def with_unit(text, unit):
    return f"{text}%" if unit == "%" else f"{text} {unit}"


def measured_cell(result):
    figure = with_unit(f"{result.value:.3g}", result.unit)
    return f"**{figure}** (missed)" if result.missed else figure


def print_table(results):
    """In Markdown. Where several results share a row, it gives them in the order of measuring."""
    print("\n| measure | measured | target |\n| --- | --- | --- |")
    for row in Headline:
        own = [result for result in results if result.headline is row]
        measured = " and ".join(map(measured_cell, own)) or "not run"
        targets = dict.fromkeys(with_unit(result.target, result.unit) for result in own)
        print(f"| {row.value} | {measured} | {' and '.join(targets)} |")


def main(arguments):
    stages = ["headline"] if "headline" in arguments else ["headline", "measure"]
    names = [name for name in arguments if name != "headline"]
    if unknown := set(names) - set(NAMES):
        known = ", ".join(["headline", *NAMES])
        sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; there are {known}")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else 'unknown processor'}, {os.cpu_count()} cores")
    results, broken = [], []
    for name in names or NAMES:
        try:
            for result in run(name, stages):
                results.append(result)
        except Exception:
            traceback.print_exc()
            broken.append(name)
    if any(result.headline for result in results):
        print_table(results)
    missed = [result.measure for result in results if result.missed]
    for title, items in (("Missed targets", missed), ("Benchmarks that broke", broken)):
        if items:
            print(f"\n{title}:", *items, sep="\n  ")
    sys.exit(1 if missed or broken else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
