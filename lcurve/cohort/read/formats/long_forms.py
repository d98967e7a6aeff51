"""The long tables that instruments write, with a row for each measurement, and how to know them.

A form is a declaration. Headings are given as `headings.plain` spells them, the preferred first.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Final, Literal

import pandas as pd

from lcurve.cohort.groups import names_people
from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.columns import Columns
from lcurve.cohort.read.formats.numbers import are_numbers
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import data_key, listing

# These stand for the columns that were chosen, whatever their headings.
SAMPLE: Final = "_sample"
FEATURE: Final = "_feature"
VALUE: Final = "_value"

# Given a column's distinct cells, it says which of them are marks.
Test = Callable[[pd.Index], pd.Index]


class Scale(Enum):
    """What the heading of a column of values says of them."""

    CYCLES = auto()
    LOGARITHM = auto()
    AMOUNT = auto()
    COUNT = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Mark:
    """How a table flags the rows that are no measurement of a real sample's real feature."""

    noun: str
    of: Literal["_sample", "_feature", "_value"]
    """What the noun counts."""
    columns: tuple[str, ...]
    test: Test


@dataclass(frozen=True)
class LongForm:
    name: str
    values: tuple[str, ...]
    signature: tuple[str, ...] = ()
    """Any of these beside the values leaves no doubt that the table is of this form."""
    samples: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    panels: tuple[str, ...] = ("panel",)
    """These tell apart the assays that share a name."""
    marks: tuple[Mark, ...] = ()
    is_of_wells: bool = False
    """Wells that share a sample and a target are technical replicates, by the field's custom."""
    is_of_precursors: bool = False
    """Each precursor's row repeats its protein's value, and 0 means that there is none."""


@dataclass(frozen=True)
class Layout:
    """A form, and where one table has its parts."""

    form: LongForm
    columns: Columns
    sample: int
    feature: int
    value: int

    @property
    def scale(self) -> Scale:
        key = self.columns.keys[self.value]
        fitting = (scale for scale, pattern in _SCALES.items() if re.search(pattern, key))
        return next(fitting, Scale.UNKNOWN)


def loose_numbers(cells: pd.Index) -> pd.Index:
    """Limits and q-values, which have no thousands. Whatever is no number becomes NaN."""
    return pd.to_numeric(cells.str.replace(",", "."), errors="coerce")


def _is(pattern: str) -> Test:
    return lambda cells: cells.str.fullmatch(pattern, case=False)


def _exceeds(limit: float) -> Test:
    return lambda cells: loose_numbers(cells) > limit


def _is_olink_control(cells: pd.Index) -> pd.Index:
    """A bare CONTROL is Olink's word only beside SAMPLE. Beside `case` it is a patient's class."""
    words = cells.str.casefold()
    is_named = words.str.fullmatch(r"(sample|plate|negative)_control|calibrator")
    return is_named | ((words == "control") & ("sample" in words))


OLINK = LongForm(
    "Olink's long table",
    values=("npx", "quantifiedvalue", "quantified"),
    signature=("olinkid", "uniprot", "missingfreq"),
    samples=("sampleid",),
    features=("olinkid", "assay", "uniprot"),
    symbols=("assay",),
    panels=("panel", "olinkid"),
    marks=(
        Mark("control sample", SAMPLE, ("sampletype",), _is_olink_control),
        Mark(
            "control sample",
            SAMPLE,
            (SAMPLE,),
            _is(r"(control_sample_[a-z]{2}|ipc|neg(ative)?[ _]?(ctrl|control)|plate_ctrl)[\W_\d]*"),
        ),
        Mark("control assay", FEATURE, ("assaytype",), _is(r"\w+_ctrl")),
        Mark(
            "control assay",
            FEATURE,
            ("assay",),
            _is(r"(inc|det|ext|amp)[a-z]*[ _](ctrl|control)\b.*"),
        ),
        Mark("failed value", VALUE, ("sampleqc", "qcwarning", "assayqc"), _is("fail|excluded")),
    ),
)

QPCR = LongForm(
    "a qPCR table",
    values=("ct", "cт", "cq", "crt", "cp", "ctvalue", "cqvalue", "ctmean", "cqmean", "meanct"),
    signature=("well", "wellposition", "pos", "position", "task", "fluor", "detector", "chamber"),
    samples=("samplename", "sample", "sampleid", "name"),
    features=("targetname", "target", "detectorname", "detector", "assayname", "assay"),
    marks=(
        Mark(
            "control sample",
            SAMPLE,
            ("task", "content", "sampletype", "type"),
            _is(r"(ntc|nrt|nrc|nac|blank|std|standard|(pos|neg)[a-z]*[ _](ctrl|control))[\W\d]*"),
        ),
        Mark(
            "control sample", SAMPLE, (SAMPLE,), _is(r"(ntc|nrt|no[ -]?rt|h2o|water|blank)[\W_\d]*")
        ),
        Mark("omitted well", VALUE, ("omit", "omitted"), _is("true")),
        Mark("omitted well", VALUE, ("include",), _is("false")),
    ),
    is_of_wells=True,
)

DIANN = LongForm(
    "DIA-NN's report",
    values=("pgmaxlfq", "pgnormalised", "pgquantity"),
    signature=("proteingroup",),
    samples=("run", "filename"),
    features=("proteingroup",),
    symbols=("genes",),
    marks=(
        Mark("decoy row", VALUE, ("decoy",), _is("1|true")),
        # The report is filtered by precursor only. These are the limits of DIA-NN's own matrices.
        Mark("doubtful row", VALUE, ("globalpgqvalue",), _exceeds(0.01)),
        Mark("doubtful row", VALUE, ("pgqvalue",), _exceeds(0.05)),
    ),
    is_of_precursors=True,
)

SPECTRONAUT = LongForm(
    "Spectronaut's report",
    values=("pgquantity",),
    signature=("pgproteingroups", "pgproteinaccessions"),
    samples=("rfilename", "rrawfilename", "rlabel"),
    features=("pgproteingroups", "pgproteinaccessions"),
    symbols=("pggenes",),
    marks=(Mark("decoy row", VALUE, ("egisdecoy",), _is("true")),),
    is_of_precursors=True,
)

PLAIN = LongForm(
    "a long table",
    values=(
        *("value", "count", "counts", "reads", "expression", "concentration", "conc"),
        *("intensity", "abundance", "result", "level", "rfu", "mfi"),
    ),
)

_INSTRUMENTS = (OLINK, QPCR, DIANN, SPECTRONAUT)
_FEATURE = re.compile(
    r"(assay|analyte|protein|(bio)?marker|metabolite|compound|cytokine|taxon|variable)(id|name)?"
)
_SCALES = {
    Scale.LOGARITHM: r"npx|log|^(delta|d|δ)+c[tqт]",
    Scale.CYCLES: r"^(mean|avg|raw)?(c[tqpт]|crt)(value|mean)?$",
    Scale.COUNT: r"^(raw|read)?(counts?|reads)$",
    Scale.AMOUNT: r"quant|conc|intensity|area|lfq|normalised$|rfu|mfi|[pnuμm]g[dm]?l$",
}
# Biomark's headings span three rows, and the last alone repeats Name and Type.
_BIOMARK_KEYS = ["id", "name", "type", "rconc", "name", "type", "value"]
_BIOMARK_HEADINGS = ["Chamber", "Sample", "Sample Type", "rConc", "Assay", "Assay Type", "Ct"]
# Beyond these, a table is wide, whatever a few of its columns are called.
_MOST_COLUMNS = 200
_MOST_NUMBER_COLUMNS = 8


def long_layout(columns: Columns, data: Data) -> Layout | None:
    """Where a long table has its parts, or None if it is not one."""
    if len(columns.header) > _MOST_COLUMNS:
        return None
    if columns.keys[: len(_BIOMARK_KEYS)] == _BIOMARK_KEYS:
        rest = columns.header[len(_BIOMARK_KEYS) :]
        columns = replace(columns, header=[*_BIOMARK_HEADINGS, *rest])
    possible = [form for form in _INSTRUMENTS if columns.find(form.values) is not None]
    for form in possible:
        if columns.find(form.signature) is not None:
            return _instrument_layout(form, columns, data)
    is_plain = data.rows is None
    return _plain_layout(next(iter(possible), PLAIN), columns, data) if is_plain else None


def _instrument_layout(form: LongForm, columns: Columns, data: Data) -> Layout | None:
    sample = _sample_column(form, columns)
    feature = _feature_column(form, columns)
    if data.gene_column is not None:
        feature = columns.named(data.gene_column, "gene_column")
    value = columns.find(form.values) if data.layer is None else columns.named(data.layer, "layer")
    assert value is not None
    if sample is not None and feature is not None and sample != feature:
        return Layout(form, columns, sample, feature, value)
    if data.rows is not None:
        return None
    lacking, remedy = "samples", "Export it with the samples' names, in a column 'Sample'"
    if sample is not None:
        lacking, remedy = "targets", f"Add one, or name it in {data_key('gene_column')}"
    raise InputError(
        f"{columns.source} is {form.name}, with a row for each {columns.header[value]!r}, but no "
        f"column names the {lacking}. {remedy}. If each row is a sample or a gene instead, set "
        f"{data_key('rows')}."
    )


def _plain_layout(form: LongForm, columns: Columns, data: Data) -> Layout | None:
    """Headings alone do not settle it: a wide table may have a label called `target`."""
    sample = _sample_column(form, columns)
    feature = _feature_column(form, columns)
    if data.gene_column in columns.header:
        feature = columns.header.index(data.gene_column)
    if sample is None or feature is None or sample == feature:
        return None
    if columns.header[feature] in data.columns:
        return None
    numbers = [
        at
        for at, heading in enumerate(columns.header)
        if heading and at not in (sample, feature) and are_numbers(columns.preview(at)).any()
    ]
    if len(numbers) > _MOST_NUMBER_COLUMNS:
        return None
    ids = columns.preview(sample)
    samples_repeat = 2 * len(set(ids)) <= len(ids)
    value = columns.find(form.values)
    if value is None and len(numbers) == 1:
        value = numbers[0]
    if data.layer is not None and (value is not None or samples_repeat):
        value = columns.named(data.layer, "layer")
    elif data.layer in columns.header:
        value = columns.header.index(data.layer)
    if value is None and samples_repeat and numbers:
        raise InputError(
            f"{columns.source} is a long table, with a row for each {columns.header[sample]!r} and "
            f"{columns.header[feature]!r}. Name its column of values in {data_key('layer')}: "
            f"{listing(columns.header[at] for at in numbers)}."
        )
    return None if value is None else Layout(form, columns, sample, feature, value)


def _sample_column(form: LongForm, columns: Columns) -> int | None:
    of_samples = filter(headings.names_samples, columns.keys)
    of_people = (headings.plain(heading) for heading in columns.header if names_people(heading))
    return columns.find([*form.samples, *of_samples, *of_people])


def _feature_column(form: LongForm, columns: Columns) -> int | None:
    usual = [key for key in columns.keys if headings.names_genes(key) or _FEATURE.fullmatch(key)]
    usual.sort(key=lambda key: not key.endswith("id"))
    return columns.find([*form.features, *usual])
