"""A study's sweep file, edited in place so that the user's comments and layout stay."""

import re
import tomllib
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from lcurve.storage.owned import FileKind, write_file
from lcurve.sweep.spec import Sweep
from lcurve.sweep.starter import CLINICAL, DRAWS, comment

_CLINICAL_MODEL = tomllib.loads(CLINICAL)["models"]["clinical"]
_DATA_HEADING = re.compile(r"^\[data\].*\n", re.MULTILINE)


class Draft:
    """The text of a sweep file, which need not have been saved."""

    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._document: Any = tomlkit.parse(text)

    @property
    def text(self) -> str:
        return tomlkit.dumps(self._document)

    @property
    def table(self) -> dict[str, Any]:
        return tomllib.loads(self.text)

    def sweep(self, **changes: Any) -> Sweep:
        return Sweep.from_table(self.table | changes, self._path)

    def set_sizes(self, sizes: list[int | str]) -> None:
        self._set(self._document, "N", sizes)

    def set_depths(self, depths: list[str]) -> None:
        had_one_depth = len(self._document["depth"]) == 1
        self._set(self._document, "depth", depths)
        if had_one_depth and len(depths) > 1 and "draws" not in self._document:
            self._document["draws"] = DRAWS

    def set_data(self, settings: dict[str, Any]) -> None:
        """Make `[data]` hold these settings. The model of covariates comes and goes with them."""
        data = self._document["data"]
        had_covariates = "covariates" in data
        for key in [key for key in data if key not in settings]:
            del data[key]
        for key, value in settings.items():
            self._set(data, key, value)

        models = self._document["models"]
        if "covariates" in settings and not had_covariates and "clinical" not in models:
            models["clinical"] = _CLINICAL_MODEL
        if "covariates" not in settings and models.get("clinical") == _CLINICAL_MODEL:
            del models["clinical"]

    def renew_remarks(self, remarks: list[str], earlier: list[str]) -> None:
        """Put these comments under `[data]`, in place of those `earlier` ones that are unedited."""
        text = self.text
        line_end = "\r\n" if "\r\n" in text else "\n"

        def as_written(remark: str) -> str:
            return comment(remark).replace("\n", line_end)

        for remark in earlier:
            if remark not in remarks:
                text = text.replace(as_written(remark), "")
        new = "".join(it for it in map(as_written, remarks) if it not in text)
        self._document = tomlkit.parse(_DATA_HEADING.sub(lambda heading: heading[0] + new, text))

    def save(self) -> Path | None:
        """Write the file, and return the name under which the one that it replaces is kept."""
        content = self.text.encode()
        if not self._path.exists():
            write_file(self._path, content, _holding(content))
            return None
        old = self._path.read_bytes()
        names = (self._path.with_stem(f"{self._path.stem}-{number}") for number in count(1))
        kept = next(name for name in names if not name.exists() or name.read_bytes() == old)
        write_file(kept, old, _holding(old))
        write_file(self._path, content, _holding(old))
        return kept

    @staticmethod
    def _set(table: Any, key: str, value: Any) -> None:
        if table.get(key) != value:
            table[key] = value


def _holding(content: bytes) -> FileKind:
    """Only the very text that has been kept may be replaced, whoever wrote it."""
    return FileKind("sweep file", rb"\A" + re.escape(content) + rb"\Z")
