"""The API reference, from the docstrings as `help` shows them.

Much of a signature and its docstring is put together on import, such as a metric's options, so a
tool that reads the source would leave those out.
"""

import inspect
import textwrap
from typing import Any

import griffe
import xarray as xr

import lcurve
from lcurve.accessor import CubeAccessor

_METHODS = {
    "Validation": ["report"],
    "Study": ["design", "report", "fit"],
    "Sweep": ["from_file"],
    "LockedModel": ["predict", "save"],
}


def public_names() -> dict[str, dict[str, Any]]:
    """By the title of its page, each name that users may rely on."""
    package = {}
    for name in sorted(lcurve.__all__, key=lambda name: (name[0].isupper(), name)):
        if callable(found := getattr(lcurve, name)):
            package[name] = found
            package |= {f"{name}.{own}": getattr(found, own) for own in _METHODS.get(name, [])}
    accessor = CubeAccessor(xr.Dataset())
    methods = {name: getattr(accessor, name) for name in vars(CubeAccessor) if name[0] != "_"}
    return {
        "lcurve": package,
        "cube.lcurve": methods | {"explain": CubeAccessor.explain},
        **{
            module.__name__: {name: getattr(module, name) for name in module.__all__}
            for module in (lcurve.models, lcurve.steps)
        },
    }


def parameters(thing: Any) -> list[inspect.Parameter]:
    if isinstance(thing, property) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return []
    return [it for it in inspect.signature(thing).parameters.values() if it.name != "self"]


def sections(thing: Any) -> list[griffe.DocstringSection]:
    return griffe.Docstring(inspect.getdoc(thing) or "").parse("numpy", warnings=False)


def page(title: str, names: dict[str, Any]) -> str:
    parts = [f"# {title}", "The examples use [a small study](../api.md#the-examples)."]
    for name, thing in names.items():
        parts += [f"## {name}", f"```python\n{_call(f'{title}.{name}', thing)}\n```"]
        parts += map(_markdown, sections(thing))
    return "\n\n".join(parts)


def _call(name: str, thing: Any) -> str:
    if isinstance(thing, property):
        return name
    bare = inspect.Signature([it.replace(annotation=it.empty) for it in parameters(thing)])
    return textwrap.fill(f"{name}{bare}", 84, subsequent_indent="    ")


def _markdown(section: griffe.DocstringSection) -> str:
    if section.kind == "text":
        return section.value
    if section.kind == "examples":
        return "\n\n".join(f"```pycon\n{text}\n```" for _, text in section.value)
    described: dict[str, list[str]] = {}
    for entry in section.value:
        text = " ".join(entry.description.split()).replace("|", r"\|")
        described.setdefault(text, []).append(f"`{entry.name or entry.annotation}`")
    rows = [f"| {', '.join(names)} | {text} |" for text, names in described.items()]
    return "\n".join([f"| {section.kind.value.capitalize()} | |", "|---|---|", *rows])
