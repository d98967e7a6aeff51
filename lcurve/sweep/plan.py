"""A sweep checked against its cohort: everything that is settled before the first fit."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from lcurve.arrays import by_row
from lcurve.cohort.dataset import COUNTED_SHARE, origin_attributes
from lcurve.cohort.external import with_external
from lcurve.cohort.gene_ids import GeneIds
from lcurve.cohort.inspect.inspection import Inspection, inspect_cohort
from lcurve.cohort.labelled import Cohort, load_cohort, prepare
from lcurve.cohort.read.reader import read_cohort
from lcurve.cohort.thinning import check_depths, shallow_samples
from lcurve.errors import InputError
from lcurve.pipeline.definition import Model
from lcurve.pipeline.resolve import ResolvedModel, resolve_models
from lcurve.steps.covariates import count_parameters
from lcurve.sweep.schemes import Holdout, Split, make_splits
from lcurve.sweep.sizes import rare_classes, resolve_sizes
from lcurve.sweep.spec import Sweep
from lcurve.sweep.splits import Scheme
from lcurve.sweep.work import Study
from lcurve.version import __version__

MAX_CELLS = 10_000_000
MAX_FOLD_SAMPLE_PAIRS = 200_000_000

_AS_IN_THE_FIRST_RELEASE = (
    "Or write `test_fraction = 0.1` under [split], which these sizes suit. That was the default of "
    "lcurve 0.1.0; a cohort of under 300 groups now has 0.2."
)
_PACKAGES = (
    *("numpy", "scipy", "numba", "scikit-learn", "xgboost", "xgboost-cpu"),
    *("dask", "dask-ml", "xarray", "zarr"),
)


@dataclass(frozen=True)
class Plan:
    sweep: Sweep
    dataset: xr.Dataset
    """The cohort as it was read, unlabelled samples included."""
    cohort: Cohort
    models: list[ResolvedModel]
    splits: Scheme
    sizes: list[int]
    depths: list[float]
    inspection: Inspection
    withdraws_others: bool = False
    """Whether stored models, sizes, depths and folds that the plan lacks leave the cube's view."""

    @property
    def axes(self) -> dict[str, list[Any]]:
        return {
            "model": [model.name for model in self.models],
            "N": self.sizes,
            "depth": self.depths,
            "fold": list(range(len(self.splits))),
            "label": list(self.cohort.classes),
            "sample": list(self.cohort.samples),
            "gene": list(self.cohort.genes),
        }

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.models), len(self.sizes), len(self.depths), len(self.splits)

    @property
    def notes(self) -> list[str]:
        of_models = (note for model in self.models for note in model.notes)
        shallow = shallow_samples(self.cohort, self.depths)
        return list(dict.fromkeys((*self.cohort.notes, *shallow, *of_models)))

    @property
    def libraries(self) -> dict[str, str]:
        """The versions of the libraries that change the models' results."""
        return {k: v for model in self.models for k, v in model.dependencies.libraries.items()}

    def study(self) -> Study:
        cohort = self.cohort
        return Study(
            seed=self.sweep.seed,
            kind=cohort.kind,
            samples=cohort.samples,
            outcome=cohort.outcome,
            groups=self.splits.groups,
            is_testable=self.splits.is_testable,
            has_pairs=self.splits.has_pairs,
            covariates=cohort.covariates,
            models={model.name: cloudpickle.dumps(model) for model in self.models},
        )

    def attributes(self) -> dict[str, Any]:
        """What a cube records about how it was made."""
        cohort, data = self.cohort, self.sweep.data
        nested = {
            "sweep": self.sweep.describe(),
            "models": {model.name: model.record for model in self.models},
            "split": self.splits.identity,
            "cohort": {
                "values": cohort.kind,
                **data.outcome_columns,
                "group": data.group or None,
                "n_samples": len(cohort.samples),
                "n_genes": len(cohort.genes),
                "covariate_parameters": count_parameters(cohort.covariates),
                **origin_attributes(self.dataset.attrs),
            },
            "versions": _versions(),
            "notes": self.notes,
            "findings": [vars(finding) for finding in self.inspection.found],
        }
        plain = {"fingerprint": cohort.fingerprint, "seed": self.sweep.seed}
        plain["outcome"] = cohort.outcome.name
        return plain | {name: json.dumps(value) for name, value in nested.items()}

    def design(self, n_folds: int) -> dict[str, NDArray[Any]]:
        """The variables that say who is who, and who is trained and tested in each fold."""
        is_test = np.zeros((n_folds, len(self.cohort.samples)), dtype=bool)
        enters_at = np.empty(is_test.shape, dtype=np.int32)
        for number in range(n_folds):
            fold = self.splits.fold(number)
            is_test[number, fold.test] = True
            enters_at[number] = fold.enters_at
        shares = self.cohort.sheet.reindex(columns=[COUNTED_SHARE])[COUNTED_SHARE]
        return {
            "is_test": is_test,
            "enters_at": enters_at,
            **self.cohort.outcome.stored(),
            "group": self.cohort.groups,
            "batch": self.inspection.samples["batch"].to_numpy(dtype=object),
            "counted_share": pd.to_numeric(shares, errors="coerce").where(lambda x: x <= 1).values,
        }


class Earlier(NamedTuple):
    """What the cube in the sweep's output has settled already."""

    fingerprint: str = ""
    split: dict[str, Any] | None = None
    sizes: tuple[int, ...] = ()


def make_plan(
    sweep: Sweep,
    *,
    progress: Callable[..., None] | None = None,
    earlier: Earlier | None = None,
    dataset: xr.Dataset | None = None,
) -> Plan:
    """Read the cohort and refuse whatever cannot run. Nothing is fitted or written.

    A caller that has read the sweep's data already gives them as `dataset`.
    """
    if dataset is None:
        dataset = read_cohort(sweep.data, progress=progress, streamed=True)
    cohort = prepare(dataset, sweep.data)
    cohort.check_learnable(sweep.data)
    if (external := sweep.external_data) is not None:
        cohort = with_external(cohort, load_cohort(external, streamed=True))

    depths = sorted(set(sweep.depth))
    check_depths(cohort, depths)
    has_missing = cohort.values.dtype.kind == "f" and bool(
        by_row(cohort.values, lambda block: np.isnan(block).any(axis=1)).any()
    )
    models = resolve_for(sweep, sweep.models, dataset, cohort, has_missing=has_missing)
    if earlier is None or earlier.fingerprint != cohort.fingerprint:
        earlier = Earlier()
    data, split = sweep.with_batches()
    splits = make_splits(split, cohort, sweep.seed, earlier.split)
    _check_limits(len(models) * len(sweep.N) * len(depths), len(splits), len(cohort.samples))
    try:
        sizes = resolve_sizes(sweep.N, splits, cohort.outcome, earlier.sizes)
    except InputError as error:
        if earlier.split is None and _suits_a_test_set_of_a_tenth(sweep, split, cohort):
            raise InputError(f"{error} {_AS_IN_THE_FIRST_RELEASE}") from None
        raise
    inspection = inspect_cohort(cohort, data)
    inspection.refuse_unsettled()
    found = [*inspection.found, *rare_classes(sizes, splits, cohort.outcome)]
    inspection = replace(inspection, found=found)
    return Plan(sweep, dataset, cohort, models, splits, sizes, depths, inspection)


def resolve_for(
    sweep: Sweep,
    models: Mapping[str, Model],
    dataset: xr.Dataset,
    cohort: Cohort,
    *,
    has_missing: bool,
) -> list[ResolvedModel]:
    """Some of the sweep's models, checked against its cohort."""
    return resolve_models(
        models,
        genes=GeneIds.of(dataset),
        classes=cohort.classes,
        outcome=cohort.outcome.name,
        has_missing=has_missing,
        base=sweep.folder,
        covariates=cohort.covariates,
    )


def _suits_a_test_set_of_a_tenth(sweep: Sweep, split: Split, cohort: Cohort) -> bool:
    """Whether sizes that the default hold-out refuses would run with `test_fraction = 0.1`."""
    if split.scheme != Holdout.name or split.test_fraction is not None:
        return False
    splits = make_splits(split.model_copy(update={"test_fraction": 0.1}), cohort, sweep.seed)
    try:
        resolve_sizes(sweep.N, splits, cohort.outcome)
    except InputError:
        return False
    return True


def _check_limits(cells_per_fold: int, folds: int, samples: int) -> None:
    if cells_per_fold * folds > MAX_CELLS:
        raise InputError(
            f"The sweep has {cells_per_fold * folds:,} cells, and the limit is {MAX_CELLS:,}. "
            "Ask for fewer folds, or divide the models among several outputs."
        )
    if folds * samples > MAX_FOLD_SAMPLE_PAIRS:
        raise InputError(
            f"{folds:,} folds of {samples:,} samples are too many to record. "
            f"Ask for at most {MAX_FOLD_SAMPLE_PAIRS // samples:,} folds."
        )


def _versions() -> dict[str, str]:
    versions = {"lcurve": __version__}
    for package in _PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions
