"""The fault scenarios of tests/daemon, at full length."""

from support.faults import start_with_failed_allocations, survive_failed_allocations, survive_kills


def test_200_kills(daemon):
    in_mid_dwell = survive_kills(daemon, kills=200, seed=2)
    print(f"\n200 kills, {in_mid_dwell} of them with a stored clock in mid-dwell")
    assert in_mid_dwell >= 100


def test_every_allocation_while_serving(tmp_path):
    print(f"\n{survive_failed_allocations(tmp_path, list)} allocations failed in turn")


def test_every_allocation_while_starting(tmp_path):
    print(f"\n{start_with_failed_allocations(tmp_path, list)} allocations failed in turn")
