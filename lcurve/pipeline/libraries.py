"""Which packages are libraries, known by their versions, and which are the user's own code."""

import sys
from functools import cache
from importlib import import_module, metadata
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path

# An upgrade of these does not make a model another model.
STABLE = {
    *("lcurve", "sklearn", "numpy", "scipy", "pandas", "xarray", "numba", "joblib"),
    *("threadpoolctl", "dask", "distributed", "matplotlib", "tqdm", "typing_extensions"),
    *sys.stdlib_module_names,
}
# lcurve's modules that leave the fitting to a library.
_WRAPPERS = {"lcurve.models.boosting": "xgboost"}


def package_of(module: str) -> str:
    return _WRAPPERS.get(module) or module.partition(".")[0]


def locate(module: str) -> ModuleSpec | None:
    """Where a module is, without running it. None for a script, a notebook or an absent module."""
    if module == "__main__":
        return None
    try:
        return find_spec(module)
    except (ImportError, ValueError):
        return None


@cache
def is_library(package: str) -> bool:
    """Installed from an index. What comes from a folder or a repository may change unnumbered."""
    if (spec := locate(package)) is None:
        return False
    place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
    if not {"site-packages", "dist-packages"} & set(Path(place).parts):
        return False
    if package in _WRAPPERS.values():
        return True
    if (distribution := _distribution(package)) is None:
        return False
    # conda builds its packages from a folder too.
    is_from_conda = "conda" in (distribution.read_text("INSTALLER") or "")
    return is_from_conda or distribution.read_text("direct_url.json") is None


def library_version(package: str) -> str:
    """That of the loaded code, which is not the installed one after an upgrade in mid-session."""
    if version := getattr(import_module(package), "__version__", None):
        return str(version)
    distribution = _distribution(package)
    return distribution.version if distribution else "unknown"


@cache
def _distribution(package: str) -> metadata.Distribution | None:
    names = metadata.packages_distributions().get(package)
    return metadata.distribution(names[0]) if names else None
