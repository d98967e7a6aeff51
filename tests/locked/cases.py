"""Small cohorts, and models that between them use every built-in method and step.

`python -m tests.locked.cases` writes fixtures/v1. Run it to add a case, never to mend a failing
test: a file that no longer loads means that the format has changed and needs a new version.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import lcurve

VERSION_1 = Path(__file__).parent / "fixtures/v1"
GENES = [f"g{number:02}" for number in range(12)]
PANEL = {"method": "panel", "genes": GENES[:6]}


def top(method):
    return {"method": method, "count": 6}


def axes(method):
    return {"method": "lda", "reduce": {"method": method, "components": 2}}


MODELS = {
    "ridge": {"method": "ridge", "select": top("variance")},
    "elastic_net": {"method": "elastic_net", "select": top("variance"), "priors": "equal"},
    "random_forest": {
        "method": "random_forest",
        "select": top("anova"),
        "params": {"n_estimators": 20},
    },
    "shrunken_centroids": {"method": "shrunken_centroids", "select": top("sam")},
    "xgboost": {"method": "xgboost", "params": {"n_estimators": 5, "max_depth": 2}},
    "svm": {"method": "svm", "select": PANEL, "impute": "emb", "params": {"C": 1, "gamma": 0.1}},
    "youden": {"method": "youden", "params": {"positive": "A"}},
    "intrinsic_clusters": {"method": "intrinsic_clusters"},
    "ridge_pls": {"method": "ridge_pls", "select": PANEL, "impute": "mice", "costs": {"A": 2}},
    "generalised_pls": {"method": "generalised_pls", "impute": "median"},
    **{name: axes(name) for name in ("pca", "sparse_pca", "spectral_map", "cap", "rda", "cca")},
    "pls": axes("pls"),
}
# The rest are fitted on ready values. At 100 reads the low-depth rule applies.
COUNTS_AT = {"elastic_net": "full", "random_forest": 100}


def cohort(n=45, *, counts=False, classes="ABC", seed=0, genes=GENES):
    """A genes × samples matrix and its labels. Class k is high in genes 2k and 2k + 1."""
    rng, codes = np.random.default_rng(seed), np.arange(n) % len(classes)
    level = rng.normal(0, 0.5, size=(len(genes), n)) + np.linspace(5, 0, len(genes))[:, None]
    level += 2.5 * (np.arange(len(genes))[:, None] // 2 == codes)
    if counts:
        level = rng.poisson(50 * 2**level * rng.uniform(0.5, 2, n))
    ids = [f"s{seed}_{number:03}" for number in range(n)]
    labels = pd.Series(np.array(list(classes))[codes], ids, name="label")
    return pd.DataFrame(level.round(3), genes, ids).rename_axis("gene"), labels


def sweep(model, matrix, labels, **data):
    data |= {"matrix": matrix, "samples": labels.to_frame(), "label": "label", "whole_assay": True}
    return lcurve.Sweep(N=["max"], data=data, models={"m": model})


def case_cohort(name, n=45, seed=0):
    return cohort(
        n, counts=name in COUNTS_AT, classes="AB" if name == "youden" else "ABC", seed=seed
    )


def fit_case(name):
    return lcurve.fit(sweep(MODELS[name], *case_cohort(name)), depth=COUNTS_AT.get(name, "full"))


if __name__ == "__main__":
    VERSION_1.mkdir(parents=True, exist_ok=True)
    expected = {}
    for case in MODELS:
        locked, new = fit_case(case), case_cohort(case, 4, seed=1)[0]
        locked.save(VERSION_1 / f"{case}.lcurve", overwrite=True)
        expected[case] = pd.concat([new.T, locked.predict(new).iloc[:, :2]], axis=1)
    table = pd.concat(expected, names=["model", "sample"])
    table.to_csv(VERSION_1 / "expected.csv", float_format="%.9g")
