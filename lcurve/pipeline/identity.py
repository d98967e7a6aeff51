"""Describe a model's settings as JSON values that are the same in every process and release.

A description seeds the model's fits, so it must not move when lcurve or scikit-learn gains a
parameter or rearranges its modules. `first_defaults.json` therefore holds their classes as they
were when first released, and scikit-learn's at 1.9.1. A row is never renewed. It has the class's
`defaults`, the `path` that it had then, and the `earlier` spellings of those defaults back to
scikit-learn 1.6. Parameters in a row are always described; any other only if it is set.
"""

import hashlib
import inspect
import json
import math
import os
import re
import sys
from collections.abc import Mapping
from enum import Enum
from functools import cache
from importlib.resources import files
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from lcurve.errors import InputError

_MAX_NESTING = 30

# What scikit-learn puts in place of a default while it retires a parameter or its default.
_PLACEHOLDERS = ("deprecated", "warn")

BYTECODE_DIGEST = re.compile(r"#[0-9a-f]{16}\b")


def digest(value: Any) -> str:
    return digest_of_json(describe(value))


def digest_of_json(description: Any) -> str:
    return hashlib.sha256(as_text(description).encode()).hexdigest()[:16]


def as_text(description: Any) -> str:
    """For comparing: to Python 1 equals 1.0, but as `max_features` they differ."""
    return json.dumps(description, sort_keys=True)


def describe(value: Any, depth: int = 0) -> Any:
    """A JSON value that changes when the setting does, and holds no memory address.

    >>> from sklearn.preprocessing import Binarizer
    >>> describe([Binarizer(threshold=np.float64(2))])
    [{'class': 'sklearn.preprocessing:Binarizer', 'params': {'copy': True, 'threshold': 2.0}}]
    """
    if depth > _MAX_NESTING:
        raise InputError(_undescribable(value))
    if isinstance(value, Enum):
        return f"{public_path(type(value))}.{value.name}"
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()[:16]
    if isinstance(value, Mapping):
        return {str(key): describe(value[key], depth + 1) for key in sorted(value, key=str)}
    if isinstance(value, list | tuple | range):
        return [describe(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((describe(item, depth + 1) for item in value), key=json.dumps)
    if isinstance(value, np.ndarray):
        items = describe(value.tolist(), depth + 1)
        return items if value.size <= 100 else {"array": digest(items)}
    if isinstance(value, type | FunctionType | np.ufunc):
        return _definition(value, depth)
    if hasattr(value, "get_params"):
        params = describe(recorded_params(value), depth + 1)
        return {"class": _definition(type(value), depth), "params": params}
    return _by_state(value, depth)


def recorded_params(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters, as they would stand had its class not changed since release."""
    params, kind = estimator.get_params(deep=False), type(estimator)
    # A user's subclass that has no constructor of its own gains parameters with its base.
    bases = (base for base in kind.__mro__ if base.__init__ is kind.__init__)  # type: ignore[misc]
    ours = [base for base in bases if base.__module__.startswith(("lcurve.", "sklearn."))]
    if not ours:
        return params
    row = _first_release().get(public_path(ours[0]), {})
    first, earlier = row.get("defaults", {}), row.get("earlier", {})
    recorded = dict(first)
    signature = inspect.signature(kind.__init__)
    for name, value in params.items():
        default = getattr(signature.parameters.get(name), "default", signature.empty)
        is_unset = default is not signature.empty and _alike(value, default)
        if not is_unset or (name in first and not _stands_for_default(name, default, earlier)):
            recorded[name] = value
    return recorded


def portable(description: Any) -> Any:
    """A description with public paths, and without the bytecode digests that seeds depend on."""
    if isinstance(description, dict):
        return {key: portable(value) for key, value in description.items()}
    if isinstance(description, list):
        return [portable(item) for item in description]
    if isinstance(description, str) and ":" in description:
        return _public_paths().get(description) or BYTECODE_DIGEST.sub("", description)
    return description


def comparable(description: Any) -> Any:
    """A description with every spelling of a default made one, whichever release wrote it."""
    if isinstance(description, list):
        return [comparable(item) for item in description]
    if not isinstance(description, dict):
        return description
    result = {key: comparable(value) for key, value in description.items()}
    path, params = result.get("class", result.get("method")), result.get("params")
    if isinstance(path, str) and isinstance(params, dict) and (row := _first_release().get(path)):
        earlier = row.get("earlier", {})
        kept = {k: v for k, v in params.items() if not _stands_for_default(k, v, earlier)}
        result["params"] = row["defaults"] | kept
    return result


def public_path(thing: Any) -> str:
    """The shortest import path, so that a library may rearrange its private modules.

    >>> from lcurve.steps import PrincipalComponents
    >>> public_path(PrincipalComponents)
    'lcurve.steps:PrincipalComponents'
    """
    name = getattr(thing, "__qualname__", thing.__name__)
    parts = (getattr(thing, "__module__", None) or "numpy").split(".")
    for length in range(1, len(parts)):
        package = ".".join(parts[:length])
        names = getattr(sys.modules.get(package), "__dict__", {})
        # lcurve's packages import what they export only when it is asked for.
        is_lazy_export = parts[0] == "lcurve" and name in names.get("__all__", ())
        if is_lazy_export or names.get(name) is thing:
            return f"{package}:{name}"
    return f"{'.'.join(parts)}:{name}"


@cache
def _first_release() -> dict[str, dict[str, Any]]:
    return json.loads(files(__package__).joinpath("first_defaults.json").read_bytes())


@cache
def _public_paths() -> dict[str, str]:
    return {row["path"]: path for path, row in _first_release().items() if "path" in row}


def _alike(one: Any, other: Any) -> bool:
    return one is other or as_text(describe(one)) == as_text(describe(other))


def _stands_for_default(name: str, value: Any, earlier: Mapping[str, Any]) -> bool:
    is_placeholder = isinstance(value, str) and value in _PLACEHOLDERS
    return is_placeholder or (name in earlier and _alike(value, earlier[name]))


def _definition(thing: Any, depth: int) -> str:
    """A class or function by name; with a digest of its bytecode if the name is not enough."""
    path = public_path(thing)
    if not path.startswith("__main__:") and "<" not in path:
        return _first_release().get(path, {}).get("path", path)
    if isinstance(thing, type):
        members = [item for item in vars(thing).values() if isinstance(item, FunctionType)]
        bases = describe(thing.__bases__, depth + 1)
        return f"{path}#{digest([bases, [_code(member.__code__) for member in members]])}"
    captured = [cell.cell_contents for cell in thing.__closure__ or ()]
    inputs = describe([thing.__defaults__, thing.__kwdefaults__, captured], depth + 1)
    return f"{path}#{digest([_code(thing.__code__), inputs])}"


def _code(code: CodeType) -> list[Any]:
    constants = [_code(item) if isinstance(item, CodeType) else item for item in code.co_consts]
    return [code.co_code, code.co_names, constants]


def _by_state(value: Any, depth: int) -> Any:
    """Any other object, by what pickle would need to rebuild it."""
    try:
        recipe = value.__reduce_ex__(2)
    except TypeError:
        raise InputError(_undescribable(value)) from None
    if isinstance(recipe, str):
        return recipe
    return {"class": _definition(type(value), depth), "state": describe(recipe[1:3], depth + 1)}


def _undescribable(value: Any) -> str:
    return (
        f"A model's settings hold a {type(value).__name__} that cannot be recorded, so a later run "
        "could not tell whether the model had changed. Use numbers, text, lists, arrays, "
        "functions and estimators."
    )
