"""Which samples the sheet and the ids give to one person, and the guard against ignoring that."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special

from lcurve.cohort.column_roles import holds_dates, is_about_the_course, is_technical, mostly_match
from lcurve.cohort.read.sheet_columns import as_text, find_column, storable_name
from lcurve.errors import InputError, UnsettledError
from lcurve.text import listing, words_of

_PERSON_IN_ID = re.compile(
    r"(TCGA)[-._](\w{2})[-._](\w{4})(?![A-Z0-9])|(GTEX)[-._]([A-Z0-9]+)[-._]", re.IGNORECASE
)
_PERSON_COLUMNS = {"TCGA": "patient", "GTEX": "donor"}

# Matched against a column's name in lower case with only its letters left.
_PERSON = re.compile(
    r"(bcr|submitter|submitted|tcga|icgc|study|unique|characteristics)?"
    r"((patient|subject|donor|individual|participant|person|animal|mouse|pair)s?"
    r"|(case|pat|pt|subj|usubj|sub|indiv|ind)(?=.))"
    r"(submitter)?(id|ids|identifier|barcode|code|number|num|no|nr|name|uuid)?(ch|\b)"
)
_NAMED_AS_ID = re.compile(r".*\b(id|identifier|key|set|pair|family|twin|household|mrn)( \w+)?")
# Patients who share one of these are not related, though it is an id.
_NAMES_WHAT_PATIENTS_SHARE = re.compile(
    r"physician|surgeon|doctor|oncologist|pathologist|drug|regimen|trial|icd|snomed|morpholog"
    r"|histolog|\b(zip|postcode|postal)\b"
)
_NAMED_AS_AMOUNT = re.compile(
    r"\b(age|year|yr|month|week|day|hour|time|timepoint|visit|dose|weight|height|bmi|size|score"
    r"|count|percent|pct|stage|grade|index|well|position|fold|cluster)s?\b"
)
# A decimal, a number with a unit, a range, a well of a plate, a position in a protein.
_NOT_A_CODE = re.compile(
    r"[<>~-]?\d*[.,]\d+(e-?\d+)?|[<>]?\d+ ?([A-Za-z]+|[%+])|\d\d?[-–]\d\d|(p\.)?[A-Z]\d+[A-Z*]"
)
_WELL = re.compile(r"[A-H](0?[1-9]|1[0-2])")
_FEWEST_PEOPLE = 5
_MOST_SAMPLES_EACH = 6


def person_in_id(sample: str) -> str | None:
    """The patient of a TCGA barcode, or the donor of a GTEx id."""
    match = _PERSON_IN_ID.search(sample)
    return "-".join(filter(None, match.groups())).upper() if match else None


def with_people_from_ids(sheet: pd.DataFrame) -> pd.DataFrame:
    """Add the person that each sample id names, so that there is a column to group by.

    >>> ids = ["GTEX-1117F-0226-SM-5GZZ7", "GTEX.1117F.0426.SM.5EGHI"]
    >>> with_people_from_ids(pd.DataFrame(index=ids))["donor"].tolist()
    ['GTEX-1117F', 'GTEX-1117F']
    """
    found = [person_in_id(sample) for sample in sheet.index]
    if first := next(filter(None, found), None):
        people = [person or sample for person, sample in zip(found, sheet.index, strict=True)]
        if any(names_people(other) and list(sheet[other]) == people for other in sheet):
            return sheet
        name = _PERSON_COLUMNS[project := first[:4]]
        taken = name in map(str.casefold, sheet.columns)
        return sheet.assign(**{f"{project.lower()}_{name}" if taken else name: people})
    if "id_stem" in sheet or (stems := _shared_stems(sheet.index)) is None:
        return sheet
    codes = pd.factorize(stems)[0]
    is_known = any((pd.factorize(column)[0] == codes).all() for _, column in sheet.items())
    return sheet if is_known else sheet.assign(id_stem=stems)


def suggest_group(sheet: pd.DataFrame, in_use: Iterable[str] = ()) -> str | None:
    """The column that says which samples are one person's. Those `in_use` have another job.

    >>> suggest_group(pd.DataFrame({"patient_age": ["50", "50"], "Donor ID": ["a", "a"]}))
    'Donor ID'
    """
    ranked = [
        (names_people(name), repeats, name)
        for name in unused_columns(sheet, in_use)
        if (repeats := int(sheet[name][sheet[name] != ""].duplicated().sum()))
        and (names_people(name) or is_identifier(sheet[name]))
    ]
    return max(ranked)[-1] if ranked else None


def groups_of(sheet: pd.DataFrame, group: str | bool | None, in_use: Iterable[str]) -> pd.Series:
    """Each sample's group: its own id when samples are independent."""
    if isinstance(group, str):
        column = find_column(sheet, group, "data.group")
        if (column == "").any():
            raise InputError(
                f"data.group is {group!r}, but that column is empty for "
                f"{listing(sheet.index[column == ''])}. Fill it in (a sample's own id will do if "
                "it has no relatives), or list those samples in data.exclude."
            )
        return column
    if group is None and (name := suggest_group(sheet, in_use)):
        column = sheet[name][sheet[name] != ""]
        repeated = column[column.duplicated()].iloc[0]
        raise UnsettledError(
            f"Samples {listing(column.index[column == repeated], limit=3)} share the {name} "
            f"{repeated!r}, and data.group is not set. One person's samples would land in both "
            f'training and test sets and inflate accuracy. Set group = "{name}" under [data], or '
            "group = false if the samples are independent."
        )
    return sheet.index.to_series()


def unused_columns(sheet: pd.DataFrame, in_use: Iterable[str]) -> list[str]:
    taken = {storable_name(as_text(name)) for name in in_use}
    return [name for name in sheet if name not in taken]


def names_people(name: str) -> bool:
    return _PERSON.fullmatch(re.sub(r"[^a-z]", "", name.casefold())) is not None


def is_identifier(column: pd.Series) -> bool:
    """Whether a column's values repeat in twos and threes as the ids of people or pairs do.

    Ages, dates and small sites repeat too. Ids differ in their form, or in repeating otherwise
    than chance would have it.

    >>> is_identifier(pd.Series([str(n // 2) for n in range(2, 26)], name="record"))
    True
    >>> is_identifier(pd.Series("61 45 70 45 52 66 61 38 74 61 57 49".split(), name="x"))
    False
    """
    given = column[column != ""]
    counts = given.value_counts().to_numpy()
    if len(counts) < _FEWEST_PEOPLE or counts[0] == 1:
        return False
    words = words_of(str(column.name))
    is_named_so = _NAMED_AS_ID.fullmatch(words) is not None
    # The size of the set that the average sample is in, which a few common values would swell.
    company = (counts**2).sum() / len(given)
    if company > _MOST_SAMPLES_EACH * (2 if is_named_so and len(counts) >= 10 else 1):
        return False
    if is_technical(column) and words not in ("study id", "study number", "library id"):
        return False
    if holds_dates(column) or _NAMES_WHAT_PATIENTS_SHARE.search(words):
        return False
    if is_about_the_course(words) and not is_named_so:
        return False
    if _NAMED_AS_AMOUNT.search(words) or _is_measured(given):
        return False
    if is_named_so or _repeats_evenly(counts):
        return True
    if mostly_match(given, re.compile(r"\d{1,15}")):
        return _are_serial_numbers(given[given.str.fullmatch(r"\d{1,15}")].astype(np.int64))
    return _are_codes(given)


def _is_measured(cells: pd.Series) -> bool:
    values = pd.Series(cells.unique()[:200])
    is_wells = mostly_match(cells, _WELL) and values.str[0].nunique() > 3
    return is_wells or values.str.fullmatch(_NOT_A_CODE).mean() > 0.5


def _repeats_evenly(counts: np.ndarray) -> bool:
    """Values that coincide by chance vary in number at least as Poisson counts above zero do."""
    mean = counts.mean()
    rate = mean + special.lambertw(-mean * np.exp(-mean)).real
    scatter = ((counts - mean) ** 2).sum() / (mean * (1 + rate - mean))
    return bool(special.chdtr(len(counts) - 1, scatter) < 0.002)


def _are_serial_numbers(numbers: pd.Series) -> bool:
    values, counts = np.unique(numbers, return_counts=True)
    span, repeats = values[-1] - values[0] + 1, len(numbers) - len(values)
    gaps, gaps_by_chance = span - len(values), span * np.exp(-len(numbers) / span)
    if (gaps == 0 and values[0] % 100 == 1 and values[0] != 2001) or (
        special.pdtr(gaps, gaps_by_chance) < 0.001
    ):
        return True
    # One person's samples are usually numbered one after the other.
    if repeats >= 4 and (numbers.diff() == 0).sum() >= 0.8 * repeats:
        return True
    # A hospital's numbers are long and far apart, so no two people's coincide.
    is_long = values[0] >= 10_000 and values[-1] < 100 * values[0] and (values % 10).any()
    near = np.searchsorted(values, values + 50, side="right") - np.arange(len(values)) - 1
    by_chance = max(near.sum() / 100, len(numbers) ** 2 / span / 2)
    return bool(is_long and special.pdtrc((counts > 1).sum() - 1, by_chance) < 0.001)


def _are_codes(cells: pd.Series) -> bool:
    """Such as P7, C3L-00001 or a UUID, but not T2N0, C50.9 or a diagnosis."""
    values = pd.Series(cells.unique()[:200])
    is_numbered = values.str.fullmatch(r"\D+\d+").all() and (
        values.str.replace(r"\d+", "", regex=True).nunique() <= 1 + len(values) // 8
    )
    return is_numbered or mostly_match(cells, re.compile(r"(?=.*\d{3})[\w.:-]+"))


def _shared_stems(ids: pd.Index) -> pd.Series | None:
    """The start of ids such as P07_pre and P07_post, if many share theirs with a few others."""
    for parts in range(1, 5):
        pattern = rf"^((?:[^-_. ]+[-_. ]){{{parts - 1}}}[^-_. ]*\d)[-_. ]"
        stems = ids.to_series().astype(object).str.extract(pattern, expand=False).astype(object)
        if stems.notna().all() and stems.is_unique:
            break
        stems = stems.where(stems.notna(), ids.to_series()).rename("id_stem")
        shared = stems[stems.duplicated(keep=False)]
        is_common = len(shared) >= 0.2 * len(stems) and shared.nunique() >= _FEWEST_PEOPLE
        if is_common and not is_technical(stems) and is_identifier(stems):
            return stems
    return None
