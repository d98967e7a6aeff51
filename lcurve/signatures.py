"""The one place that makes a function's signature, from options that are declared elsewhere.

An option is declared once, as a field of `Question` or `Data`, say. `spell_out` then offers it as a
parameter wherever it applies, so that `help`, the manual and the command line all show it.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter
from typing import Any, TypeVar

from lcurve.errors import InputError
from lcurve.text import suggestion

Result = TypeVar("Result")
Values = dict[str, Any]

_DOCSTRING_WIDTH = 92


def keyword(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def spell_out(
    function: Callable[..., Result],
    parameter: str,
    *,
    here: Iterable[Parameter] = (),
    last: Iterable[Parameter] = (),
    build: Callable[[Values, Values], Any] = lambda options, others: options,
) -> Callable[..., Result]:
    """A function that takes several options where `function` takes one `parameter`.

    Parameters
    ----------
    here, last
        The options that stand where the parameter stood, and those that follow all the others.
    build
        Makes the parameter's value from the options that were given, and the other arguments.
        By default the value is the dict of those options.

    Examples
    --------
    >>> def area(box, unit="cm"):
    ...     return f"{box['width'] * box['height']} {unit}"
    >>> area = spell_out(area, "box", last=[keyword("width", int), keyword("height", int)])
    >>> inspect.signature(area)
    <Signature (unit='cm', *, width: int, height: int)>
    >>> area(width=2, height=3)
    '6 cm'
    """
    written = inspect.signature(function)
    own = list(written.parameters.values())
    place = list(written.parameters).index(parameter)
    parameters = _in_legal_order([*own[:place], *here, *own[place + 1 :], *last])
    signature = written.replace(parameters=parameters)
    own_names = written.parameters.keys() - {parameter}

    @functools.wraps(function)
    def spelled_out(*arguments: Any, **keywords: Any) -> Result:
        for name in keywords:
            if name not in signature.parameters:
                remedy = suggestion(name, signature.parameters)
                raise InputError(f"{spelled_out.__name__} has no option {name!r}. {remedy}")
        given = signature.bind(*arguments, **keywords).arguments
        others = {name: value for name, value in given.items() if name in own_names}
        options = {name: value for name, value in given.items() if name not in own_names}
        return function(**others, **{parameter: build(options, others)})

    spelled_out.__signature__ = signature  # type: ignore[attr-defined]
    # Typer reads the annotations too, and must not find the parameter that is gone.
    spelled_out.__annotations__ = {
        each.name: each.annotation for each in parameters if each.annotation is not each.empty
    }
    return spelled_out


def _in_legal_order(parameters: list[Parameter]) -> list[Parameter]:
    """Python allows only keyword parameters after the first of them."""
    legal: list[Parameter] = []
    for parameter in parameters:
        if legal and legal[-1].kind is Parameter.KEYWORD_ONLY:
            parameter = parameter.replace(kind=Parameter.KEYWORD_ONLY)
        legal.append(parameter)
    return legal


def with_parameters(
    docstring: str | None, described: Mapping[str, str], placeholder: str | None = None
) -> str:
    r"""A NumPy docstring with further entries: at the placeholder, or else last under Parameters.

    >>> print(with_parameters("Score.\n\nExamples\n--------", {"N": "A size."}))
    Score.
    <BLANKLINE>
    Parameters
    ----------
    N
        A size.
    <BLANKLINE>
    Examples
    --------
    """
    text = inspect.cleandoc(docstring or "")
    entries = "\n".join(_entry(name, description) for name, description in described.items())
    if placeholder is not None:
        return text.replace(placeholder, entries)

    paragraphs = text.split("\n\n")
    sections = [at for at, paragraph in enumerate(paragraphs) if "\n---" in paragraph]
    first = sections[0] if sections else len(paragraphs)
    if not sections or not paragraphs[first].startswith("Parameters"):
        paragraphs.insert(first, "Parameters\n----------")
    paragraphs[first] += f"\n{entries}"
    return "\n\n".join(paragraphs)


def _entry(name: str, description: str) -> str:
    filled = textwrap.fill(description, _DOCSTRING_WIDTH)
    return f"{name}\n{textwrap.indent(filled, '    ')}"
