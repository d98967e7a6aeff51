"""A scheduler, two workers and a launcher, as processes."""

import time
from collections.abc import Callable
from pathlib import Path

import tomli_w
from distributed import Client

import lcurve
from experiments import unhurried
from experiments.soak import programs
from experiments.soak.programs import Program

# Few enough cells for the calm run, and slow enough that faults find work under way.
PAUSE_SECONDS = 0.1


class Cluster:
    """A subclass says what its launcher runs."""

    launcher: Program

    def __init__(self, folder: Path) -> None:
        self.folder, self.address = folder, folder / "scheduler.json"
        self.start_cluster()

    def start_cluster(self) -> None:
        self.address.unlink(missing_ok=True)
        self.scheduler = Program(self.folder, programs.scheduler, "--scheduler-file", self.address)
        self.workers = [self.start_worker(), self.start_worker()]

    def start_worker(self, pause: float = PAUSE_SECONDS) -> Program:
        options = ("--scheduler-file", self.address, pause)
        return Program(self.folder, programs.worker, *options)

    def launch(self) -> Program:
        raise NotImplementedError

    def client(self) -> Client:
        """One that has seen both workers join."""
        client = Client(scheduler_file=self.address, set_as_default=False)
        self.until(lambda: len(client.nthreads()) >= 2, pause=0.1)
        return client

    def until(self, condition: Callable[[], bool], pause: float = 0.02) -> None:
        """Wait for something, or for the launcher's end."""
        deadline = time.monotonic() + 120
        while not condition() and self.launcher.poll() is None:
            if time.monotonic() > deadline:
                raise SystemExit(f"The launcher hung:\n{self.launcher.said()}")
            time.sleep(pause)

    def expect(self, program: Program, *statuses: int) -> None:
        if (status := program.wait(600)) not in statuses:
            raise SystemExit(f"Status {status}, not {statuses}:\n{program.said()}")

    def close(self) -> None:
        for program in (self.launcher, self.scheduler, *self.workers):
            program.kill()


class Rig(Cluster):
    """A sweep that grows when it ends."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.file, self.output = folder / "sweep.toml", folder / "out"
        self.sweep = {
            "output": "out",
            "N": [20, 40, "max"],
            "depth": [2000, "full"],
            "draws": 2,
            "data": {"matrix": "cohort.zarr", "label": "label", "group": "patient"},
            "split": {"folds": 0, "test_fraction": 0.2},
            "models": {
                "bayes": {"method": unhurried.METHOD},
                "forest": {"method": "random_forest", "params": {"n_estimators": 20}},
            },
        }
        self.add_folds()
        cohort = lcurve.simulate(n_samples=90, n_genes=40, classes=3, repeats=2)
        lcurve.ingest(cohort, output=folder / "cohort.zarr")
        self.launcher = self.launch()

    def add_folds(self, count: int = 10) -> None:
        self.sweep["split"]["folds"] += count
        self.save()

    def save(self) -> None:
        self.file.write_text(tomli_w.dumps(self.sweep))

    def launch(self) -> Program:
        cluster = ("--scheduler-file", self.address, "--wait-for-cluster")
        return Program(self.folder, programs.launcher, self.file, *cluster)

    def holds_lease(self) -> bool:
        try:
            leases = [path.read_text() for path in (self.output / ".lease").glob("*.json")]
        except FileNotFoundError:
            return False
        return any(f'"pid": {self.launcher.pid},' in lease for lease in leases)

    def keep_running(self, condition: Callable[[], bool]) -> None:
        """Return once a launcher is running and this holds. A finished sweep gets more folds."""
        self.until(condition)
        while self.launcher.poll() is not None:
            self.expect(self.launcher, 0)
            self.add_folds()
            self.launcher = self.launch()
            self.until(condition)

    def until_a_fit_begins(self) -> None:
        (mark := self.folder / "fit-began").unlink(missing_ok=True)
        self.keep_running(lambda: mark.exists() and self.holds_lease())

    def finish(self) -> None:
        """The second run finds any damage that came after the first had checked the store."""
        self.workers += [self.start_worker(pause=0)]
        self.expect(self.launcher, 0)
        self.launcher = self.launch()
        self.expect(self.launcher, 0)
