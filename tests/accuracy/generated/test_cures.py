"""`simhealth.fix` on the first few faulty tuning seeds of each generator."""

import pytest
from accuracy.generated import cures, score

CASES = 2
# The second is a cloth, which takes seconds. tests/python/test_fix.py has one.
FEWER_CASES = {"TUNNEL": 1}


@pytest.mark.parametrize("flag", score.FLAGS)
def test_faulty_cases_are_cured_or_their_cause_is_named(flag):
    for cure in cures.try_cases(flag, score.FIRST_TUNING_SEED, FEWER_CASES.get(flag, CASES)):
        assert cure.is_cured if cures.is_numerical(flag, cure.kind) else cure.is_named, cure
