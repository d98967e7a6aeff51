"""Tables with several columns for each sample, such as S1_count and S1_FPKM."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from lcurve.arrays import Indices
from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.sheets import Sheet
from lcurve.cohort.read.matrix import Matrix
from lcurve.cohort.read.sample_ids import barcode, id_columns
from lcurve.cohort.read.value_kinds import Traits
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import counted, data_key, listing

# From the text around a sample's id, such as "{}.AVG_Beta", to each id's position.
Measures = dict[str, dict[str, int]]

_SEPARATOR = re.compile(r"[\s._:(\[|/-]+")
_UNIT = re.compile(
    r"count|reads|raw|tpm|[fr]pkm|cpm|norm(?!al$)|beta|signal|intensity", re.IGNORECASE
)
_COUNT = re.compile(r"(?!.*norm).*(count|reads|raw)|\{\}$", re.IGNORECASE)


def _splits(ids: list[str]) -> Measures:
    """Every way to take a name as a sample's id with something before or after it."""
    measures: Measures = defaultdict(dict)
    for at, name in enumerate(ids):
        measures["{}"][name] = at
        for gap in _SEPARATOR.finditer(name):
            measures["{}" + name[gap.start() :]][name[: gap.start()]] = at
            measures[name[: gap.end()] + "{}"][name[gap.end() :]] = at
    return measures


def around_sheet_ids(ids: list[str], sheet: Sheet, data: Data) -> Measures:
    if any(map(barcode, ids)):  # after a patient's barcode comes a tissue, not a measure
        return {}
    splits = _splits(ids)
    best: Measures = {}
    for at in id_columns(sheet, data.sample_column):
        # The 1 of Tumour_1 may be anything, so numbers alone prove nothing.
        theirs = {cell.casefold() for cell in sheet.cells.iloc[:, at] if not cell.isdecimal()}
        found = {
            around: stems
            for around, stems in splits.items()
            if sum(stem != "" and stem.casefold() in theirs for stem in stems) > 1
        }
        best = max(best, found, key=lambda measures: sum(map(len, measures.values())))
    return best if set(best) - {"{}"} else {}


def by_kind(ids: list[str], traits: Traits) -> Measures:
    """Sets of columns that share their ids and differ in kind. P1_tumour and P1_normal do not."""
    splits = _splits(ids)
    whole_names = splits.pop("{}")
    families: dict[frozenset[str], Measures] = defaultdict(dict)
    for around, stems in splits.items():
        # The 1 of ALL_1 and AML_1 numbers a sample, and names no measure.
        if len(stems) > 1 and any(map(str.isalpha, around)):
            families[frozenset(stems)][around] = stems
    for shared, measures in families.items():
        if shared <= whole_names.keys():
            measures["{}"] = {name: whole_names[name] for name in shared}

    def kind(around: str, stems: dict[str, int]) -> tuple[object, ...]:
        at, unit = list(stems.values()), _UNIT.search(around)
        usual = (trait[at].mean() > 0.9 for trait in (traits.is_whole, traits.is_share))
        return *usual, _are_p_values(around, at, traits), unit and unit[0].casefold()

    def covered(measures: Measures) -> int:
        return len({at for stems in measures.values() for at in stems.values()})

    differing = [m for m in families.values() if len({kind(*item) for item in m.items()}) > 1]
    best = max(differing, key=covered, default={})
    return best if 2 * covered(best) > len(ids) else {}


def _are_p_values(around: str, positions: list[int], traits: Traits) -> bool:
    return bool(traits.is_share[positions].all()) and (
        headings.is_statistic(around) or bool(traits.is_mostly_tiny[positions].all())
    )


def one_measure(
    matrix: Matrix, measures: Measures, traits: Traits, data: Data
) -> tuple[Matrix, Indices]:
    titles = {
        around: around.replace("{}", "").strip(" ._:()[]|/-") or "plain" for around in measures
    }
    chosen = [x for x in measures if headings.plain(titles[x]) == headings.plain(data.layer or "")]
    if not chosen:
        chosen = [x for x in measures if not _are_p_values(x, [*measures[x].values()], traits)]
        chosen = chosen or list(measures)
        counts = [x for x in chosen if _COUNT.match(x)]
        if len(counts) == 1 and all(
            _UNIT.search(x) or x == "{}" or not traits.is_whole[[*measures[x].values()]].all()
            for x in chosen
        ):
            chosen = counts
    if len(chosen) > 1:
        raise InputError(
            f"{matrix.source} has several columns for each sample: {listing(titles.values())}. "
            f"Name the one to read in {data_key('layer')}. If they are different samples, list "
            f"their full names in {data_key('samples')}."
        )
    stems = measures[chosen[0]]
    ids = matrix.rows.index.to_numpy(dtype=object, copy=True)
    ids[list(stems.values())] = list(stems)
    if headings.names_intensity(chosen[0]):
        matrix = replace(matrix, doubt="the samples are headed as intensities")
    note = f"Read the {titles.pop(chosen[0])!r} column of {counted(stems)}"
    note += f", and left out {listing(titles.values())}." if titles else "."
    rows = matrix.rows.set_axis(pd.Index(ids, dtype=object))
    return replace(matrix, rows=rows, notes=[*matrix.notes, note]), np.sort([*stems.values()])
