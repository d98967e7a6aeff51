"""The user's code and the third-party libraries that a model's results depend on.

A module counts whole, with the modules that it imports. A script or notebook also holds the sweep,
which grows, so there each function counts singly, with the values that it uses.
"""

import ast
import inspect
import io
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum
from functools import cached_property
from types import FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from lcurve.errors import InputError
from lcurve.pipeline import syntax, user_modules
from lcurve.pipeline.identity import describe, digest_of_json, portable
from lcurve.pipeline.libraries import STABLE, is_library, library_version, locate, package_of

# Put in a class by Python or scikit-learn, and not by its author.
_BOOKKEEPING = re.compile(r"_\w+_|_abc_impl|_is_protocol|_sklearn_\w+|set_\w+_request")
_ADDRESS = re.compile(r"0x[0-9a-fA-F]+")


@dataclass(frozen=True)
class Dependencies:
    code: dict[str, str] = field(default_factory=dict)
    """A digest for each module, such as "mine", and single piece, such as "__main__:Mine.fit"."""
    libraries: dict[str, str] = field(default_factory=dict)
    """Versions, by import name."""


def dependencies_of(thing: Any) -> Dependencies:
    """Search an estimator, or any container of them."""
    search = _Search()
    search.look_inside(thing)
    pieces = {name: digest_of_json(parts) for name, parts in search.pieces.items()}
    code = search.modules | pieces
    return Dependencies(dict(sorted(code.items())), dict(sorted(search.libraries.items())))


_confirmed_files: set[tuple[str, str]] = set()


def confirm_dependencies(planned: Dependencies) -> None:
    """Refuse to fit in a process that has other modules or libraries than the one that planned.

    Single pieces need no check, since they travel with the model.
    """
    for name, version in planned.libraries.items():
        if name in sys.modules and library_version(name) != version:
            raise RuntimeError(
                f"this worker has {name} {library_version(name)}, and the sweep was started with "
                f"{version}. Install the same version on both."
            )
    for name, expected in planned.code.items():
        # A file that nothing has imported may be edited while the sweep runs.
        is_unused = name not in sys.modules and (name, expected) in _confirmed_files
        if ":" in name or is_unused or (spec := locate(name)) is None:
            continue
        here = user_modules.as_imported(spec)
        if here.digest != expected or here.differs_from_loaded:
            raise RuntimeError(
                f"this worker's module {name!r} is not that of the process that started the sweep. "
                "Give both the same files, and restart whichever imported them before an edit."
            )
        _confirmed_files.add((name, expected))


class _CodeFinder(cloudpickle.Pickler):
    """Pickling visits all that an object holds. This stops at code, and lists it."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.found: list[Any] = []

    def persistent_id(self, thing: Any) -> int | None:
        if not _is_code(thing) and not isinstance(thing, ModuleType):
            return None
        self.found.append(thing)
        return len(self.found)


class _Search:
    def __init__(self) -> None:
        self.modules: dict[str, str] = {}
        self.pieces: dict[str, list[Any]] = defaultdict(list)
        """Several for one name where, like lambdas, they share it."""
        self.libraries: dict[str, str] = {}
        self._seen: dict[int, Any] = {}

    def look_inside(self, thing: Any) -> None:
        finder = _CodeFinder()
        # What cannot be pickled is reported when the model is sent to the workers.
        with suppress(Exception):
            finder.dump(thing)
        for code in finder.found:
            if id(code) not in self._seen:
                self._seen[id(code)] = code
                self._add_code(code)

    def _add_code(self, code: Any) -> None:
        if isinstance(code, ModuleType):
            self._add_module(code.__name__)
            return
        # A decorator gives its wrapper the `__module__` of what it wraps.
        is_function = isinstance(code, FunctionType)
        module = (
            code.__globals__.get("__name__") if is_function else getattr(code, "__module__", "")
        )
        module = module or "builtins"
        self._add_module(module)
        self.look_inside(getattr(code, "__wrapped__", None))
        if isinstance(code, type):
            self.look_inside(code.__bases__)
        if not _is_users(module):
            return
        is_in_a_file = locate(module) is not None
        if is_function and (not is_in_a_file or "<" in code.__code__.co_qualname):
            self._add_function(code, module, with_globals=not is_in_a_file)
        elif isinstance(code, type) and (not is_in_a_file or "<" in code.__qualname__):
            self._add_class(code)

    def _add_module(self, name: str) -> None:
        package = package_of(name)
        if _is_users(name):
            if name not in self.modules and (spec := locate(name)):
                file = user_modules.up_to_date(spec)
                self.modules[name] = file.digest
                for used in (name.rpartition(".")[0], *file.imports):
                    self._add_module(used or "builtins")
        elif package not in STABLE:
            with suppress(ImportError):  # it may be optional
                self.libraries[package] = library_version(package)

    def _add_function(self, function: FunctionType, module: str, *, with_globals: bool) -> None:
        code = function.__code__
        names = {name for inner in syntax.with_inner(code) for name in inner.co_names}
        if (tree := syntax.definition(code)) is not None:
            # `co_names` has the names of attributes too.
            names &= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
            for imported in syntax.imports(tree, function.__globals__.get("__package__")):
                self._add_module(imported)
        held = [function.__defaults__, function.__kwdefaults__, *_captured(function)]
        parts = [syntax.plain(tree) if tree else syntax.compiled_form(code)]
        parts += [self._value(value) for value in held]
        self.pieces[f"{module}:{code.co_qualname}"].append(parts)
        if with_globals:
            for name in sorted(names & function.__globals__.keys()):
                self._add_named(f"{module}:{name}", function.__globals__[name])

    def _add_class(self, kind: type) -> None:
        path = f"{kind.__module__}:{kind.__qualname__}"
        self.pieces[path].append([base.__qualname__ for base in kind.__bases__])
        if is_dataclass(kind):
            factories = [each.default_factory for each in fields(kind)]
            self.pieces[path].append(self._value(list(filter(callable, factories))))
        for name, member in vars(kind).items():
            if not _BOOKKEEPING.fullmatch(name) or _is_written_in(kind, member):
                self._add_named(f"{path}.{name}", member)

    def _add_named(self, name: str, value: Any) -> None:
        """A global or a class's attribute. It may be another name for a function or a module."""
        described = self._value(value)
        if described not in self.pieces[name]:
            self.pieces[name].append(described)

    def _value(self, value: Any) -> Any:
        """A JSON value that stands for any object. Code in it is only named, and added apart."""
        if isinstance(value, cached_property):
            value = value.func
        self.look_inside(value)
        return _described(value)


def _described(value: Any) -> Any:
    if isinstance(value, dict):
        return [_described(pair) for pair in value.items()]
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, Enum):
        return [value.name, _described(value.value)]
    if isinstance(value, ModuleType):
        return value.__name__
    if _is_code(value):
        return value.__qualname__
    if hasattr(type(value), "__array__"):
        array = np.asarray(value)
        labels = [list(getattr(value, axis, ())) for axis in ("index", "columns")]
        value = [array.shape, array.tolist() if array.dtype == object else array.tobytes(), labels]
    try:
        return portable(describe(value))
    except InputError:
        return _ADDRESS.sub("", repr(value))


def _is_code(thing: Any) -> bool:
    """A class or any kind of function, but not a bound method, which also holds an object."""
    return callable(thing) and hasattr(thing, "__qualname__") and not isinstance(thing, MethodType)


def _is_users(module: str) -> bool:
    package = package_of(module)
    return package not in STABLE and not is_library(package)


def _captured(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not bound yet
            yield cell.cell_contents


def _is_written_in(kind: type, member: Any) -> bool:
    """Whether the class's author wrote a member such as `__init__`, and not `dataclass`."""
    code = getattr(inspect.unwrap(member), "__code__", None)
    return code is not None and code.co_qualname.rpartition(".")[0].endswith(kind.__name__)
