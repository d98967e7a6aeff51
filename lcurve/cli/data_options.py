"""The keys of a sweep's `[data]` table, as command-line options."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from typer import Argument, Option

from lcurve.signatures import keyword, spell_out
from lcurve.stopping import raise_if_stopped
from lcurve.text import flag

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from lcurve.cohort.settings import Data

Command = Callable[..., None]

_LEADING_KEYS = 3
"""The matrix, the sheet and the label come before a command's own options in its help."""


def with_data_options(omit: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the keys of `Data` as options, in place of its parameter `data`."""
    return partial(_DataCommand, omit=omit)


class _DataCommand:
    """A command that is made on demand, so that the others start without importing `Data`."""

    def __init__(self, command: Command, omit: Collection[str]) -> None:
        self._command = command
        self._omit = omit
        self.__name__ = command.__name__
        self.__doc__ = command.__doc__
        self.__annotations__ = {}

    @cached_property
    def __wrapped__(self) -> Command:
        """`inspect.signature`, and so Typer, reads the options here."""
        from lcurve.cohort.settings import Data

        fields = Data.model_fields.items()
        keys = [_parameter(key, field) for key, field in fields if key not in self._omit]
        return spell_out(
            self._command,
            "data",
            here=keys[:_LEADING_KEYS],
            last=keys[_LEADING_KEYS:],
            build=lambda given, _: _data_from(given),
        )

    def __call__(self, **options: Any) -> None:
        self.__wrapped__(**options)


def _parameter(key: str, field: "FieldInfo") -> Parameter:
    types, text = get_args(field.annotation) or (field.annotation,), field.description
    annotation: Any
    if key == "matrix":
        annotation = Annotated[list[str], Argument(help=text)]
        return keyword(key, annotation)
    if bool in types:
        flags = flag(key) if field.default is False else f"{flag(key)}/{flag(f'no_{key}')}"
        annotation = Annotated[bool | None, Option(flags, help=text)]
    elif key == "samples" or any(get_origin(each) is list for each in types):
        annotation = Annotated[list[str] | None, Option(flag(key), help=f"{text} Repeatable.")]
    else:
        annotation = Annotated[str | None, Option(flag(key), help=text)]
    return keyword(key, annotation, None)


def _data_from(options: Mapping[str, Any]) -> "Data":
    from lcurve import storage
    from lcurve.cohort.settings import LISTS_OR_FILES, LOCATIONS, NAMED_GENE_LISTS, Data

    given = {key: value for key, value in options.items() if value not in (None, [], "")}
    for key, value in given.items():
        types = get_args(Data.model_fields[key].annotation)
        if Literal[False] in types and value in ("false", ["false"]):
            given[key] = False
        elif isinstance(value, list) and len(value) == 1:
            [item] = value
            if key in LISTS_OR_FILES:
                is_file = item in NAMED_GENE_LISTS or "/" in item or storage.exists(item)
                given[key] = item if is_file else value
            elif key == "covariates":
                given[key] = item.split(",")
            elif key in LOCATIONS or str in types:
                given[key] = item
    return Data(**given)


@contextmanager
def reading_progress() -> Iterator[Callable[[float], None]]:
    """A bar for the share of the input read, which appears only if reading takes a while."""
    import sys

    from tqdm import tqdm

    with tqdm(
        total=1.0,
        bar_format="Reading {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left",
        delay=1,
        mininterval=0.2 if sys.stderr.isatty() else 10,
        leave=False,
    ) as bar:

        def show(share: float) -> None:
            raise_if_stopped()
            bar.update(min(share, 1.0) - bar.n)

        yield show
