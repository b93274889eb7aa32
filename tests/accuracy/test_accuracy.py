"""The quick part of `./dev accuracy`."""

from collections import Counter

import pytest
from accuracy import robots, shots, solids


def test_shots_that_cross_are_caught_and_no_others():
    outcomes = [shots.shoot(seed, ["training"]) for seed in range(2000)]
    crossings = [outcome for outcome in outcomes if outcome.truth == "crossing"]
    healthy = [outcome for outcome in outcomes if outcome.truth in ("bounce", "miss", "return")]

    truths = Counter(outcome.truth for outcome in outcomes)
    assert min(truths["crossing"], truths["bounce"]) > 500 and truths["miss"] > 200
    assert truths["unclear"] < 200
    assert {o.shot.missile_kind for o in crossings} == set(solids.MISSILES)
    assert {o.shot.target_kind for o in crossings} == {*solids.WALLS, *solids.BLOCKS}
    assert {o.shot.mount for o in crossings} == set(shots.MOUNTS)

    assert [o.shot.seed for o in healthy if o.flagged("training")] == []
    missed = [o.shot.seed for o in crossings if not o.flagged("training")]
    assert len(missed) <= len(crossings) / 100, missed


@pytest.mark.parametrize(
    ("seed", "truth"),
    [
        pytest.param(201323, "bounce", id="plate stopped in a block and pushed out sideways"),
        pytest.param(207037, "bounce", id="bar stopped in a block and pushed out sideways"),
        pytest.param(204163, "bounce", id="plate rolled round a block"),
        pytest.param(927, "crossing", id="pebble that turned over inside a wall"),
        pytest.param(204383, "crossing", id="pebble right through a wall and thrown back"),
    ],
)
def test_shots_that_are_hard_to_tell(seed, truth):
    outcome = shots.shoot(seed, ["training"])
    assert (outcome.truth, outcome.flagged("training")) == (truth, truth == "crossing")


@pytest.mark.parametrize("name", robots.ENVIRONMENTS)
def test_training_is_quiet_under_random_actions(name):
    worlds = [episode["training"] for episode in robots.random_episodes(name, 2, ["training"])]
    assert [world["problem"] for world in worlds] == [None, None]
    assert all(world["t_s"] > robots.EPISODE_S - 0.1 for world in worlds)
    assert name == "Pusher-v5" or all(world["peak_penetration_m"] > 0.001 for world in worlds)
