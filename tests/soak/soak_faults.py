"""The fault scenarios of tests/daemon, at full length."""

from support.faults import (
    ride_out_outage,
    start_with_failed_allocations,
    survive_failed_allocations,
    survive_kills,
)


def test_200_kills(daemon):
    in_mid_dwell = survive_kills(daemon, kills=200, seed=2)
    print(f"\n200 kills, {in_mid_dwell} of them with a stored clock in mid-dwell")
    assert in_mid_dwell >= 100


def test_every_allocation_while_serving(tmp_path):
    print(f"\n{survive_failed_allocations(tmp_path, list)} allocations failed in turn")


def test_every_allocation_while_starting(tmp_path):
    print(f"\n{start_with_failed_allocations(tmp_path, list)} allocations failed in turn")


def test_ten_minutes_of_a_trainer_without_the_daemon(daemon):
    """That is 120 million frames and 1.2 million episodes, sent as fast as they can be judged."""
    totals, spooled = ride_out_outage(
        daemon, 4096, episode_steps=100, steps=29_300, buffer_bytes=64 << 20
    )
    print(f"\n{totals['episodes']} episodes in all; the outage's took {spooled / 1e6:.0f} MB")
    assert "DATA_GAP" not in totals["flag_counts"]
