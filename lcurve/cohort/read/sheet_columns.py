"""The cells and columns of a sample sheet. Inside lcurve they are text, and "" is missing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import data_key, listing, suggestion

# "None" and "-" are absent on purpose: they are real treatments and receptor statuses.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#na", "'--", "--", "?", ".", "\\n"}
    | {"not available", "not reported", "[not available]", "[not applicable]", "[not evaluated]"}
    | {"[not reported]", "[unknown]", "[discrepancy]", "[pending]"}
)

_RESERVED = ("sample", "gene", "expression", "gene_name", "gene_type", "zarr.json")
_WHOLE = re.compile(r"(-?\d+(\.0)?)?")
# 1,000 may be a thousand, so it is left as it is written.
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+|,\d\d?)?")
_ROUND_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.000")
_BOUND = re.compile(r"[<>≤≥].+|b?[lu]?lo[dq]|bql|(below|above) .+|undetect.*|not detected", re.I)
_GENOTYPE = re.compile(
    r"geno|allel|zygo|\b(wt|hets?|hom|ko|mut)\b|wild|flox|mutant|knock|[+-]/[+-]", re.IGNORECASE
)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


def as_text(value: Any) -> str:
    """A cell as one would type it.

    >>> as_text(3.0), as_text(" Lum\u00a0A "), as_text(float("nan")), as_text("007")
    ('3', 'Lum A', '', '007')
    """
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        if not value.isascii():
            value = unicodedata.normalize("NFC", value).translate(_INVISIBLE)
        return " ".join(value.split())
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def texts(values: Iterable[Any]) -> NDArray[np.object_]:
    return np.array([as_text(value) for value in values], dtype=object)


def storable_name(name: str) -> str:
    """A column name that can name an array in a store.

    >>> storable_name("ER/PR status"), storable_name("gene")
    ('ER_PR status', 'gene_column')
    """
    safe = re.sub(r"[/\\]|^\.|^__+", "_", name)[:100]
    return f"{safe}_column" if safe.casefold() in _RESERVED else safe


def find_column(sheet: pd.DataFrame, name: str, setting: str) -> pd.Series:
    """The column that a setting names."""
    for spelling in (name, storable_name(as_text(name))):
        if spelling in sheet.columns:
            return sheet[spelling]
    if sheet.columns.empty:
        raise InputError(
            f"{setting} is {name!r}, but the cohort has no sample sheet. Give one as "
            f"{data_key('samples')}."
        )
    raise InputError(
        f"{setting} is {name!r}, but the sample sheet has no such column. "
        f"{suggestion(name, sheet.columns)}"
    )


def check_columns(sheet: pd.DataFrame, data: Data) -> None:
    """Refuse a key that names a column which the sheet lacks."""
    for key, names in data.columns_by_key.items():
        for name in names:
            find_column(sheet, name, f"data.{key}")


def is_a_bound(cell: str) -> bool:
    """Whether a cell says that a number is beyond some limit, as <0.5 and BLOQ do."""
    return _BOUND.fullmatch(cell) is not None


def tidy_sheet(
    sheet: pd.DataFrame, data: Data, *, is_stored: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """Give each value one spelling and each column its own name, and say what was merged.

    No doubt is tolerated in the columns that `data` names. What a store kept as a value is one,
    whatever word it is.
    """
    columns: dict[str, list[str]] = {}
    notes, recased, blanked = [], [], []
    in_use = data.columns
    everywhere, by_column = _listed_marks(data.missing)
    uses_usual_words = everywhere is None and not is_stored
    usual = MISSING - {as_text(word).casefold() for word in data.not_missing or ()}
    for position, heading in enumerate(sheet.columns):
        written = [_unpooled(cell) for cell in sheet.iloc[:, position]]
        listed = {*(everywhere or ()), *by_column.get(storable_name(heading).casefold(), ())}
        cells = _without_listed(written, listed)
        if heading == data.response:
            _refuse_bounds_as_gaps(heading, set(written) - set(cells))
        if uses_usual_words:
            is_in_doubt = "null" in usual - listed
            keeps_null = is_in_doubt and _is_null_a_class(sheet, position, heading in in_use)
            absent = usual - {"null"} if keeps_null else usual
            words = {cell for cell in cells if cell and cell.casefold() in absent}
            cells = ["" if cell in words else cell for cell in cells]
            if words and (heading in in_use or "null" in words):
                blanked.append(
                    f"In column {heading!r}, {listing(sorted(words))} stands for a missing value. "
                    "If that is wrong, list it in data.not_missing."
                )
        if not heading and not any(cells):
            continue
        if heading in in_use and columns.get(storable_name(heading), cells) != cells:
            raise InputError(
                f"The sheet has two columns {heading!r}, which differ. Rename or remove one."
            )
        if all(_WHOLE.fullmatch(cell) for cell in cells):  # as pandas writes a column with gaps
            cells = [cell.partition(".")[0] for cell in cells]
        if not data.match_case and (merged := _minority_spellings(cells)):
            cells = [merged.get(cell, cell) for cell in cells]
            recased.append(heading)
            notes.append(
                f"In column {heading!r}, {listing(merged)} differed only in spelling from "
                f"{listing(dict.fromkeys(merged.values()))} and became that."
            )
        name = storable_name(heading or f"column_{position + 1}")
        # Some file systems ignore case, and each column becomes a folder.
        while name.casefold() in map(str.casefold, columns):
            name += "_2"
        columns[name] = cells
    if len(notes) > 2:
        notes = [f"Values that differ only in spelling were merged in {listing(recased, 20)}."]
    if strangers := sorted(set(by_column) - {name.casefold() for name in columns}):
        notes.append(f"data.missing is about {listing(strangers)}, which the sheet lacks.")
    return pd.DataFrame(columns, index=sheet.index, dtype=object), [*blanked[:3], *notes]


def _listed_marks(missing: list[str] | None) -> tuple[set[str] | None, dict[str, set[str]]]:
    """The marks for every column, or None for the usual words; and those for one column.

    >>> _listed_marks(["Age=-99.0"]), _listed_marks(["Unknown"])
    ((None, {'age': {'-99'}}), ({'unknown'}, {}))
    """
    everywhere: set[str] = set()
    by_column: dict[str, set[str]] = {}
    for entry in missing or ():
        column, _, mark = entry.partition("=")
        if column and mark:
            name = storable_name(as_text(column)).casefold()
            by_column.setdefault(name, set()).add(_as_mark(mark))
        else:
            everywhere.add(_as_mark(entry))
    replaces_usual = bool(everywhere) or missing == []
    return everywhere if replaces_usual else None, by_column


def _as_mark(cell: str) -> str:
    """A code is the same however many zeros follow its decimal mark."""
    text = as_text(cell).casefold().replace("−", "-")
    return re.sub(r"^(-?\d+)[.,](00?|0{4,})$|^(-\d+)[.,]000$", r"\1\3", text)


def _without_listed(cells: list[str], marks: set[str]) -> list[str]:
    gaps = {cell for cell in set(cells) if _as_mark(cell) in marks} if marks else set()
    return ["" if cell in gaps else cell for cell in cells]


def _refuse_bounds_as_gaps(heading: str, blanked: set[str]) -> None:
    if bounds := sorted(filter(is_a_bound, blanked)):
        raise InputError(
            f"{data_key('missing')} would leave out the samples whose {heading!r} is "
            f"{listing(bounds)}, so the gaps would follow the outcome. Write a number in their "
            "place, such as the limit."
        )


def _unpooled(cell: str) -> str:
    """The GDC lists a value once for each sample that went into a file.

    >>> _unpooled("Tumor, Tumor"), _unpooled("Tumor, Normal"), _unpooled("5,5")
    ('Tumor', 'Tumor, Normal', '5,5')
    """
    items = set(cell.split(", "))
    return items.pop() if len(items) == 1 else cell


def _is_null_a_class(sheet: pd.DataFrame, position: int, is_in_use: bool) -> bool:
    """Databases write null for a gap, and geneticists for a knockout."""
    heading, counts = sheet.columns[position], Counter(sheet.iloc[:, position])
    nulls = [cell for cell in counts if cell.casefold() == "null"]
    others = [cell for cell in counts if cell.casefold() not in MISSING]
    if not nulls or not others or all(map(_NUMBER.fullmatch, others)):
        return False
    if _GENOTYPE.search(heading) or any(map(_GENOTYPE.search, others)):
        return True
    elsewhere = sheet.iloc[:, np.arange(sheet.shape[1]) != position].isin(nulls).to_numpy().any()
    is_shouted = nulls == ["NULL"] and not all(cell.isupper() for cell in others)
    if is_in_use and not elsewhere and not is_shouted and sum(counts[x] for x in nulls) > 1:
        raise InputError(
            f"In column {heading!r}, {nulls[0]!r} may be a class beside {listing(others, 3)}, or "
            f"a missing value. For the first reading, list it in {data_key('not_missing')}; for "
            f"the second, add '{heading}={nulls[0]}' to {data_key('missing')}."
        )
    return False


def _minority_spellings(cells: list[str]) -> dict[str, str]:
    counts = Counter(cells)

    def rank(cell: str) -> tuple[int, bool, str]:
        return (len(cell) if _NUMBER.fullmatch(cell) else -counts[cell]), cell.isupper(), cell

    usual: dict[str, str] = {}
    for cell in sorted(counts, key=rank):
        usual.setdefault(_gist(cell), cell)
    return {cell: usual[_gist(cell)] for cell in sorted(counts) if usual[_gist(cell)] != cell}


def _gist(cell: str) -> str:
    """
    >>> _gist("Lum A.") == _gist("luma"), _gist("ER+") == _gist("ER-")
    (True, False)
    >>> _gist("p1 1") == _gist("p11")
    False
    >>> _gist("1") == _gist("1.00"), _gist("0,50") == _gist("0.5"), _gist("007") == _gist("7")
    (True, True, False)
    """
    if _NUMBER.fullmatch(cell) and not _ROUND_THOUSANDS.fullmatch(cell):
        return re.sub(r"(\.\d*?)0*$", r"\1", cell.replace(",", ".")).removesuffix(".")
    folded = unicodedata.normalize("NFKC", cell).casefold()
    return re.sub(r"(?<=[^\W\d]) (?=[^\W\d])|(?<=[^\W\d])\.$", "", folded)
