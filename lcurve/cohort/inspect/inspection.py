"""What a cohort holds, and what in it would distort a sweep."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from lcurve.arrays import Floats, Floats32, row_blocks
from lcurve.cohort.batches import batches_of
from lcurve.cohort.column_roles import is_technical
from lcurve.cohort.covariates import check_covariates
from lcurve.cohort.dataset import COUNTED_SHARE
from lcurve.cohort.groups import names_people, suggest_group, unused_columns
from lcurve.cohort.inspect import findings
from lcurve.cohort.inspect.confounding import Association, Evidence
from lcurve.cohort.inspect.findings import Finding
from lcurve.cohort.inspect.repeats import Repeats, find_repeats
from lcurve.cohort.inspect.screening import Components, components, profiles
from lcurve.cohort.labelled import Cohort, as_read
from lcurve.cohort.read.sheet_columns import find_column
from lcurve.cohort.settings import Data
from lcurve.errors import InputError, UnsettledError
from lcurve.outcomes.base import Outcome
from lcurve.text import words_of

_COUNTS_READS = re.compile(r"lib(rary)? size|\b(reads|depth)\b")


@dataclass(frozen=True, eq=False)
class Inspection:
    kind: str
    outcome: Outcome | None
    samples: pd.DataFrame
    """By sample: `label` (its class or stratum), `group`, `batch`, the share of values `missing`,
    and for counts `library_size`."""
    covariates: pd.DataFrame | None
    missing_by_gene: pd.Series
    repeats: Repeats
    tracking: list[Association]
    """The columns that follow the outcome, the strongest first."""
    components: Components | None
    found: list[Finding]
    notes: tuple[str, ...] = ()

    @property
    def findings(self) -> list[str]:
        """What would distort a sweep, each with what to do about it."""
        return [finding.sentence for finding in self.found]

    @property
    def copies(self) -> list[tuple[str, str]]:
        """The pairs of samples that look like one person's."""
        return [(a, b) for a, b in self.samples.index.to_numpy()[self.repeats.pairs]]

    @property
    def outliers(self) -> list[str]:
        """The most extreme first."""
        return _outliers(self.components, self.samples.index)

    def refuse_unsettled(self) -> None:
        """Raise the first finding of each kind that a sweep's file must settle."""
        stopping = {one.kind: one.sentence for one in reversed(self.found) if one.stops}
        if stopping:
            raise UnsettledError("\n".join(reversed(stopping.values())))


def inspect(dataset: xr.Dataset, data: Data) -> Inspection:
    """Examine the samples that a sweep would use, or all of them if `data` names no outcome.

    Unlike a sweep, this refuses neither an empty library nor repeated patients: it reports them.
    """
    cohort = as_read(dataset, data.model_copy(update={"group": data.group or False}))
    if data.group is None and (column := ungrouped_people(cohort, data)):
        note = f'Samples share values of {column!r}, so a sweep needs group = "{column}".'
        cohort = replace(grouped_by(cohort, column), notes=(*cohort.notes, note))
        data = data.model_copy(update={"group": column})
    try:
        check_covariates(cohort.covariates, cohort.outcome)
    except InputError as refusal:
        cohort = replace(cohort, notes=(*cohort.notes, str(refusal)))
    return inspect_cohort(cohort, data)


def inspect_cohort(cohort: Cohort, data: Data) -> Inspection:
    """Examine a cohort as `data` groups and batches it."""
    sheet, outcome, reads = cohort.sheet, cohort.outcome, cohort.library_size
    named = [str(find_column(sheet, name, "data.batch").name) for name in data.batch_columns]
    missing_by_sample, missing_by_gene = _missing_shares(cohort)
    samples = pd.DataFrame(
        {
            "label": pd.Categorical.from_codes(outcome.strata, _distinct(outcome.strata_names)),
            "group": cohort.groups,
            "batch": batches_of(sheet, named),
            "missing": missing_by_sample,
        },
        sheet.index,
    )
    in_use = [*data.columns, COUNTED_SHARE]
    if reads is not None:
        samples["library_size"] = reads
        # Library size has a finding and a remedy of its own.
        in_use += [name for name in sheet if _COUNTS_READS.search(words_of(name))]
    others = sheet[list(dict.fromkeys([*named, *unused_columns(sheet, in_use)]))]

    groups, profile = pd.factorize(cohort.groups)[0], profiles(cohort.values, cohort.kind)
    repeats = inspect_repeats(cohort, profile)
    principal = components(profile, outcome.strata)
    # An artefact flatters the scores only if it is among the samples that are tested.
    evidence = Evidence.of(outcome, groups, cohort.is_external | ~cohort.is_external.any())
    tracking = evidence.following_columns(others)

    if column := ungrouped_people(cohort, data):
        found = [findings.of_people(sheet[column], data.group)]
    else:
        found = findings.of_repeats(repeats.between(groups), others, data.group)
    if data.outcome_columns:
        found += findings.of_batches(evidence, tracking, others, named, data.batch is False)
    if reads is not None:
        found += findings.of_library_sizes(evidence.within(samples["batch"]), reads)
    found += [Finding("reading", decision) for decision in cohort.decisions]
    found += findings.of_poor_samples(samples, missing_by_gene, _outliers(principal, sheet.index))
    return Inspection(
        kind=cohort.kind,
        outcome=outcome if data.outcome_columns else None,
        samples=samples,
        covariates=cohort.covariates,
        missing_by_gene=missing_by_gene,
        repeats=repeats,
        tracking=tracking,
        components=principal,
        found=found,
        notes=cohort.notes,
    )


def inspect_repeats(cohort: Cohort, profile: Floats32, *, complete: bool = False) -> Repeats:
    """Small plates make samples alike too. Where they explain the pairs, only copies count."""
    repeats = find_repeats(profile, cohort.outcome.strata, complete)
    apart = repeats.between(pd.factorize(cohort.groups)[0])
    if len(apart.pairs) and any(
        is_technical(column) and apart.are_explained_by(column)
        for _, column in cohort.sheet.items()
    ):
        return repeats.only(repeats.is_copy)
    return repeats


def ungrouped_people(cohort: Cohort, data: Data) -> str | None:
    """A column by which samples in different groups are one person's."""
    # Patients may be the batches, as in a paired design, and must be the groups even so.
    in_use = [x for x in data.columns if not (x in data.batch_columns and names_people(x))]
    return suggest_group(cohort.sheet[~pd.Index(cohort.groups).duplicated()], in_use)


def grouped_by(cohort: Cohort, column: str) -> Cohort:
    """A sample whose cell is empty stays in the group that it was in."""
    cells = cohort.sheet[column]
    return replace(cohort, groups=np.where(cells != "", cells, cohort.groups))


def _missing_shares(cohort: Cohort) -> tuple[Floats, pd.Series]:
    by_sample, by_gene = np.zeros(len(cohort.samples)), np.zeros(len(cohort.genes))
    if cohort.values.dtype.kind == "f":
        for rows in row_blocks(cohort.values):
            missing = np.isnan(cohort.values[rows])
            by_sample[rows] = missing.mean(axis=1)
            by_gene += missing.sum(axis=0)
    return by_sample, pd.Series(by_gene / len(by_sample), pd.Index(cohort.genes, dtype=object))


def _distinct(names: list[str]) -> list[str]:
    """Narrow ranges of a response may round to one name."""
    return [name + " " * names[:at].count(name) for at, name in enumerate(names)]


def _outliers(found: Components | None, samples: pd.Index) -> list[str]:
    if found is None:
        return []
    excess = pd.Series(found.excess, samples)
    return list(excess[excess > 1].sort_values(ascending=False, kind="stable").index)
