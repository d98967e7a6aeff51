"""A sweep gives the cube that the first release gave, under every split scheme.

The fixture holds that release's values. Only the same processor and libraries give the same last
bits, so elsewhere numbers are compared to four places. That release let rounding choose between
equally likely classes, and let in a gene with a coefficient of 1e-8. There the rule for ties holds.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_name

import lcurve
from lcurve.runner.in_memory import run_in_memory

FIXTURE = Path(__file__).parent / "fixtures/pinned_cubes.npz"

ANOVA = {"method": "anova", "count": 12}
MODELS = {
    "enet": {"method": "elastic_net", "select": {"method": "variance", "fraction": 0.5}},
    "enet_anova": {"method": "elastic_net", "select": ANOVA},
    "forest": {"method": "random_forest", "select": ANOVA},
    "nsc": {"method": "shrunken_centroids", "select": ANOVA, "priors": "equal"},
    "permuted": {"method": "shrunken_centroids", "permute": True},
    "spoiled": {"method": "lda", "select": ANOVA, "corrupt": {"count": [0, 3]}},
    "svm": {"method": "svm", "select": ANOVA},
    "boosted": {"method": "xgboost", "select": ANOVA},
    "pls": {"method": "ridge_pls", "select": ANOVA},
    "trees": {"method": "sklearn.tree:DecisionTreeClassifier", "reduce": "pca"},
}
SPLITS = {
    "holdout": {"folds": 2, "test_fraction": 0.25},
    "kfold": {"k": 3},
    "loo": {},
    "batch": {"column": "batch"},
    "external": {"folds": 2},
}


def platform():
    libraries = ("numpy", "scipy", "numba", "scikit-learn")
    return json.dumps([get_host_cpu_name(), *map(version, libraries)])


def cube_of(scheme):
    cohort = lcurve.simulate(n_samples=72, n_genes=40, classes=3, depth=2e4, repeats=2, batches=3)
    split = {"scheme": scheme, **SPLITS[scheme]}
    if scheme == "external":
        apart = cohort["patient"].isin(np.unique(cohort["patient"])[::3]).values
        split["test"], cohort = {"matrix": cohort.isel(sample=apart)}, cohort.isel(sample=~apart)
    sweep = lcurve.Sweep(
        N=[18, "max"] if scheme == "holdout" else ["max"],
        depth=["1k", "full"],
        data={"matrix": cohort, "label": "label", "group": "patient"},
        split=split,
        models=MODELS if scheme == "holdout" else {"nsc": MODELS["nsc"]},
    )
    return run_in_memory(sweep)


OF_CALLS = {
    "expected_cost",
    "confusion",
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "recall",
    "precision",
    "f1",
}
OF_GENES = {"auc", "genes_used", "grid_edge", "probability", "log_loss"}


@pytest.mark.parametrize("scheme", SPLITS)
def test_the_cube_is_the_first_releases(scheme):
    cube, stored = cube_of(scheme), np.load(FIXTURE)
    names = [key.removeprefix(f"{scheme}/") for key in stored if key.startswith(f"{scheme}/")]
    assert {"probability", "enters_at", "settings"} <= set(names)
    pinned = {name: stored[f"{scheme}/{name}"] for name in names}

    probability, calls = pinned["probability"], pinned["prediction"]
    is_likeliest = probability > probability.max(axis=-1, keepdims=True) - 2e-7
    pinned["prediction"] = np.where(is_likeliest.sum(-1) > 1, is_likeliest.argmax(-1), calls)
    has_other_calls = (pinned["prediction"] != calls).any(axis=-1)
    is_empty = np.nanmax(np.abs(probability - 1 / 3), axis=(-2, -1)) < 2e-7
    assert has_other_calls.mean() < 0.1 and is_empty.mean() < 0.5
    assert (cube["auc"].fillna(0.5).values[is_empty] == 0.5).all()
    assert not cube["genes_used"].values[is_empty].any()
    np.testing.assert_allclose(cube["probability"].values, probability, atol=1e-4)

    is_same_platform = stored["platform"].item() == platform()
    for name, expected in pinned.items():
        found = cube[name].values.astype(str if expected.dtype.kind == "U" else cube[name].dtype)
        if name in OF_CALLS:
            found, expected = found[~has_other_calls], expected[~has_other_calls]
        if name in OF_GENES:
            found, expected = found[~is_empty], expected[~is_empty]
        if is_same_platform or (expected.dtype.kind != "f" and name != "settings"):
            np.testing.assert_array_equal(found, expected, name)
        elif name != "settings":
            np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=name)
