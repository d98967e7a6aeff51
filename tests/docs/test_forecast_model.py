"""The page of equations gives every constant of the forecast, at the value that the code has."""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import numpy as np

from experiments.calibration import fit_prior
from lcurve.analysis import forecast
from lcurve.analysis.forecast.posterior import shipped_prior
from lcurve.outcomes import OUTCOMES

PAGE = (Path(__file__).parents[2] / "docs" / "forecast-model.md").read_text(encoding="utf-8")
# That module holds the defaults of commands, which are no part of the model.
COMMANDS = "forecasts"


def constants_in_the_code():
    names = [module.name for module in iter_modules(forecast.__path__) if module.name != COMMANDS]
    modules = [fit_prior, *(import_module(f"{forecast.__name__}.{name}") for name in names)]
    found = {f"{kind.__name__}.cohort_sd": [kind.cohort_sd] for kind in OUTCOMES.values()}
    for module in modules:
        for name, value in vars(module).items():
            is_constant = re.fullmatch("[A-Z][A-Z_]+", name)
            if is_constant and np.asarray(value).dtype.kind in "if":
                values = np.atleast_1d(value).tolist()
                assert found.setdefault(name, values) == values, f"{name} has two values"
    assert found.pop("PERFECT") == [np.pi / 2]
    return found


def test_the_table_has_every_constant_with_its_value():
    rows = re.findall(r"^\| `([\w.]+)` \| (.+?) \| .+ \|$", PAGE, re.MULTILINE)
    on_the_page = {name: [float(part) for part in values.split(",")] for name, values in rows}
    assert on_the_page == constants_in_the_code()


def test_the_equations_use_no_other_constant():
    equations = "".join(re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL))
    used = set(re.findall(r"\b[A-Z]{2,}_[A-Z_]+", equations))
    assert used
    assert used <= set(constants_in_the_code())


def test_every_weight_is_named():
    weights = shipped_prior()["any"]
    terms = {term for part, terms in weights.items() if part != "rules" for term in terms}
    unnamed = {term for term in terms if f'"{term}"' not in PAGE}
    assert unnamed <= set(fit_prior.KNOWN_METHODS)


def test_the_page_says_how_often_the_floor_on_the_slope_binds():
    slopes = [weights["gain"]["slope"] for weights in shipped_prior().values()]
    binds = slopes.count(fit_prior.LEAST_SLOPE_WEIGHT)
    assert f"The floor binds in {binds} of the {len(slopes)} families" in PAGE
