import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from lcurve.errors import StoreError
from lcurve.storage.folder import Folder
from lcurve.store import lease
from lcurve.store.lease import EXPIRY_SECONDS, Lease


def move_holder_elsewhere(folder, *, silent_for):
    [file] = (folder / ".lease").iterdir()
    changes = {"host": "another-pod", "heartbeat": time.time() - silent_for}
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_a_held_output_is_refused_until_it_is_released(tmp_path):
    with Lease(Folder(tmp_path)), pytest.raises(StoreError, match=f"process {os.getpid()} on"):
        Lease(Folder(tmp_path)).__enter__()
    with Lease(Folder(tmp_path)) as second:
        second.check()


def test_a_holder_elsewhere_is_taken_over_only_when_its_lease_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "WATCHED_HEARTBEATS", 0.01)
    with Lease(Folder(tmp_path)) as first:
        move_holder_elsewhere(tmp_path, silent_for=EXPIRY_SECONDS / 2)
        with pytest.raises(StoreError, match="another-pod"):
            Lease(Folder(tmp_path)).__enter__()

        def expire(_):
            move_holder_elsewhere(tmp_path, silent_for=EXPIRY_SECONDS + 1)

        with Lease(Folder(tmp_path), waiting=expire), pytest.raises(StoreError, match="took over"):
            first.check()


@pytest.mark.parametrize("offset", [-3600, -61, 61])
def test_a_live_holder_with_a_wrong_clock_keeps_its_lease(tmp_path, monkeypatch, offset):
    with Lease(Folder(tmp_path)) as first:
        move_holder_elsewhere(tmp_path, silent_for=offset)
        # The holder's heart beats while the contender watches.
        monkeypatch.setattr(
            time, "sleep", lambda _: move_holder_elsewhere(tmp_path, silent_for=offset)
        )
        with pytest.raises(StoreError, match="another-pod"):
            Lease(Folder(tmp_path)).__enter__()
        first.check()


def test_one_of_many_contenders_wins(tmp_path):
    with ExitStack() as held, ThreadPoolExecutor(8) as threads:
        tries = [threads.submit(held.enter_context, Lease(Folder(tmp_path))) for _ in range(8)]
        assert sum(attempt.exception() is None for attempt in tries) == 1


@pytest.mark.parametrize("is_beating", [True, False])
def test_a_process_whose_start_has_moved_is_judged_by_its_heart(tmp_path, monkeypatch, is_beating):
    """A step of the clock moves every start, and a number that is reused has another one too."""

    def beat(_=None):
        [file] = (tmp_path / ".lease").iterdir()
        changes = {"pid": os.getppid(), "process_started": 0.0, "heartbeat": time.time()}
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))

    monkeypatch.setattr(lease, "WATCHED_HEARTBEATS", 0.05)
    with Lease(Folder(tmp_path)) as first:
        beat()
        monkeypatch.setattr(time, "sleep", beat if is_beating else lambda _: None)
        if is_beating:
            with pytest.raises(StoreError, match="is held by another run"):
                Lease(Folder(tmp_path)).__enter__()
            first.check()
        else:
            with Lease(Folder(tmp_path)) as second:
                second.check()


def test_a_lease_that_a_full_disk_cut_short_does_not_block_the_output(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with Lease(Folder(tmp_path / "whole")):
        content = (tmp_path / "whole/.lease/1.json").read_bytes()
    for length in range(len(content)):
        output = tmp_path / str(length)
        (output / ".lease").mkdir(parents=True)
        (output / ".lease/1.json").write_bytes(content[:length])
        with Lease(Folder(output)):
            assert [path.name for path in (output / ".lease").iterdir()] == ["2.json"]
