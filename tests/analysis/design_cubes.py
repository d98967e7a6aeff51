"""Quick pilots of every outcome, in each setting that changes what a design must say."""

import json
from functools import cache

import numpy as np

from lcurve.question import Question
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


def random_question(random, inputs, options):
    """A goal near what the pilot shows, and prices, for the metric that `options` names."""

    def near_the_pilots(least, most):
        score = inputs.pilot_score + inputs.sign * inputs.unit * random.uniform(least, most)
        return round(float(np.clip(score, 0.02, max(inputs.metric.high, 0) - 0.02)), 2)

    goals = [
        {"target": near_the_pilots(-0.12, 0.1)},
        {"validate_above": near_the_pilots(-0.2, 0.06)},
    ]
    goals += [goals[0] | goals[1], {}]
    options = options | goals[random.choice(4, p=[0.3, 0.4, 0.2, 0.1])]
    options["assurance"] = float(random.choice([0.7, 0.8, 0.8, 0.9]))
    price = 1.0
    if random.random() < 0.8:
        price = options["sample_cost"] = round(random.uniform(20, 300), 2)
        extras = {
            "million_reads_cost": round(random.uniform(1, 40), 2),
            "patient_cost": 75.5,
            "fixed_cost": 7000,
            "currency": "EUR",
        }
        options |= {name: value for name, value in extras.items() if random.random() < 0.5}
        if "validate_above" in options and random.random() < 0.25:
            options |= {"sites": int(random.integers(1, 12)), "site_cost": 900}
    if random.random() < 0.3:
        options["failure_rate"] = 0.1
    if "prevalence" in options and random.random() < 0.4:
        options["validation_sampling"] = "case-control"
    if random.random() < 0.4 or not options.keys() & {"target", "validate_above"}:
        options["budget"] = round(price * 10 ** random.uniform(1.7, 3.7))
    return Question(**options)
