"""Write lcurve/cube.pyi from the signatures that `cube.lcurve` has at run time: `make stub`."""

import inspect
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import xarray as xr

from lcurve.accessor import CubeAccessor

STUB = Path(__file__).parents[1] / "lcurve" / "cube.pyi"
WIDTH = 100
QUALIFIED_NAME = re.compile(r"\b(?:[a-z_]\w*\.)+[A-Z]\w*")
# Libraries are imported by their public names, which outlast the modules that define the classes.
PUBLIC_MODULES = {"pandas": "pandas", "xarray": "xarray", "matplotlib.axes": "matplotlib.axes"}

HEADING = """\
# Written by `make stub` from the accessor's signatures. Do not edit.
# ruff: noqa: E501, I001
# fmt: off"""
CUBE = '''\
class Cube(Dataset):
    """A sweep's results, or a selection from them."""
    __slots__ = ()
    @property
    def lcurve(self) -> CubeAccessor: ...'''
EXPLAIN = '''\
    @property
    def explain(self) -> Explained:
        """The same analyses as the terminal and the report word them."""'''


def stub_text() -> str:
    accessor = CubeAccessor(xr.Dataset())
    names = [name for name in vars(CubeAccessor) if name[0] != "_" and name != "explain"]
    imports = {"xarray": {"Dataset"}}

    def methods(owner: Any, names: Iterable[str]) -> list[str]:
        return [_method(name, getattr(owner, name), imports) for name in names]

    analyses = methods(accessor, names)
    explanations = methods(accessor.explain, dir(accessor.explain))
    import_lines = [
        f"from {module} import {', '.join(sorted(imports[module]))}" for module in sorted(imports)
    ]
    parts = [
        HEADING,
        "\n".join(import_lines),
        CUBE,
        "\n".join(["class CubeAccessor:", EXPLAIN, *analyses]),
        "\n".join(["class Explained:", *explanations]),
    ]
    return "\n\n".join(parts) + "\n"


def _method(name: str, method: Callable[..., Any], imports: dict[str, set[str]]) -> str:
    signature = inspect.signature(method)
    pieces = ["self"]
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in pieces:
            pieces.append("*")
        piece = f"{parameter.name}: {_type(parameter.annotation, imports)}"
        if parameter.default is not parameter.empty:
            is_literal = isinstance(parameter.default, str | int | float | None)
            piece += f" = {parameter.default!r}" if is_literal else " = ..."
        pieces.append(piece)
    purpose = (inspect.getdoc(method) or "").partition("\n")[0]
    lines = [
        f"    def {name}(",
        *_filled(pieces, indent=" " * 8),
        f"    ) -> {_type(signature.return_annotation, imports)}:",
        f'        """{purpose}"""',
    ]
    return "\n".join(lines)


def _type(annotation: Any, imports: dict[str, set[str]]) -> str:
    """An annotation by its short names, which are added to `imports`."""
    if annotation is None:
        return "None"
    if isinstance(annotation, type):
        written = f"{annotation.__module__}.{annotation.__name__}".removeprefix("builtins.")
    else:
        written = str(annotation)

    def shorten(match: re.Match[str]) -> str:
        module, _, name = match[0].rpartition(".")
        for prefix, public in PUBLIC_MODULES.items():
            if module.startswith(prefix):
                module = public
        imports.setdefault(module, set()).add(name)
        return name

    return QUALIFIED_NAME.sub(shorten, written).replace("NoneType", "None")


def _filled(pieces: list[str], indent: str) -> list[str]:
    lines = [f"{indent}{pieces[0]},"]
    for piece in pieces[1:]:
        longer = f"{lines[-1]} {piece},"
        if len(longer) <= WIDTH:
            lines[-1] = longer
        else:
            lines.append(f"{indent}{piece},")
    return lines


if __name__ == "__main__":
    STUB.write_text(stub_text(), "utf-8")
