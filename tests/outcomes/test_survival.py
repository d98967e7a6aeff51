import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcurve.errors import InputError
from lcurve.outcomes.predictions import Predictions
from lcurve.outcomes.statuses import read_events
from lcurve.outcomes.survival import (
    Survival,
    censoring_weights,
    concordance,
    kaplan_meier,
    step_at,
    survival_target,
)

# Tied times, tied risks and times of zero. See make_fixture.R.
R = json.loads(Path(__file__).with_name("survival.json").read_text())
Y, RISK = survival_target(R["time"], R["event"]), np.array(R["risk"])


def one_fold(y=Y, tested=slice(None), trainable=slice(None)):
    sample, pool = np.arange(len(y))[tested], np.zeros((1, len(y)), bool)
    pool[0, trainable] = True
    done = np.ones((1, len(sample)), bool)
    return Predictions(
        Survival(y), 0 * sample, sample, sample, 0 * sample, done, pool, {},
        lambda name, at: RISK[None, sample],
    )  # fmt: skip


def test_concordance_is_that_of_r():
    assert 0 in Y["time"]
    assert concordance(Y, RISK) == pytest.approx(R["concordance"], abs=1e-12)
    pooled = Survival.metrics["concordance"].score(one_fold())
    assert pooled.estimate == pytest.approx(R["concordance"], abs=1e-12)


@given(st.integers(0, 999))
def test_concordance_counts_every_comparable_pair(seed):
    random = np.random.default_rng(seed)
    time, event, risks = (
        random.integers(4, size=12),
        random.random(12) < 0.7,
        random.random((2, 12)),
    )
    first = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = np.nonzero(first & event[:, None])
    expected = (risks[:, pairs[0]] > risks[:, pairs[1]]).mean(axis=1)
    assert concordance(survival_target(time, event), risks) == pytest.approx(expected)


def test_the_calibration_slope_and_its_variance_are_those_of_coxph():
    scored = Survival.metrics["calibration_slope"].score(one_fold())
    assert scored.estimate == pytest.approx(R["slope"], abs=1e-6)
    assert (scored.influence**2).sum() == pytest.approx(R["slope_variance"], rel=1e-4)


def test_kaplan_meier_and_censoring_weights_are_those_of_r():
    assert step_at(kaplan_meier(Y), 4) == pytest.approx(R["free_at_4"])
    assert censoring_weights(one_fold(), 4.5)[0] == pytest.approx(R["weights_at_4"])


def test_censoring_weights_come_from_training_samples_only():
    sides = {"tested": slice(20), "trainable": slice(20, None)}
    before = censoring_weights(one_fold(**sides), 4.5)[0]
    changed = Y.copy()
    changed[10:20] = survival_target([1.0] * 10, [False] * 10)
    assert (
        censoring_weights(one_fold(changed, **sides), 4.5)[0, :10].tolist() == before[:10].tolist()
    )
    changed[20:30] = changed[10:20]
    assert (censoring_weights(one_fold(changed, **sides), 4.5)[0, :10] > before[:10]).any()


@pytest.mark.parametrize(
    "cells",
    [
        *(("1", "0"), ("TRUE", "FALSE"), ("yes", "no"), ("Dead", "Alive"), ("DECEASED", "LIVING")),
        *(("1:DECEASED", "0:LIVING"), ("1:Recurred/Progressed", "0:DiseaseFree")),
        *(("1:PROGRESSION", "0:CENSORED"), ("relapse", "no relapse"), ("event", "censored")),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
    ],
)
def test_events_are_read_as_sheets_write_them(cells):
    assert read_events(pd.Series(cells, name="status")).tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *(("status", ("1", "2")), ("status", ("2", "0", "1")), ("status", ("DOD", "NED"))),
        *(
            ("censored", ("0", "1")),
            ("is_alive", ("no", "yes")),
            ("os", ("0:DECEASED", "1:LIVING")),
        ),
        ("status", ("Dead", "Alive", "Lost")),
    ],
)
def test_an_unclear_event_is_asked_for(name, cells):
    column = pd.Series(cells, name=name)
    with pytest.raises(InputError, match="event_value"):
        read_events(column)
    assert read_events(column, cells[0]).tolist() == [True] + [False] * (len(cells) - 1)
    with pytest.raises(InputError, match="does not hold"):
        read_events(column, "gone")
