"""Scores need no cube: predictions, truths, groups and batches will do."""

import numpy as np
import pytest

from lcurve.analysis.scores.folds import Folds
from lcurve.analysis.scores.resampled import ResampledScores
from lcurve.outcomes.response import Response
from lcurve.sweep.schemes import SCHEMES

SAMPLES, FOLDS = 60, 5
RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.normal(size=SAMPLES)
PREDICTED = TRUTH + RANDOM.normal(size=(FOLDS, SAMPLES))


def mean_absolute_error(scheme, is_test):
    cell = (1, 1, 1, len(is_test))
    folds = Folds(
        outcome=Response(TRUTH),
        group=np.arange(SAMPLES),
        batch=np.zeros(SAMPLES, dtype=int),
        scheme=SCHEMES[scheme],
        is_test=is_test,
        is_trainable=~is_test,
        done=np.ones(cell, dtype=bool),
        n_train=np.full(cell, 30),
        models=[{}],
        read=lambda model, name, fold, sample: PREDICTED[None, None, fold, sample],
    )
    return ResampledScores(folds, Response.metrics["mae"])


def test_folds_and_cases_measure_one_error_when_the_test_sets_differ():
    is_test = np.arange(SAMPLES) % FOLDS == np.arange(FOLDS)[:, None]
    scores = mean_absolute_error("kfold", is_test)
    assert scores.estimate.item() == pytest.approx(abs(PREDICTED - TRUTH)[is_test].mean())
    sources = scores.variance_by_source()
    assert sources.training == 0
    assert min(sources.folds, sources.strata, sources.cases) > 0
    assert scores.variance == max(sources.folds + sources.strata, sources.cases)


def test_they_add_up_when_every_fold_has_one_test_set():
    is_test = np.tile(np.arange(SAMPLES) < 20, (FOLDS, 1))
    scores = mean_absolute_error("external", is_test)
    sources = scores.variance_by_source()
    assert min(sources.folds, sources.cases) > 0
    assert scores.variance == sources.folds + sources.cases


def test_one_fold_allows_for_the_training_set_that_it_cannot_see_vary():
    sources = mean_absolute_error("holdout", np.arange(SAMPLES)[None] < 20).variance_by_source()
    assert sources.folds == 0
    assert sources.training.item() == pytest.approx(sources.cases.item() * 20 / 30)
