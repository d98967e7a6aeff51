"""The bundled cohort, as a hospital from which the demo recruits one patient after another."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lcurve.cohort.bundled import FOLDER
from lcurve.errors import InputError
from lcurve.seeds import generator
from lcurve.storage.owned import FileKind, write_file

_SHEET = FileKind("sheet of the demo", rb"\Asample\tpatient\ttissue\tplate\tpam50\n")


class DemoCohort:
    """Making one unpacks the matrix into `folder`, unless that holds another study."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.matrix = folder / "data" / "counts.tsv.gz"
        files = {file.name: file.read_bytes() for file in FOLDER.iterdir()}
        sheet = pd.read_csv(io.BytesIO(files.pop("samples.tsv")), sep="\t", dtype=str)
        # Normal-like is a doubtful subtype, which may mean only that a sample held little tumour.
        self._sheet = sheet[sheet["pam50"].notna() & (sheet["pam50"] != "Normal")]
        patients = sorted(set(self._sheet["patient"]))
        self.patients: list[str] = generator(1, "pilot").permutation(patients).tolist()
        """In the order of their recruitment."""

        self._refuse_other_study()
        for name, content in files.items():
            kind = FileKind("file of the demo", re.escape(content[:200]))
            write_file(folder / "data" / name, content, kind)

    def patients_for(self, samples: int) -> int:
        """How many patients it takes to have so many samples, as some give two."""
        given = self._sheet["patient"].value_counts()[self.patients]
        return min(int((given.cumsum() < samples).sum()) + 1, len(self.patients))

    def collect(self, name: str, patients: Sequence[str], *, one_each: bool = False) -> Path:
        """Write the sheet of these patients' samples."""
        rows = self._sheet[self._sheet["patient"].isin(patients)]
        if one_each:
            rows = rows.drop_duplicates("patient")
        path = self.folder / "data" / name
        write_file(path, rows.to_csv(sep="\t", index=False, lineterminator="\n").encode(), _SHEET)
        return path

    def _refuse_other_study(self) -> None:
        has_begun = self.matrix.exists() and (self.folder / "study.json").exists()
        taken = [name for name in ("sweep.toml", "results.zarr") if (self.folder / name).exists()]
        if taken and not has_begun:
            raise InputError(
                f"{self.folder} already holds a {taken[0]} that is not this demo's. Give another "
                "folder."
            )
