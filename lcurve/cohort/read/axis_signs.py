"""The signs of whether a matrix's rows are genes or samples. Each gives a side, or None."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from lcurve.cohort.groups import names_people
from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.sheets import Sheet
from lcurve.cohort.read.matrix import Matrix, spread
from lcurve.cohort.read.sample_ids import barcode, best_link, id_columns, is_file
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import data_key, listing

Side = Literal["genes", "samples"]

_OTHER: dict[Side | None, Side | None] = {"genes": "samples", "samples": "genes", None: None}
_SAMPLE_ID = re.compile(r"(sample|patient)[ _.-]?\d+|GSM\d+|[SED]RR\d+|GTEX-.+", re.IGNORECASE)
_GENE_ID = re.compile(r"ENS[A-Z]*[GT]\d+.*|cg\d{8}|[a-z]{3}-(mir|let)-.+|.+_at|ILMN_\d+", re.I)
_MOST_RESPELLED = 2000
_JUDGED_IDS = 21
# Under the heading "sample", fewer rows than this may well be samples.
_FEW_ROWS = 1000


@dataclass(frozen=True)
class AxisSigns:
    matrix: Matrix
    sheet: Sheet | None
    data: Data
    known_genes: Sequence[str] | None

    @property
    def _sides(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self.matrix.rows, self.matrix.columns

    @property
    def _corner(self) -> str:
        return self.matrix.rows.index.name or ""

    def by_sheet(self) -> Side | None:
        if (sheet := self.sheet) is None:
            return None
        wanted = self.data.sample_column
        columns = [sheet.cells.iloc[:, at] for at in id_columns(sheet, wanted)]
        shares = [max(side.index.isin(cells).mean() for cells in columns) for side in self._sides]
        ids = [list(side.index[spread(len(side), _MOST_RESPELLED)]) for side in self._sides]
        # Respelling thousands of gene ids is worth its time only if nothing else matches.
        if max(shares) < 0.5:
            shares = [len(best_link(side, sheet, wanted)) / len(side) for side in ids]
        if max(shares) == 0:
            return None
        if 2 * min(shares) > max(shares):
            raise InputError(
                f"Both the rows ({listing(ids[0][:3])}) and the columns ({listing(ids[1][:3])}) of "
                f"{self.matrix.source} match ids in {sheet.source}. Set {data_key('rows')} to "
                "genes or samples."
            )
        # Entrez ids match a sheet's running numbers by chance, while the samples match nothing.
        if max(shares) < 0.5 and headings.names_genes(self._corner):
            return "genes"
        return "samples" if shares[0] > shares[1] else "genes"

    def by_known_genes(self) -> Side | None:
        known = self.known_genes or ()
        in_rows, in_columns = (side.index.isin(known).sum() for side in self._sides)
        if in_rows == in_columns:
            return None
        return "genes" if in_rows > in_columns else "samples"

    def by_named_columns(self) -> Side | None:
        rows, columns = self._sides
        if rows.columns.isin(self.data.columns).any():
            return "samples"
        return "genes" if columns.columns.isin(self.data.columns).any() else None

    def by_row_ids(self) -> Side | None:
        return _ids_are(self.matrix.rows.index)

    def by_column_ids(self) -> Side | None:
        return _OTHER[_ids_are(self.matrix.columns.index)]

    def by_gene_headings(self) -> Side | None:
        rows, columns = self._sides
        if headings.names_genes(self._corner) or any(map(headings.gene_detail, rows.columns)):
            return "genes"
        return "samples" if headings.names_genes(columns.index.name or "") else None

    def by_patient_headings(self) -> Side | None:
        """A column such as `class` may sort genes too, so it counts only if none is named."""
        if names_people(self._corner):
            return "samples"
        names = self.matrix.rows.columns
        has_trait = any(headings.is_trait(x) or headings.plain(x) == "status" for x in names)
        return "samples" if has_trait and self.by_gene_headings() is None else None

    def by_shape(self) -> Side | None:
        n_rows, n_columns = map(len, self._sides)
        # Xena and others write "sample" above the genes, as the heading of the row of samples.
        if headings.names_samples(self._corner):
            if n_rows <= n_columns:
                return "samples"
            if n_rows < _FEW_ROWS:
                return None
        return None if self._columns_may_be_genes() else "genes"

    def _columns_may_be_genes(self) -> bool:
        """Genes outnumber samples, and differ far more in their level than samples do."""
        n_rows, n_columns = map(len, self._sides)
        if n_columns <= n_rows or n_rows < 3:
            return False
        values = self.matrix.glimpse(spread(n_rows, 100), spread(n_columns, 500))
        levels = np.arcsinh(np.nan_to_num(values))
        differ = levels.mean(axis=0).var() > 10 * levels.mean(axis=1).var()
        return bool(differ and n_columns >= 20) or n_columns > max(500, 5 * n_rows)


def _ids_are(index: pd.Index) -> Side | None:
    ids = index[spread(len(index), _JUDGED_IDS)]
    of_samples = sum(bool(barcode(x) or is_file(x) or _SAMPLE_ID.fullmatch(x)) for x in ids)
    of_genes = sum(_GENE_ID.fullmatch(x) is not None for x in ids)
    if 2 * of_samples > len(ids):
        return "samples"
    return "genes" if 2 * of_genes > len(ids) else None
