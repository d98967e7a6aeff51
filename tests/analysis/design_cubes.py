"""Quick pilots of every outcome, in each setting that changes what a design must say."""

import json
from functools import cache

import numpy as np

from tests.analysis.quick_cubes import population, quick_cube

CASE = {"label": "case"}
SCORES = [
    ("classes", {}),
    ("classes", {"metric": "auc", "prevalence": 0.05} | CASE),
    ("classes", {"metric": "sensitivity", "at_specificity": 0.9, "prevalence": 0.2} | CASE),
    ("classes", {"metric": "ppv", "at_sensitivity": 0.8, "prevalence": 0.3} | CASE),
    ("classes", {"metric": "log_loss"}),
    ("response", {}),
    ("response", {"metric": "rmse"}),
    ("survival", {}),
    ("survival", {"metric": "auc", "horizon": 0.4}),
]
SIGNAL = {"classes": 1.8, "response": 1.3, "survival": 1.2}
COLUMNS = {"label": "status", "response": "purity", "time": "years", "event": "relapse"}
ORIGINS = {"public": {"source": "GSE7390"}, "simulated": {"simulated": True}}


@cache
def cube_of(kind, setting, parameters=2):
    """`setting` is plain, covariates, batches, public or simulated."""
    X, outcome, groups = population(kind, 150, SIGNAL[kind], share=0.4)
    models = {"genes": slice(None)}
    identities = {"genes": {"method": "ridge"}}
    data = {}
    if setting == "covariates":
        models["clinical"] = slice(3)
        identities["genes"]["inputs"] = ["genes", "covariates"]
        identities["clinical"] = {"method": "elastic_net", "inputs": ["covariates"]}
        data["covariates"] = ["age", "stage"]
    if setting == "batches":
        data["batch"] = "plate"
    batch = np.arange(150) % 3 if setting == "batches" else None
    cube = quick_cube(X, outcome, groups, (30, 60, "max"), batch, models, scheme="kfold", k=5)
    cube["reads"].values[:] = 2e6
    cohort = {key: COLUMNS[key] for key in outcome.keys} | {"covariate_parameters": parameters}
    described = {
        "models": identities,
        "sweep": {"data": data},
        "cohort": cohort | ORIGINS.get(setting, {}),
        "findings": [],
    }
    return cube.assign_attrs({name: json.dumps(value) for name, value in described.items()})
