"""The launcher as a process: killed, asked to stop, and started twice."""

import json
import os
import signal
import tempfile
from pathlib import Path

import psutil
import pytest

import lcurve
from tests.support.sweeps import assert_same_cube, scripted, until

UNGUARDED_SCRIPT = """
import lcurve
print("started", flush=True)
lcurve.run("sweep.toml", workers=1)
"""
COMPARING_SCRIPT = """
import os
for name in [name for name in os.environ if name.endswith("_THREADS")]:
    del os.environ[name]
os.environ["OMP_NUM_THREADS"] = "3"
import lcurve.runner.launch
before = dict(os.environ)
lcurve.run("sweep.toml", workers=1, progress=False)
print("changed:", sorted(os.environ.items() ^ before.items()))
"""


@pytest.fixture
def cure(study):
    """Until this file exists the sweep's smaller size takes long, so a run stays under way.

    One such cell is spared, since Dask may begin with them on every worker.
    """
    cure = study.folder / "cure"
    slow = scripted(log=str(study.log), trouble="dawdle after one", at=16, cure=str(cure))
    study.change(models={"b": slow})
    yield cure
    cure.touch()


def resume(study, client, cure):
    """Finish the sweep, and check that no stored cell is fitted again."""
    stored = study.done()
    assert 0 < stored < 12
    cure.touch()
    until(lambda: not any(client.processing().values()))
    until(
        lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.executing)).values())
    )
    study.take_fits()
    cube = study.run(client)
    assert len(study.take_fits()) == 12 - stored
    assert_same_cube(cube, study.calm())


def test_a_second_launcher_is_refused_until_the_first_is_killed(
    study, client, cli, processes, cure
):
    first = processes.lcurve("run", study.file, "--scheduler", client.scheduler.address)
    until(study.done)
    second = cli("run", study.file)
    assert second.status == 2
    assert f"process {first.pid} on host" in second.err
    processes.kill(first)
    resume(study, client, cure)


def test_sigterm_flushes_releases_the_lease_and_exits(study, client, processes, cure):
    launcher = processes.lcurve("run", study.file, "--scheduler", client.scheduler.address)
    until(study.done)
    launcher.terminate()
    assert launcher.wait(60) == 143
    assert "Traceback" not in processes.said(launcher)
    [lease] = (study.output / ".lease").iterdir()
    assert json.loads(lease.read_text())["released"]
    resume(study, client, cure)


def test_an_unguarded_script_listens_on_loopback_only_and_bears_ctrl_c(
    study, client, processes, cure
):
    (script := study.folder / "script.py").write_text(UNGUARDED_SCRIPT)
    launcher = processes.python(script)
    until(study.done)
    family = [parent := psutil.Process(launcher.pid), *parent.children(recursive=True)]
    sockets = [socket for member in family for socket in member.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}

    os.killpg(launcher.pid, signal.SIGINT)
    launcher.wait(60)
    until(lambda: not any(m.is_running() and m.status() != "zombie" for m in family))
    assert processes.said(launcher).count("started\n") == 1
    assert lcurve.open(study.output)["status"].max() == 1
    resume(study, client, cure)


@pytest.fixture(params=["short", "too long for a socket" * 4], ids=["forked", "spawned"])
def temporary(request):
    with tempfile.TemporaryDirectory(prefix=request.param) as name:
        yield Path(name)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_while_workers_start_leaves_no_traceback_and_no_litter(
    study, processes, cure, temporary, stop
):
    launcher = processes.lcurve("run", study.file, "--workers", 1, env={"TMPDIR": str(temporary)})

    def starting():
        """The launcher's children, once one that is not a mere helper has begun its imports."""
        children = launcher.children(recursive=True)
        return any(child.memory_info().rss > 30e6 for child in children) and children

    family = until(starting)
    # A terminal signals the whole group.
    (os.killpg if stop == signal.SIGINT else os.kill)(launcher.pid, stop)
    assert launcher.wait(60) == 128 + stop
    until(lambda: not any(m.is_running() and m.status() != "zombie" for m in family))
    said = processes.said(launcher)
    assert said.splitlines()[-1].startswith("Stopped."), said
    assert "Traceback" not in said
    # Dask shares one scratch folder, and its two locks, among all of a user's clusters.
    left = {path.name for path in temporary.rglob("*")}
    assert left <= {"dask-scratch-space", "global.lock", "purge.lock"}
    assert not list(study.output.rglob("*.partial"))


def test_a_run_leaves_the_callers_environment_as_it_was(study, processes):
    (script := study.folder / "script.py").write_text(COMPARING_SCRIPT)
    launcher = processes.python(script)
    assert launcher.wait(120) == 0, processes.said(launcher)
    assert "changed: []" in processes.said(launcher)
