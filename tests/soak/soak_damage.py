"""A zeroed page in each of a hundred stores, each page of one store in turn, and random bytes."""

import collections
import os
import shutil

from support.cli import Cli
from support.daemon import Daemon
from support.damage import (
    check_repair,
    check_that_it_serves,
    contents,
    fill_store,
    page_map,
    repair_random_bytes,
    survive_a_zeroed_page,
    zero_page,
)


def test_a_zeroed_page_in_100_stores(tmp_path):
    results = [survive_a_zeroed_page(tmp_path / str(seed), seed) for seed in range(100)]
    titles = (
        "the page",
        "the daemon started on it",
        "under a running daemon",
        "repair listed a loss",
    )
    for title, values in zip(titles, zip(*results, strict=True), strict=True):
        print(f"\n{title}:", *collections.Counter(values).most_common(), sep="\n  ")


def test_each_page_of_a_store_is_repaired(tmp_path):
    with Daemon(tmp_path) as daemon:
        fill_store(daemon, seed=100)
    before = contents(daemon.db)
    kinds, touched = page_map(daemon.db)
    for page, kind in kinds.items():
        damaged = shutil.copy(daemon.db, tmp_path / "damaged.db")
        zero_page(damaged, page)
        repaired, _ = check_repair(Cli(tmp_path, os.environ), damaged, before, kind, touched[page])
        check_that_it_serves(tmp_path / "after", repaired, set(before) - {None})
        shutil.rmtree(tmp_path / "after")
    print(f"\n{len(kinds)} pages zeroed in turn")


def test_random_bytes_are_repaired(tmp_path):
    with Daemon(tmp_path) as daemon:
        fill_store(daemon, seed=1)
    for seed in range(40):
        repair_random_bytes(Cli(tmp_path, os.environ), daemon.db, tmp_path / "damaged.db", seed)
