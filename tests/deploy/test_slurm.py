"""The batch script and dask-jobqueue, on a real Slurm of one node."""

import re
import socket
import stat
import tempfile
from pathlib import Path

import pytest

import lcurve
from tests.deploy.network import private_network
from tests.deploy.pilot import assert_is_the_calm_cube, cells_done, sweep_text, write_cohort
from tests.deploy.tools import DEPLOY, eventually, require

# No cgroup is used, so Slurm hands out memory but does not enforce it.
CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=40000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""

JOBQUEUE = """\
import sys
from dask_jobqueue import SLURMCluster
from distributed import Client
import lcurve

with SLURMCluster(
    cores=1, memory="2GB", log_directory=sys.argv[1], death_timeout=300,
    scheduler_options={"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False},
    worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
) as cluster, Client(cluster) as client:
    cluster.adapt(minimum_jobs=0, maximum_jobs=1)
    lcurve.run(f"{sys.argv[1]}/sweep.toml", client=client)
"""


@pytest.fixture(scope="module")
def slurm():
    require("sbatch", "slurmctld", "slurmd", "munged", "mungekey", "openssl")
    # The folder holds sockets, whose paths must be short.
    with tempfile.TemporaryDirectory() as name, private_network(folder := Path(name)) as network:
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        network.environment |= {"SLURM_CONF": f"{folder}/slurm.conf", "LCURVE_INTERFACE": "lo"}
        # Slurm resolves names only on a host that has some address besides loopback.
        network.run("ip", "link", "add", "near", "type", "veth", "peer", "name", "far")
        network.run("ip", "address", "add", "10.77.0.1/24", "dev", "near")
        network.run("mungekey", "-c", "-k", folder / "key")
        files = {"key-file": "key", "socket": "munge.sock", "pid-file": "pid", "seed-file": "seed"}
        options = (f"--{option}={folder / file}" for option, file in files.items())
        network.start("munged", "--foreground", "--force", *options).until(
            (folder / "munge.sock").exists
        )
        network.start("slurmctld", "-D")
        network.start("slurmd", "-D").until(
            lambda: network.attempt("sinfo", "-ho", "%T").stdout.strip() == "idle"
        )
        yield network


class Job:
    def __init__(self, slurm, folder, *options, folds, inside=()):
        self.slurm, self.folder, self.output = slurm, folder, folder / "runs/pilot"
        write_cohort(folder)
        (folder / "my sweep.toml").write_text(sweep_text(folds, folder / "brake"))
        script = DEPLOY / "slurm/sweep.sbatch"
        self.id = slurm.run(
            *inside, "sbatch", "--parsable", "--chdir", folder, *options, script, "my sweep.toml"
        ).strip()

    def log(self):
        return "".join(path.read_text() for path in self.folder.glob("slurm-*.out"))

    def state(self):
        record = self.slurm.run("scontrol", "show", "job", self.id)
        return re.search(r"JobState=(\w+).*ExitCode=(\d+)", record, re.DOTALL).groups()

    def has_ended(self):
        return self.state()[0] not in ("PENDING", "RUNNING", "COMPLETING")

    def until(self, condition):
        eventually(lambda: condition() or self.has_ended(), 300, self.log)
        assert condition(), self.log()

    def ending(self):
        self.until(self.has_ended)
        assert not list(self.folder.glob(".lcurve-*"))
        return self.state()


@pytest.mark.parametrize(
    ("options", "inside", "limit"),
    [
        (["--ntasks=1", "--mem-per-cpu=4G"], [], "2.50 GiB"),
        (["--ntasks=1", "--mem-per-cpu=4G"], ["srun", "--mem=1G"], "2.50 GiB"),
        (["--ntasks=2", "--mem=5632M"], ["srun", "--mem-per-cpu=1G"], "2.00 GiB"),
    ],
    ids=["from a shell", "from a job with memory per node", "from a job with memory per core"],
)
def test_a_job_finishes_cleanly_within_its_memory(slurm, tmp_path, options, inside, limit):
    job = Job(slurm, tmp_path, *options, folds=4, inside=inside)
    assert job.ending() == ("COMPLETED", "0"), job.log()
    dask_log = (tmp_path / f"dask-{job.id}.log").read_text()
    assert set(re.findall(r"Memory: +(.+)", dask_log)) == {limit}
    assert not re.search("Killed|Traceback|error", job.log()), job.log()
    assert_is_the_calm_cube(lcurve.open(job.output), tmp_path, 4)


def test_a_job_works_over_tls_and_saves_when_its_time_is_up(slurm, tmp_path):
    (tmp_path / "brake").touch()
    job = Job(slurm, tmp_path, "--ntasks=1", "--mem=4G", folds=200)
    job.until(lambda: cells_done(job.output))
    [private] = tmp_path.glob(".lcurve-*")
    assert stat.S_IMODE(private.stat().st_mode) == 0o700
    assert '"address": "tls://127.0.0.1:' in (private / "scheduler.json").read_text()

    slurm.run("scontrol", "update", f"job={job.id}", "EndTime=now+50")
    assert job.ending()[0] == "TIMEOUT", job.log()
    assert "Submit the job again" in job.log()
    assert set(lcurve.open(job.output)["status"].values.flat) == {0, 1}


def test_a_job_ends_when_its_workers_have(slurm, tmp_path):
    (tmp_path / "brake").touch()
    job = Job(slurm, tmp_path, "--ntasks=1", "--mem=4G", folds=200)
    job.until(lambda: cells_done(job.output))
    slurm.run("scancel", f"{job.id}.0")
    assert job.ending() == ("FAILED", "3"), job.log()


def test_an_adaptive_jobqueue_cluster_grows_from_nothing(slurm, tmp_path):
    write_cohort(tmp_path)
    (tmp_path / "sweep.toml").write_text(sweep_text(4))
    slurm.run("python", "-c", JOBQUEUE, tmp_path)
    assert_is_the_calm_cube(lcurve.open(tmp_path / "runs/pilot"), tmp_path, 4)
