"""The memory and cores that this process may use: the machine's, or its job's or container's.

Dask reads only the topmost cgroup's limits, so under Slurm it sees the whole node.
"""

import ctypes
import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import psutil
from dask.system import cpu_count
from threadpoolctl import ThreadpoolController

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# Dask starts to spill at about this share of a worker's limit, and looks this often.
_TIGHT_SHARE, _WATCH_SECONDS = 0.6, 0.1
_SMALL_SHARE = 0.005
_searching = threading.Lock()


def memory_limit() -> int:
    limits = [psutil.virtual_memory().total]
    for folder in _cgroups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _numbers(folder / name)
    job_cores = _slurm("CPUS_ON_NODE") or cores()
    # A job that was submitted from inside another may have both, and either may be its own.
    limits += [2**20 * _slurm("MEM_PER_NODE"), 2**20 * _slurm("MEM_PER_CPU") * job_cores]
    return min(limit for limit in limits if limit > 0)


def cores() -> int:
    limits = [cpu_count(), _slurm("CPUS_ON_NODE")]
    for folder in _cgroups("cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match [number for name in names for number in _numbers(folder / name)]:
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limit for limit in limits if limit > 0)


def _slurm(name: str) -> int:
    """A figure of the job's, or 0. Not every site enforces them with cgroups."""
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's cgroup and those above it, since a job's limit is set above its steps."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            # Version 2 names no controller.
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (_CGROUPS / controllers / each for each in (own, *own.parents))


def _numbers(file: Path) -> list[int]:
    """Those in a cgroup's file, which has "max" or -1 for no limit."""
    with suppress(OSError):
        return [int(word) for word in file.read_text().split() if word.isdecimal()]
    return []


def limit_library_threads() -> None:
    """Keep BLAS and OpenMP to one thread. Finding them is slow, so it follows imports only."""
    with _searching:
        libraries = _threaded_libraries(len(sys.modules))
    libraries.limit(limits=1)


@lru_cache(maxsize=1)
def _threaded_libraries(modules_imported: int) -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def returning_freed_memory(limit: int | None, held: int) -> Iterator[None]:
    """Near `limit` bytes, have glibc hand back the gaps in its heap, which it would keep.

    `held` is the size of the arrays whose like are being freed. Small ones leave no such gaps.
    """
    ended = threading.Event()

    def watch(tight: float) -> None:
        trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
        while trim and not ended.wait(_WATCH_SECONDS):
            if psutil.Process().memory_info().rss > tight:
                trim(0)

    if sys.platform == "linux" and limit and held > _SMALL_SHARE * limit:
        threading.Thread(target=watch, args=[_TIGHT_SHARE * limit], daemon=True).start()
    try:
        yield
    finally:
        ended.set()
