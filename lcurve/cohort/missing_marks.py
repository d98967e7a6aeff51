"""Words and codes that stand for a missing value, though only in some columns.

`NA` and its kind mean a gap wherever they stand, and `sheet_columns` blanks them. "Unknown" is a
gap among numbers, but may be a class; 999 is a code among ages, but may be a time.
"""

import re
from collections.abc import Iterable

import pandas as pd

from lcurve.cohort.read.sheet_columns import MISSING
from lcurve.text import data_key, listing

# These say that the value is not known, and nothing about what it is. "n.d." and "none" are not
# among them: "not detected" is a low value, and no nodes are 0.
UNKNOWN = frozenset(
    {"unknown", "unk", "missing", "not known", "no data", "no information", "not given", "pending"}
    | {"not recorded", "not stated", "not specified", "not provided", "not collected", "not done"}
    | {"not assessed", "not evaluated", "not measured", "not tested", "not applicable", "n/k"}
    | {"unavailable", "unspecified", "not performed", "not allowed to collect", "??", "???"}
    | {"#value!", "#div/0!", "#ref!", "#null!", "#num!", "#nv", "#wert!", "nat"}
    | {"unbekannt", "k.a.", "keine angabe", "fehlt", "inconnu", "inconnue", "manquant"}
    | {"desconocido", "desconhecido", "sconosciuto", "onbekend", "okänd", "ukendt", "不明", "未知"}
)
# NAT is also normal tissue adjacent to a tumour.
_ALSO_A_CLASS = {"nat"}

_NINES = (99, 999, 9999, 99999, 999999, 99.9, 99.99, 999.9, 999.99)
_OTHER_CODES = (9, 77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998)
_POSITIVE_CODES = (*_NINES, *_OTHER_CODES)
CODES = (*_POSITIVE_CODES, *(-code for code in (*_POSITIVE_CODES, 1, 7, 8, 100, 1000)))

_FEWEST_TO_JUDGE = 8
_FEWEST_ON_A_SCALE = 5
_FEWEST_IN_A_HEAP = 3
# How far beyond the other values a run of nines must lie, as a share of their range.
_NINES_BEYOND = 0.25


def is_unknown(cell: str) -> bool:
    """
    >>> is_unknown("[Not Assessed]"), is_unknown("NOT_DONE"), is_unknown("not detected")
    (True, True, False)
    """
    folded = cell.casefold()
    words = re.sub(r"[_-]", " ", folded).strip("[]()<> ")
    return any(each in MISSING or each in UNKNOWN for each in (folded, words or folded))


def may_be_no_class(cell: str) -> bool:
    """For a word that `sheet_columns` has left in a column of classes."""
    return is_unknown(cell) and cell.casefold() not in MISSING | _ALSO_A_CLASS


def suspected_codes(numbers: pd.Series, *, is_status: bool = False) -> list[float]:
    """Numbers such as -99 and 999, if they do not fit in with the rest of their column.

    Beside a status's two values, any such number is suspect.

    >>> ages = [34, 45, 51, 58, 62, 67, 71, 88, 91]
    >>> suspected_codes(pd.Series([*ages, 99])), suspected_codes(pd.Series([*ages, -1, 999]))
    ([], [-1.0, 999.0])
    """
    counts = numbers.astype(float).value_counts().sort_index()
    is_candidate = counts.index.isin(CODES)
    others = counts[~is_candidate]
    if counts.sum() < _FEWEST_TO_JUDGE or len(others) < 2:
        return []
    low, high = others.index[0], others.index[-1]
    suspected = []
    for code, count in counts[is_candidate].items():
        beyond = max(low - code, code - high) / (high - low)
        is_nines = abs(code) in _NINES
        is_apart = beyond > (_NINES_BEYOND if is_nines else 1)
        is_only_negative = code < 0 <= low and len(others) >= _FEWEST_ON_A_SCALE
        is_heaped = is_nines and count >= _FEWEST_IN_A_HEAP and count > 2 * others.max()
        if is_status or is_apart or is_only_negative or is_heaped:
            suspected.append(float(code))
    return suspected


def how_to_mark(column: object, values: Iterable[str]) -> str:
    """The remedy for values that are gaps. It leaves other columns, and NA, as they are."""
    entries = [f"{column}={value}" for value in values]
    return f"add {listing(entries)} to {data_key('missing')}"


def how_to_settle(column: object, values: list[str]) -> str:
    return (
        f"If so, {how_to_mark(column, values)}. If not, add {listing(values)} to "
        f"{data_key('not_missing')}."
    )
