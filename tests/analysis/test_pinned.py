"""Scores and forecasts of fixed cubes, so that a change to the arithmetic cannot go unseen.

The forecasts use a fixed copy of the prior's weights, and so survive a refit. After a deliberate
change of method, store the new results with `python -m tests.analysis.test_pinned`.
"""

import json
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from lcurve.analysis.forecast import posterior
from lcurve.analysis.forecast.forecasts import backtest, forecast, plateau
from lcurve.analysis.scores.compare import compare
from lcurve.analysis.scores.summary import baseline, best_of, summary
from tests.analysis.known_curves import SCHEMES, known_cube, partly_done, rising
from tests.analysis.quick_cubes import population, quick_cube

FIXTURES = Path(__file__).parent / "fixtures"
RESULTS = FIXTURES / "pinned_results.npz"
PRIOR = FIXTURES / "pinned_prior.json"

METRICS = {
    "classes": {
        "accuracy": {},
        "macro_f1": {},
        "auc": {},
        "brier": {},
        "ppv": {"label": "case", "prevalence": 0.1},
        "specificity": {"label": "case", "at_sensitivity": 0.8},
        "calibration_slope": {"label": "case"},
    },
    "response": {"r2": {}, "rmse": {}},
    "survival": {"concordance": {}, "brier": {"horizon": 0.5}},
    "depths": {"balanced_accuracy": {}, "log_loss": {}},
}
SPLITS = {
    "holdout": {"scheme": "holdout", "folds": 8},
    "kfold in batches": {"scheme": "kfold", "k": 5, "batch": np.arange(80) % 3},
    "one fold": {"scheme": "holdout", "folds": 1},
}
CASES = [
    *((outcome, split) for outcome in ("classes", "response", "survival") for split in SPLITS),
    *(("depths", scheme) for scheme in SCHEMES),
]


def cube_of(kind, split):
    if kind != "depths":
        patients = population(kind, 80, signal=1.5, repeats=2 if split == "holdout" else 1)
        models = {"a": slice(None), "b": slice(2, 12)}
        return quick_cube(*patients, N=(16, 32, "max"), models=models, **SPLITS[split])
    surfaces = {
        "a": rising,
        "b": lambda N, reads: rising(N, reads) - 0.02,
        "panel": lambda N, reads: rising(4 * N, reads) - 0.1,
        "shuffled": lambda N, reads: 0.5,
    }
    identities = {
        "a": {"method": "elastic_net"},
        "b": {"method": "svm"},
        "panel": {"method": "shrunken_centroids", "select": {"genes": list("ABCDEF")}},
        "shuffled": {"method": "random_forest", "permute": True},
    }
    axes = {"N": (20, 40, 80), "depth": (1e3, 1e4, np.inf), "cases": (60, 40)}
    cube = known_cube(surfaces, identities=identities, **axes, **SCHEMES[split])
    return partly_done(cube, 0.7) if split == "kfold" else cube


def results(kind, split):
    """Every number of every answer, by a name that says where it came from."""
    cube, found = cube_of(kind, split), {}
    depths = ["1k", "3k", "full"] if kind == "depths" else None
    for metric, options in METRICS[kind].items():
        with mock.patch.object(posterior, "shipped_prior", pinned_prior):
            answers = {
                "summary": summary(cube, metric, level=0.9, **options),
                "compare": compare(cube, "a", "b", metric, **options),
                "best_of": best_of(cube, metric, **options),
                "forecast": forecast(cube, metric, N=[10, 50, 400], depth=depths, **options),
                "backtest": backtest(cube, metric, **options),
                "plateau": plateau(cube, metric, **options).to_xarray(),
            }
        for name, answer in answers.items():
            numbers = [it.values.ravel() for it in answer.values() if it.dtype.kind in "fib"]
            found[f"{kind}, {split}: {name} of {metric}"] = np.concatenate(numbers, dtype=float)
        guess = baseline(cube, metric, **options)
        found[f"{kind}, {split}: baseline of {metric}"] = np.array([guess], dtype=float)
    return found


@cache
def pinned_prior():
    return json.loads(PRIOR.read_text())


@pytest.mark.parametrize(("kind", "split"), CASES)
def test_results_are_as_stored(kind, split):
    with np.load(RESULTS) as stored:
        for name, values in results(kind, split).items():
            np.testing.assert_allclose(values, stored[name], rtol=1e-6, atol=1e-8, err_msg=name)


if __name__ == "__main__":
    every = {name: values for case in CASES for name, values in results(*case).items()}
    np.savez_compressed(RESULTS, **every)
