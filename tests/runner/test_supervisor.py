"""The graph and its supervisor, on workers in this process whose failures are scripted."""

import threading
from collections import Counter

import dask
import pytest
import xarray as xr
from dask.utils import key_split
from distributed import Client, LocalCluster, SchedulerPlugin, Worker, get_worker
from distributed.core import Status

from lcurve.errors import ClusterError
from lcurve.runner import dask_internals, supervisor, tasks, workers
from lcurve.store import counts
from tests.support.sweeps import assert_same_cube, scripted, until

thin, evaluate = tasks.thin, tasks.evaluate
# The memory monitor would judge each worker by this whole process, and undo a scripted pause.
_OFF = [f"distributed.worker.{key}" for key in ("profile.enabled", "memory.pause", "memory.spill")]


class Watcher(SchedulerPlugin):
    def __init__(self, scheduler):
        self.scheduler, self.finished, self.inputs = scheduler, [], {}
        self.restricted, self.most_fits = False, 0

    def transition(self, key, start, finish, **_):
        if finish == "processing":
            task = self.scheduler.tasks[key]
            self.inputs[key_split(key)] = {key_split(each.key) for each in task.dependencies}
            self.restricted |= bool(task.worker_restrictions or task.resource_restrictions)
            fits = sum(name.startswith("fit") for name in self.scheduler.tasks)
            self.most_fits = max(self.most_fits, fits)
        elif (start, finish) == ("processing", "memory"):
            self.finished.append(key_split(key))


class Stage:
    """A cluster on which `before_fit(unit)` and `before_thinning(samples, depth)` can be set."""

    def __init__(self, cluster, client, monkeypatch):
        self.cluster, self.client, self.scheduler = cluster, client, cluster.scheduler
        self.workers, self.deaths, self.apart = [], 0, []
        self.before_fit = self.before_thinning = lambda *_: None
        self.scheduler.add_plugin(watcher := Watcher(self.scheduler))
        self.watcher = watcher

        def scripted_thin(values, samples, depth, *others, **options):
            self.before_thinning(samples, depth)
            return thin(values, samples, depth, *others, **options)

        def scripted_evaluate(study, blocks, unit):
            self.before_fit(unit)
            return evaluate(study, blocks, unit)

        def evaluate_apart(_, study, blocks, units, *limits):
            self.apart += [cell for unit in units for cell in unit.cells]
            return [r for unit in units for r in scripted_evaluate(study, blocks, unit)], set()

        monkeypatch.setattr(tasks, "thin", scripted_thin)
        monkeypatch.setattr(tasks, "evaluate", scripted_evaluate)
        monkeypatch.setattr(tasks, "evaluate_apart", evaluate_apart)

    def add_worker(self, **options):
        async def start():
            return await Worker(
                self.scheduler.address, nthreads=1, host="127.0.0.1", dashboard=False,
                dashboard_address="127.0.0.1:0", **{"memory_limit": 0} | options,
            )  # fmt: skip

        self.workers.append(self.cluster.sync(start))
        return self.workers[-1]

    def on_loop(self, function, *arguments, **options):
        async def call():
            result = function(*arguments, **options)
            return None if result is None else await result

        # A task's thread would otherwise be taken for the loop's.
        return self.cluster.sync(call, asynchronous=False)

    def die(self):
        """From within a task: lose its worker without warning, and start another."""
        self.deaths += 1
        worker = get_worker()
        # Until the scheduler hears that the task before this one has ended, that is the suspect.
        believed_unfinished = self.scheduler.workers[worker.address].processing
        until(lambda: not any(task.key in worker.data for task in list(believed_unfinished)))
        self.on_loop(self.scheduler.remove_worker, worker.address, stimulus_id="scripted")
        self.add_worker()
        raise RuntimeError("Nobody hears this.")

    def pause(self, worker):
        self.on_loop(setattr, worker, "status", Status.paused)


@pytest.fixture
def stage(study, monkeypatch):
    monkeypatch.setattr(counts, "VALUES_PER_CHUNK", 240)
    monkeypatch.setattr(supervisor, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(supervisor, "MAX_DEATHS", 3)
    monkeypatch.setattr(workers, "PAUSED_SECONDS", 0.1)
    with (
        dask.config.set(dict.fromkeys(_OFF, False)),
        LocalCluster(
            n_workers=0, processes=False, protocol="tcp://", host="127.0.0.1",
            dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):  # fmt: skip
        stage = Stage(cluster, client, monkeypatch)
        stage.add_worker()
        yield stage
        for worker in stage.workers:
            stage.on_loop(worker.close)


def once(action):
    done = threading.Lock()
    return lambda *_: done.acquire(blocking=False) and action()


def test_blocks_feed_thinning_which_feeds_fits_and_nothing_is_left_behind(study, stage):
    study.change(depth=[500, "1k", "full"])
    assert_same_cube(study.run(stage.client), study.calm())
    watcher, sweep, checks = stage.watcher, "load samples and models", "load checks"
    assert watcher.inputs == {
        sweep: set(),
        checks: set(),
        "fit at full depth": {checks, sweep, "send cohort"},
        "thin to 1k reads": {checks, "send cohort"},
        "fit at 1k reads": {checks, sweep, "thin to 1k reads"},
        "thin to 500 reads": {checks, "send cohort"},
        "fit at 500 reads": {checks, sweep, "thin to 500 reads"},
    }
    assert not watcher.restricted
    assert "thin to 500 reads" in watcher.finished[watcher.finished.index("fit at 1k reads") :]
    until(lambda: not stage.scheduler.tasks)


def test_a_worker_is_not_examined_again_for_each_task(study, stage, monkeypatch):
    looks = []
    monkeypatch.setattr(dask_internals, "worker_threads", lambda it: looks.append(it.id) or 1)
    study.change(depth=[500, "1k", "full"])
    study.run(stage.client)
    # Once for the launcher, and once before its first task.
    assert max(Counter(looks).values()) == 2 < len(stage.watcher.finished) / 4


def test_the_scheduler_holds_a_window_of_the_sweep(study, stage, monkeypatch):
    monkeypatch.setattr(supervisor, "window", lambda threads, can_grow: 2 * threads)
    study.run(stage.client)
    # A finished task may not have been forgotten yet when its successor arrives.
    assert 2 <= stage.watcher.most_fits <= 4 < sum("fit" in name for name in stage.watcher.finished)


def test_stored_counts_are_sent_and_only_a_damaged_block_is_thinned_again(study, stage):
    study.run(stage.client)
    (study.output / "counts.zarr/counts/c/0/2/0").unlink()
    stage.watcher.finished.clear()
    study.change(N=[16, 24, "max"])
    assert_same_cube(study.run(stage.client), study.calm())
    assert stage.watcher.finished.count("thin to 1k reads") == 1
    stored = xr.open_zarr(study.output / "counts.zarr", chunks=None)
    assert (stored["counts"].sum("gene") == stored["reads"]).all()


def test_a_paused_worker_does_not_stall_the_sweep(study, stage):
    stage.add_worker()
    stage.before_fit = once(lambda: stage.pause(get_worker()))
    assert_same_cube(study.run(stage.client), study.calm())
    assert Counter(worker.status for worker in stage.workers)[Status.paused] == 1
    assert not stage.apart


def test_a_dask_that_cannot_relieve_a_paused_worker_is_reported(study, stage, monkeypatch):
    def fail(*_):
        raise AttributeError("transitions")

    def resume(_progress, message):
        heard.append(message)
        if "cannot take fits" in message:
            stage.on_loop(setattr, stage.workers[0], "status", Status.running)

    heard = []
    monkeypatch.setattr("lcurve.runner.dask_internals.place_again", fail)
    monkeypatch.setattr("lcurve.runner.progress.Progress.warn", resume)
    stage.before_fit = once(lambda: stage.pause(get_worker()))
    assert (study.run(stage.client)["status"] == 1).all()
    assert sum("cannot take fits from a paused worker" in message for message in heard) == 1


def test_a_retiring_worker_is_not_taken_for_dead(study, stage):
    def retire():
        stage.add_worker()
        stage.on_loop(stage.scheduler.retire_workers, [get_worker().address], close_workers=True)

    stage.before_fit = once(retire)
    assert_same_cube(study.run(stage.client), study.calm())
    assert (len(stage.scheduler.workers), stage.apart) == (1, [])


def test_only_the_fit_that_a_dead_worker_was_running_is_set_apart(study, stage):
    die = once(stage.die)
    stage.before_fit = lambda unit: unit.labels == (16, 1000, 0) and die()
    assert_same_cube(study.run(stage.client), study.calm())
    assert stage.apart == [("b", 16, 1000, 0)]


def test_a_cell_that_kills_every_worker_fails_alone(study, stage):
    study.change(models={"a": scripted(), "b": scripted(pause=1e-9)})
    stage.before_fit = lambda unit: ("b", 16, 1000, 1) in unit.cells and stage.die()
    cube = study.run(stage.client)
    failed = cube["message"].to_series()[(cube["status"] != 1).to_series()]
    assert failed.to_dict() == {("b", 16, 1000, 1): "3 workers died while running this cell."}
    assert stage.deaths == 3


def test_thinning_that_kills_a_worker_once_is_done_again(study, stage):
    stage.before_thinning = once(stage.die)
    assert_same_cube(study.run(stage.client), study.calm())
    assert stage.deaths == 1


def test_thinning_that_kills_every_worker_fails_the_cells_of_its_depth(study, stage):
    study.change(depth=[500, "1k", "full"])
    stage.before_thinning = lambda samples, depth: (
        depth == 500 and "sample20" in samples and stage.die()
    )
    cube = study.run(stage.client)
    assert cube["status"].max(["model", "N", "fold"]).values.tolist() == [2, 1, 1]
    [message] = set(cube["message"].sel(depth=500).values.flat)
    assert "workers died while thinning to 500 reads" in message
    assert not (study.output / "counts.zarr/zarr.json").exists()

    stage.before_thinning = lambda *_: None
    assert_same_cube(study.run(stage.client, retry_failed=True), study.calm())
    assert xr.open_zarr(study.output / "counts.zarr")["depth"].values.tolist() == [500, 1000]


def test_a_task_that_keeps_raising_ends_the_run(study, stage):
    stage.before_thinning = lambda *_: 1 / 0
    with pytest.raises(ClusterError, match="keeps failing with ZeroDivisionError"):
        study.run(stage.client)


def test_an_unsuitable_newcomer_fits_nothing_and_a_later_worker_takes_over(study, stage, capsys):
    fitted_on = set()

    def change_workers():
        small = stage.add_worker(memory_limit="100MB")
        until(lambda: f"{small.address} gets no work" in capsys.readouterr().err)
        stage.die()

    change = once(change_workers)
    stage.before_fit = lambda unit: (fitted_on.add(get_worker()), change())
    assert_same_cube(study.run(stage.client), study.calm())
    assert fitted_on == {stage.workers[0], stage.workers[2]}
