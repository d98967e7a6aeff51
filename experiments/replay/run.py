"""Replay every pilot's studies with a prior that never saw its cohort, and write their table.

Everything is kept as it is made, so the command resumes.
"""

import argparse
import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd

from experiments.calibration import checks, sweeps
from experiments.calibration.run import prior_without
from experiments.calibration.tasks import TASKS, WHOLE_TRANSCRIPTOMES, Task
from experiments.replay import tables
from experiments.replay.lab import FIRST_QUICK, Lab
from experiments.replay.studies import Replay, Row
from lcurve.analysis.design.own_model import FORECAST_WIDENING

# These have fewer than 350 patients, too few for a pilot, a training set and a validation.
SMALL_COHORTS = (
    *("breast_gse7390", "christensen", "dlbcl_rosenwald", "gtex_brain_counts"),
    *("hmp2_ibd_species", "hmp_16s", "nki70", "platelets_gse68086"),
)
ROUNDS = 4
ROUNDS_WITH_STAGES = 2
QUICK_ROUNDS = 6
# A whole transcriptome takes as long as ten other cohorts.
ROUNDS_OF_TRANSCRIPTOMES = 1
NOISE_PILOTS = 10


class Job(NamedTuple):
    lab: Lab
    part: Callable[[Replay], Iterator[Row]]


def labs_of_round(number: int) -> Iterator[Lab]:
    """A cohort has one pilot for each kind of outcome, and its tasks take turns."""
    by_cohort: dict[tuple[str, str], list[Task]] = defaultdict(list)
    for task in _real_tasks():
        if number < ROUNDS_OF_TRANSCRIPTOMES or task.cohort not in WHOLE_TRANSCRIPTOMES:
            by_cohort[task.cohort, task.outcome].append(task)
    for tasks in by_cohort.values():
        yield Lab(tasks[number % len(tasks)], number)


def _real_tasks() -> list[Task]:
    return [task for task in TASKS if task.kind == "real" and task.cohort not in SMALL_COHORTS]


def jobs() -> Iterator[Job]:
    for number in range(ROUNDS):
        for lab in labs_of_round(number):
            yield Job(lab, Replay.claims)
            if lab.task.cohort in WHOLE_TRANSCRIPTOMES:
                continue
            yield Job(lab, Replay.targets)
            if number < ROUNDS_WITH_STAGES:
                yield Job(lab, Replay.second_stages)
    for number in range(FIRST_QUICK, FIRST_QUICK + QUICK_ROUNDS):
        yield from (Job(lab, Replay.claims) for lab in labs_of_round(number))
    for task in _real_tasks():
        if task.over_depth and task.cohort not in WHOLE_TRANSCRIPTOMES:
            yield Job(Lab(task, sweeps.FIRST_OVER_DEPTH), Replay.claims)
    for task in TASKS:
        if task.permuted:
            yield from (Job(Lab(task, number), Replay.noise) for number in range(NOISE_PILOTS))


def rows_of(job: Job, widening: float) -> pd.DataFrame:
    """They are kept for as long as the prior stays the same."""
    lab, name = job.lab, job.part.__name__
    prior = prior_without(lab.task.cohort)
    digest = hashlib.sha256(json.dumps(prior).encode()).hexdigest()[:8]

    def replayed() -> pd.DataFrame:
        started = time.process_time()
        with checks.with_prior(prior):
            rows = pd.DataFrame(job.part(Replay(lab, widening)))
        seconds = time.process_time() - started
        print(f"{seconds:5.1f} s  {lab.task.name} {lab.pilot} {name} at {widening}", flush=True)
        return rows

    return lab.kept(f"{name}-{widening}-{digest}", replayed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=1, help="how many share the cohorts")
    parser.add_argument("--process", type=int, default=0, help="which of them this is, from 0")
    asked = parser.parse_args()
    cohorts = sorted({job.lab.task.cohort for job in jobs()})[asked.process :: asked.processes]
    found = [rows_of(job, FORECAST_WIDENING) for job in jobs() if job.lab.task.cohort in cohorts]
    if asked.processes == 1:
        pd.concat(found).to_csv(tables.STUDIES, index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
