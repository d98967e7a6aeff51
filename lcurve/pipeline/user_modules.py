"""A digest of one of the user's modules, which must be of the code that this process runs.

A process keeps the code that it imported, whatever becomes of the file. So a module's digest is
remembered from the first look at it until it is imported again.
"""

import ast
import sys
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from types import FunctionType

from lcurve.errors import InputError
from lcurve.pipeline import syntax
from lcurve.pipeline.identity import digest, digest_of_json


@dataclass(frozen=True)
class ModuleFile:
    spec: ModuleSpec
    digest: str
    imports: tuple[str, ...] = ()
    differs_from_loaded: bool = False


_first_seen: dict[str, ModuleFile] = {}


def as_imported(spec: ModuleSpec) -> ModuleFile:
    """The module as this process has it, or would import it."""
    if spec.name not in sys.modules:
        return _read(spec)
    # Importing or reloading a module gives it a new spec.
    if spec.name not in _first_seen or _first_seen[spec.name].spec is not spec:
        _first_seen[spec.name] = _read(spec)
    return _first_seen[spec.name]


def up_to_date(spec: ModuleSpec) -> ModuleFile:
    """Refuse a module whose file, which new workers will import, is not what this process has."""
    imported = as_imported(spec)
    if imported.differs_from_loaded or imported.digest != _read(spec).digest:
        raise InputError(
            f"{spec.origin} was edited after it was imported. Restart Python, or load it again "
            f"with importlib.reload({spec.name}) and make the model anew."
        )
    return imported


def _read(spec: ModuleSpec) -> ModuleFile:
    if not spec.has_location or spec.origin is None:
        return ModuleFile(spec, "folder")
    content = spec.loader.get_data(spec.origin)  # type: ignore[union-attr]
    if spec.origin.endswith((*EXTENSION_SUFFIXES, ".pyc")):
        return ModuleFile(spec, digest(content))
    try:
        tree = ast.parse(content)
    except SyntaxError:
        return ModuleFile(spec, digest(content))
    imports = tuple(syntax.imports(tree, spec.parent))
    return ModuleFile(spec, digest_of_json(syntax.plain(tree)), imports, _differs(spec, tree))


def _differs(spec: ModuleSpec, tree: ast.Module) -> bool:
    """Whether a loaded function is not in the file, as after an edit before the first look."""
    # Another loader, such as pytest's, may rewrite the code that it imports.
    if spec.name not in sys.modules or type(spec.loader) is not SourceFileLoader:
        return False
    compiled = compile(tree, spec.name, "exec", dont_inherit=True)
    in_file = [syntax.compiled_form(code) for code in syntax.with_inner(compiled)]
    members = list(vars(sys.modules[spec.name]).values())
    classes = [member for member in members if isinstance(member, type)]
    members += [member for kind in classes for member in vars(kind).values()]
    loaded = [member.__code__ for member in members if isinstance(member, FunctionType)]
    return any(
        code.co_filename == spec.origin and syntax.compiled_form(code) not in in_file
        for code in loaded
    )
