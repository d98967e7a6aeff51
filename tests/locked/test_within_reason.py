"""A number's predictions stay within its training range, and a panel is read as concentrations."""

import numpy as np
import pandas as pd
import pytest

import lcurve
from lcurve.analysis.cube_access import in_blocks
from lcurve.cohort import labelled
from lcurve.errors import InputError
from lcurve.runner.in_memory import run_in_memory
from lcurve.store.resume import continuing_plan
from lcurve.sweep.plan import make_plan

PROTEINS = [f"protein{number:02}" for number in range(39)]


def skewed(n, seed):
    """The number follows a gene whose long tail a small training set has rarely seen."""
    rng, ids = np.random.default_rng(seed), [f"s{seed}_{number:03}" for number in range(n)]
    genes = rng.standard_t(1.5, (5, n))
    size = np.tanh(genes[0] / 2) + rng.normal(0, 0.05, n)
    return pd.DataFrame(genes, list("abcde"), ids), pd.DataFrame({"size": size}, ids)


def number_sweep(matrix, sheet, **settings):
    data = {"matrix": matrix, "samples": sheet, "response": "size", "values": "ready"}
    return lcurve.Sweep(data=data, models={"m": {"method": "ridge"}}, **settings)


def test_a_locked_model_stays_within_its_training_range(tmp_path):
    matrix, sheet = skewed(30, 0)
    lcurve.fit(number_sweep(matrix, sheet, N="max")).save(tmp_path / "m")
    calls = lcurve.predict(tmp_path / "m", skewed(2000, 1)[0], extrapolate=True)
    ends = calls["prediction"].agg(["min", "max"])
    assert ends.tolist() == pytest.approx(sheet["size"].agg(["min", "max"]).tolist())


def test_a_cube_keeps_raw_predictions_and_is_scored_by_the_locked_rule():
    matrix, sheet = skewed(120, 0)
    cube = run_in_memory(number_sweep(matrix, sheet, N=[12, 30], split={"folds": 6}))
    y, rmse = sheet["size"].to_numpy(), cube.lcurve.summary("rmse")["estimate"].squeeze()
    for size in (12, 30):
        raw_errors, errors = [], []
        for fold in range(6):
            cell = cube.sel(N=size, fold=fold).squeeze()
            trained = y[((cell["enters_at"] > 0) & (cell["enters_at"] <= size)).values]
            raw, truth = cell["predicted_response"].values[cell["is_test"]], y[cell["is_test"]]
            raw_errors += list(raw - truth)
            errors += list(raw.clip(trained.min(), trained.max()) - truth)
        assert rmse.sel(N=size) == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=1e-5)
        assert rmse.sel(N=size) < 0.8 * np.sqrt(np.mean(np.square(raw_errors)))

    some = cube.isel(sample=np.flatnonzero(y > 0))
    [(_, _, block)] = in_blocks(some, "predicted_response")
    np.testing.assert_array_equal(block, some["predicted_response"].values[0])


def plasma(n, seed, dilution=0.0, proteins=PROTEINS):
    """Each protein has its own unit, and four are raised in cancer."""
    rng, ids = np.random.default_rng(seed), [f"s{seed}_{number:03}" for number in range(n)]
    is_cancer = np.arange(n) % 2 == 1
    logs = rng.normal(0, 0.6, (len(proteins), n)) + rng.normal(0, dilution, n)
    logs[:4] += is_cancer * rng.exponential(1.5, (4, n))
    units = np.geomspace(5000, 0.5, len(proteins))[:, None]
    sheet = pd.DataFrame({"status": np.where(is_cancer, "cancer", "healthy")}, ids)
    return pd.DataFrame(units * np.exp(logs), proteins, ids), sheet


def panel_sweep(matrix, sheet, output=None, **keys):
    data = {"matrix": matrix, "samples": sheet, "label": "status", **keys}
    models = {"m": {"method": "ridge"}}
    return lcurve.Sweep(data=data, N="max", split={"folds": 2}, models=models, output=output)


def test_concentrations_get_no_size_factor_unless_they_move_together():
    assert make_plan(panel_sweep(*plasma(80, 0))).cohort.kind == "linear"
    assert make_plan(panel_sweep(*plasma(80, 0), scale=True)).cohort.kind == "scaled"
    assert make_plan(panel_sweep(*plasma(80, 0, dilution=1))).cohort.kind == "scaled"
    with pytest.raises(InputError, match="amount of material or the biology"):
        make_plan(panel_sweep(*plasma(80, 0, dilution=1, proteins=PROTEINS[:8])))


@pytest.mark.parametrize("is_logged", [False, True])
def test_one_extreme_marker_is_no_unit_but_every_marker_is(is_logged):
    scaled = np.log2 if is_logged else np.positive
    (matrix, sheet), (new, truth) = plasma(200, 0), plasma(200, 1)
    model = lcurve.fit(panel_sweep(scaled(matrix), sheet))
    assert (model.predict(scaled(new))["reason"] == "").mean() >= 0.99
    cancers = new.loc[:, truth["status"] == "cancer"].copy()
    cancers.iloc[0] *= 1e5
    assert (model.predict(scaled(cancers))["class"] == "cancer").mean() >= 0.99
    for factor in (0.1, 10):
        assert (model.predict(scaled(new * factor))["class"] == "unclassified").all()


@pytest.mark.slow
def test_a_panel_that_an_earlier_cube_scaled_is_resumed_and_locked_so(
    tmp_path, monkeypatch, client
):
    spec = panel_sweep(*plasma(60, 0), output=str(tmp_path / "out"))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(labelled, "needs_scaling", lambda values, scale: (True, []))
        cube = lcurve.run(spec, client=client, progress=False)
    assert continuing_plan(spec).cohort.kind == "scaled"
    assert lcurve.fit(spec).about.fingerprint == cube.attrs["fingerprint"]
