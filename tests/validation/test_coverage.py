"""The intervals hold the truth. experiments/validation_coverage.py measures it more finely."""

import pytest

from experiments.validation_coverage import checks

STUDIES = 400
# Three standard errors around 5%, of which half is allowed on the side that flatters a claim.
FEWEST_MISSES, MOST_MISSES, MOST_ABOVE = 0.015, 0.085, 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("sensitivity", "PPV at 5% prevalence", "AUC", "gain in AUC", "observed / expected"),
        *("AUC, with three samples a patient", "AUC within batches", "AUC over six centres"),
        *("R²", "RMSE", "concordance", "AUC at a horizon", "observed / expected at a horizon"),
    ],
)
def test_an_interval_misses_one_time_in_twenty(name):
    above, below = checks()[name].misses(150, STUDIES)
    assert FEWEST_MISSES < above + below < MOST_MISSES
    assert above < MOST_ABOVE


@pytest.mark.slow
def test_an_auc_of_six_cases_is_not_flattered():
    above, _ = checks()["AUC, with 4% cases"].misses(150, STUDIES)
    assert above < MOST_ABOVE
