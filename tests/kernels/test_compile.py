import errno
import sys
from types import ModuleType

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from lcurve.kernels import compile as compiling

SOURCE = """
from lcurve.kernels.compile import kernel

@kernel(fastmath=True)
def double(x):
    return 2 * x
"""


@pytest.fixture(autouse=True)
def cache_beside_the_source(monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setitem(sys.modules, "doubling", ModuleType("doubling"))


def load(folder):
    path, names = folder / "doubling.py", vars(sys.modules["doubling"])
    if not path.exists():
        path.write_text(SOURCE)
    exec(compile(path.read_text(), path, "exec"), names)
    return names["double"]


def test_machine_code_is_kept_on_disk_and_options_reach_numba(tmp_path):
    double = load(tmp_path)
    assert double(21) == 42
    assert double.targetoptions["nogil"] and double.targetoptions["fastmath"]
    assert list(tmp_path.glob("__pycache__/**/*.nbc"))


def test_runs_with_nowhere_to_write(tmp_path, monkeypatch):
    # A file in a folder's place stops root too, which permissions would not.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    monkeypatch.setenv("HOME", str(blocked))
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    double = load(tmp_path)
    assert double(21) == 42
    assert double.stats.cache_path is None


def cached(folder):
    """Run the kernel as a new process would, and say whether its code came from disk."""
    double = load(folder)
    assert double(21) == 42
    return bool(double.stats.cache_hits)


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
@pytest.mark.parametrize("share_kept", [0, 0.5])
def test_a_cache_that_is_cut_short_is_compiled_anew_and_mended(tmp_path, kind, share_kept):
    assert [cached(tmp_path), cached(tmp_path)] == [False, True]
    [path] = tmp_path.rglob(f"*.{kind}")
    content = path.read_bytes()
    path.write_bytes(content[: int(share_kept * len(content))])
    assert [cached(tmp_path), cached(tmp_path)] == [False, True]


def test_code_for_other_types_is_never_run(tmp_path):
    """This is what two processes leave that compile at once, and take the same file's number."""
    double = load(tmp_path)
    assert (double(1), double(1.5)) == (2, 3.0)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    double = load(tmp_path)
    assert [double(1), double(1.5), double(2), double(2.5)] == [2, 3.0, 4, 5.0]


def test_a_full_disk_costs_only_time(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", fail)
    assert [cached(tmp_path), cached(tmp_path)] == [False, False]


def test_an_edited_kernel_is_compiled_anew(tmp_path):
    assert not cached(tmp_path)
    (tmp_path / "doubling.py").write_text(SOURCE.replace("2 * x", "30 * x"))
    assert load(tmp_path)(1) == 30


def test_each_type_of_processor_has_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(shared := tmp_path / "shared"))
    assert not cached(tmp_path)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(numba.config, "CPU_NAME", "other")
        elsewhere.setattr(compiling, "_processor", compiling._processor.__wrapped__)
        assert [cached(tmp_path), cached(tmp_path)] == [False, True]
    assert cached(tmp_path)
    assert len(list(shared.iterdir())) == 2
    assert str(shared) == numba.config.CACHE_DIR
