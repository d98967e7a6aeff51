"""The design's page of equations gives every constant that is a judgement, at the code's value."""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import numpy as np

from lcurve.analysis import design

PAGE = (Path(__file__).parents[2] / "docs" / "design-model.md").read_text(encoding="utf-8")
OF_THE_ARITHMETIC = {
    *("MILLION", "EVEN_ODDS", "RIGHT_ANGLE", "TOLERANCE", "EDGE", "DERIVATIVE_STEP"),
    *("MOST_SITES", "MOST_STEPS", "MOST_PATIENTS", "MOST_VARIANCE_LEFT", "CRITICAL_ITERATIONS"),
    *("CENTRE_DECIMALS", "SPREAD_DECIMALS", "SIGNIFICANT_DIGITS", "FEWEST_STEPS"),
    *("NODES", "NODE_WEIGHTS", "SEPARATIONS", "UNIT_SCORES", "SLOPES"),
    *("STEP", "RESOLUTION", "ROUND_SAMPLES", "STAGE_ROUNDING", "BUDGET_STEP", "COSTS_DRAWN"),
}


def test_the_table_has_every_constant_with_its_value():
    in_the_code = {}
    for found in iter_modules(design.__path__):
        module = import_module(f"{design.__name__}.{found.name}")
        for name in re.findall(r"^([A-Z][A-Z_]+) = ", Path(module.__file__).read_text(), re.M):
            values = np.atleast_1d(getattr(module, name))
            if values.dtype.kind in "if" and name not in OF_THE_ARITHMETIC:
                in_the_code[name] = values.tolist()
    rows = re.findall(r"^\| `([A-Z_]+)` \| (.+?) \| .+ \|$", PAGE, re.M)
    assert {name: list(map(float, values.split(","))) for name, values in rows} == in_the_code
