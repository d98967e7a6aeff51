"""`lcurve fit STUDY` locks what was designed, and says where it falls short of that."""

import warnings

import pytest

import lcurve
from lcurve.depths import depth_label
from lcurve.errors import DesignWarning
from tests.studies.lab import EVERYONE, Lab

pytestmark = pytest.mark.slow
ASSURED = {"metric": "auc", "validate_above": 0.6, "sample_cost": 100}


@pytest.fixture(autouse=True)
def _whole_cohort(lab):
    lab.collect(EVERYONE)


def words(outcome):
    assert outcome.status == 0, outcome.err
    return " ".join(outcome.out.split())


def test_the_file_holds_the_designs_model_depth_and_claim(lab, cli):
    design = lab.run({"whole_assay": True}, **ASSURED).design()
    assert (design.verdict, design.protocol.N) == ("assured", EVERYONE)
    said = words(cli("fit", "study"))
    model = lcurve.load_model(f"{design.protocol.model}.lcurve")
    assert model.claim == design.claim
    assert model.claim.patients == design.protocol.validation.patients > 0
    assert model.about.depth == depth_label(design.protocol.depth)
    assert model.about.caveats == []
    assert f"in {model.claim.patients} new patients" in said
    assert f"interval of the AUC for {model.claim.label} will lie above 0.6" in said
    with warnings.catch_warnings(action="error", category=DesignWarning):
        assert lcurve.fit("study").claim == design.claim
    assert cli("fit", "study").status == 2

    with pytest.warns(DesignWarning, match="The design's depth is"):
        other = lcurve.fit("study", depth=1234)
    assert (other.claim.bar, other.claim.chance) == (0.6, None)


def test_an_operating_point_becomes_the_threshold(lab):
    label = sorted(set(lab.sheet["label"]))[0]
    point = {"metric": "sensitivity", "label": label, "at_specificity": 0.8, "validate_above": 0.4}
    with warnings.catch_warnings(action="ignore", category=DesignWarning):
        model = lab.run(**ASSURED | point).fit()
    assert (model.threshold.label, model.threshold.specificity) == (label, 0.8)
    assert model.claim.fixed_rate_bar is not None


def test_a_cohort_smaller_than_the_design_is_said_and_kept_in_the_file(tmp_path, cli):
    lab = Lab(tmp_path, effect=0.5)
    lab.collect(EVERYONE)
    protocol = lab.run(metric="auc", budget=500_000, sample_cost=100).design().protocol
    assert protocol.N > EVERYONE
    shortfall = f"The design trains on {protocol.N} samples, and the cohort has only {EVERYONE}"
    assert shortfall in words(cli("fit", "study", "-o", "m.lcurve"))
    model = lcurve.load_model("m.lcurve")
    assert shortfall in model.about.caveats[0]
    assert model.claim.chance is None

    assert "cohort has only" not in words(cli("fit", "study", "--max-size", EVERYONE))
    assert (
        lcurve.load_model("nsc.lcurve").claim
        == lcurve.open_study("study").design(max_N=EVERYONE).claim
    )


def test_a_design_that_is_not_assured_keeps_the_claim_that_was_asked_for(lab):
    study = lab.run(**ASSURED | {"validate_above": 0.97, "budget": 20_000})
    assert study.design().verdict != "assured"
    with pytest.warns(DesignWarning) as caught:
        model = study.fit()
    assert "The design is not assured" in str(caught[0].message)
    assert model.claim.bar == 0.97


def test_with_no_goal_a_model_must_be_named_and_has_no_claim(lab, cli):
    lab.run()
    refused = cli("fit", "study")
    assert refused.status == 2
    assert "has no goal" in refused.err
    assert "this model has no claim" in words(cli("fit", "study", "--model", "nsc"))
    assert lcurve.load_model("nsc.lcurve").claim is None
