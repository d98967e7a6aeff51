"""Score the candidates for the default models, and those of release 0.2.0, on the atlas.

Each task's scores are added to scores.csv as it ends, so the command resumes.
"""

import argparse
import time
import tomllib
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import xarray as xr

import lcurve
from experiments.calibration.tasks import Task
from lcurve.analysis.scores.summary import summary
from lcurve.runner.in_memory import run_in_memory
from lcurve.sweep.starter import MANY_GENES, starter_sweep

SCORES = Path(__file__).parent / "scores.csv"
SIZES = [40, 80, 160]
FOLDS = 4
# The training pool is a little larger than the largest size, and the rest are tested.
POOL = 190
LEAST_TESTED = 0.25
LARGEST_COHORT = 600

METRICS = {"classes": ["accuracy", "auc"], "response": ["r2"], "survival": ["concordance"]}
FORMER = {
    "classes": ["elastic_net", "random_forest", "shrunken_centroids"],
    "response": ["elastic_net", "random_forest", "xgboost"],
    "survival": ["elastic_net", "xgboost"],
}
CLINICAL = ["age", "stage"]

# One column of each cohort that has signal in it and 240 samples, for each kind of outcome.
COLUMNS = {
    "classes": {
        "brain_methylation_age": "over_45",
        "crc_metagenomes_5studies": "condition",
        "gdsc_drug_response": "tissue",
        "gtex_brain_counts": "basal_ganglion",
        "hmp2_ibd_species": "dysbiosis_binary",
        "hmp_16s": "plaque",
        "medulloblastoma_gse85212": "subgroup",
        "ovarian_15studies": "subtype",
        "pbmc_sorted_cells": "t_subset",
        "platelets_gse68086": "cancer",
        "scanb_400": "pam50",
        "tcga_blca_mirna": "late_stage",
        "tcga_brca_mrna": "her2",
        "tcga_coadread_mirna": "subtype",
        "tcga_hnsc_mirna": "immune_subtype",
        "tcga_kidney_mirna": "late_stage",
        "tcga_lgg_mirna": "grade",
        "tcga_lihc_mirna": "sex",
        "tcga_lusc_mrna": "immune_subtype",
        "tcga_ov_mirna": "subtype",
        "tcga_pancancer_rppa": "late_stage",
        "tcga_stomach_oesophagus_mirna": "subtype",
        "tcga_ucec_mirna": "histology",
        "yatsunenko_gut_16s": "sex",
    },
    "response": {
        "brain_methylation_age": "adult_age",
        "gdsc_drug_response": "ic50_RDEA119",
        "ovarian_15studies": "age",
        "tcga_blca_mirna": "purity",
        "tcga_brca_mrna": "age",
        "tcga_coadread_mirna": "purity",
        "tcga_hnsc_mirna": "purity",
        "tcga_kidney_mirna": "purity",
        "tcga_lgg_mirna": "age",
        "tcga_lihc_mirna": "age",
        "tcga_lusc_mrna": "purity",
        "tcga_ov_mirna": "purity",
        "tcga_pancancer_rppa": "purity",
        "tcga_rare_cancers_mirna": "age",
        "tcga_ucec_mirna": "purity",
        "yatsunenko_gut_16s": "log_age",
    },
    "survival": {
        "breast_chemo_614": "drfs_years",
        "dlbcl_rosenwald": "years",
        "ovarian_15studies": "os_days",
        "ovarian_relapse_4studies": "relapse_days",
        "scanb_400": "os_days",
        "tcga_blca_mirna": "os_days",
        "tcga_brca_mrna": "os_days",
        "tcga_coadread_mirna": "pfi_days",
        "tcga_hnsc_mirna": "os_days",
        "tcga_kidney_mirna": "os_days",
        "tcga_lgg_mirna": "os_days",
        "tcga_lihc_mirna": "os_days",
        "tcga_pancancer_rppa": "os_days",
        "tcga_rare_cancers_mirna": "os_days",
        "tcga_stomach_oesophagus_mirna": "pfi_days",
    },
}


def measure(task: Task) -> pd.DataFrame:
    """Mean scores and seconds by model and N, in the arms `former`, `present` and `clinical`."""
    dataset = task.dataset
    some = np.random.default_rng(0).permutation(dataset.sizes["sample"])[:LARGEST_COHORT]
    dataset = dataset.isel(sample=np.sort(some))
    data = task.data(dataset)

    # Release 0.2.0 took relative abundances as they were, and had no prior count.
    former_data = data | {"values": dataset.attrs["values"]}
    has_many_genes = dataset.sizes["gene"] > MANY_GENES
    former_select = {"method": "variance", "fraction": 0.25} if has_many_genes else None
    former = _scores(task, former_data, _tables(FORMER[task.outcome], select=former_select))

    written = tomllib.loads(starter_sweep(lcurve.Data(**data), Path(), "unused"))
    select = written["models"]["ridge"].get("select")
    data |= {"values": written["data"]["values"]}
    kept = [method for method in FORMER[task.outcome] if method != "xgboost"]
    is_prepared_anew = data["values"] != former_data["values"] or select != former_select
    tables = _tables(["ridge", *kept] if is_prepared_anew else ["ridge"], select=select)
    tables["shuffled"] = tables["ridge"] | {"permute": True}
    present = _scores(task, data, tables)
    if not is_prepared_anew:
        present = pd.concat([present, former[former["model"].isin(kept)]])

    arms = {"former": former, "present": present}
    covariates = [name for name in CLINICAL if name in dataset.coords]
    if task.outcome == "survival" and covariates == CLINICAL:
        tables = _tables(["ridge", "elastic_net"], inputs=["covariates"])
        both = _tables(["ridge", "elastic_net"], select=select)
        tables |= {f"{name} with genes": table for name, table in both.items()}
        arms["clinical"] = _scores(task, data | {"covariates": covariates}, tables)
    table = pd.concat(arms, names=["arm"]).reset_index("arm")
    table.insert(0, "cohort", task.cohort)
    table.insert(0, "outcome", task.outcome)
    return table


def _tables(methods: list[str], **settings: Any) -> dict[str, dict[str, Any]]:
    return {method: {"method": method, **settings} for method in methods}


def _scores(task: Task, data: dict[str, Any], models: dict[str, Any]) -> pd.DataFrame:
    tested = max(1 - POOL / data["matrix"].sizes["sample"], LEAST_TESTED)
    split = {"folds": FOLDS, "test_fraction": tested}
    # Fits are then timed by the processor, which other work on the machine disturbs less.
    with mock.patch("time.perf_counter", time.process_time):
        cube = run_in_memory(lcurve.Sweep(N=SIZES, data=data, split=split, models=models))
    scores = {name: summary(cube, name)["estimate"] for name in METRICS[task.outcome]}
    scores["seconds"] = cube["fit_seconds"].mean("fold")
    table = xr.Dataset(scores).squeeze("depth", drop=True).to_dataframe()
    return table.reset_index().melt(["model", "N"], var_name="metric")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=np.inf, help="stop after this CPU time")
    minutes = parser.parse_args().minutes
    done = set(pd.read_csv(SCORES).groupby(["outcome", "cohort"]).groups) if SCORES.exists() else ()
    tasks = [
        Task(cohort, column, outcome)
        for outcome, columns in COLUMNS.items()
        for cohort, column in columns.items()
        if (outcome, cohort) not in done
    ]
    for task in sorted(tasks, key=lambda task: task.cohort):
        if time.process_time() > 60 * minutes:
            break
        rows = measure(task)
        rows.to_csv(SCORES, mode="a", header=not SCORES.exists(), index=False, float_format="%.4f")
        print(f"{time.process_time():4.0f} s  {task.name}", flush=True)


if __name__ == "__main__":
    main()
