"""The tables of docs/performance.md, each of which stands between two comments that name it."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"


def replace_table(name: str, text: str, page: Path = PAGE) -> None:
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    updated, count = re.subn(
        f"{start}.*{end}", lambda _: f"{start}\n{text}\n{end}", page.read_text("utf-8"), flags=re.S
    )
    if not count:
        raise SystemExit(f"{page} has no place for this table. Add {start} and {end} to it.")
    page.write_text(updated, "utf-8")


def seconds(value: float) -> str:
    """
    >>> seconds(0.01234), seconds(1.234), seconds(123.4)
    ('12 ms', '1.23 s', '123 s')
    >>> import numpy as np
    >>> seconds(np.float64(1.234))  # NumPy's booleans do not add up as numbers
    '1.23 s'
    """
    if value < 0.9995:
        return f"{value * 1000:.{int(value < 0.01)}f} ms"
    return f"{value:,.{int(value < 10) + int(value < 100)}f} s"


def ratio(value: float) -> str:
    """Rounded down, so that a speed-up is never overstated.

    >>> ratio(9.97), ratio(27.6)
    ('9.9×', '27×')
    """
    return f"{int(value * 10) / 10}×" if value < 10 else f"{int(value):,}×"
