import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import lcurve
from experiments.wrong_units import as_format_1
from lcurve.errors import InputError
from lcurve.locked import frozen
from lcurve.models import LinearDiscriminant
from lcurve.steps.normalise import DESeqNormaliser
from tests.locked.cases import GENES, PANEL, VERSION_1, cohort, sweep

LDA = {"method": "lda"}
MANY_GENES = [f"g{number:03}" for number in range(200)]


@pytest.fixture(scope="module")
def panel_model():
    return lcurve.fit(sweep(LDA | {"select": PANEL, "impute": "emb"}, *cohort()))


@pytest.fixture(scope="module")
def counts_model():
    return lcurve.fit(sweep(LDA, *cohort(counts=True)))


def probabilities(calls):
    return calls.filter(like="p_").to_numpy()


def test_probabilities_are_those_of_the_steps_run_by_hand(counts_model):
    (counts, labels), new = cohort(counts=True), cohort(9, counts=True, seed=1)[0]
    normaliser = DESeqNormaliser().fit(counts.T.values)
    by_hand = LinearDiscriminant().fit(normaliser.transform(counts.T.values), labels)
    expected = by_hand.predict_proba(normaliser.transform(new.T.values))
    assert_allclose(np.log(probabilities(counts_model.predict(new))), np.log(expected), atol=1e-6)


def test_training_is_at_the_chosen_depth_and_deeper_samples_are_classified():
    model = lcurve.fit(sweep(LDA, *cohort(counts=True)), depth="1k")
    assert model.about.depth == "1k"
    assert model.frozen.training_range.least_reads == pytest.approx(500, rel=0.05)
    new, truth = cohort(30, counts=True, seed=1)
    assert model.predict(new)["class"].tolist() == truth.tolist()


@given(st.permutations(range(12)), st.lists(st.integers(0, 8), min_size=1, unique=True))
def test_gene_order_extra_genes_and_other_samples_change_nothing(
    panel_model, counts_model, order, chosen
):
    for model in (panel_model, counts_model):
        new = cohort(9, counts=model is counts_model, seed=1)[0]
        if model is panel_model:
            new.iloc[2, ::2] = np.nan
        changed = new.iloc[list(order), chosen].copy()
        changed.loc["a_stranger"] = 10**6
        calls = model.predict(changed, max_missing=1)
        assert (calls["reason"] == "").all()
        assert_frame_equal(calls, model.predict(new, max_missing=1).loc[calls.index])


def test_samples_may_be_rows(panel_model):
    new = cohort(9, seed=1)[0]
    assert_frame_equal(panel_model.predict(new.T), panel_model.predict(new))


def test_a_large_cohort_goes_to_dask_in_blocks(counts_model, monkeypatch):
    new, sizes = cohort(25, counts=True, seed=1)[0].drop("g11"), []
    options = {"impute_absent": True}
    whole, transform = counts_model.predict(new, **options), frozen.FrozenModel.transform
    monkeypatch.setattr(frozen, "BLOCK_VALUES", 10 * len(GENES))
    monkeypatch.setattr(
        frozen.FrozenModel,
        "transform",
        lambda self, X, _: sizes.append(len(X)) or transform(self, X),
    )
    assert_frame_equal(counts_model.predict(new, **options), whole)
    assert sorted(sizes) == [5, 10, 10]


def test_absent_genes_are_listed_and_imputed_only_on_request(panel_model):
    new = cohort(9, seed=1)[0]
    assert panel_model.genes == GENES[:6]
    assert_frame_equal(panel_model.predict(new[:6]), panel_model.predict(new))
    with pytest.raises(
        InputError, match=r"lacks 2 of the model's 6 genes: 'g01', 'g04'\. .*impute"
    ):
        panel_model.predict(new.drop(["g01", "g04", "g09"]))
    calls = panel_model.predict(new.drop(["g01", "g04"]), impute_absent=True, max_missing=2)
    assert calls.attrs["absent_genes"] == ["g01", "g04"]
    new.loc[["g01", "g04"]] = np.nan
    assert_frame_equal(calls, panel_model.predict(new, max_missing=2))
    assert (calls["missing"] == 2).all()
    assert (calls["reason"] == "").all()


def test_another_kind_of_id_is_refused_with_examples(panel_model):
    new = cohort(9, seed=1)[0].rename(index=lambda gene: f"probe_{gene[1:]}")
    with pytest.raises(InputError, match=r"none of.*'g00'.*'probe_00'"):
        panel_model.predict(new, impute_absent=True)


def test_ensembl_ids_match_in_another_version():
    def versioned(version):
        return [f"ENSG{number:011}.{version}" for number in range(12)]

    model = lcurve.fit(sweep(LDA, *cohort(genes=versioned(3))))
    same, later = (cohort(9, seed=1, genes=versioned(version))[0] for version in (3, 12))
    assert_frame_equal(model.predict(later), model.predict(same))


@pytest.mark.parametrize("depth", ["full", 300])
def test_absent_counts_do_not_shift_the_other_genes(depth):
    model = lcurve.fit(sweep(LDA, *cohort(counts=True, genes=MANY_GENES)), depth=depth).frozen
    assert model.normaliser.low_depth_rule_ == (depth != "full")
    whole = cohort(9, counts=True, seed=1, genes=MANY_GENES)[0].T.to_numpy(float)
    lacking = np.where(np.arange(200) % 3 == 0, np.nan, whole)
    with_all, without = (
        model._normalised_counts(X, model.read_shares)[0] for X in (whole, lacking)
    )
    assert abs(np.nanmean(without - with_all)) < 0.05


def test_counts_need_most_of_the_library(counts_model):
    with pytest.raises(InputError, match="cannot be normalised"):
        counts_model.predict(cohort(9, counts=True)[0][6:], impute_absent=True)


@pytest.mark.parametrize(("limit", "allowed"), [(None, 0), (2, 2), ("50%", 3), ("100%", 5)])
def test_too_many_missing_values_leave_a_sample_unclassified(panel_model, limit, allowed):
    new = cohort(7, seed=1)[0]
    for gaps in range(7):
        new.iloc[:gaps, gaps] = np.nan
    new.iloc[8] = np.nan
    calls = panel_model.predict(new, max_missing=limit)
    assert calls["missing"].tolist() == list(range(7))
    refused = calls["missing"] > allowed
    assert (calls["class"] == "unclassified").equals(refused)
    assert calls["p_A"].isna().equals(refused)
    assert calls["reason"].iloc[-1] == f"6 of 6 values missing; the limit is {allowed}"


def test_a_sample_without_the_one_gene_that_has_a_weight_gets_no_answer():
    model = lcurve.fit(sweep({"method": "youden"}, *cohort(classes="AB")))
    new, [weighted] = cohort(2, classes="AB", seed=1)[0], model.weighted_genes
    new.loc[weighted, "s1_000"] = new.loc["g11", "s1_001"] = np.nan
    reasons = model.predict(new)["reason"].tolist()
    assert reasons == ["1 of 1 weighted values missing; the limit is half", ""]


def test_a_doubtful_sample_is_unclassified_and_limits_travel_with_the_model(tmp_path):
    definition = {"method": "sklearn.linear_model:LogisticRegression"}
    lcurve.fit(sweep(definition, *cohort()), min_probability=0.8).save(tmp_path / "m")
    new = cohort(30, seed=1)[0]
    new = pd.DataFrame({"clear": new.iloc[:, ::3].mean(axis=1), "mixed": new.mean(axis=1)})
    calls = lcurve.predict(tmp_path / "m", new)
    assert calls["class"].tolist() == ["A", "unclassified"]
    assert calls["reason"]["mixed"].endswith("the limit is 0.8")
    assert calls["probability"]["mixed"] == probabilities(calls)[1].max() < 0.8
    assert (lcurve.predict(tmp_path / "m", new, min_probability=0)["reason"] == "").all()


def test_values_on_another_scale_are_not_classified(panel_model, counts_model):
    new = cohort(9, seed=1)[0]
    assert panel_model.predict(2**new)["reason"].str.contains("outside the training range").all()
    assert (panel_model.predict(2**new, extrapolate=True)["reason"] == "").all()
    with pytest.raises(InputError, match="fitted on 'counts'"):
        counts_model.predict(new.abs())

    matrix, labels = cohort()
    linear_model = lcurve.fit(sweep(LDA, 100 * 2**matrix, labels, values="linear"))
    assert (linear_model.predict(100 * 2**new)["reason"] == "").all()
    assert (linear_model.predict(np.log2(100 * 2**new))["class"] == "unclassified").all()
    with pytest.raises(InputError, match="negative"):
        linear_model.predict(-(2**new))


def per_million(n, seed):
    counts, labels = cohort(n, counts=True, seed=seed, genes=MANY_GENES)
    return counts, counts / counts.sum() * 1e6, labels


@pytest.mark.parametrize("format_version", [1, 2])
@pytest.mark.parametrize("values", ["linear", "ready"])
def test_another_unit_gets_no_answer_and_the_right_one_does(values, format_version):
    scaled = (lambda x: np.log2(x + 1)) if values == "ready" else (lambda x: x)
    (_, training, labels), (counts, new, truth) = per_million(60, 0), per_million(90, 1)
    panel = PANEL | {"genes": MANY_GENES[:6]}
    model = lcurve.fit(sweep(LDA | {"select": panel}, scaled(training), labels, values=values))
    model = model if format_version == 2 else as_format_1(model, 0)
    for matrix in (scaled(new), scaled(new)[:6]):
        assert model.predict(matrix)["class"].tolist() == truth.tolist()
    for wrong in (new / 3, new * 2, counts):
        calls = model.predict(scaled(wrong))
        assert (calls["class"] == "unclassified").all()
        assert "unlike the training samples" in calls.attrs["notes"][-1]
    if values == "linear":
        assert model.predict(new.round())["reason"].str.contains("like raw counts").all()


def test_a_library_well_below_the_training_depths_gets_no_answer():
    counts, labels = cohort(counts=True)
    counts.iloc[:, 0] //= 50
    new = cohort(30, counts=True, seed=1)[0]
    shallow = (new * counts.sum().median() / 10 / new.sum()).round()
    for model in (lcurve.fit(sweep(LDA, counts, labels)), VERSION_1 / "elastic_net.lcurve"):
        assert (lcurve.predict(model, new)["reason"] == "").mean() > 0.9
        assert lcurve.predict(model, shallow)["reason"].str.contains("the model needs").all()


def test_a_deep_library_is_answered_down_to_a_third_of_the_usual_depth():
    def at(reads, counts):
        return (counts * reads / counts.sum()).round()

    (counts, labels), new = cohort(counts=True), cohort(3, counts=True, seed=1)[0]
    model = lcurve.fit(sweep(LDA, at(60e6, counts), labels))
    assert (model.predict(at(21e6, new))["reason"] == "").all()
    assert model.predict(at(19e6, new))["reason"].str.contains("the model needs").all()


def test_a_one_gene_model_takes_ordinary_samples():
    definition = {"method": "youden", "select": {"method": "panel", "genes": ["g00"]}}
    model = lcurve.fit(sweep(definition, *cohort(12, classes="AB")))
    assert (model.predict(cohort(300, classes="AB", seed=1)[0])["reason"] == "").all()


def test_empty_and_far_shallower_libraries_are_not_classified(counts_model):
    new = cohort(3, counts=True, seed=1)[0]
    new.iloc[:, 0], new.iloc[:, 1] = 0, new.iloc[:, 1] // 100
    reasons = counts_model.predict(new)["reason"].tolist()
    assert (reasons[0], reasons[2]) == ("no reads", "")
    assert reasons[1].startswith(f"{new.iloc[:, 1].sum()} reads; the model needs")
    assert counts_model.predict(new, extrapolate=True)["reason"].tolist() == ["no reads", "", ""]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_missing": -1}, "max_missing is -1"),
        ({"max_missing": 0.2}, "such as 25%"),
        ({"max_missing": "120%"}, "max_missing"),
        ({"min_probability": 70}, "from 0 to 1"),
        ({"min_probability": float("nan")}, "from 0 to 1"),
        ({"depth": "10k"}, "needs raw read counts"),
        ({"model": "n"}, "no model 'n'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        lcurve.fit(sweep(LDA, *cohort()), **options)


def test_a_permuted_control_is_not_locked():
    with pytest.raises(InputError, match="shuffled outcomes"):
        lcurve.fit(sweep(LDA | {"permute": True}, *cohort()))
