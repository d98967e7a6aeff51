"""The signs that what stands among the genes describes the samples instead.

Each is a mask over the candidates. `rules.py` says what follows from them.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from lcurve.arrays import Floats, Indices, Mask
from lcurve.cohort.read import headings
from lcurve.cohort.read.matrix import Matrix, spread
from lcurve.cohort.read.value_kinds import LARGEST_LOG, traits_of

# People put their clinical columns within so many of either end.
EDGE = 100
_MOST_SAMPLES = 500
_FEWEST_SAMPLES = 4
# Among fewer genes, a name of its own form is common.
_MANY_GENES = 20
_PHRASE = re.compile(r"[a-z]{3}.*[ _]|[ _].*[a-z]{3}|^[a-z.]{3,}$")


class GeneSigns:
    def __init__(
        self, matrix: Matrix, samples: Indices, candidates: Indices, sheet: pd.DataFrame
    ) -> None:
        rows = spread(len(samples), _MOST_SAMPLES)
        self.ids: list[str] = list(matrix.columns.index[candidates])
        self._matrix, self._samples, self._sheet = matrix, samples[rows], sheet.iloc[rows]
        self._values = matrix.glimpse(self._samples, candidates).T
        self._traits = traits_of(self._values)
        self._are_columns = not matrix.is_transposed
        self._is_beyond_text = np.isin(candidates, matrix.outlying) & self._are_columns

    @cached_property
    def is_typical(self) -> Mask:
        """The genes that the rest are compared with: the plain ids in the middle of the table."""
        is_plain = ~self.has_clinical_word & ~self._is_beyond_text
        is_phrase = self._named(_PHRASE.search)
        if is_phrase[~self.has_clinical_word].mean() <= 0.6:
            is_plain &= ~is_phrase
        edge = min(EDGE, len(self.ids) // 4)
        is_inner = np.zeros(len(self.ids), dtype=bool)
        is_inner[edge : len(self.ids) - edge] = True
        return is_inner & is_plain if (is_inner & is_plain).sum() > 1 else is_plain

    @cached_property
    def has_clinical_word(self) -> Mask:
        """If nearly all have one, as in score_1 and score_2, it sets none apart."""
        found = self._named(headings.is_clinical) | self._named(headings.is_trait)
        return np.zeros_like(found) if found.mean() > 0.9 else found

    @cached_property
    def has_clinical_heading(self) -> Mask:
        return self.has_clinical_word & self._named(headings.is_wholly_clinical)

    @cached_property
    def has_odd_name(self) -> Mask:
        """Words and phrases, where the genes have ids of another form."""
        typical = [name for name, is_in in zip(self.ids, self.is_typical, strict=True) if is_in]
        are_phrases = 10 * sum(" " in name for name in typical) > len(typical)
        if are_phrases:  # species, compounds and the like
            return np.zeros(len(self.ids), dtype=bool)
        prefix, members = Counter(map(_series, typical)).most_common(1)[0]
        if prefix is not None and members >= max(3, 0.9 * len(typical)):
            is_unlike = self._named(lambda name: _series(name) != prefix)
        else:
            forms = Counter(map(_form, typical))
            is_unlike = self._named(lambda name: forms[_form(name)] <= 0.002 * len(typical))
        return is_unlike & (self._named(_is_words) | self.has_clinical_word)

    @cached_property
    def has_odd_values(self) -> Mask:
        is_unlike = self.is_off_scale | self._is_other_kind | self._is_fractional
        return is_unlike | self._is_in_sheet | self._against_total[1]

    @cached_property
    def is_off_scale(self) -> Mask:
        """Far above genes that are logarithms or shares. Linear values have no such ceiling."""
        none = np.zeros(len(self.ids), dtype=bool)
        if not (is_model := self._is_model).any():
            return none
        top = self._top
        limit = 1 if self._traits.is_share[is_model].all() else LARGEST_LOG
        highest = top[is_model].max()
        is_far = top > max(limit, 2 * highest)
        are_counts = self._traits.is_whole[is_model].mean() > 0.5
        trails_off = highest > min(limit, 5 * np.percentile(top[is_model], 75))
        others_exceed = (top[~is_far & ~self._has_name_sign] > limit).any()
        return none if are_counts or trails_off or others_exceed else is_far

    @cached_property
    def is_total(self) -> Mask:
        return self._against_total[0]

    @cached_property
    def is_odd_at_an_end(self) -> Mask:
        """Those with any sign that run in from an end, and all outside a clear clinical column."""
        is_clear = self.has_clinical_heading | (self._has_name_sign & self.has_odd_values)
        is_odd = self.has_clinical_word | self.is_off_scale | self._is_other_kind
        is_odd |= is_clear | self.is_total | self._is_beyond_text
        # A table with samples in rows and columns of text is where people keep clinical numbers.
        if self._are_columns and self._matrix.rows.shape[1] > 0:
            is_odd |= self._is_fractional | self.has_odd_name
        elif self._are_columns and self.is_typical.sum() >= _MANY_GENES:
            is_odd |= self.has_odd_name
        return _at_the_ends(is_odd, (is_clear | self.is_total) & self._are_columns)

    def _named(self, test: Callable[[str], object]) -> Mask:
        return np.array([bool(test(name)) for name in self.ids])

    @property
    def _has_name_sign(self) -> Mask:
        return self.has_odd_name | self.has_clinical_word

    @cached_property
    def _top(self) -> Floats:
        return np.nan_to_num(np.fmax.reduce(np.abs(self._values), axis=1))

    @cached_property
    def _is_model(self) -> Mask:
        """The typical genes whose values show what a gene's are like."""
        is_model = self.is_typical & ~self._has_name_sign & ~self._traits.is_constant
        is_large = self._top > LARGEST_LOG
        # A stray in the middle of the table must not set the scale by which it is judged.
        are_strays = (is_model & is_large).sum() <= is_model.sum() // 20
        return is_model & ~is_large if are_strays else is_model

    @cached_property
    def _is_other_kind(self) -> Mask:
        """Whole numbers among continuous ones, or an oddly named one's negatives among none."""
        traits, models = self._traits, self._values[self._is_model]
        found = np.zeros(len(self.ids), dtype=bool)
        if not len(models):
            return found
        # Among few genes, those of estimated counts may all have fractions by chance.
        cells = models[models > 0]
        are_often_whole = (cells == cells.round()).sum() > 0.2 * len(cells)
        if not are_often_whole and not traits.is_whole[self._is_model].any():
            is_filled = (np.nan_to_num(self._values) != 0).sum(axis=1) >= _FEWEST_SAMPLES
            found |= traits.is_whole & is_filled & ~traits.is_constant
        if not (models < 0).any():
            found |= traits.is_signed & self._has_name_sign
        return found

    @cached_property
    def _is_fractional(self) -> Mask:
        """Fractions among counts."""
        is_whole = self._traits.is_whole
        return ~is_whole & (self._is_model.any() and is_whole[self._is_model].all())

    @cached_property
    def _is_in_sheet(self) -> Mask:
        pairs = zip(self.ids, self._values, strict=True)
        sheet = self._sheet
        return np.array([name in sheet and is_copy(own, sheet[name]) for name, own in pairs])

    @cached_property
    def _against_total(self) -> tuple[Mask, Mask]:
        """Which equal the sum of all the others in every sample, and which are at least that."""
        values, matrix = self._values, self._matrix
        are_equal, are_beyond = np.zeros((2, len(values)), dtype=bool)
        largest = int(np.nansum(values, axis=1).argmax())
        own = values[largest]
        if len(values) > 3 and (values >= 0).all() and (2.001 * own >= values.sum(axis=0)).all():
            genes = np.flatnonzero([not headings.is_tally(name) for name in matrix.columns.index])
            others = matrix.totals(self._samples, [genes])[0] - own
            are_equal[largest] = len(set(own)) > 2 and np.allclose(own, others, rtol=1e-4)
            are_beyond[largest] = (own >= others).all()
        return are_equal, are_beyond


def is_copy(values: Floats, cells: pd.Series) -> bool:
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float)
    return bool(np.allclose(values, numbers, equal_nan=True))


def _form(name: str) -> str:
    """
    >>> _form("TP53"), _form("Trp53"), _form("os_months")
    ('A', 'Aa', 'a_a')
    """
    letters = re.sub(r"[\d.-]", "", name)
    letters = re.sub(r"[a-z]+", "a", letters)
    letters = re.sub(r"[A-Z]+", "A", letters)
    return re.sub(r"(.+?)\1+", r"\1", letters[:20])


def _series(name: str) -> str | None:
    """What precedes the first digit."""
    return found[1] if (found := re.match(r"(\D*)\d", name)) else None


def _is_words(name: str) -> bool:
    """
    >>> [_is_words(x) for x in ("ki67_percent", "PSA", "C1orf12", "AFFX-r2-Ec-bioC-3_at")]
    [True, True, False, False]
    """
    if headings.is_lineage(name):
        return False
    is_typed = re.fullmatch(r"[^\W\d_][\w. ()%/]{1,39}", name) is not None
    return is_typed and (_PHRASE.search(name) is not None or not any(map(str.isdigit, name)))


def _at_the_ends(is_odd: Mask, is_anchor: Mask) -> Mask:
    """The odd ones that run in from either end, and all between an anchor and a near end."""
    found = np.zeros(len(is_odd), dtype=bool)
    near = min(EDGE // 5, len(is_odd) // 3)
    for step in (1, -1):
        run = is_odd[::step].copy()
        run[: max(np.flatnonzero(is_anchor[::step][:near]), default=0)] = True
        found[::step] |= np.logical_and.accumulate(run)
    return found
