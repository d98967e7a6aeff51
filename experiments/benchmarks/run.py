"""Time lcurve against its peers, and print the tables of docs/performance.md."""

import argparse
import os
import platform
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

import psutil
from llvmlite.binding import get_host_cpu_name

from experiments.benchmarks import (
    bandwidth,
    fits,
    growth,
    other_methods,
    other_outcomes,
    shortcuts,
    sweeps,
)
from experiments.benchmarks.contestants import rscript
from experiments.benchmarks.page import replace_table


def tables(repeats: int, folds: int | None) -> dict[str, Callable[[], str]]:
    return {
        "machine": machine,
        "sweep": partial(sweeps.against_r, folds or 4, repeats),
        "sweep-accuracy": partial(sweeps.accuracy_against_r, folds or 10),
        "profile": partial(bandwidth.profile, repeats),
        "figure-1": partial(sweeps.figure_1, folds or 100),
        **{name: partial(fits.compare, job, repeats) for name, job in fits.JOBS.items()},
        **{name: partial(other_outcomes.speed, name, repeats) for name in other_outcomes.FITS},
        "agreement": partial(other_outcomes.agreement, folds or 5),
        "shortcuts": partial(shortcuts.compare, folds or 10),
        "growth": growth.three_models,
        "planning": partial(growth.planning, repeats),
        "other-methods": partial(other_methods.table, repeats),
        "start-up": partial(growth.start_up, repeats),
    }


def machine() -> str:
    processor = platform.processor()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    ask_r = (
        "names <- c('glmnet', 'ranger', 'pamr');"
        "cat(paste('R', getRversion()),"
        "paste(names, sapply(names, function(name) format(packageVersion(name)))), sep = ', ')"
    )
    parts = [
        f"Python {platform.python_version()}",
        *(f"{name} {version(name)}" for name in ("numba", "numpy", "scikit-learn")),
        subprocess.check_output([rscript(), "-e", ask_r], text=True),
    ]
    if python := os.environ.get("ADELIE_PYTHON"):
        ask = "from importlib.metadata import version; print('adelie', version('adelie'), end='')"
        parts.append(subprocess.check_output([python, "-c", ask], text=True))
    memory = psutil.virtual_memory().total / 2**30
    processor += f" ({get_host_cpu_name()})"  # A virtual machine's name may hide its generation.
    return f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB; {', '.join(parts)}."


def main() -> None:
    names = list(tables(1, None))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(names)}")
    parser.add_argument("--repeats", type=int, default=3, help="rounds to take the median of")
    parser.add_argument(
        "--folds",
        type=int,
        help="for sweep (4), sweep-accuracy (10), figure-1 (100), shortcuts (10), agreement (5)",
    )
    parser.add_argument("--write", action="store_true", help="put the tables in the page too")
    options = parser.parse_args()
    for unknown in set(options.tables) - set(names):
        parser.error(f"there is no table {unknown!r}; choose from {', '.join(names)}")
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    for name in options.tables or names:
        text = tables(options.repeats, options.folds)[name]()
        print(f"\n## {name}\n\n{text}", flush=True)
        if options.write:
            replace_table(name, text)


if __name__ == "__main__":
    main()
