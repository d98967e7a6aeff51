"""Normal tissue among tumours. A sheet made by patient gives it the tumour's outcome."""

import re

import numpy as np
import pandas as pd

from lcurve.arrays import Mask
from lcurve.cohort.read.sample_ids import barcode, is_normal_tissue
from lcurve.cohort.sheet_reader import SheetReader
from lcurve.outcomes.base import Outcome
from lcurve.text import counted, words_of

_NAMES_THE_TISSUE = re.compile(r"tissue|specimen|sample (type|class)|source name|tumou?r normal")
_NORMAL = re.compile(r"\b(normal|adjacent|nat|healthy|(non|para) ?(tumou?r|cancer)\w*)\b|^n$")
_TUMOUR = re.compile(r"tumou?r|primary|cancer|carcinoma|metasta|malignan|^t$")
# Under any other heading, only these very words are taken as a sign.
_PLAIN_WORDS = {"normal", "adjacent", "adjacent normal", "tumor", "tumour"}
_ENDS_AS_A_TISSUE = re.compile(r"\d[-_. ]?(n|t|nat|normal|tumou?r)$", re.IGNORECASE)
# Some ids of any cohort end in N or T by chance.
_MOST_IDS = 0.9


def normals_to_leave_out(reader: SheetReader, has_outcome: Mask) -> Mask:
    """Samples that are certainly normal tissue, in a study of tumours' survival.

    Other outcomes, such as tumour against normal, may well be the sample's own.
    """
    data = reader.data
    is_normal, sign = _certain_normals(reader)
    has_both = (is_normal & has_outcome).any() and (~is_normal & has_outcome).any()
    if data.event is None or data.keep_normals or not has_both:
        return np.zeros(len(is_normal), dtype=bool)
    reader.say(
        f"Left out {counted(int(is_normal.sum()))} of normal tissue, known by {sign}, since the "
        "others are tumours. Set keep_normals = true to predict survival from both."
    )
    return is_normal


def mention_normals(reader: SheetReader, is_kept: Mask, outcome: Outcome) -> None:
    """Say if normal tissue remains, with outcomes like the tumours'."""
    if reader.data.keep_normals:
        return
    for is_normal, sign in (_certain_normals(reader), _likely_normals(reader)):
        is_normal = is_normal[is_kept]
        is_like_a_tumours = np.isin(outcome.strata[is_normal], outcome.strata[~is_normal])
        if is_normal.any() and is_like_a_tumours.mean() > 0.5:
            reader.say(
                f"By {sign}, normal tissue is among the tumours ({counted(int(is_normal.sum()))}), "
                "with outcomes that may be its patients'. List it in data.exclude, or set "
                "keep_normals = true if it belongs in the study."
            )
            return


def _certain_normals(reader: SheetReader) -> tuple[Mask, str]:
    ids = reader.sheet.index
    is_normal = np.array([is_normal_tissue(name) for name in ids], dtype=bool)
    if is_normal.any() and all(len(barcode(name)) > 2 for name in ids):
        return is_normal, "their TCGA barcodes"
    for name, cells in _unused(reader).items():
        if _NAMES_THE_TISSUE.search(words_of(str(name))) and (found := _normals_in(cells)).any():
            return found, f"column {name!r}"
    return np.zeros(len(ids), dtype=bool), ""


def _likely_normals(reader: SheetReader) -> tuple[Mask, str]:
    for name, cells in _unused(reader).items():
        values = cells.unique()
        if len(values) <= len(_PLAIN_WORDS) and {words_of(x) for x in values} <= _PLAIN_WORDS:
            return _normals_in(cells), f"column {name!r}"
    endings = reader.sheet.index.to_series().astype(object).str.extract(_ENDS_AS_A_TISSUE)[0]
    is_a_scheme = endings.notna().mean() >= _MOST_IDS
    return _normals_in(endings.fillna("")) & is_a_scheme, "the endings of their ids"


def _unused(reader: SheetReader) -> pd.DataFrame:
    """A tissue that is the label, a covariate or the batch is known to the user."""
    return reader.sheet.drop(columns=reader.data.columns, errors="ignore")


def _normals_in(cells: pd.Series) -> Mask:
    """None is normal unless the column has tumours too."""
    words = {cell: words_of(cell) for cell in cells.unique()}
    normals = [cell for cell in words if _NORMAL.search(words[cell])]
    has_tumours = any(_TUMOUR.search(words[cell]) for cell in words if cell not in normals)
    return cells.isin(normals if has_tumours else []).to_numpy()
