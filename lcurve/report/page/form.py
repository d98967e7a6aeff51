"""What the planner's controls offer, and the question that they show at first."""

import re
from dataclasses import dataclass
from decimal import Decimal

from lcurve.analysis.design.inputs import Inputs
from lcurve.question import CASE_CONTROL, CONSECUTIVE, OPTIONS, Question
from lcurve.report.page.planner import Json

Menu = tuple[dict[str, str], str]
"""The text of each value on offer, and the value that is chosen."""

_PERCENTS = ("assurance", "failure_rate", "counted_share")
# In some locales, this is a number of thousands.
_AMBIGUOUS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Form:
    typed: dict[str, str]
    menus: dict[str, Menu]
    currency: str
    reuse_pilot: bool
    has_own_pilot: bool
    pilot_share: str
    beyond: str
    side: str


def form_for(data: Json, inputs: Inputs, asked: Question) -> Form:
    """`data` is the planner's."""
    metric = data["metrics"][0]
    facts, share = metric["prevalences"][0]["facts"], inputs.pilot.counted_share
    models = {name: model["choice"] for name, model in data["models"]}
    return Form(
        typed={name: _typed(name, getattr(asked, name)) for name in OPTIONS},
        menus={
            "metric": ({each["text"]: each["text"] for each in data["metrics"]}, metric["text"]),
            "prevalence": (_prevalences(data), _plain(asked.prevalence)),
            "validation": (
                _validations(data),
                asked.validation_sampling if asked.validation else "none",
            ),
            "model": ({"": "Whichever does best"} | models, asked.model or ""),
        },
        currency=asked.currency,
        reuse_pilot=asked.reuse_pilot,
        has_own_pilot=inputs.pilot.is_own,
        pilot_share="unknown" if share is None else f"{share:.0%}",
        beyond=facts["beyond"],
        side=facts["side"],
    )


def _settings(data: Json) -> list[Json]:
    return [setting for metric in data["metrics"] for setting in metric["prevalences"]]


def _prevalences(data: Json) -> dict[str, str]:
    """Those of any score, so that a choice outlasts a change of score."""
    texts: dict[str, str] = {}
    for setting in _settings(data):
        texts.setdefault(_plain(setting["options"]["prevalence"]), setting["text"])
    return texts


def _validations(data: Json) -> dict[str, str]:
    ways = {CONSECUTIVE: "Consecutive patients"}
    if any(CASE_CONTROL in setting["precisions"] for setting in _settings(data)):
        ways[CASE_CONTROL] = "Cases, and a sample of controls"
    return ways | {"none": "Nobody: leave it out"}


def _typed(name: str, value: object) -> str:
    """As it would be typed, and is read alike in every locale.

    >>> _typed("assurance", 0.8), _typed("target", 1.125), _typed("fixed_cost", 0)
    ('80%', '1.1250', '')
    """
    if isinstance(value, str | bool) or callable(value) or value is None:
        return ""
    if value == OPTIONS[name].default == 0:
        return ""
    number = float(value)  # type: ignore[arg-type]
    text = _plain(100 * number if name in _PERCENTS else number)
    if _AMBIGUOUS.fullmatch(text):
        text += "0"
    return f"{text}%" if name in _PERCENTS else text


def _plain(number: float | None) -> str:
    return "" if number is None else f"{Decimal(f'{number:.15g}').normalize():f}"
