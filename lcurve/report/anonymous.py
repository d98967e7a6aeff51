"""A cube that names no one. What is made for sharing is made from this, so it cannot name anyone.

Notes and findings are sentences, some of them stored by earlier releases, and they may name samples
that the cube does not hold, such as those excluded. So a quoted name is kept only if it is known to
be harmless.
"""

import ast
import json
import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from lcurve.cohort.settings import LOCATIONS
from lcurve.store.schema import attribute

HIDDEN = "…"

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
# As `text.listing` writes names. An apostrophe within a word opens none.
_LISTING = re.compile(
    rf"(?P<column>[Cc]olumn | = )(?P<name>{_QUOTED})"
    rf"|(?P<colon>: )?(?<!\w)(?P<names>(?:{_QUOTED})(?:, (?:{_QUOTED}))*)(?!\w)"
    r"(?: and [\d,]+ more)?"
)
_HIDDEN_EXAMPLE = re.compile(rf", such as {HIDDEN}(?: \w+ {HIDDEN})?")
_FILE_NAME = re.compile(r"(?<!\S)(?!data\.|split\.)\S*\w\.[A-Za-z][A-Za-z0-9]*(?=[.,:;)]?(\s|$))")
_WORD = re.compile(r"[^\W_]+")
# An id such as 12 or A is as likely a count or a word. Only between quotes is it taken for an id.
_SHORTEST_BARE_ID = 4


def anonymous(cube: xr.Dataset) -> xr.Dataset:
    """The cube with serial numbers for its samples and patients, and no id in any text."""
    samples, groups = cube["sample"].values, cube["group"].values
    censor = Censor([*samples, *groups], _harmless_names(cube), _sheet_names(cube))
    shared = cube.assign_coords(sample=_serial_numbers(samples))
    shared["group"] = shared["group"].copy(data=_serial_numbers(groups))
    if "message" in cube:
        messages, position = np.unique(cube["message"].values.astype(str), return_inverse=True)
        censored = np.array([censor.without_ids(text) for text in messages], dtype=object)
        shared["message"] = shared["message"].copy(
            data=censored[position].reshape(cube["message"].shape)
        )

    texts: dict[str, Any] = {"notes": [censor.note(note) for note in attribute(cube, "notes")]}
    if "findings" in cube.attrs:
        texts["findings"] = [
            found | {"sentence": censor.without_ids(found["sentence"])}
            for found in attribute(cube, "findings")
        ]
    if "sweep" in cube.attrs:
        texts["sweep"] = _without_files_and_ids(attribute(cube, "sweep"))
    return shared.assign_attrs({name: json.dumps(value) for name, value in texts.items()})


class Censor:
    """Takes ids out of sentences, and leaves their counts.

    >>> censor = Censor(ids=["MRN-0042", "7"], harmless=["TP53"])
    >>> censor.without_ids("PCA finds 7 outliers: '7', 'MRN-0042' and 5 more. See 'plate'.")
    "PCA finds 7 outliers. See 'plate'."
    >>> censor.note("data.exclude leaves out 1 sample: 'MRN-0099'. The matrix lacks 'TP53'.")
    "data.exclude leaves out 1 sample. The matrix lacks 'TP53'."
    """

    def __init__(
        self, ids: Iterable[str], harmless: Iterable[str] = (), sheets: Iterable[str] = ()
    ) -> None:
        self._sheets = list(sheets)
        self._ids = {_words(str(each)) for each in ids}
        self._lengths = sorted({len(words) for words in self._ids if words}, reverse=True)
        self._harmless = {str(name) for name in harmless}

    def without_ids(self, text: str) -> str:
        """For a text that can name only the samples and patients that are known."""
        return self._without_bare_ids(self._without_listings(text, trusts_unknown=True))

    def note(self, text: str) -> str:
        """For a note on reading, which can also name files, and samples that were left out."""
        for sheet in self._sheets:
            text = text.replace(f" {sheet}", " the sheet")
        text = self._without_listings(text, trusts_unknown=False)
        text = self._without_bare_ids(_FILE_NAME.sub(self._file, text))
        return _HIDDEN_EXAMPLE.sub("", text)

    def _file(self, found: re.Match[str]) -> str:
        if found[0][0] in "'\"":  # it has been judged as a quoted name
            return found[0]
        return "A file" if found.start() == 0 else "a file"

    def _without_listings(self, text: str, *, trusts_unknown: bool) -> str:
        def replacement(found: re.Match[str]) -> str:
            if found["column"]:
                is_safe = self._is_safe(_unquoted(found["name"]), trusts_unknown=True)
                return found[0] if is_safe else found["column"] + HIDDEN
            names = [_unquoted(name) for name in re.findall(_QUOTED, found["names"])]
            if all(self._is_safe(name, trusts_unknown) for name in names):
                return found[0]
            return "" if found["colon"] else HIDDEN

        return _LISTING.sub(replacement, text)

    def _is_safe(self, name: str, trusts_unknown: bool) -> bool:
        if _words(name) in self._ids:
            return False
        return name in self._harmless or (trusts_unknown and not self._spans_of_ids(name, 1))

    def _without_bare_ids(self, text: str) -> str:
        for start, end in reversed(self._spans_of_ids(text, _SHORTEST_BARE_ID)):
            text = text[:start] + HIDDEN + text[end:]
        return text

    def _spans_of_ids(self, text: str, shortest: int) -> list[tuple[int, int]]:
        """Where the text holds an id, in any case and with any marks between its parts."""
        found = list(_WORD.finditer(text))
        words = tuple(word[0].casefold() for word in found)
        spans: list[tuple[int, int]] = []
        for first in range(len(words)):
            for length in self._lengths:
                run = words[first : first + length]
                if run not in self._ids:
                    continue
                start, end = found[first].start(), found[first + len(run) - 1].end()
                if end - start >= shortest and (not spans or start >= spans[-1][1]):
                    spans.append((start, end))
        return spans


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(text))


def _unquoted(quoted: str) -> str:
    try:
        return str(ast.literal_eval(quoted))
    except (SyntaxError, ValueError):  # another library's message may quote in its own way
        return quoted[1:-1]


def _harmless_names(cube: xr.Dataset) -> list[str]:
    labels = [cube[axis].values for axis in ("gene", "label", "model") if axis in cube.coords]
    columns = [value for value in attribute(cube, "cohort").values() if isinstance(value, str)]
    return [*columns, *(name for names in labels for name in np.atleast_1d(names).tolist())]


def _sheet_names(cube: xr.Dataset) -> list[str]:
    sweep = attribute(cube, "sweep") if "sweep" in cube.attrs else {}
    given = sweep.get("data", {}).get("samples", [])
    return [PurePath(path).name for path in ([given] if isinstance(given, str) else given)]


def _serial_numbers(ids: NDArray[Any]) -> NDArray[np.object_]:
    """They sort as the ids do, so that no result changes."""
    ranks = np.unique(ids.astype(str), return_inverse=True)[1]
    return np.array([f"{rank:07}" for rank in ranks], dtype=object)


def _without_files_and_ids(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {
        key: _without_files_and_ids(value)
        for key, value in settings.items()
        if key not in (*LOCATIONS, "exclude", "test")
    }
