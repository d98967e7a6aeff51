"""Numbers stay numbers, marks for gaps are gaps, and gaps are at random."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcurve.cohort.missing_marks import suspected_codes
from lcurve.errors import InputError
from tests.cohort.sheets import DAYS, DEAD, SURVIVAL, assert_the_thirty, coded, loaded, patients

AGES = pd.Series(np.arange(41, 71), DAYS.index)
IS_FIRST = DAYS.index == "P01"


def covariate(cells, **keys):
    return loaded(patients(x=cells), **SURVIVAL, covariates=["x"], **keys).covariates["x"]


def test_a_point_for_thousands_is_known_by_the_sheets_decimal_commas():
    assert loaded("thousands-dot-in-times", response="days").y.tolist() == DAYS.tolist()
    cohort = loaded("thousands-dot-in-times", **SURVIVAL)
    assert_the_thirty(cohort)
    assert "'.' is read as the mark for thousands" in cohort.decisions[0]


@pytest.mark.parametrize(("mark", "decimal"), [(".", ","), (",", ".")])
def test_without_that_evidence_it_is_asked_about(mark, decimal):
    sheet = patients(days=[f"{days:,}".replace(",", mark) for days in DAYS])
    with pytest.raises(InputError, match=r"may be 2147 or 2\.147.*sheet_decimal"):
        loaded(sheet, **SURVIVAL)
    assert_the_thirty(loaded(sheet, **SURVIVAL, sheet_decimal=decimal))
    assert_the_thirty(loaded(sheet.assign(bmi=f"21{decimal}5"), **SURVIVAL))


@pytest.mark.parametrize("mark", [" ", "'", "\u202f"])
def test_other_marks_for_thousands_are_certain(mark):
    sheet = patients(days=[f"{days:,}".replace(",", mark) for days in DAYS])
    assert_the_thirty(loaded(sheet, **SURVIVAL))


def test_full_width_digits_are_digits():
    assert covariate(AGES.astype(str).mask(IS_FIRST, "\uff14\uff11")).tolist() == AGES.tolist()


def test_three_decimals_throughout_are_decimals():
    assert covariate([f"{age / 7:.3f}" for age in AGES]).tolist() == (AGES / 7).round(3).tolist()


def test_a_thousand_is_not_respelt_as_one():
    found = covariate(["1", "1.000", "250"] * 10, sheet_decimal=",")
    assert found[:3].tolist() == [1, 1000, 250]


@pytest.mark.parametrize("missing", ["-99", "Score=-99", "-99.00"])
def test_a_code_is_matched_as_a_number(missing):
    y = loaded("missing-code-as-number", response="score", missing=[missing]).y
    assert (len(y), y.min(), y.max()) == (27, 37.6, 66)


def test_a_code_for_a_column_that_the_sheet_lacks_is_noted():
    assert "'dayz'" in " ".join(loaded(patients(), **SURVIVAL, missing=["dayz=999"]).notes)


def test_na_is_no_number_whatever_is_listed_as_missing():
    assert len(loaded("missing-replaces-na", response="score", missing=["-99"]).y) == 26


def test_na_as_a_class_is_mentioned_unless_the_code_is_for_one_column():
    sheet = patients(kind=coded("a", "b").mask(IS_FIRST, "NA"))
    assert "'NA' counts as a value" in loaded(sheet, label="kind", missing=["-99"]).decisions[0]
    assert list(loaded(sheet, label="kind", missing=["days=-99"]).classes) == ["a", "b"]


def test_a_code_that_is_not_listed_is_asked_about():
    with pytest.raises(InputError, match=r"add 'score=-99' to data\.missing"):
        loaded("missing-code-as-number", response="score")
    assert len(loaded("missing-code-as-number", response="score", not_missing=["-99"]).y) == 30


@pytest.mark.parametrize(
    ("cells", "code"),
    [*((AGES, code) for code in (-1, -9, -999, 999, 888, 9999)), (AGES % 3 + 1, 9)],
)
def test_so_is_one_in_a_covariate(cells, code):
    with pytest.raises(InputError, match="may be a code"):
        covariate(cells.mask(IS_FIRST, code))
    found = covariate(cells.mask(IS_FIRST, code), missing=[f"x={code}"])
    np.testing.assert_array_equal(found, cells.mask(IS_FIRST))


def test_and_a_heap_of_nines_among_times():
    with pytest.raises(InputError, match="'999' for 4 samples"):
        loaded(patients(days=DAYS.mask(DAYS.index <= "P04", 999)), **SURVIVAL)
    assert loaded(patients(days=DAYS.mask(IS_FIRST, 999)), **SURVIVAL).y["time"][0] == 999


@given(st.integers(0, 999))
def test_ordinary_columns_hold_no_codes(seed):
    random = np.random.default_rng(seed)
    columns = [
        random.exponential(900, 100).round(),
        random.normal(0, 3, 100).round(),
        random.integers(0, 101, 100),
        random.integers(-1, 2, 100),
    ]
    assert [suspected_codes(pd.Series(column)) for column in columns] == [[]] * 4


def test_one_unknown_and_a_percent_sign_leave_numbers_as_numbers():
    cohort = loaded("numbers-become-categories", **SURVIVAL, covariates=["nodes", "ki67"])
    nodes, ki67 = cohort.covariates["nodes"], cohort.covariates["ki67"]
    np.testing.assert_array_equal(nodes[:5], [np.nan, 14, 0, 0, 4])
    assert (nodes.isna().sum(), ki67[:5].tolist()) == (1, [5, 80, 10, 25, 90])
    assert len(cohort.decisions) == 2


@pytest.mark.parametrize("word", ["unk", "Not done", "[Not Available]", "'--", "unbekannt", "#NV"])
def test_other_words_for_unknown(word):
    nodes = AGES % 4
    np.testing.assert_array_equal(
        covariate(nodes.astype(str).mask(IS_FIRST, word)), nodes.mask(IS_FIRST)
    )


@pytest.mark.parametrize("word", ["n.d.", "none", ">10", "-", "ask Anna"])
def test_a_word_that_may_be_a_value_is_asked_about(word):
    with pytest.raises(InputError, match=r"'P01'.* is not a number"):
        covariate((AGES % 7).astype(str).mask(IS_FIRST, word))


@pytest.mark.parametrize("form", ["{} %", "{} years", "{}mm", "{} ng/mL"])
def test_one_unit_throughout_is_dropped(form):
    assert covariate(AGES.map(form.format)).tolist() == AGES.tolist()


@pytest.mark.parametrize(("form", "other"), [("{}%", "0.4"), ("{} months", "2 years")])
def test_two_units_are_refused(form, other):
    with pytest.raises(InputError, match="one unit"):
        loaded(patients(y=AGES.map(form.format).mask(IS_FIRST, other)), response="y")


@pytest.mark.parametrize(
    "levels", [["10 mg", "50 mg"], ["I", "II", "Unknown"], ["0", "1", "2", "3", "4", "3b"]]
)
def test_categories_stay_categories(levels):
    assert set(covariate(np.resize(levels, 30)).cat.categories) == set(levels)


@pytest.mark.parametrize("word", ["Unknown", "not assessed", "99"])
def test_a_class_that_may_be_a_gap_is_asked_about(word):
    sheet = patients(kind=coded("1", "0").mask(DAYS.index <= "P03", word))
    with pytest.raises(InputError, match=f"add 'kind={word}' to data.missing"):
        loaded(sheet, label="kind")
    assert list(loaded(sheet, label="kind", missing=[f"kind={word}"]).classes) == ["0", "1"]
    assert len(loaded(sheet, label="kind", not_missing=[word]).classes) == 3


def test_values_below_a_limit_cannot_be_called_missing():
    sheet = patients(load=AGES.astype(str).mask(AGES < 50, "<50"))
    with pytest.raises(InputError, match="It is a bound"):
        loaded(sheet, response="load")
    with pytest.raises(InputError, match="gaps would follow the outcome"):
        loaded(sheet, response="load", missing=["<50"])


def test_a_number_that_only_the_dead_have_is_refused():
    with pytest.raises(InputError, match=r"gaps in the outcome follow it.*'vital_status'"):
        loaded("time-split-over-two-columns", response="days_to_death")
    keys = {"response": "days_to_death", "exclude": list(DAYS.index[~DEAD])}
    assert len(loaded("time-split-over-two-columns", **keys).y) == 12


@pytest.fixture
def many():
    random = np.random.default_rng(0)
    score = random.normal(size=120)
    columns = {
        "score": score.round(2),
        "other_assay": (score + random.normal(0, 0.3, 120)).round(2),
        "kind": np.where(score > 0, "high", "low"),
        "review": np.where(score > 0, "pos", "neg"),
        "luck": random.random(120).round(4),
    }
    return pd.DataFrame(columns, pd.Index([f"s{n:03}" for n in range(120)], name="sample"))


@pytest.mark.parametrize(("key", "name"), [("response", "score"), ("label", "kind")])
def test_gaps_that_another_column_shows_to_follow_the_outcome(many, key, name):
    is_unlucky = many["luck"] < 0.6
    with pytest.raises(InputError, match="gaps in the outcome follow it"):
        loaded(many.assign(y=many[name].mask(is_unlucky & (many["score"] < 0))), **{key: "y"})
    at_random = loaded(many.assign(y=many[name].mask(is_unlucky)), **{key: "y"})
    assert len(at_random.y) == (~is_unlucky).sum()


def test_a_clean_cut_says_whom_the_study_is_about(many):
    sheet = many[["score"]].assign(y=many["score"].where(many["score"] > -0.5))
    assert len(loaded(sheet, response="y").y) == (many["score"] > -0.5).sum()
