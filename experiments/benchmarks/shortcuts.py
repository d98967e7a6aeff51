"""Whether the elastic net's shortcuts change what it predicts, on real cohorts."""

import sys

import numpy as np

import lcurve
from experiments.common import data_file, markdown_table
from lcurve.cohort.bundled import bundled_data
from lcurve.runner.in_memory import run_in_memory

# Cohort, file, label, the share of the genes kept, and a small N to try beside the largest.
COHORTS = [
    ("tcga_brca_pam50_712", "expression", "pam50", 1.0, 60),
    ("tcga_brca_260genes", "expression", "er", 1.0, 30),
    ("tcga_crc_counts", "counts", "cms", 0.25, 30),
    ("atlas/tcga_brca_mrna", "counts", "pam50", 0.25, 60),
    ("montpick", "counts", "sex", 0.25, 30),
    ("vantveer_4948", "expression", "class", 1.0, 30),
    ("colon", "expression", "class", 1.0, 30),
    ("srbct", "expression", "class", 1.0, 30),
]
# The same seed gives all three the same inner folds. 1e-7 is glmnet's convergence threshold.
SETTINGS = {
    "default": {"random_state": 0},
    "exhaustive": {"random_state": 0, "exhaustive": True},
    "tighter": {"random_state": 0, "exhaustive": True, "tol": 1e-7},
}


def compare(folds: int) -> str:
    rows = [_row("bundled, pam50", bundled_data(), 0.25, 50, folds)]
    for cohort, matrix, label, fraction, small in COHORTS:
        files = {"matrix": f"{cohort}/{matrix}.tsv.gz", "samples": f"{cohort}/samples.tsv"}
        data = {key: data_file(name) for key, name in files.items()} | {"label": label}
        data["group"] = False  # SRBCT has repeats, which every setting meets alike.
        rows.append(_row(f"{cohort}, {label}", data, fraction, small, folds))
    header = ["cohort, label", "N", "same α and λ", "calls changed", "accuracy", "log-loss"]
    return markdown_table(header, rows)


def _row(name: str, data: object, fraction: float, small: int, folds: int) -> list[str]:
    select = {"method": "variance", "fraction": fraction}
    models = {
        model: {"method": "elastic_net", "params": params, "select": select}
        for model, params in SETTINGS.items()
    }
    split = {"folds": folds, "test_fraction": 0.2}
    cube = run_in_memory(lcurve.Sweep(N=[small, "max"], data=data, split=split, models=models))
    quick, *others = (cube.sel(model=model) for model in SETTINGS)
    tested = quick.prediction.values >= 0
    same_choice = (int((quick.settings == other.settings).sum()) for other in others)
    changed = (int((quick.prediction != other.prediction).sum()) for other in others)
    row = [
        name,
        ", ".join(map(str, cube.N.values)),
        "{} / {} of {}".format(*same_choice, quick.settings.size),
        "{} / {} of {:,}".format(*changed, np.sum(tested)),
        *(
            " / ".join(f"{float(cube[metric].sel(model=model).mean()):.4f}" for model in SETTINGS)
            for metric in ("accuracy", "log_loss")
        ),
    ]
    print(*row, sep=" | ", file=sys.stderr, flush=True)
    return row
