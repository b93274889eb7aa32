"""The first few tuning seeds of each generator."""

import pytest
from accuracy.generated import score

CASES = 30
# Most of the solver's cases are healthy or unclear, so it takes more to find five faulty ones.
MORE_CASES = {"SOLVER_CUTOFF": 45}


@pytest.mark.parametrize("flag", score.FLAGS)
def test_faulty_cases_are_flagged_and_healthy_ones_are_not(flag):
    result = score.tuning(flag, MORE_CASES.get(flag, CASES))

    assert min(len(result.faulty), len(result.healthy)) >= CASES / 6
    assert result.false_alarms == []
    assert len(result.missed) <= len(result.faulty) / 10, result.missed
