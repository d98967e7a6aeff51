"""A cohort as the patients whom a lab recruits: first its pilot, then the others in a fixed order.

Every cube and every locked model's predictions are kept, so that asking again is quick.
"""

import gzip
import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import xarray as xr

from experiments.calibration import sweeps
from experiments.calibration.tasks import Task
from lcurve import seeds
from lcurve.analysis.validation.claims import Judgement, judge
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.arrays import Indices, Mask
from lcurve.claim import Claim
from lcurve.cohort.settings import Data
from lcurve.cohort.thinning import thin
from lcurve.depths import FULL, depth_label
from lcurve.locked.calls import Limits
from lcurve.locked.locking import lock_model
from lcurve.locked.membership import Membership
from lcurve.locked.scoring import validation_set
from lcurve.locked.validation import _is_withheld
from lcurve.runner.in_memory import run_in_memory
from lcurve.sweep.spec import Sweep

KEPT = Path(os.environ.get("LCURVE_REPLAYS") or Path(__file__).parent / "runs")
DEFAULT_MODELS = ["enet", "ridge"]
# Pilots from this number on have ridge alone, which takes a third of the time.
FIRST_QUICK = 50
# The rest of a cohort is never trained on, so that every study has patients to be validated on.
MOST_TRAINING_SHARE = 2 / 3


@dataclass(frozen=True)
class Remainder:
    """What a locked model made of the patients whom it never saw, with one sample each."""

    patients: ValidationSet
    has_prediction: Mask
    is_withheld: Mask

    def validate(self, claim: Claim, random: np.random.Generator) -> Judgement:
        """On as many of them as the claim asks for."""
        rows = validation_rows(len(self.patients), claim.patients, random)
        return judge(
            claim,
            self.patients.take(rows),
            has_prediction=self.has_prediction[rows],
            is_withheld=self.is_withheld[rows],
        )

    def score(self, claim: Claim) -> float:
        """Of all who have a prediction, which is as near as a cohort comes to the true score."""
        return judge(claim, self.patients.take(self.has_prediction)).score.found.estimate


def validation_rows(available: int, needed: int, random: np.random.Generator) -> Indices:
    """No patient is taken again before all have been, which adds the least noise.

    >>> np.bincount(validation_rows(3, 6, np.random.default_rng(0))).tolist()
    [2, 2, 2]
    """
    return np.resize(random.permutation(available), needed)


def in_order_of_recruitment(
    patients: np.ndarray, in_pilot: Mask, random: np.random.Generator
) -> Indices:
    """The samples of the pilot, and then those of each other patient in turn."""
    names, patient = np.unique(patients, return_inverse=True)
    turn = random.permutation(len(names))[patient]
    return np.lexsort((random.random(len(patients)), turn, ~in_pilot))


def untouched(patients: np.ndarray, trained: int) -> Indices:
    """The first sample of each patient who has none among the first `trained`.

    >>> untouched(np.array(list("aabbccd")), trained=3).tolist()
    [4, 6]
    """
    firsts = np.sort(np.unique(patients, return_index=True)[1])
    return firsts[firsts >= trained]


def patients_of(dataset: xr.Dataset) -> np.ndarray:
    return dataset["patient" if "patient" in dataset.coords else "sample"].values.astype(str)


@dataclass(frozen=True)
class Lab:
    task: Task
    pilot: int
    """Its number, by which the calibration draws it."""

    @property
    def most_training(self) -> int:
        return int(MOST_TRAINING_SHARE * self.task.dataset.sizes["sample"])

    def pilot_cube(self) -> xr.Dataset:
        """The calibration's own cube, if it has been swept."""
        return self.kept("pilot", self._sweep_pilot)

    def stage_cube(self, samples: int, depth: float) -> xr.Dataset:
        """The pilot and the next patients, swept with ridge alone at the stage's depth."""

        def sweep() -> xr.Dataset:
            settings = sweeps.starter(self.task, self._recruited(slice(samples)))
            return self._run(settings | {"depth": [depth_label(depth)]}, [sweeps.QUICK])

        return self.kept(f"stage-{samples}-{depth_label(depth)}", sweep)

    def remainder(self, model: str, N: int, depth: float) -> Remainder:
        """Lock a model on the first N samples, and apply it to the other patients."""
        return self.kept(f"{model}-{N}-{depth_label(depth)}", lambda: self._lock(model, N, depth))

    def _sweep_pilot(self) -> xr.Dataset:
        if (path := sweeps.kept_pilots(self.task).get(self.pilot)) is not None:
            cube = sweeps.load(path)
            return cube.sel(model=[name for name in DEFAULT_MODELS if name in cube["model"]])
        if self.pilot >= sweeps.FIRST_OVER_DEPTH:
            return sweeps.pilot_over_depth(self.task, self.pilot)
        models = [sweeps.QUICK] if self.pilot >= FIRST_QUICK else DEFAULT_MODELS
        return self._run(self._settings | {"depth": ["full"]}, models)

    def _run(self, settings: dict[str, Any], models: list[str]) -> xr.Dataset:
        settings = sweeps._only(sweeps._with_few_folds(settings), models)
        return run_in_memory(Sweep(**settings | {"seed": self.pilot}))

    def _lock(self, model: str, N: int, depth: float) -> Remainder:
        data = self._settings["data"] | {"matrix": self._recruited(slice(N))}
        sweep = Sweep(**self._settings | {"data": data, "seed": self.pilot})
        # The digests by which a model knows its training samples take longer than its fit, and
        # play no part in a prediction.
        with mock.patch.object(Membership, "of", return_value=None):
            locked = lock_model(sweep, model, depth, Limits(), {})

        others = self._recruited(untouched(patients_of(self.task.dataset)[self._order], N))
        data = Data(matrix=self._sequenced(others, depth), group=False)
        new = locked.apply(data, with_outcome=True)
        # A patient who is drawn twice stands for two, so the set must not know them as one.
        patients = replace(validation_set(new, locked.frozen), groups=None)
        known = new.has_outcome
        return Remainder(patients, new.has_prediction[known], _is_withheld(new)[known])

    def _sequenced(self, samples: xr.Dataset, depth: float) -> xr.Dataset:
        if depth == FULL:
            return samples
        counts, names = samples["expression"], samples["sample"].values.tolist()
        reads = samples["library_size"].values if "library_size" in samples.coords else None
        thinned, _ = thin(counts.values, names, depth, self.pilot, reads)
        return samples.assign(expression=counts.copy(data=thinned))

    def _recruited(self, turns: slice | Indices) -> xr.Dataset:
        whole = self.task.dataset
        needed = {*whole.dims, *self.task.columns.values(), "patient", "library_size"}
        unused = [name for name in whole.coords if name not in needed]
        return whole.drop_vars(unused).isel(sample=np.sort(self._order[turns]))

    @cached_property
    def _pilot_samples(self) -> xr.Dataset:
        return sweeps.draw(self.task, self.pilot)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        """The sweep that `lcurve init` writes for the pilot."""

        def without_data() -> dict[str, Any]:
            settings = sweeps.starter(self.task, self._pilot_samples)
            return settings | {"data": settings["data"] | {"matrix": None}}

        settings = self.kept("settings", without_data)
        return settings | {"data": settings["data"] | {"matrix": self._pilot_samples}}

    @cached_property
    def _order(self) -> Indices:
        whole = self.task.dataset
        in_pilot = np.isin(whole["sample"].values, self._pilot_samples["sample"].values)
        random = seeds.generator(self.pilot, "recruit", self.task.name)
        return in_order_of_recruitment(patients_of(whole), in_pilot, random)

    def kept(self, name: str, make: Callable[[], Any]) -> Any:
        path = KEPT / self.task.name / str(self.pilot) / f"{name}.pickle.gz"
        if path.exists():
            return pickle.loads(gzip.decompress(path.read_bytes()))
        made = make()
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(gzip.compress(pickle.dumps(made), compresslevel=1))
        unfinished.replace(path)
        return made
