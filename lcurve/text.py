"""Small pieces of sentences: counts, lists, and options as the reader would type them."""

import re
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from difflib import get_close_matches

# Control characters move a terminal's cursor or break XML; the others reverse or split a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
_IRREGULAR_FLAGS = {"N": "--size", "max_N": "--max-size"}

# Not a context variable: messages are also made in threads, which would not inherit one.
_in_terminal = False


@contextmanager
def in_terminal() -> Iterator[None]:
    """While a command runs, messages name flags in place of keywords."""
    global _in_terminal
    before, _in_terminal = _in_terminal, True
    try:
        yield
    finally:
        _in_terminal = before


def flag(keyword: str) -> str:
    """
    >>> flag("sample_cost"), flag("max_N")
    ('--sample-cost', '--max-size')
    """
    return _IRREGULAR_FLAGS.get(keyword, "--" + keyword.replace("_", "-"))


def class_option() -> str:
    """The option that names one class. In the terminal, `--label` may be the sheet's column."""
    return "--class" if _in_terminal else "label"


def option(keyword: str, value: object = None) -> str:
    """An option as its reader can type it: a flag in the terminal, a keyword in Python.

    >>> option("sample_cost"), option("overwrite", True), option("values", "counts")
    ('sample_cost', 'overwrite=True', "values='counts'")
    >>> with in_terminal():
    ...     option("sample_cost"), option("overwrite", True), option("values", "counts")
    ('--sample-cost', '--overwrite', '--values counts')
    """
    if _in_terminal and value is False:
        return f"--no-{flag(keyword).removeprefix('--')}"
    if _in_terminal:
        return flag(keyword) if value is None or value is True else f"{flag(keyword)} {value}"
    return keyword if value is None else f"{keyword}={value!r}"


def data_key(key: str) -> str:
    """A key of `[data]`. The terminal takes it from a sweep file or from a flag.

    >>> with in_terminal():
    ...     data_key("gene_column")
    'data.gene_column (--gene-column)'
    """
    return f"data.{key} ({flag(key)})" if _in_terminal else f"data.{key}"


def counted(items: int | Sized, noun: str = "sample", plural: str = "") -> str:
    """
    >>> counted(["a"]), counted(1200, "library", "libraries")
    ('1 sample', '1,200 libraries')
    """
    number = len(items) if isinstance(items, Sized) else items
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    """
    >>> duration(12.3), duration(359.84), duration(30_000)
    ('12 seconds', '6 minutes', '8 hours')
    """
    unit, noun = (
        (3600, "hour") if seconds > 7200 else (60, "minute") if seconds > 90 else (1, "second")
    )
    return counted(round(seconds / unit), noun)


def joined(items: Iterable[object], link: str = "and") -> str:
    """
    >>> joined([50, 100, 200]), joined("ab", "or")
    ('50, 100 and 200', 'a or b')
    """
    *others, last = map(str, items)
    return f"{', '.join(others)} {link} {last}" if others else last


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names and count the rest.

    >>> listing("abc", limit=2)
    "'a', 'b' and 1 more"
    """
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text) for text in texts[:limit])
    return f"{shown} and {len(texts) - limit:,} more" if len(texts) > limit else shown


def suggestion(word: object, choices: Iterable[object]) -> str:
    """Name the near miss, or else what is allowed.

    >>> suggestion("PAM_50", ["pam50", "plate"])
    "Did you mean 'pam50'?"
    """
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    close = get_close_matches(str(word).casefold(), by_folded, n=1)
    if close:
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from {listing(by_folded.values(), limit=20)}."


def words_of(name: str) -> str:
    """The words of a heading, in lower case.

    >>> words_of("seqPlate_ID2"), words_of("Décès")
    ('seq plate id', 'décès')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).casefold()


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves "AUC" and class names alone."""
    return text[:1].upper() + text[1:]


def printable(text: object) -> str:
    r"""Spell out the characters that a terminal would obey.

    >>> print(printable("Lum\x1b[2JA"))
    Lum\x1b[2JA
    """
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))
