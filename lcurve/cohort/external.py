"""A pilot cohort and an external test cohort, as one cohort."""

import numpy as np
import pandas as pd

from lcurve.arrays import Indices, Matrix, Rows, RowSource
from lcurve.cohort.covariates import joined_covariates
from lcurve.cohort.groups import person_in_id
from lcurve.cohort.labelled import Cohort
from lcurve.errors import InputError
from lcurve.text import listing


def with_external(pilot: Cohort, test: Cohort) -> Cohort:
    """Join the two on the pilot's genes and classes, with `is_external` marking the test's rows."""
    _refuse_overlap(pilot, test)
    are_linear = {pilot.kind, test.kind} <= {"linear", "scaled"}
    if pilot.kind != test.kind and not are_linear:
        raise InputError(
            f"The pilot's values are {pilot.kind!r} but the external cohort's are {test.kind!r}. "
            "Give both on the same scale, and set `values` for each."
        )
    columns = pd.Index(test.genes).get_indexer(pilot.genes)
    if (columns < 0).any():
        raise InputError(
            f"The external cohort lacks {(columns < 0).sum():,} of the pilot's genes: "
            f"{listing(pilot.genes[columns < 0], limit=5)}. Its own look like "
            f"{listing(test.genes[:3])}. Use the same ids, or list the shared genes in data.genes."
        )
    samples = np.concatenate([pilot.samples, test.samples])
    order = np.argsort(samples)
    sizes = None
    if pilot.library_size is not None and test.library_size is not None:
        # The test samples keep their whole libraries, though their extra genes are dropped.
        sizes = np.concatenate([pilot.library_size, test.library_size])[order]
    covariates = joined_covariates(pilot.covariates, test.covariates)
    return Cohort(
        samples=samples[order],
        genes=pilot.genes,
        values=_joined_values(pilot.values, test.values, columns, order),
        kind="scaled" if test.kind == "scaled" else pilot.kind,
        outcome=pilot.outcome.joined(test.outcome).take(order),
        groups=np.concatenate([pilot.groups, test.groups])[order],
        library_size=sizes,
        sheet=pd.concat([pilot.sheet, test.sheet]).fillna("").iloc[order],
        notes=(*pilot.notes, *(f"External cohort: {note}" for note in test.notes)),
        is_external=order >= len(pilot.samples),
        covariates=None if covariates is None else covariates.iloc[order],
        may_be_panel=pilot.may_be_panel or test.may_be_panel,
        resolved=pilot.resolved,
        decisions=(*pilot.decisions, *(f"External cohort: {one}" for one in test.decisions)),
    )


def _joined_values(pilot: Rows, test: Rows, columns: Indices, order: Indices) -> Rows:
    dtype = np.result_type(pilot.dtype, test.dtype)

    def read(rows: Indices) -> Matrix:
        values, is_test = np.empty((len(rows), len(columns)), dtype), order[rows] >= len(pilot)
        values[~is_test] = pilot[order[rows][~is_test]]
        values[is_test] = test[order[rows][is_test] - len(pilot)][:, columns]
        return values

    joined = RowSource((len(order), len(columns)), dtype, read)
    return joined if isinstance(pilot, RowSource) else np.asarray(joined)


def _refuse_overlap(pilot: Cohort, test: Cohort) -> None:
    def patients(cohort: Cohort) -> set[str]:
        return set(filter(None, map(person_in_id, cohort.samples)))

    for what, shared in (
        ("samples", set(pilot.samples) & set(test.samples)),
        ("groups", set(pilot.groups) & set(test.groups)),
        ("patients", patients(pilot) & patients(test)),
    ):
        if shared:
            raise InputError(
                f"The pilot and the external cohort share {len(shared):,} {what}: "
                f"{listing(sorted(shared), limit=5)}. Leave their samples out of one cohort with "
                "`exclude`, or rename them if the ids agree only by chance."
            )
