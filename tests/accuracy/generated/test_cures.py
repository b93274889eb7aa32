"""`simhealth.fix` on the first few faulty tuning seeds of each generator."""

import pytest
from accuracy.generated import cures, score

CASES = 2


@pytest.mark.parametrize("flag", score.FLAGS)
def test_faulty_cases_are_cured_or_their_cause_is_named(flag):
    for cure in cures.try_cases(flag, score.FIRST_TUNING_SEED, CASES):
        assert cure.is_cured if cures.is_numerical(flag, cure.kind) else cure.is_named, cure
