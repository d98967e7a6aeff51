import platform
from types import SimpleNamespace

import psutil
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from lcurve import allocation
from tests.support.sweeps import until

GB = 2**30


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A node of 64 cores and 512 GB. Calling it puts this process in these cgroups."""
    memory = psutil.virtual_memory()._replace(total=512 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(allocation, "cpu_count", lambda: 64)
    monkeypatch.setattr(allocation, "_CGROUPS", tmp_path)
    monkeypatch.setattr(allocation, "_MEMBERSHIP", tmp_path / "membership")
    for name in ("CPUS_ON_NODE", "MEM_PER_NODE", "MEM_PER_CPU"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)

    def join(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return join


VERSION_2 = {
    "membership": "0::/slurm/job_7/step_0",
    "slurm/job_7/memory.max": 8 * GB,
    "slurm/job_7/cpu.max": "250000 100000",
    "slurm/job_7/step_0/memory.max": "max",
    "slurm/job_7/step_0/cpu.max": "max 100000",
    "slurm/job_8/memory.max": GB,
}
VERSION_1 = {
    "membership": "5:memory:/job/step\n4:cpu,cpuacct:/job\n1:name=systemd:/",
    "memory/job/memory.limit_in_bytes": 8 * GB,
    "memory/job/step/memory.limit_in_bytes": 2**63 - 4096,
    "cpu,cpuacct/cpu.cfs_quota_us": -1,
    "cpu,cpuacct/cpu.cfs_period_us": 100_000,
    "cpu,cpuacct/job/cpu.cfs_quota_us": 300_000,
    "cpu,cpuacct/job/cpu.cfs_period_us": 100_000,
}


@pytest.mark.parametrize(
    ("files", "slurm", "expected"),
    [
        ({}, {}, (64, 512 * GB)),
        (VERSION_2, {}, (3, 8 * GB)),
        (VERSION_1, {}, (3, 8 * GB)),
        ({}, {"CPUS_ON_NODE": 4, "MEM_PER_CPU": 1024}, (4, 4 * GB)),
        ({}, {"CPUS_ON_NODE": 4, "MEM_PER_NODE": 2048}, (4, 2 * GB)),
        ({}, {"CPUS_ON_NODE": 4, "MEM_PER_CPU": 1024, "MEM_PER_NODE": 65536}, (4, 4 * GB)),
        ({}, {"CPUS_ON_NODE": 4, "MEM_PER_NODE": 0}, (4, 512 * GB)),
    ],
)
def test_the_tightest_limit_counts(node, monkeypatch, files, slurm, expected):
    node(files)
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert (allocation.cores(), allocation.memory_limit()) == expected


def test_a_sweep_is_checked_against_the_jobs_memory(node, monkeypatch, study, cli):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1500")
    assert "with 2 workers" in cli("plan", study.file).out
    for command in ("plan", "run"):
        outcome = cli(command, study.file, "--workers", 4)
        assert (outcome.status, "Use fewer workers" in outcome.err) == (2, True)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc keeps gaps in its heap")
def test_freed_memory_is_handed_back_near_the_limit():
    def resident():
        return psutil.Process().memory_info().rss

    pieces = [b"x" * size for size in [50_000] * 4000]
    # These pin the top of the heap.
    pieces = pieces[49::50]
    before = resident()
    with allocation.returning_freed_memory(limit=before, held=200_000_000):
        until(lambda: resident() < before - 100e6, seconds=30)


def test_libraries_are_searched_for_only_after_an_import(monkeypatch):
    searches = []

    class Counted(ThreadpoolController):
        def __init__(self):
            super().__init__()
            searches.append(self)

    monkeypatch.setattr(allocation, "ThreadpoolController", Counted)
    monkeypatch.setattr(allocation, "sys", SimpleNamespace(modules={}))
    for _ in range(2):
        with threadpool_limits(2):
            allocation.limit_library_threads()
            assert {library["num_threads"] for library in threadpool_info()} == {1}
    assert len(searches) == 1
    allocation.sys.modules["imported"] = None
    allocation.limit_library_threads()
    assert len(searches) == 2
