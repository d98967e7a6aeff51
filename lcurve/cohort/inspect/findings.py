"""What inspection found, as a record that the cube keeps and a sentence with the remedy."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from numpy.typing import NDArray

from lcurve.cohort.batches import batches_of
from lcurve.cohort.column_roles import is_clinical, is_unexplained_date
from lcurve.cohort.inspect.confounding import Association, Evidence
from lcurve.cohort.inspect.repeats import Repeats
from lcurve.depths import depth_label
from lcurve.text import counted, data_key, listing

Kind = Literal[
    "repeats",
    "confounded",
    "batch",
    "date",
    "library_size",
    "column",
    "reading",
    "shallow",
    "missing",
    "outliers",
    "rare_class",
]

# Within the batches already named, only a column this strong stops a sweep.
_STRONG = 0.5
_GIVES_AWAY = 0.9
_SHALLOW = 0.1
_MUCH_MISSING = 0.2


@dataclass(frozen=True)
class Finding:
    """Something in a cohort that could distort a sweep."""

    kind: Kind
    sentence: str
    column: str | None = None
    strength: float | None = None
    """From 0 to 1. For repeats, the share of the samples that have one."""
    waved_off: bool = False
    """The sweep says `group = false` or `batch = false`, so nothing allows for this."""
    depth: int | None = None
    """For `library_size`, the greatest depth that nine in ten samples of every class reach."""
    stops: bool = False
    """No sweep runs until its file settles this."""

    @property
    def is_minor(self) -> bool:
        """Whether it is worth a look, but changes no decision."""
        return self.kind in ("outliers", "shallow", "missing", "column")


def of_people(column: pd.Series, group: str | bool | None) -> Finding:
    """`column` repeats like an identifier, across the groups."""
    name, is_repeat = str(column.name), (column != "") & column.duplicated(keep=False)
    sentence = (
        f"Samples in different groups share values of {name!r}. If they are one person's, training "
        f"on one and testing on another inflates the scores: set group = {_as_toml(name)}."
    )
    share = float(is_repeat.mean())
    return Finding("repeats", sentence, name, share, group is False, stops=group is None)


def of_repeats(repeats: Repeats, sheet: pd.DataFrame, group: str | bool | None) -> list[Finding]:
    """`repeats` are the pairs that lie in different groups."""
    if not repeats.are_notable:
        return []
    if is_plain := repeats.are_plain:
        repeats = repeats.plain
    pairs = [" and ".join(sheet.index[pair]) for pair in repeats.pairs]
    seen = f"({counted(pairs, 'pair')}): {listing(pairs, 3)}."
    harm = "training on one and testing on the other inflates the scores."
    column = repeats.explaining_column(sheet)
    if is_plain:
        sentence = (
            f"Samples in different groups look like each other's repeats {seen} If they are, {harm}"
        )
    else:
        sentence = (
            f"Some samples are much alike {seen} Rare subtypes and relatives look so too, but if "
            f"they are one person's, {harm}"
        )
    stops = is_plain and group is None
    if column is not None:
        sentence += f" They share their {column}: set group = {_as_toml(column)} under [data]"
    elif stops:
        sentence += (
            " Name the column of patients in data.group, or let `lcurve init` write one from the "
            "values"
        )
    else:
        sentence += " Give such samples one value in the data.group column, or exclude one of each"
    sentence += ". Set group = false if the samples are independent." if stops else "."
    return [Finding("repeats", sentence, column, repeats.share, group is False, stops=stops)]


def of_batches(
    evidence: Evidence,
    following: list[Association],
    sheet: pd.DataFrame,
    named: Sequence[str],
    is_waved_off: bool,
) -> Iterator[Finding]:
    """`following` are the columns that follow the outcome, and `named` those of data.batch."""
    technical = [one for one in following if one.is_technical and one.column not in named]
    if suspects := list(named) or [one.column for one in technical[:1]]:
        batches = batches_of(sheet, suspects)
        if isolated := evidence.within(batches).isolated:
            yield Finding(
                "confounded",
                f"The pilot cannot tell the outcome from {listing(suspects)}: within a batch there "
                f"is next to nothing to compare {listing(isolated)} with. Add batches that hold "
                "samples of every outcome side by side, or process some samples again together.",
                suspects[0],
                evidence.strength(batches),
                is_waved_off,
            )
    for one in following:
        follows = f"Column {one.column!r} follows the outcome (strength {one.strength:.2f})"
        if one.column in named:
            sentence = f"{follows}, so samples are compared only within a batch."
            yield Finding("batch", sentence, one.column, one.strength)
        elif one.is_technical and is_waved_off:
            sentence = f"{follows}. With batch = false, the scores may be its and not biology's."
            yield Finding("batch", sentence, one.column, one.strength, waved_off=True)
        elif one.is_technical and not named:
            sentence = (
                f"{follows}, and data.batch is not set. A model could learn it instead of biology. "
                f"Set batch = {_as_toml(one.column)} under [data] to compare samples only within a "
                "batch, or batch = false if the column says nothing of how they were processed."
            )
            yield Finding("batch", sentence, one.column, one.strength, stops=True)
        elif is_unexplained_date(sheet[one.column]) and not is_waved_off:
            sentence = (
                f"{follows}, and its name does not say what happened on those dates. If the "
                f"samples were handled then, name it in {data_key('batch')}."
            )
            if not named:
                sentence += " If they are the patients' own dates, set that to false."
            yield Finding("date", sentence, one.column, one.strength, stops=not named)
        elif one.strength >= _GIVES_AWAY and not (
            one.is_technical or is_clinical(sheet[one.column])
        ):
            sentence = f"{follows}. If it tells how samples were processed, name it in data.batch."
            yield Finding("column", sentence, one.column, one.strength)
    if named:
        for one in evidence.within(batches).following_columns(sheet, technical_only=True):
            if one.column not in named:
                yield Finding(
                    "batch",
                    f"Column {one.column!r} follows the outcome even within a batch (strength "
                    f"{one.strength:.2f}), so a model could still learn it. To allow for it too, "
                    f"set batch = {_as_toml([*named, one.column])}.",
                    one.column,
                    one.strength,
                    stops=one.strength >= _STRONG,
                )


def of_library_sizes(evidence: Evidence, reads: NDArray[Any]) -> list[Finding]:
    if (gap := evidence.depth_gap(reads)) is None:
        return []
    strength, depth = gap
    sentence = (
        f"Library size follows the outcome (strength {strength:.2f}), so a model could learn depth "
        f"instead of biology. Only depths up to {depth_label(depth)} reads, which samples of every "
        "outcome reach, support a design."
    )
    return [Finding("library_size", sentence, strength=strength, depth=depth)]


def of_poor_samples(
    samples: pd.DataFrame, missing_by_gene: pd.Series, outliers: list[str]
) -> Iterator[Finding]:
    if "library_size" in samples:
        sizes = samples["library_size"].sort_values(kind="stable")
        if len(shallow := sizes.index[(sizes < _SHALLOW * sizes.median()) | (sizes == 0)]):
            yield Finding(
                "shallow",
                f"Under a tenth of the median library, down to {sizes.iloc[0]:,} reads, in "
                f"{counted(shallow)}: {listing(shallow, 3)}. Consider data.exclude.",
            )
    for shares, noun, key in (
        (samples["missing"], "sample", "data.exclude"),
        (missing_by_gene, "gene", "data.genes"),
    ):
        if len(sparse := shares.index[shares > _MUCH_MISSING]):
            yield Finding(
                "missing",
                f"Over {_MUCH_MISSING:.0%} of the values are missing, and will be imputed, in "
                f"{counted(sparse, noun)}: {listing(sparse, 3)}. Consider {key}.",
            )
    if outliers:
        yield Finding(
            "outliers",
            f"PCA finds {counted(outliers, 'outlier')}: {listing(outliers, 3)}. If they are faulty "
            "samples, list them in data.exclude; if a real study would have such samples too, "
            "keep them.",
        )


def _as_toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
