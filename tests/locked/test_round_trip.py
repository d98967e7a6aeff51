import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import lcurve
from lcurve.errors import InputError
from lcurve.locked import file_format, locking
from lcurve.models.registry import METHODS
from lcurve.steps.recipes import STEPS
from tests.locked.cases import (
    COUNTS_AT,
    GENES,
    MODELS,
    VERSION_1,
    case_cohort,
    cohort,
    fit_case,
    sweep,
)

ESTIMATORS = [
    name
    for name in file_format.PATHS
    if name.startswith("sklearn.") and name.split(".")[1][0] != "f"
]
CONTAINERS = ("sklearn.Pipeline", "sklearn.LabelBinarizer")


def reloaded(model, folder):
    model.save(folder / "model.lcurve")
    return lcurve.load_model(folder / "model.lcurve")


def test_the_cases_use_every_method_and_step():
    assert {model["method"] for model in MODELS.values()} == set(METHODS)
    for role, recipes in STEPS.items():
        tables = [getattr(lcurve.Model(**model), role) for model in MODELS.values()]
        assert {table["method"] for table in tables if table} == set(recipes)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_predicts_exactly_as_the_fitted_one(name, tmp_path):
    model, (new, truth) = fit_case(name), case_cohort(name, 30, seed=1)
    if name not in COUNTS_AT:
        new.iloc[1, ::7] = np.nan
    calls = model.predict(new, max_missing=1)
    assert (calls["class"] == truth).mean() > 0.8
    assert_frame_equal(
        reloaded(model, tmp_path).predict(new, max_missing=1), calls, check_exact=True
    )


@pytest.mark.parametrize("name", sorted(path.stem for path in VERSION_1.glob("*.lcurve")))
def test_files_of_format_version_1_still_give_their_answers(name):
    expected = pd.read_csv(VERSION_1 / "expected.csv", index_col=[0, 1]).loc[name]
    calls = lcurve.predict(VERSION_1 / f"{name}.lcurve", expected[GENES].T)
    assert calls["class"].tolist() == expected["class"].tolist()
    assert_allclose(calls["probability"], expected["probability"], atol=1e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name not in CONTAINERS])
def test_every_allowed_scikit_learn_estimator_round_trips(name, tmp_path):
    kind = file_format.look_up(name)
    estimator = kind(LogisticRegression()) if "OneVsRest" in name else kind()
    small = {"Cs": 2, "cv": 2, "percentile": 50, "binarize": 4.5, "learning_rate_init": 0.05}
    estimator.set_params(**{key: small[key] for key in small.keys() & estimator.get_params()})
    if not is_classifier(estimator):
        estimator = make_pipeline(estimator, LogisticRegression())
    model, (new, truth) = lcurve.fit(sweep({"method": estimator}, *cohort(90))), cohort(30, seed=1)
    calls = reloaded(model, tmp_path).predict(new)
    assert (calls["class"] == truth).mean() > 0.6
    assert_frame_equal(calls, model.predict(new), check_exact=True)


def test_a_tuned_classifier_without_probabilities_gives_classes_only(tmp_path):
    definition = {"method": "sklearn.svm:LinearSVC", "tune": {"C": [1e-9, 1]}}
    model, (new, truth) = reloaded(lcurve.fit(sweep(definition, *cohort())), tmp_path), cohort(9)
    assert model.about.tuned == {"C": 1}
    calls = model.predict(new)
    assert list(calls) == ["class", "missing", "reason"]
    assert calls["class"].tolist() == truth.tolist()
    with pytest.raises(InputError, match="does not give"):
        model.predict(new, min_probability=0.5)


class Homemade(LogisticRegression):
    pass


@pytest.mark.parametrize(
    ("method", "named"),
    [
        ("sklearn.svm:SVC", "sklearn.svm:SVC"),
        ("sklearn.ensemble:RandomForestClassifier", "RandomForestClassifier"),
        (Homemade(), "Homemade"),
        (make_pipeline(FunctionTransformer(np.sqrt), LogisticRegression()), "FunctionTransformer"),
        (
            make_pipeline(StandardScaler().set_output(transform="pandas"), LogisticRegression()),
            "StandardScaler with",
        ),
    ],
)
def test_what_a_file_cannot_hold_is_refused_before_fitting(method, named, monkeypatch):
    monkeypatch.setattr(locking, "fit_model", lambda *_: pytest.fail("a model was fitted"))
    with pytest.raises(InputError, match=f"cannot be locked.*{named}"):
        lcurve.fit(sweep({"method": method}, *cohort()))


def test_the_same_cohort_in_any_order_gives_the_same_file(tmp_path):
    matrix, labels = cohort(counts=True)
    for name, given in (("a", matrix), ("b", matrix.iloc[::-1, ::-1])):
        lcurve.fit(sweep(MODELS["random_forest"], given, labels), depth=500).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_model_of_proportions_keeps_its_unit(tmp_path):
    (counts, labels), (new, truth) = cohort(counts=True), cohort(counts=True, seed=1)
    percentages = 100 * counts / counts.sum()
    fitted = lcurve.fit(sweep({"method": "ridge"}, percentages, labels, values="proportions"))
    model = reloaded(fitted, tmp_path)
    assert (model.predict(100 * new / new.sum())["class"] == truth).mean() > 0.9
    assert not model.predict(new / new.sum())["class"].isin(set(truth)).any()
