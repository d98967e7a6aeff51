"""How a run behaves with many cells, many workers and a large cohort, for docs/performance.md.

Scheduler, workers and launcher are separate processes, so that each can be measured.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import tomli_w
from distributed import Client

import lcurve
from experiments import unhurried
from experiments.benchmarks import breast_counts
from experiments.benchmarks.contestants import ONE_THREAD
from experiments.benchmarks.measure import Time, time_command
from experiments.benchmarks.page import replace_table, seconds
from experiments.benchmarks.sweeps import THREE_MODELS
from experiments.common import markdown_table
from experiments.processes import ROOT, Processes
from lcurve.cohort.bundled import bundled_data

SIMULATED = {"matrix": "cohort.zarr", "label": "label"}


@dataclass
class Usage:
    """One process's CPU seconds during a run, and its resident bytes at each look."""

    cpu: float = 0
    memory: list[int] = field(default_factory=list)

    def peaks(self, parts: int = 1) -> str:
        levels = (part.max() / 1e6 for part in np.array_split(self.memory, parts))
        return ", ".join(f"{level:,.0f}" for level in levels) + " MB"


@dataclass
class Run:
    wall: float
    first_results: float
    launcher: Usage
    others: list[Usage]


class Bench:
    def __init__(self, folder: Path, processes: Processes) -> None:
        self.folder, self.processes = folder, processes
        self.file, self.cluster = folder / "sweep.toml", []

    def simulate(self, *options: object) -> None:
        self._succeed(self.processes.lcurve("simulate", *options))

    def write(self, **sweep: object) -> None:
        self.file.write_text(tomli_w.dumps({"output": "out", **sweep}))

    def start_cluster(self, workers: int, *options: object, pause: float = 0) -> None:
        address = ("--scheduler-file", self.folder / "scheduler.json")
        env = ONE_THREAD | {unhurried.PAUSE: str(pause)}
        self.cluster = [self.processes.scheduler(*address)]
        for _ in range(workers):
            self.cluster.append(self.processes.worker(*address, "--no-nanny", *options, env=env))
        with Client(scheduler_file=address[1]) as client:
            client.wait_for_workers(workers)

    def run(self, *options: object) -> Run:
        """`others` are the scheduler and then the workers, if there is a cluster."""
        if self.cluster:
            options = ("--scheduler-file", self.folder / "scheduler.json")
        before = [0, *(sum(process.cpu_times()[:2]) for process in self.cluster)]
        started, first = time.perf_counter(), np.nan
        launcher = self.processes.lcurve("run", self.file, *options, env=ONE_THREAD)
        usages = [Usage() for _ in before]
        while launcher.poll() is None:
            for process, usage, used in zip([launcher, *self.cluster], usages, before, strict=True):
                with suppress(psutil.Error):
                    usage.cpu = sum(process.cpu_times()[:2]) - used
                    usage.memory.append(process.memory_info().rss)
            if np.isnan(first) and (self.folder / "out/results.zarr/status/c").exists():
                first = time.perf_counter() - started
            time.sleep(0.25)
        self._succeed(launcher)
        return Run(time.perf_counter() - started, first, usages[0], usages[1:])

    def _succeed(self, process: psutil.Popen) -> None:
        if process.wait():
            raise SystemExit(self.processes.said(process))


@contextmanager
def bench(checkout: Path = ROOT) -> Iterator[Bench]:
    with TemporaryDirectory() as name, closing(Processes(Path(name), checkout)) as processes:
        yield Bench(Path(name), processes)


def _cheap_sweep(here: Bench, cells: int) -> None:
    models = {
        f"m{power}": {"method": unhurried.METHOD, "params": {"var_smoothing": 10.0**-power}}
        for power in range(5)
    }
    here.simulate("--samples", 100, "--genes", 50)
    grid = {"N": [20, 30, 45, 65, 90], "depth": [1e3, 1e4, 1e5, "full"]}
    split = {"folds": cells // 100, "test_fraction": 0.1}
    here.write(**grid, data=SIMULATED, split=split, models=models)


def many_cells(sizes: Sequence[int]) -> str:
    rows = []
    for cells in sorted(sizes):
        with bench() as here:
            _cheap_sweep(here, cells)
            here.start_cluster(2)
            run = here.run()
        cpu = sum(usage.cpu for usage in (run.launcher, *run.others))
        per_cell = (f"{1000 * time / cells:.2f} ms" for time in (run.wall - run.first_results, cpu))
        times = map(seconds, (run.first_results, run.wall))
        memory = run.launcher.peaks(4), run.others[0].peaks(4)
        rows.append([f"{cells:,}", *times, *per_cell, *memory])
    header = ["cells", "first results", "whole run", "per cell, after the first results"]
    memory = ["launcher, by quarter", "scheduler, by quarter"]
    return markdown_table([*header, "CPU time per cell", *memory], rows)


def _checkouts(other: Path | None) -> dict[str, Path]:
    """By what follows a row's name."""
    return {"": ROOT} if other is None else {"": ROOT, f", {other.name}": other}


def first_study(other: Path | None, rounds: int = 3) -> str:
    """Each checkout runs with its own defaults, and they take turns."""
    checkouts, times, shapes = _checkouts(other), defaultdict(list), {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        breast_counts.write(folder, n_samples=120)
        data = (folder / "counts.tsv", "--samples", folder / "samples.tsv", "--label", "label")
        # -P keeps the working folder's lcurve from hiding the checkout's.
        python = (sys.executable, "-P", "-m")
        for checkout in checkouts.values():
            time_command([*python, "lcurve.runner.warm_up"], PYTHONPATH=str(checkout))
        for _, (version, checkout) in product(range(rounds), checkouts.items()):
            with TemporaryDirectory() as output:
                command = [*python, "lcurve", "study", *data, "-o", output, "--workers", 2]
                times[version].append(time_command(command, PYTHONPATH=str(checkout)))
                shapes[version] = " × ".join(map(str, lcurve.open(output)["status"].shape))
    rows = [
        [f"`lcurve study`{version}", shapes[version], *map(seconds, Time.median(runs))]
        for version, runs in times.items()
    ]
    header = [f"median of {rounds}", "models × sizes × depths × folds", "wall time", "CPU time"]
    return markdown_table(header, rows)


def many_workers(other: Path | None, cells: int = 60_000) -> str:
    rows = []
    for version, checkout in _checkouts(other).items():
        with bench(checkout) as here:
            _cheap_sweep(here, cells)
            here.start_cluster(10, "--nthreads", 100, pause=1)
            run = here.run()
        times = {
            "launcher": run.launcher.cpu,
            "scheduler": run.others[0].cpu,
            "*wall time*": run.wall,
        }
        rows += [[name + version, seconds(it), f"{cells / it:,.0f}"] for name, it in times.items()]
    return markdown_table([f"{cells:,} cells", "CPU time", "cells per second"], rows)


def two_workers() -> str:
    data = bundled_data().model_dump(mode="json", exclude_unset=True)
    grid = {"N": [100, 400, "max"], "depth": [1e4, "full"], "split": {"folds": 100}}
    rows, walls = [], []
    for workers in (1, 2):
        with bench() as here:
            here.write(**grid, data=data, models=THREE_MODELS)
            predicted = lcurve.plan(here.file, workers=workers).seconds
            walls.append(here.run("--workers", workers).wall)
        rows.append(
            [workers, *map(seconds, (predicted, walls[-1])), f"{walls[0] / walls[-1]:.2f}×"]
        )
    return markdown_table(["workers", "`plan` predicts", "wall time", "speed-up"], rows)


def large_cohort() -> str:
    with bench() as here:
        here.simulate("--samples", 8850, "--genes", 20_477, "--classes", 5, "--depth", "20M")
        grid = {"N": [1000, "max"], "depth": [1e5, 1e6, 5e6, "full"], "split": {"folds": 1}}
        here.write(**grid, data=SIMULATED, models=THREE_MODELS)
        planned = lcurve.plan(here.file, workers=2, worker_memory="4GB")
        here.start_cluster(2, "--memory-limit", "4GB")
        run = here.run()
    workers = Usage(memory=[level for usage in run.others[1:] for level in usage.memory])
    rows = [
        ["wall time", seconds(planned.seconds), seconds(run.wall)],
        ["a worker's memory", f"at least {planned.worker_bytes / 1e6:,.0f} MB", workers.peaks()],
        ["the launcher's memory", f"{planned.launcher_bytes / 1e6:,.0f} MB", run.launcher.peaks()],
        ["the scheduler's memory", "", run.others[0].peaks()],
    ]
    return markdown_table(["", "`plan` predicts", "measured"], rows)


TABLES = {
    "first-study": first_study,
    "many-cells": many_cells,
    "many-workers": many_workers,
    "two-workers": two_workers,
    "large-cohort": large_cohort,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--cells", nargs="+", type=int, default=[100_000, 1_000_000])
    use = parser.add_mutually_exclusive_group()  # The page is about this checkout alone.
    use.add_argument("--write", action="store_true", help="put the tables in the page too")
    use.add_argument("--against", type=Path, help="another checkout, to set beside this one")
    options = parser.parse_args()
    tables = TABLES | {
        "first-study": partial(first_study, options.against),
        "many-cells": partial(many_cells, options.cells),
        "many-workers": partial(many_workers, options.against),
    }
    for name in options.only:
        text = tables[name]()
        print(f"\n## {name}\n\n{text}", flush=True)
        if options.write:
            replace_table(name, text)


if __name__ == "__main__":
    main()
