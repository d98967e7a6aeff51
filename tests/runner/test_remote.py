"""Clusters that are somebody else's: separate processes that come, go and differ."""

import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import dask
import fsspec
import pytest
from distributed import Client, LocalCluster

import lcurve
from lcurve.errors import ClusterError
from lcurve.runner import workers
from lcurve.runner.cluster import ClusterChoice, Connection
from lcurve.runner.launch import launch
from lcurve.runner.progress import Progress
from lcurve.sweep.plan import make_plan
from tests.support.sweeps import assert_same_cube, scripted, until


class Listener(Progress):
    def __init__(self):
        super().__init__(shown=False)
        self.heard = ""

    def warn(self, text):
        self.heard += text


class Remote:
    """`dask scheduler` and `dask worker` processes, and a launcher in a thread.

    The sweep, cohort and output are in this process's memory, where no worker can see them. Cells
    at the smaller size wait for `finish`, so every fault strikes work that is under way.
    """

    def __init__(self, study, processes):
        self.study, self.processes, self.listener = study, processes, Listener()
        self.cure = study.folder / "cure"
        slow = scripted(log=str(study.log), trouble="dawdle", at=16, cure=str(self.cure))
        study.change(models={"b": slow})
        self.url = f"memory://{study.folder.name}"
        for name in ("sweep.toml", "counts.tsv", "samples.tsv"):
            fsspec.filesystem("memory").put_file(study.folder / name, f"{self.url}/{name}")
        self.file = study.folder / "scheduler.json"
        self.start_scheduler()
        plan = make_plan(lcurve.Sweep.from_file(f"{self.url}/sweep.toml"))
        cluster = ClusterChoice(scheduler_file=str(self.file), wait=True)
        self.threads = ThreadPoolExecutor(1)
        self.run = self.threads.submit(launch, plan, cluster, self.listener)

    def start_scheduler(self):
        self.file.unlink(missing_ok=True)
        self.scheduler = self.processes.scheduler("--scheduler-file", self.file)

    def worker(self, **options):
        return self.processes.worker("--scheduler-file", self.file, "--no-nanny", **options)

    def hears(self, words):
        until(lambda: words in self.listener.heard or (self.run.done() and self.run.result()))

    def is_under_way(self):
        self.study.take_fits()
        until(lambda: self.study.log.exists() or (self.run.done() and self.run.result()))

    def finish(self):
        assert not self.run.done()
        self.cure.touch()
        assert self.run.result(120).failed == 0
        assert_same_cube(lcurve.open(f"{self.url}/out"), self.study.calm())


@pytest.fixture
def remote(study, processes):
    return Remote(study, processes)


def test_workers_join_late_and_one_is_killed(remote):
    remote.hears("Waiting for workers")
    first = remote.worker()
    remote.is_under_way()
    remote.worker()
    with Client(scheduler_file=remote.file, set_as_default=False) as observer:
        until(lambda: sum(map(bool, observer.processing().values())) == 2)
    remote.processes.kill(first)
    remote.finish()


def test_every_worker_is_killed(remote):
    only = remote.worker()
    remote.is_under_way()
    remote.listener.heard = ""
    only.send_signal(signal.SIGKILL)
    remote.hears("Waiting for workers")
    remote.worker()
    remote.finish()


@pytest.mark.parametrize("client_breaks", [False, True])
def test_the_scheduler_is_restarted_at_another_address(
    study, processes, monkeypatch, client_breaks
):
    close = Client.__exit__

    def close_badly(*arguments):
        monkeypatch.setattr(Client, "__exit__", close)
        close(*arguments)
        raise RuntimeError("dictionary changed size during iteration")

    if client_breaks:
        monkeypatch.setattr(Client, "__exit__", close_badly)
    remote = Remote(study, processes)
    first = remote.worker()
    remote.is_under_way()
    remote.processes.kill(remote.scheduler)
    remote.processes.kill(first)
    remote.start_scheduler()
    remote.worker()
    remote.finish()
    assert "Lost the Dask scheduler" in remote.listener.heard


@pytest.mark.parametrize(
    ("package", "problem"),
    [("raise ImportError", "does not have lcurve"), ("", "has lcurve 0.1.0")],
)
def test_an_unsuitable_worker_is_named_and_gets_no_work(
    study, processes, cli, monkeypatch, package, problem
):
    (other := study.folder / "lcurve").mkdir()
    (other / "__init__.py").write_text(package)
    # What both earlier releases call themselves.
    (other / "version.py").write_text("__version__ = '0.1.0'")
    monkeypatch.setattr(workers, "UNSUITABLE_SECONDS", 0)
    with empty_cluster() as cluster:
        processes.worker(cluster.scheduler_address, "--no-nanny")
        address = until(lambda: next(iter(cluster.scheduler.workers), None))
        with dask.config.set({"scheduler-address": cluster.scheduler_address}):
            outcome = cli("run", study.file)
    assert (outcome.status, study.take_fits()) == (2, [])
    assert f"Worker {address} gets no work: it {problem}" in outcome.err


def empty_cluster():
    return LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.1.0",
        dashboard_address="127.0.1.0:0",
        worker_dashboard_address="127.0.1.0:0",
        scheduler_kwargs={"dashboard": False},
    )


def test_an_adaptive_cluster_scales_from_zero_and_back(study):
    with empty_cluster() as cluster, Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=0, maximum=2, interval="100ms")
        assert_same_cube(study.run(client), study.calm())
        until(lambda: not cluster.scheduler.workers)
        assert client.status == "running"


def test_a_scheduler_that_is_not_there(study, cli):
    with dask.config.set({"distributed.comm.timeouts.connect": "0s"}):
        outcome = cli("run", study.file, "--scheduler-file", study.folder / "absent.json")
    assert outcome.status == 2
    assert "Cannot reach the Dask scheduler" in outcome.err


def test_a_users_client_that_never_reconnects_ends_the_run(monkeypatch):
    monkeypatch.setattr("lcurve.runner.cluster.RECONNECT_SECONDS", 0)
    stuck = SimpleNamespace(status="connecting", asynchronous=False)
    with pytest.raises(ClusterError, match="scheduler is gone"):
        Connection(ClusterChoice(client=stuck), None, print).restore()
