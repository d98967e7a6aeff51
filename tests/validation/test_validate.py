"""`lcurve.validate`, its command and its page, on made-up cohorts."""

import html
import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import lcurve
from lcurve import InputError
from lcurve.claim import Claim
from lcurve.locked.validation import gather_evidence
from tests.locked.cases import VERSION_1, case_cohort

GENES = [f"g{number:02}" for number in range(30)]
OUTCOMES = {
    "classes": {"label": "status"},
    "subtypes": {"label": "subtype"},
    "number": {"response": "purity"},
    "survival": {"time": "days", "event": "died"},
}
PLANTED = "ZQX"


def cohort(n=150, seed=1):
    """Every id holds `PLANTED`, and so does the name of a centre with a single patient."""
    random = np.random.default_rng(seed)
    signal, ids = random.normal(size=n), [f"{PLANTED}s{seed}x{row:03}" for row in range(n)]
    values = random.normal(5, 1, (len(GENES), n)) + (np.arange(len(GENES)) < 8)[:, None] * signal
    to_event, to_end = random.exponential(500 / np.exp(signal)), random.uniform(1, 1500, n)
    blurred = signal + random.normal(0, 0.6, n)
    columns = {
        "patient": [f"{PLANTED}p{seed}x{row:03}" for row in range(n)],
        "status": np.where(blurred > 0.4, "case", "control"),
        "subtype": np.array(list("ABC"))[np.digitize(blurred, [-0.5, 0.5])],
        "purity": blurred.round(3),
        "days": np.ceil(np.minimum(to_event, to_end)),
        "died": (to_event <= to_end).astype(int),
        "age": (60 + 4 * signal + random.normal(0, 8, n)).round(),
        "centre": [f"{PLANTED} clinic", *random.choice(["north", "south", "west"], n - 1)],
    }
    matrix = pd.DataFrame(values.round(3), GENES, ids).rename_axis("gene")
    return matrix, pd.DataFrame(columns, pd.Index(ids, name="sample"))


@cache
def locked(outcome="classes", model="genes", **threshold):
    matrix, sheet = cohort(seed=0)
    data = {"matrix": matrix, "samples": sheet, "values": "ready", "covariates": ["age"]}
    models = {
        "genes": {"method": "ridge", "inputs": ["genes"]},
        "clinical": {"method": "ridge", "inputs": ["covariates"]},
    }
    data |= {"group": "patient", **OUTCOMES[outcome]}
    return lcurve.fit(lcurve.Sweep(N=["max"], data=data, models=models), model, **threshold)


def claiming(outcome="classes", **claim):
    return replace(locked(outcome), claim=Claim(**claim))


def text_of(validation, folder):
    validation.report(folder / "page.html")
    page = (folder / "page.html").read_text("utf-8")
    return page, " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@pytest.mark.parametrize("lowest_risk", [-np.inf, 0])
def test_risk_groups_are_cut_where_the_training_samples_were(lowest_risk, tmp_path):
    locked("survival").save(tmp_path / "model.lcurve")
    model = lcurve.load_model(tmp_path / "model.lcurve")
    cuts = model.risk_cuts[3]
    trained = model.predict(cohort(seed=0)[0])["risk"]
    assert np.bincount(np.digitize(trained, cuts)).tolist() == [50, 50, 50]

    matrix, sheet = cohort()
    risk = model.predict(matrix)["risk"]
    risk = risk[risk > lowest_risk]
    evidence = gather_evidence(model, lcurve.Data(matrix=matrix[risk.index], samples=sheet))
    names = ["Low risk", "Middle risk", "High risk"]
    expected = pd.cut(risk, [-np.inf, *cuts, np.inf], labels=names).value_counts()
    found = {group.name: len(group.patients) for group in evidence.risk_groups}
    assert found == expected[expected > 0].to_dict()
    assert len(found) == (3 if lowest_risk < 0 else 2)
    assert evidence.risk_groups[-1].hazard_ratio.estimate > 1


def test_scores_and_gains_are_those_of_the_two_models_predictions():
    matrix, sheet = cohort()
    validation = lcurve.validate(locked(), matrix, sheet, locked(model="clinical"), "centre")
    ours, theirs = (
        locked(model=name).predict(matrix, samples=sheet)["p_case"]
        for name in ("genes", "clinical")
    )
    is_case = sheet["status"] == "case"
    area = roc_auc_score(is_case, ours)
    assert validation.scores.loc["auc", "estimate"] == pytest.approx(area)
    assert validation.scores.loc["sensitivity", "estimate"] == pytest.approx(
        (ours[is_case] > 0.5).mean()
    )
    assert validation.gains.loc["auc", "estimate"] == pytest.approx(
        area - roc_auc_score(is_case, theirs)
    )
    assert validation.gains.loc["brier", "lower"] > 0
    north = sheet["centre"] == "north"
    in_north = validation.subgroups.loc[("centre", "north"), "estimate"]
    assert in_north == pytest.approx(roc_auc_score(is_case[north], ours[north]))
    assert validation.shown is None
    assert str(validation).startswith("No claim was fixed beforehand.")


@pytest.mark.parametrize(
    ("bar", "shown", "words"),
    [
        (0.7, True, "The claim is shown."),
        (0.85, False, "do not rule the claim out"),
        (0.995, False, "is not above the bar of 0.995."),
    ],
)
def test_the_answer_is_whether_the_claim_is_shown(bar, shown, words):
    validation = lcurve.validate(claiming(metric="auc", bar=bar, patients=150), *cohort())
    [answer] = validation.answer()
    assert validation.shown is shown
    assert words in answer
    assert ("rule the claim out" in answer) == (bar == 0.85)


def test_a_validation_smaller_than_planned_says_so():
    model = claiming(metric="auc", label="case", bar=0.7, patients=200, cases=90)
    matrix, sheet = cohort()
    cases = (sheet["status"] == "case").sum()
    expected = f"150 of the 200 patients and {cases} of the 90 of class case"
    assert expected in lcurve.validate(model, matrix, sheet).answer()[1]


@pytest.mark.slow
def test_samples_without_a_prediction_are_accounted_for_and_count_against_the_claim(tmp_path):
    model, (matrix, sheet) = claiming(metric="accuracy", bar=0.93), cohort()
    is_wrong = model.predict(matrix)["class"] != sheet["status"]
    matrix.loc[GENES[:20], is_wrong] = np.nan
    validation = lcurve.validate(model, matrix, sheet)
    assert validation.scores.loc["accuracy", "lower"] > 0.93
    assert validation.shown is False
    assert f"the accuracy would be {1 - is_wrong.mean():.3f}" in validation.answer()[0]
    assert (
        f"{is_wrong.sum()} not predicted: too many missing values"
        in text_of(validation, tmp_path)[1]
    )


def test_a_withheld_answer_is_not_counted_against_the_claim():
    model, (matrix, sheet) = claiming(metric="accuracy", bar=0.5), cohort()
    matrix.iloc[:, :10] *= 1000
    is_right = model.predict(matrix, extrapolate=True)["class"] == sheet["status"]
    assert is_right[matrix.columns[:10]].any()
    judgement = lcurve.validate(model, matrix, sheet).evidence.judgement
    assert judgement.score.worst.estimate == pytest.approx(is_right.mean())


def test_each_cause_of_a_missing_prediction_is_named():
    matrix, sheet = cohort()
    matrix.iloc[:, 0] *= 1000
    causes = lcurve.validate(locked(), matrix, sheet).evidence.flow.without_prediction
    assert causes == {"values out of range, as in another unit": 1}
    doubtful = replace(locked(), limits=replace(locked().limits, min_probability=0.7))
    assert "no class probable enough" in lcurve.validate(doubtful, *cohort()).results
    sheet.loc[sheet.index[:3], "age"] = np.nan
    clinical = lcurve.validate(locked(model="clinical"), cohort()[0], sheet)
    assert clinical.evidence.flow.without_prediction["a missing covariate"] == 3


def test_the_flow_adds_up():
    matrix, sheet = cohort()
    sheet.loc[sheet.index[10:14], "status"] = None
    data = lcurve.Data(
        matrix=matrix.iloc[:, 1:], samples=sheet.iloc[:-2], exclude=list(sheet.index[5:8])
    )
    validation = lcurve.validate(locked(), data)
    flow = validation.evidence.flow
    assert (flow.not_assayed, flow.assayed, flow.not_in_sheet) == (1, 147, 2)
    assert "Of 147 samples assayed, 140 were eligible" in validation.results
    assert (flow.excluded, flow.without_outcome) == (3, 4)
    assert flow.scored == len(validation.evidence.patients) == 140 - flow.unpredicted
    assert "The authors excluded 3 samples." in validation.answer()[1]


def test_training_samples_are_refused_under_any_name():
    (matrix, sheet), (trained, their_sheet) = cohort(), cohort(seed=0)
    matrix.iloc[:, :2] = trained.iloc[:, :2].to_numpy()
    with pytest.raises(InputError, match="trained on the patients of 2 of these 150"):
        lcurve.validate(locked(), matrix, sheet)
    # So is another sample of the same patient, though the training sample has no outcome here.
    sheet.loc[sheet.index[:2], "status"] = None
    sheet.loc[sheet.index[5], "patient"] = sheet["patient"].iloc[0]
    with pytest.raises(InputError, match="trained on the patients of 1 of"):
        lcurve.validate(locked(), matrix, sheet)
    blind = replace(locked(), membership=None)
    assert "cannot recognise" in lcurve.validate(blind, trained, their_sheet).answer()[1]
    with pytest.raises(InputError, match="'clinical' was trained"):
        lcurve.validate(blind, trained, their_sheet, against=locked(model="clinical"))


def test_repeats_of_a_patient_do_not_narrow_the_intervals():
    matrix, sheet = cohort()
    once = lcurve.validate(locked(), matrix, sheet).scores
    matrix = matrix.join(matrix.add_suffix("b"))
    twice = lcurve.validate(locked(), matrix, pd.concat([sheet, sheet.add_suffix("b", axis=0)]))
    assert twice.scores["lower"].to_numpy() == pytest.approx(once["lower"].to_numpy(), abs=1e-5)
    assert "300 samples from 150 new patients" in twice.answer()[0]


def test_a_case_control_sample_is_weighted_to_the_prevalence():
    claim = Claim(
        metric="ppv", label="case", at_specificity=0.9, prevalence=0.02, sampling="case-control"
    )
    model = replace(locked(label="case", at_specificity=0.9), claim=claim)
    validation = lcurve.validate(model, *cohort())
    found = validation.scores["estimate"]
    true, false = 0.02 * found["sensitivity"], 0.98 * (1 - found["specificity"])
    assert found["ppv"] == pytest.approx(true / (true + false))
    assert validation.evidence.risks[0].observed_share == pytest.approx(0.02)
    assert "accuracy" not in found


@pytest.mark.slow
def test_a_claim_within_batches_needs_the_batches(tmp_path):
    model, (matrix, sheet) = claiming(metric="auc", bar=0.7, within_batches=True), cohort()
    with pytest.raises(InputError, match="column of batches"):
        lcurve.validate(model, matrix, sheet)
    sheet["plate"] = np.arange(150) % 3
    within = lcurve.validate(model, lcurve.Data(matrix=matrix, samples=sheet, batch="plate"))
    chance, is_case = model.predict(matrix)["p_case"], sheet["status"] == "case"
    areas = [roc_auc_score(is_case[k::3], chance[k::3]) for k in range(3)]
    pairs = [is_case[k::3].sum() * (~is_case[k::3]).sum() for k in range(3)]
    assert within.scores.loc["auc", "estimate"] == pytest.approx(np.average(areas, weights=pairs))
    assert f"the AUC is {roc_auc_score(is_case, chance):.3f}" in text_of(within, tmp_path)[1]
    as_one = lcurve.validate(model, lcurve.Data(matrix=matrix, samples=sheet, batch=False))
    assert "declared to be of one batch" in as_one.answer()[1]
    sheet["plate"] = is_case.astype(int)
    with pytest.raises(InputError, match="batches follow the outcome"):
        lcurve.validate(model, lcurve.Data(matrix=matrix, samples=sheet, batch="plate"))


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        ("classes", {"by": "patient"}, "No value of column 'patient' is shared by 10"),
        ("classes", {"by": "center"}, "Did you mean 'centre'"),
        ("classes", {"of_class": "Case"}, "Did you mean 'case'"),
        ("classes", {"prevalence": 5}, "Give a fraction"),
        ("classes", {"horizon": 5}, "for a model of survival"),
        ("classes", {"validation_sampling": "casecontrol"}, "Did you mean 'case-control'"),
        ("subtypes", {"prevalence": 0.1}, "Say which class"),
        ("number", {"prevalence": 0.1}, "for a model of classes"),
        ("survival", {"horizon": 0.5}, "needs 5 events before it"),
    ],
)
def test_options_that_do_not_fit_are_refused(outcome, options, message):
    with pytest.raises(InputError, match=message):
        lcurve.validate(locked(outcome), *cohort(), **options)


def test_patients_who_can_show_nothing_are_refused():
    matrix, sheet = cohort()
    for model, changes, message in (
        (locked(), {"status": "case"}, "the same outcome"),
        (locked("survival"), {"died": 0}, "None of these patients had the event"),
        (claiming("survival", metric="auc", horizon=600), {"days": sheet["days"] / 365}, "unit"),
    ):
        with pytest.raises(InputError, match=message):
            lcurve.validate(model, matrix, sheet.assign(**changes))
    with pytest.raises(InputError, match=r"too few to validate on.*another unit"):
        lcurve.validate(locked(), 1000 * matrix, sheet)
    with pytest.raises(InputError, match="a model of the same outcome"):
        lcurve.validate(locked(), matrix, sheet, against=locked("number"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outcome", "parts"),
    [
        ("classes", ["ROC curve for case", "Predictive values at any", "Decision curve for case"]),
        ("subtypes", ["Each class against the rest", "Calibration for each class"]),
        ("number", ["Observed against predicted", "Mean absolute error"]),
        ("survival", ["Number at risk", "Decision curve for the event", "Log-rank p < 0.001"]),
    ],
)
def test_the_page_is_whole_offline_and_names_no_patient(outcome, parts, tmp_path):
    matrix, sheet = cohort()
    matrix.iloc[:, 3] *= 1000
    sheet["centre"] = sheet["centre"].replace("west", "<script>$x^2$")
    against = locked(outcome, "clinical")
    validation = lcurve.validate(locked(outcome), matrix.iloc[:, :-1], sheet, against, "centre")
    page, text = text_of(validation, tmp_path)
    assert PLANTED in " ".join(validation.notes)
    saved = re.findall(r'href="data:image/svg\+xml;base64,([^"]*)"', page)
    assert len(saved) == page.count("<svg") > 2
    assert PLANTED not in re.sub(r"base64,[^\"]*", "", page)
    assert "<script" not in page
    assert text.count("<script>$x^2$") == 2  # in the table, and in the figure
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert not re.search(r"\b(nan|inf)\b", text)
    assert len(page) < 400_000
    common = ["The flow of samples", "Standardised difference", "The gain over clinical", "REMARK"]
    for part in [*common, *parts, validation.methods, validation.results]:
        assert part in text


@pytest.mark.slow
def test_a_file_of_the_first_release_is_validated_as_far_as_it_allows(tmp_path):
    matrix, labels = case_cohort("svm", 30, seed=1)
    validation = lcurve.validate(VERSION_1 / "svm.lcurve", matrix, labels.to_frame(), label="label")
    text = text_of(validation, tmp_path)[1]
    assert "could not be checked that these patients are new" in text
    assert "holds no summary of its training samples" in text
    assert "recognised" not in validation.methods


@pytest.mark.slow
def test_the_command_answers_first_and_replaces_only_its_own_page(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrix, sheet = cohort()
    matrix.to_csv("new.tsv", sep="\t")
    sheet.to_csv("sheet.tsv", sep="\t")
    claiming("survival", metric="concordance", bar=0.6).save("model.lcurve")
    locked("survival", "clinical").save("clinical.lcurve")
    command = ["validate", "model.lcurve", "new.tsv", "--samples", "sheet.tsv"]
    done = cli(*command, "--against", "clinical.lcurve", "--by", "centre", "-o", "page.html")
    assert done.status == 0
    assert done.out.startswith("The claim is shown. In 150 new patients, the concordance was")
    assert "The claim is shown" in (tmp_path / "page.html").read_text("utf-8")

    as_json = cli(*command, "--against", "clinical.lcurve", "--horizon", 365, "--format", "json")
    rows = {row["metric"]: row for row in json.loads(as_json.out)}
    assert rows["auc"]["title"] == "AUC at time 365"
    assert rows["concordance"]["gain_lower"] > 0
    assert as_json.err.startswith("The claim is shown.")

    report = '<meta name="generator" content="lcurve">'
    (tmp_path / "report.html").write_text(report)
    assert cli(*command, "-o", "report.html").status == 2
    assert (tmp_path / "report.html").read_text() == report
