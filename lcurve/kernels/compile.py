"""The one way that lcurve compiles a function, and keeps its machine code."""

import hashlib
import inspect
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding as llvm

# NumPy's error model drops the check before each division, which would keep loops from
# vectorising. No kernel is passed as a value, so the C wrapper would only add compile time.
_DEFAULTS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(
    function: Callable[..., Any] | None = None, /, *, cache: bool = True, **options: Any
) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    Options go to `numba.njit`. Where no cache folder is writable (a read-only container, unless
    NUMBA_CACHE_DIR names one), each process compiles for itself.

    numba checks only the file that defines a kernel for changes, so a kernel should call only
    kernels of its own file.

    >>> kernel(fastmath=True)(lambda x: 2 * x)(21)
    42
    """
    if function is None:
        return partial(kernel, cache=cache, **options)
    options = _DEFAULTS | options
    folder = _cache_folder(function) if cache else None
    if folder is None:
        return numba.njit(function, **options)
    # numba reads this setting when it is given a function. The user's own keep their folder.
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        compiled: Any = numba.njit(function, cache=True, **options)
    finally:
        config.CACHE_DIR = users_folder
    compiled.compile = partial(_compile_checked, compiled, compiled.compile)
    return compiled


def _cache_folder(function: Callable[..., Any]) -> Path | None:
    """One for each type of processor, since a cluster's nodes may share it and compile at once."""
    source = Path(inspect.getfile(function))
    if not source.is_file():
        return None
    chosen = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    for parent in filter(None, (chosen, source.parent / "__pycache__", "~/.cache/lcurve")):
        with suppress(OSError, RuntimeError):  # The second is for a user without a home.
            folder = Path(parent, _processor()).expanduser()
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


@lru_cache
def _processor() -> str:
    config: Any = numba.config
    name = config.CPU_NAME or llvm.get_host_cpu_name()
    features = config.CPU_FEATURES
    if features is None:
        features = ""
        with suppress(RuntimeError):  # LLVM cannot list them on every system.
            features = llvm.get_host_cpu_features().flatten()
    return f"{name}-{hashlib.sha256(features.encode()).hexdigest()[:8]}"


def _compile_checked(compiled: Any, load_or_compile: Callable[[Any], Any], types: Any) -> Any:
    """Compile afresh if the cache is cut short, cannot be written, or gives other types' code.

    numba numbers a kernel's files through an index. Two processes that compile it at once for
    different types can take the same number, and floats would then be read as integers for good.
    """
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        machine_code = load_or_compile(types)
        if tuple(types) in compiled.signatures:
            return machine_code
    for index in Path(compiled.stats.cache_path).glob(f"*.{compiled.__name__}-*.nbi"):
        with suppress(OSError):
            index.unlink()
    return load_or_compile(types)
