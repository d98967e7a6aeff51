"""The sheet columns that models use beside the genes, read as numbers or categories."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from lcurve.arrays import Mask
from lcurve.cohort.read.formats.numbers import are_numbers
from lcurve.cohort.read.sheet_columns import find_column, texts
from lcurve.cohort.settings import Data
from lcurve.cohort.sheet_reader import SheetReader, split_units
from lcurve.errors import InputError
from lcurve.outcomes.base import Outcome, follows
from lcurve.text import counted, listing

MOST_CATEGORIES = 50

# A few slips of the pen do not make a copy of the outcome a covariate.
_TELLS_ALL = 0.98
_FEWEST_OF_A_KIND = 5

_FEWEST_AMOUNTS, _MOST_GRADES = 5, 10
_STRAY_SHARE = 0.2
_GRADE = r"\d ?[A-Za-z]{1,2}\d?"


def read_covariates(reader: SheetReader, rows: Mask | slice) -> pd.DataFrame | None:
    """Columns in the order of their names: floats or categories, with NaN for a gap."""
    if not reader.data.covariates:
        return None
    columns = (find_column(reader.sheet, x, "data.covariates") for x in reader.data.covariates)
    by_name = {str(cells.name): cells[rows] for cells in columns}
    return pd.DataFrame({name: _typed(reader, by_name[name]) for name in sorted(by_name)})


def check_covariates(covariates: pd.DataFrame | None, outcome: Outcome) -> None:
    """Refuse what no model can use, and what is the outcome in another form."""
    for name, values in ({} if covariates is None else covariates).items():
        kinds, known = values.nunique(), values.count()
        if kinds < 2 and known in (0, len(values)):
            fault = f"is {values.iloc[0]} for every sample" if known else "is empty"
        elif values.dtype == "category" and kinds > min(MOST_CATEGORIES, max(known / 2, 2)):
            fault = (
                f"has {counted(kinds, 'category', 'categories')} among {counted(known)}, too many "
                "to learn from. Merge them into a few, or give numbers"
            )
        elif any(_gives_away(values, part) for part in outcome.stored().values()):
            fault = (
                "gives the outcome away, by its values or by where it has none. A covariate must "
                "be known before the outcome is"
            )
        else:
            continue
        raise InputError(f"The covariate {name!r} {fault}. Take it out of data.covariates.")


def joined_covariates(pilot: pd.DataFrame | None, test: pd.DataFrame | None) -> pd.DataFrame | None:
    """An external cohort's after the pilot's, with its categories in the pilot's spelling."""
    if pilot is None:
        return None
    if test is None or list(test) != list(pilot):
        raise InputError(
            f"The external cohort needs the pilot's covariates, {listing(pilot)}, by those names."
        )
    columns = {}
    for name, ours in pilot.items():
        theirs = test[name]
        if ours.dtype == "category":
            theirs = pd.Series(texts(theirs), theirs.index).where(theirs.notna())
            spelling = {level.casefold(): level for level in ours.cat.categories}
            respelt = theirs.str.casefold().map(spelling)
            theirs = theirs.where(theirs.isin(ours.dropna()) | respelt.isna(), respelt)
            is_comparable = theirs.isin(ours.dropna()).any()
            columns[name] = pd.concat([ours.astype(object), theirs]).astype("category")
        else:
            is_comparable = theirs.dtype != "category" and theirs.notna().any()
            columns[name] = pd.concat([ours, theirs]) if is_comparable else ours
        if not is_comparable:
            raise InputError(
                f"The covariate {name!r} has values such as {listing(ours.dropna().unique()[:3])} "
                f"in the pilot, but {listing(theirs.dropna().unique()[:3]) or 'none'} in the "
                "external cohort. Write it the same way in both."
            )
    return pd.DataFrame(columns)


def covariate_numbers(sheet: pd.DataFrame, name: str, data: Data) -> pd.Series:
    """A new sheet's column that held numbers in training, with NaN for a gap.

    Its values are judged against the training range, and not against each other.
    """
    cells = find_column(sheet, name, "The model's covariate")
    return SheetReader(sheet, data).numbers(cells, is_checked=False)


def _typed(reader: SheetReader, cells: pd.Series) -> pd.Series:
    levels = pd.Series(reader.known(cells).unique(), dtype=object)
    digits, units = split_units(levels)
    is_number = are_numbers(list(digits))
    words = levels[~is_number]
    if _are_amounts(cells, levels[is_number], words, set(units[is_number])):
        return reader.numbers(cells)
    if len(words) < is_number.sum():
        reader.say(
            f"The covariate {cells.name!r} is read as {counted(levels, 'category', 'categories')}, "
            f"and not as numbers, since it holds {listing(words if len(words) else levels, 2)}."
        )
    return reader.categories(cells).astype("category")


def _are_amounts(cells: pd.Series, numbers: pd.Series, words: pd.Series, units: set[str]) -> bool:
    """Whether a column is meant as numbers. Its words are then slips, which the reader names."""
    if numbers.empty:
        return False
    if words.empty:
        # Two or three doses, such as 10 mg and 50 mg, are the arms of a trial.
        return units <= {"", "%"} or len(numbers) >= _FEWEST_AMOUNTS
    if len(numbers) > max(_MOST_GRADES, len(words)):
        return True
    # Stages 1, 2, 3 and 3b are categories. Among counts of nodes, ">10" is a slip.
    are_stray = cells.isin(words).mean() <= _STRAY_SHARE and not words.str.fullmatch(_GRADE).all()
    return are_stray and len(numbers) >= _FEWEST_AMOUNTS


def _gives_away(covariate: pd.Series, outcome: NDArray[Any]) -> bool:
    """`outcome` is one of the outcome's columns: classes, events, times or a response."""
    is_known = covariate.notna().to_numpy()
    is_continuous = outcome.dtype.kind == "f"
    numbers = outcome if is_continuous else pd.factorize(outcome)[0]
    codes = pd.factorize(covariate)[0]
    if covariate.dtype == "category":
        if is_continuous:
            return _is_cut_from(codes[is_known], numbers[is_known])
        # Ordered by their usual class, the categories are one more number to cut.
        values = pd.Series(numbers).groupby(codes).transform("median").to_numpy()
    else:
        values = covariate.to_numpy()
    if is_continuous:
        values, numbers = values[is_known], numbers[is_known]
        is_copy = len(set(values)) > _FEWEST_OF_A_KIND and follows(values, numbers)
        return is_copy or _is_cut_from(codes[is_known], numbers)
    gaps_give_it_away = _is_cut_from(numbers, is_known.astype(float))
    return gaps_give_it_away or _is_cut_from(numbers[is_known], values[is_known])


def _is_cut_from(kinds: NDArray[Any], numbers: NDArray[Any]) -> bool:
    """Whether each of the common kinds is one range of the numbers."""
    is_common = np.bincount(kinds)[kinds] >= _FEWEST_OF_A_KIND if len(kinds) else kinds > 0
    kinds, ranks = kinds[is_common], np.unique(numbers[is_common], return_inverse=True)[1][:, None]
    if not 2 <= (count := len(set(kinds))) <= MOST_CATEGORIES or is_common.mean() < 0.8:
        return False
    tree = DecisionTreeClassifier(max_leaf_nodes=count, class_weight="balanced", random_state=0)
    is_right = tree.fit(ranks, kinds).predict(ranks) == kinds
    return bool(pd.Series(is_right).groupby(kinds).mean().mean() >= _TELLS_ALL)
