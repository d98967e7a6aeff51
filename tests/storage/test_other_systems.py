"""Caches, desktops and file systems that differ from a plain Linux disk."""

import errno
import os
import stat
from pathlib import Path

import fsspec
import pytest

import lcurve
from lcurve.cohort.zarr_store import open_cohort, write_cohort
from lcurve.storage import retry
from lcurve.storage.folder import Folder
from lcurve.storage.owned import FileKind, write_file

NOTE = FileKind("note", b"^note")
# The start of a "._" file, in which macOS keeps what another file system cannot.
APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X"


@pytest.mark.parametrize("cache", ["filecache", "simplecache", "blockcache"])
def test_an_output_behind_a_cache_reaches_its_target(cache, tmp_path):
    target = f"memory://{tmp_path}/note"
    for content in (b"note 1", b"note 2"):
        write_file(f"{cache}::{target}", content, NOTE)
        assert fsspec.filesystem("memory").cat_file(target) == content
        assert Folder(f"{cache}::memory://{tmp_path}").read("note") == content
    assert list(tmp_path.iterdir()) == []


def test_a_sweep_behind_a_cache_reaches_its_target(study, client):
    target = f"memory://{study.folder}/remote"
    study.change(output=f"filecache::{target}")
    study.run(client)
    assert (lcurve.open(target)["status"] == 1).all()
    assert not (study.folder / "remote").exists()


def litter(folder):
    for path in list(folder.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(APPLE_DOUBLE)
        for name in (".DS_Store", "Thumbs.db", "desktop.ini"):
            path.with_name(name).write_bytes(b"a view's settings")


def test_a_desktops_hidden_files_do_not_block_a_run(study, client):
    study.run(client)
    litter(study.output)
    study.change(split={"folds": 4, "test_fraction": 0.25})
    assert (study.run(client)["status"] == 1).all()
    study.change(seed=7)
    assert (study.run(client, overwrite=True)["status"] == 1).all()


def test_a_desktops_hidden_files_do_not_block_a_cohort(tmp_path):
    (store := tmp_path / "cohort.zarr").mkdir()
    (store / ".DS_Store").write_bytes(b"a view's settings")
    write_cohort(lcurve.simulate(n_samples=10, n_genes=5), store)
    litter(store)
    write_cohort(lcurve.simulate(n_samples=12, n_genes=5), store, overwrite=True)
    assert open_cohort(store).sizes["sample"] == 12
    assert list(tmp_path.iterdir()) == [store]


@pytest.mark.parametrize(("refusals", "is_written"), [(2, True), (3, False)])
def test_a_file_that_windows_holds_open_is_waited_for(tmp_path, monkeypatch, refusals, is_written):
    errors = [PermissionError(errno.EACCES, "Access is denied")] * refusals
    replace = Path.replace

    def replace_unless_open(source, target):
        if errors:
            raise errors.pop()
        return replace(source, target)

    monkeypatch.setattr(retry, "PAUSES_FOR_OPEN_FILE", (0.001, 0.001))
    monkeypatch.setattr(Path, "replace", replace_unless_open)
    if is_written:
        write_file(tmp_path / "note", b"note", NOTE)
    else:
        with pytest.raises(lcurve.InputError, match="your access"):
            write_file(tmp_path / "note", b"note", NOTE)
    assert [path.name for path in tmp_path.iterdir()] == (["note"] if is_written else [])


def test_a_folder_that_cannot_be_synced_is_no_outage(tmp_path, monkeypatch):
    def fail_for_folders(code):
        def fsync(descriptor):
            if stat.S_ISDIR(os.fstat(descriptor).st_mode):
                raise OSError(code, os.strerror(code))

        monkeypatch.setattr(os, "fsync", fsync)

    fail_for_folders(errno.EINVAL)
    write_file(tmp_path / "note", b"note", NOTE)
    assert (tmp_path / "note").read_bytes() == b"note"
    fail_for_folders(errno.EIO)
    with pytest.raises(lcurve.LcurveError, match="When the storage is back"):
        write_file(tmp_path / "note", b"note", NOTE)
