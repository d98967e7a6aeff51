"""What can go wrong. Each fault leaves a launcher that is running, or has finished its sweep."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

import psutil

from experiments.soak.programs import POISON
from experiments.soak.rig import Cluster, Rig

# What a launcher ends with if it was finishing, or was past its signal handler, when struck.
FINISHED, PAST_HANDLER = 0, -signal.SIGTERM


def kill_a_worker(rig: Cluster, chance: Random) -> None:
    rig.workers.pop(chance.randrange(2)).kill()
    rig.workers.append(rig.start_worker())


def kill_every_worker(rig: Cluster, chance: Random) -> None:
    for worker in rig.workers:
        worker.kill()
    rig.workers = [rig.start_worker(), rig.start_worker()]


def pause_a_worker(rig: Rig, chance: Random) -> None:
    """As when it passes 80% of its memory. It stays so until it is replaced, or the other is."""

    def set_threshold(paused: str, dask_worker: Any) -> None:
        share = 1e-9 if dask_worker.address == paused else 0.8
        dask_worker.memory_manager.memory_pause_fraction = share

    with rig.client() as client:
        client.run(set_threshold, chance.choice(sorted(client.nthreads())))


def retire_a_worker(rig: Rig, chance: Random) -> None:
    with rig.client() as client:
        leaving = rig.workers.pop(chance.randrange(2))
        [address] = [at for at, pid in client.run(os.getpid).items() if pid == leaving.pid]
        rig.workers.append(rig.start_worker())
        rig.until(lambda: len(client.nthreads()) == 3, pause=0.1)
        client.retire_workers([address])
    leaving.kill()


def poison_thinning(rig: Rig, chance: Random) -> None:
    """The next launcher must thin a lost block again, and that task kills its worker."""
    rig.launcher.kill()
    rig.expect(rig.launcher, -signal.SIGKILL, FINISHED)
    (rig.output / f"counts.zarr/counts/c/0/{chance.randrange(3)}/0").unlink(missing_ok=True)
    (rig.folder / POISON).touch()
    rig.launcher = rig.launch()
    rig.until(lambda: any(worker.poll() is not None for worker in rig.workers))
    [survivor] = [worker for worker in rig.workers if worker.poll() is None]
    rig.workers = [survivor, rig.start_worker()]


def restart_the_scheduler(rig: Rig, chance: Random) -> None:
    for process in (rig.scheduler, *rig.workers):
        process.kill()
    rig.start_cluster()


def kill_the_launcher(rig: Cluster, chance: Random) -> None:
    rig.launcher.kill()
    rig.expect(rig.launcher, -signal.SIGKILL, FINISHED)
    rig.launcher = rig.launch()


def kill_while_flushing(rig: Rig, chance: Random) -> None:
    variable = chance.choice(["accuracy", "confusion", "probability", "status"])
    until_written(rig, rig.output / f"results.zarr/{variable}/c/0")
    kill_the_launcher(rig, chance)


def kill_while_growing(rig: Rig, chance: Random) -> None:
    axis, label = chance.choice([("N", chance.randrange(21, 60)), ("depth", 1000), ("fold", None)])
    if axis == "fold" or label in rig.sweep[axis] or len(rig.sweep[axis]) > 5:
        axis = "fold"
        rig.add_folds(2)
    else:
        rig.sweep[axis].append(label)
        rig.save()
    kill_the_launcher(rig, chance)
    until_written(rig, rig.output / "results.zarr" / chance.choice([axis, "accuracy", "status"]))
    kill_the_launcher(rig, chance)


def terminate_the_launcher(rig: Cluster, chance: Random) -> None:
    rig.launcher.terminate()
    rig.expect(rig.launcher, 143, FINISHED, PAST_HANDLER)
    rig.launcher = rig.launch()


def fill_the_disk(rig: Cluster, chance: Random) -> None:
    """A limit on file size cuts each write short, as a full disk does."""
    size = chance.randrange(200)
    with suppress(psutil.NoSuchProcess):
        psutil.Process(rig.launcher.pid).rlimit(psutil.RLIMIT_FSIZE, (size, size))
    rig.expect(rig.launcher, 3, FINISHED)
    rig.launcher = rig.launch()


def flip_a_bit(rig: Rig, chance: Random) -> None:
    # In place, so that a chunk which the launcher has just replaced is not put back.
    with _some_chunk(rig, chance).open("r+b") as file:
        content = bytearray(file.read())
        content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        file.seek(0)
        file.write(content)


def lose_a_chunk(rig: Rig, chance: Random) -> None:
    _some_chunk(rig, chance).unlink()


def _some_chunk(rig: Rig, chance: Random) -> Path:
    """One that holds cells' results or thinned counts."""
    arrays = ("results.zarr/status", "results.zarr/accuracy", "results.zarr/probability")
    folders = [rig.output / array / "c" for array in (*arrays, "counts.zarr/counts")]
    paths = (path for folder in folders for path in folder.rglob("*") if path.name.isdecimal())
    return chance.choice(sorted(filter(Path.is_file, paths)))


def until_written(rig: Cluster, folder: Path) -> None:
    """Wait for a file to be created or replaced under `folder`."""

    folders = [folder, *(Path(part) for part, _, _ in os.walk(folder))]

    def stamps() -> list[int]:
        return [part.stat().st_mtime_ns for part in folders if part.is_dir()]

    before = stamps()
    rig.until(lambda: stamps() != before, pause=0.003)


FAULTS = {
    "one worker killed": kill_a_worker,
    "every worker killed": kill_every_worker,
    "a worker paused": pause_a_worker,
    "a worker retired": retire_a_worker,
    "a thinning task kills its worker": poison_thinning,
    "scheduler restarted": restart_the_scheduler,
    "launcher killed at a random moment": kill_the_launcher,
    "launcher killed while flushing": kill_while_flushing,
    "launcher killed while growing the cube": kill_while_growing,
    "SIGTERM": terminate_the_launcher,
    "writes cut short, as on a full disk": fill_the_disk,
    "a bit flipped in a chunk": flip_a_bit,
    "a chunk lost": lose_a_chunk,
}
