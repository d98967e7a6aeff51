"""Sweep pilots drawn from each task, and the whole cohort for the truth.

Every cube is kept, so the command resumes. All tasks get a pilot before any gets a second.
"""

import argparse
import gzip
import os
import pickle
import time
import tomllib
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from experiments.calibration import measured
from experiments.calibration.tasks import TASKS, WHOLE_TRANSCRIPTOMES, Task
from lcurve import seeds
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.runner.in_memory import run_in_memory
from lcurve.sweep.spec import Sweep
from lcurve.sweep.starter import starter_sweep

RUNS = Path(os.environ.get("LCURVE_RUNS") or Path(__file__).parent / "runs")

PILOT_SIZES = [100, 60, 150, 40, 250, 80, 400, 120]
# A pilot is kept to this share of its cohort, so that the truth reaches three times its size.
LARGEST_SHARE = 1 / 3.4
FEWEST_OF_A_CLASS = 4
FEWEST_PATIENTS = 16
FEWEST_EVENTS = 10
PILOT_FOLDS = 10
TRUE_SIZES = [20, 32, 50, 80, 125, 200, 320, 500, 800]

ROUNDS = 8
PERMUTED_EACH_ROUND = 2
# From this round on come the pilots over depth, and in it those with all their folds.
FIRST_FULL_ROUND = 2
OVER_DEPTH_EACH_ROUND = 2
# Pilots over depth and pilots with all their folds are drawn anew, and are numbered from these.
FIRST_OVER_DEPTH = 100
FIRST_WITH_ALL_FOLDS = 200

# Ridge takes a small part of the others' time, so it alone is swept wherever fits are many.
QUICK = "ridge"
# The loss from fewer reads is small beside a fit's noise, so its truth takes this many times the
# folds, each with its own draw of the reads.
REPEATS_OVER_DEPTH = 3
# This one is too slow to thin and fit for that, and has the largest test sets.
WITHOUT_REPEATS = "tcga_brca_mrna"
ENET_OVER_DEPTH = (
    "gtex_brain_counts/basal_ganglion",
    "tcga_lgg_mirna/grade",
    "tcga_blca_mirna/purity",
)
# Many cubes hold other methods than `init`'s, so every other pilot has these too, in every other
# task of classes. For a number or survival, trees are too slow.
OTHER_METHODS = {"forest": "random_forest", "nsc": "shrunken_centroids"}


class Job(NamedTuple):
    task: Task
    name: str
    pilot: int
    sweep: Callable[[], xr.Dataset]


def starter(task: Task, dataset: xr.Dataset) -> dict[str, Any]:
    """The sweep that `lcurve init` writes for these samples."""
    data = task.data(dataset)
    sweep = tomllib.loads(starter_sweep(Data(**data), Path(), "unused"))
    return sweep | {"data": data | {"values": sweep["data"]["values"]}}


def truth(task: Task, part: str, model: str) -> xr.Dataset:
    """The whole cohort's curve for one model: up to half of it (`small`), or beyond (`large`).

    Halves test five times as many samples for each fit as tenths would.
    """
    sweep = _of_whole_cohort(task)
    total = task.dataset.sizes["sample"]
    if part == "small":
        sizes: list[Any] = [size for size in TRUE_SIZES if size <= 0.45 * total]
        k, repeats = 2, 4
    else:
        sizes = [*(size for size in TRUE_SIZES if 0.45 * total < size < 0.65 * total), "max"]
        k, repeats = 8 if total < 1000 else 5, 1
    depths = ["full"]
    if model in models_over_depth(task):
        depths = sweep["depth"]
        if task.cohort != WITHOUT_REPEATS:
            repeats *= REPEATS_OVER_DEPTH
    split = {"scheme": "kfold", "k": k, "repeats": repeats}
    sweep = _only(_with_other_methods(task, sweep), [model])
    return _run(sweep | {"N": sizes, "depth": depths, "draws": k * repeats, "split": split})


def pilot(task: Task, number: int) -> xr.Dataset:
    """`init`'s sweep of a random pilot at full depth, with ten folds."""
    sweep = _with_few_folds(starter(task, draw(task, number)))
    if number % 2:
        sweep = _with_other_methods(task, sweep)
    return _run(sweep | {"seed": number, "depth": ["full"]})


def pilot_over_depth(task: Task, number: int) -> xr.Dataset:
    """Likewise at the depths of the truth, which are `init`'s for the whole cohort."""
    sweep = _with_few_folds(starter(task, draw(task, number)))
    sweep = _only(sweep, models_over_depth(task))
    return _run(sweep | {"seed": number, "depth": _of_whole_cohort(task)["depth"]})


def pilot_with_all_folds(task: Task, number: int) -> xr.Dataset:
    """At full depth with `init`'s own folds, as a user would sweep it."""
    sweep = _only(starter(task, draw(task, number)), [QUICK])
    return _run(sweep | {"seed": number, "depth": ["full"]})


def models_over_depth(task: Task) -> list[str]:
    if not task.over_depth:
        return []
    return [QUICK, "enet"] if task.name in ENET_OVER_DEPTH else [QUICK]


def draw(task: Task, number: int) -> xr.Dataset:
    """A pilot's samples, which are the same on every call: whole patients at random."""
    whole, strata = task.dataset, task.strata
    patients = whole["patient" if "patient" in whole.coords else "sample"].values.astype(str)
    patient = np.unique(patients, return_inverse=True)[1]
    samples_each = np.bincount(patient)
    size = _pilot_size(task, number, samples_each.mean())
    random = seeds.generator(number, "pilot", task.name)
    while True:
        order = random.permutation(len(samples_each))
        is_chosen = np.isin(patient, order[np.cumsum(samples_each[order]) <= size])
        held = [len(set(patient[is_chosen & (strata == stratum)])) for stratum in set(strata)]
        has_events = task.outcome != "survival" or _events(strata[is_chosen]) >= FEWEST_EVENTS
        if min(held) >= FEWEST_OF_A_CLASS and has_events:
            return _labelled(task, whole.isel(sample=np.flatnonzero(is_chosen)), number)


def _events(strata: np.ndarray) -> int:
    return int(np.count_nonzero(strata.astype(float)))


def _pilot_size(task: Task, number: int, samples_per_patient: float) -> int:
    """A task's pilots take turns at the sizes that its cohort allows."""
    counts = np.unique(task.strata, return_counts=True)[1]
    rarest_share = counts.min() / counts.sum()
    least = max(FEWEST_OF_A_CLASS / rarest_share, FEWEST_PATIENTS * samples_per_patient)
    large_enough = [size for size in PILOT_SIZES if size >= least]
    allowed = [size for size in large_enough if size <= LARGEST_SHARE * counts.sum()]
    allowed = allowed or [min(large_enough)]
    return allowed[(number + seeds.seed(0, task.name)) % len(allowed)]


def _labelled(task: Task, dataset: xr.Dataset, number: int) -> xr.Dataset:
    if not task.permuted:
        return dataset
    random = seeds.generator(0, "permute", task.name, number)
    order = random.permutation(dataset.sizes["sample"])
    shuffled = {name: ("sample", dataset[name].values[order]) for name in task.columns.values()}
    return dataset.assign_coords(shuffled)


@cache
def _of_whole_cohort(task: Task) -> dict[str, Any]:
    return starter(task, _labelled(task, task.dataset, measured.TRUTH))


def _with_few_folds(sweep: dict[str, Any]) -> dict[str, Any]:
    """Rounds of k-fold, which test every sample equally often, as many random folds nearly do."""
    k = round(1 / sweep["split"]["test_fraction"])
    return sweep | {"split": {"scheme": "kfold", "k": k, "repeats": max(PILOT_FOLDS // k, 1)}}


def _with_other_methods(task: Task, sweep: dict[str, Any]) -> dict[str, Any]:
    is_slow = task.outcome != "classes" or task.cohort in WHOLE_TRANSCRIPTOMES
    if is_slow or not _is_every_other(task):
        return sweep
    settings = sweep["models"][QUICK]
    others = {name: settings | {"method": method} for name, method in OTHER_METHODS.items()}
    return sweep | {"models": sweep["models"] | others}


def _is_every_other(task: Task) -> bool:
    return task in TASKS[::2]


def _only(sweep: dict[str, Any], models: list[str]) -> dict[str, Any]:
    return sweep | {"models": {name: sweep["models"][name] for name in models}}


def _run(sweep: dict[str, Any]) -> xr.Dataset:
    """From the first size that holds enough patients of every class, or enough events."""
    try:
        return run_in_memory(Sweep(**sweep))
    except InputError as error:
        if "too rare for N" not in str(error):
            raise
        return _run(sweep | {"N": sweep["N"][1:]})


def jobs(tasks: list[Task]) -> Iterator[Job]:
    """The most useful first."""
    for task in tasks:
        for model in _with_other_methods(task, _of_whole_cohort(task))["models"]:
            for part in ("small", "large"):
                sweep = partial(truth, task, part, model)
                yield Job(task, f"truth-{model}-{part}", measured.TRUTH, sweep)
    for turn in range(ROUNDS):
        for task in tasks:
            for make, number in _pilots_of_round(task, turn):
                yield Job(task, f"pilot-{number}", number, partial(make, task, number))


def _pilots_of_round(task: Task, turn: int) -> Iterator[tuple[Callable[..., xr.Dataset], int]]:
    each = PERMUTED_EACH_ROUND if task.permuted else 1
    for number in range(turn * each, (turn + 1) * each):
        yield pilot, number
    if task.over_depth and turn >= FIRST_FULL_ROUND:
        # Thinning a whole transcriptome takes longer than all its fits.
        each = 1 if task.cohort in WHOLE_TRANSCRIPTOMES else OVER_DEPTH_EACH_ROUND
        first = FIRST_OVER_DEPTH + each * (turn - FIRST_FULL_ROUND)
        for number in range(first, first + each):
            yield pilot_over_depth, number
    if task.kind == "real" and turn == FIRST_FULL_ROUND and _is_every_other(task):
        yield pilot_with_all_folds, FIRST_WITH_ALL_FOLDS


def keep(job: Job) -> None:
    """Keep the job's cube and its rows of the table, unless that has been done."""
    folder = RUNS / job.task.name
    rows = folder / f"{job.name}.rows"
    if rows.exists():
        return
    started = time.process_time()
    try:
        cube = job.sweep()
    except InputError as error:
        print(f"refused  {job.task.name} {job.name}: {error}", flush=True)
        return
    folder.mkdir(parents=True, exist_ok=True)
    packed = gzip.compress(pickle.dumps(cube), compresslevel=1)
    (folder / f"{job.name}.pickle.gz").write_bytes(packed)
    unfinished = rows.with_suffix(".part")
    measured.rows_of(cube, job.task, job.pilot).to_pickle(unfinished)
    unfinished.replace(rows)
    seconds = time.process_time() - started
    print(f"{seconds:5.1f} s  {job.task.name} {job.name}: {cube.sizes['sample']}", flush=True)


def kept_pilots(task: Task) -> dict[int, Path]:
    """The task's cubes by their pilots' numbers, for `load`. `draw` gives their samples again."""
    finished = (RUNS / task.name).glob("pilot-*.rows")
    paths = {int(it.stem.removeprefix("pilot-")): it.with_suffix(".pickle.gz") for it in finished}
    return dict(sorted(paths.items()))


def load(path: Path) -> xr.Dataset:
    return pickle.loads(gzip.decompress(path.read_bytes()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=np.inf, help="stop after this CPU time")
    parser.add_argument("--processes", type=int, default=1, help="how many share the work")
    parser.add_argument("--process", type=int, default=0, help="which of them this is, from 0")
    asked = parser.parse_args()
    for job in islice(jobs(TASKS), asked.process, None, asked.processes):
        if time.process_time() > 60 * asked.minutes:
            break
        keep(job)
    measured.write(measured.collect(RUNS))


if __name__ == "__main__":
    main()
