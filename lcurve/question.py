"""What a user asks of a pilot: a metric, a goal and prices.

Each option is declared here once, for Python, the terminal and the report. Nothing heavy is
imported, because `--help` reads this module.
"""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, TypeVar

from lcurve.errors import InputError
from lcurve.signatures import keyword, spell_out, with_parameters
from lcurve.text import joined, option

Result = TypeVar("Result")
Range = tuple[Callable[[float], bool], str]

METRIC_OPTIONS = ("label", "at_specificity", "at_sensitivity", "prevalence", "horizon")
GOAL = ("target", "budget")
SIZING = ("assurance", "half_width", "validate_above", "validation_sampling", "sites", "site_sd")
"""What the size of a validation set depends on, beside the metric."""
PRICES = ("sample_cost", "million_reads_cost", "counted_share", "patient_cost", "failure_rate")
"""What the cost of a number of samples depends on."""

SAMPLINGS = CONSECUTIVE, CASE_CONTROL = ("consecutive", "case-control")
MOST_PRICE = 1e12

_FINITE: Range = (math.isfinite, "a finite number")
_POSITIVE: Range = (lambda value: 0 < value < math.inf, "a finite number above 0")
_PRICE: Range = (lambda value: 0 <= value <= MOST_PRICE, f"a price from 0 to {MOST_PRICE:,.0f}")
_FRACTION: Range = (lambda value: 0 < value < 1, "a fraction between 0 and 1, such as 0.9 for 90%")


def _option(text: str, allowed: Range | None = None, default: Any = None) -> Any:
    return field(default=default, metadata={"help": text, "allowed": allowed})


@dataclass(frozen=True, kw_only=True)
class Question:
    """The options of `design`, and of everything else that prices a study."""

    metric: str | Callable[..., float] | None = _option(
        "The score, such as balanced_accuracy, auc, sensitivity, r2 or concordance. By default, "
        "the usual one for the outcome.",
    )
    label: str | None = _option("The class that a score or a prevalence is about.")
    at_specificity: float | None = _option(
        "Set the cut-off so that specificity is this, such as 0.95.", _FRACTION
    )
    at_sensitivity: float | None = _option(
        "Set the cut-off so that sensitivity is this.", _FRACTION
    )
    prevalence: float | None = _option(
        "How common the class, or the event, is where the test will be used. By default, as in "
        "the pilot.",
        _FRACTION,
    )
    horizon: float | None = _option(
        "The time at which survival is judged, in the sheet's units.", _POSITIVE
    )

    validate_above: float | None = _option(
        "The claim to show, such as 0.7: the validation's lower 95% limit lies above it. For an "
        "error, the upper limit lies below it.",
        _FINITE,
    )
    target: float | None = _option("The true score that the model must have, such as 0.8.", _FINITE)
    budget: float | None = _option("The most that the whole study may cost.", _POSITIVE)
    assurance: float = _option(
        "The chance of success that a study must have.",
        (lambda value: 0.5 <= value < 1, "a fraction from 0.5 to below 1, such as 0.8 for 80%"),
        default=0.8,
    )
    model: str | None = _option("Only this model.")
    max_N: int | None = _option(
        "The most training samples that can be had. By default, ten times the pilot."
    )

    sample_cost: float | None = _option(
        "The cost of one sample, before sequencing. Without it, costs count new samples.",
        _PRICE,
    )
    million_reads_cost: float = _option(
        "The cost of sequencing a million reads.", _PRICE, default=0.0
    )
    counted_share: float | None = _option(
        "The share of sequenced reads that end up in the count matrix. By default the pilot's, "
        "if its files tell.",
        (lambda value: 0 < value <= 1, "a share above 0 and at most 1, such as 0.6 for 60%"),
    )
    patient_cost: float = _option(
        "The cost of recruiting one patient, whatever their samples.", _PRICE, default=0.0
    )
    fixed_cost: float = _option(
        "Costs that do not grow with the study, such as staff.", _PRICE, default=0.0
    )
    failure_rate: float = _option(
        "The share of samples that fail and must be replaced.",
        (lambda value: 0 <= value < 1, "a share from 0 to below 1, such as 0.1 for 10%"),
        default=0.0,
    )
    reuse_pilot: bool = _option(
        "Train on the pilot's samples too, which are already paid for.", default=True
    )
    currency: str = _option("The currency of the prices, such as EUR.", default="")

    validation: bool = _option("Include a separate validation set in the study.", default=True)
    half_width: float | None = _option(
        "Size validation to measure the score to within this much, either way. By default 0.05, "
        "or a tenth of an error such as RMSE.",
        _POSITIVE,
    )
    validation_sampling: str = _option(
        "consecutive, or case-control: assay the cases and a sample of the controls.",
        default=CONSECUTIVE,
    )
    sites: int | None = _option(
        "The number of centres in the validation, whose spread it then allows for.",
        (lambda value: value >= 1 and value % 1 == 0, "a whole number of centres, from 1 up"),
    )
    site_cost: float = _option("The cost of opening one centre.", _PRICE, default=0.0)
    site_sd: float | None = _option(
        "The SD of the score between centres. By default 0.05, or 5% of an error such as RMSE.",
        (lambda value: 0 <= value < math.inf, "a standard deviation of 0 or more"),
    )

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if declared.type is bool and value not in (True, False):
                raise InputError(f"{option(declared.name)} is {value!r}. Give True or False.")
            if declared.metadata["allowed"] and (value, declared.default) != (None, None):
                is_allowed, wanted = declared.metadata["allowed"]
                if not (isinstance(value, Real) and is_allowed(value)):
                    raise InputError(f"{option(declared.name)} is {value!r}. Give {wanted}.")
        for price in ("million_reads_cost", "patient_cost", "fixed_cost", "site_cost", "currency"):
            if getattr(self, price) and self.sample_cost is None:
                raise InputError(
                    f"{option(price)} was given without the cost of a sample, and a design weighs "
                    f"one against the other. Add {option('sample_cost')}."
                )
        self._check_validation()

    def _check_validation(self) -> None:
        if self.validation_sampling not in SAMPLINGS:
            raise InputError(
                f"{option('validation_sampling')} is {self.validation_sampling!r}. Give "
                f"{joined(SAMPLINGS, 'or')}."
            )
        if self.site_cost and self.sites is None:
            raise InputError(
                f"{option('site_cost')} was given without a number of centres. Add "
                f"{option('sites')}."
            )
        if self.half_width is not None and self.validate_above is not None:
            raise InputError(
                f"Both {option('half_width')} and {option('validate_above')} size the validation "
                "set. Give only one."
            )
        of_validation = ("half_width", "validate_above", "validation_sampling", "sites")
        sizing = [name for name in of_validation if getattr(self, name) != OPTIONS[name].default]
        if sizing and not self.validation:
            raise InputError(
                f"{option(sizing[0])} sizes a validation set, and {option('validation', False)} "
                "leaves it out. Give only one."
            )

    @property
    def has_goal(self) -> bool:
        return (self.validate_above, self.target, self.budget) != (None, None, None)


OPTIONS = {declared.name: declared for declared in fields(Question)}


def takes_question(
    *, only: Iterable[str] = OPTIONS, without: Iterable[str] = ()
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Spell out a function's last positional parameter, `question`, as that class's options.

    They show in its signature and under Parameters in its docstring. Callers that already hold a
    `Question` pass it by position.
    """
    chosen = [OPTIONS[name] for name in only if name not in without]
    parameters = [keyword(each.name, each.type, each.default) for each in chosen]
    described = {each.name: each.metadata["help"] for each in chosen}

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        of_options = spell_out(
            function, "question", here=parameters, build=lambda given, _: Question(**given)
        )

        @functools.wraps(of_options)
        def of_either(*arguments: Any, **keywords: Any) -> Result:
            if any(isinstance(argument, Question) for argument in arguments):
                return function(*arguments, **keywords)
            return of_options(*arguments, **keywords)

        of_either.__doc__ = with_parameters(function.__doc__, described)
        return of_either

    return decorate
