"""A question's options as the keywords of a function that must know which of them were given."""

from collections.abc import Callable
from typing import TypeVar

from lcurve.question import OPTIONS
from lcurve.signatures import keyword, spell_out, with_parameters

Result = TypeVar("Result")


def takes_options(*without: str) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Spell out a function's parameter `options`, which gets those that were given as a dict."""
    chosen = [declared for name, declared in OPTIONS.items() if name not in without]
    parameters = [keyword(each.name, each.type, each.default) for each in chosen]
    described = {each.name: each.metadata["help"] for each in chosen}

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        spelled_out = spell_out(function, "options", last=parameters)
        spelled_out.__doc__ = with_parameters(function.__doc__, described)
        return spelled_out

    return decorate
