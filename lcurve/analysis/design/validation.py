"""How large a validation set must be, to measure a score or to show that it is good enough.

Sizes have assurance: the interval is as narrow as asked, or clears the bar, in that share of
validation sets, and not merely in the average one.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import special

from lcurve.analysis.cube_access import is_done, outcome_of, scheme_of, values_of, with_all_axes
from lcurve.analysis.forecast.forecasts import parse_sizes
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.scores.intervals import normal_quantile, wilson
from lcurve.analysis.selection import best_model, choose, find_metric, narrow
from lcurve.arrays import Floats
from lcurve.depths import depth_label, parse_depth
from lcurve.errors import InputError
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.metric import Metric
from lcurve.question import METRIC_OPTIONS, Question, takes_question
from lcurve.text import class_option, option

HALF_WIDTH = 0.05
MOST_CASES = 2**20
_MANY = 1e6


def metric_of(cube: xr.Dataset, question: Question) -> Metric:
    return find_metric(cube, question.metric, **metric_options(outcome_of(cube), question))


def metric_options(outcome: Outcome, question: Question) -> dict[str, Any]:
    """Those that bind the metric. A prevalence, and its class, may be for validation alone."""
    given = {name: getattr(question, name) for name in METRIC_OPTIONS}
    if question.prevalence is not None:
        declared = outcome.metrics.get(str(question.metric or outcome.default_metric))
        if declared is not None and "label" not in declared.takes:
            given["label"] = None
        if declared is None or not declared.moves_with_prevalence:
            given["prevalence"] = None
    return given


def cases_needed(
    share: ArrayLike, asked: Question, seen: ArrayLike = np.inf, level: float = 0.95
) -> Floats:
    """The fewest independent cases that settle a share as asked; NaN if no number does.

    `seen` is the number of cases behind `share` itself, whose error is then allowed for too.

    >>> cases_needed([0.5, 0.9], Question(assurance=0.5)).tolist()
    [381.0, 141.0]
    >>> cases_needed([0.9, 0.8], Question(validate_above=0.8)).tolist()
    [118.0, nan]
    """
    share = np.asarray(share, dtype=float)

    def suffice(cases: Floats) -> Any:
        spread = np.sqrt(share * (1 - share) * (1 / cases + 1 / np.asarray(seen)))
        unlucky = special.ndtri(asked.assurance) * spread
        if asked.validate_above is not None:
            # Hits are whole numbers, so half a hit is given away.
            observed = np.maximum(share - unlucky - 0.5 / cases, 0)
            return wilson(observed, cases, level)[0] > asked.validate_above
        lower, upper = wilson(0.5 + np.maximum(abs(share - 0.5) - unlucky, 0), cases, level)
        return upper - lower <= 2 * (asked.half_width or HALF_WIDTH)

    return _fewest(suffice, share.shape)


def patients_needed(cases: ArrayLike, worth: ArrayLike, assurance: float) -> Floats:
    """The consecutive patients who hold so many cases, when each is one with the chance `worth`.

    >>> [float(patients_needed(100, 0.1, assurance)) for assurance in (0.5, 0.8)]
    [997.0, 1079.0]
    """
    cases, worth = np.asarray(cases, dtype=float), np.asarray(worth, dtype=float)
    others = special.nbdtrik(assurance, cases, np.minimum(worth, 1 - 1e-12))
    return cases + np.ceil(np.where(worth > 0, others, np.nan) - 1e-6)


def _fewest(suffice: Callable[[Floats], Any], shape: tuple[int, ...]) -> Floats:
    too_few, enough = np.ones(shape), np.full(shape, float(MOST_CASES))
    is_possible = suffice(enough)
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        holds = suffice(middle)
        too_few, enough = np.where(holds, too_few, middle), np.where(holds, middle, enough)
    return np.where(is_possible, enough, np.nan)


def nearest_measured(
    cube: xr.Dataset, model: str, N: int | str | None, depth: str | float | None
) -> xr.Dataset:
    """The model's finished cell at or just below a design."""
    own = narrow(cube, model=model)
    finished = is_done(own).any(["model", "fold"]).to_series()
    cells = finished[finished].reset_index()
    if cells.empty:
        raise InputError(
            f"No fold of {model!r} is finished. Run the sweep further, or name another model."
        )
    most_samples = np.inf if N in (None, "max") else parse_sizes(N)[-1]
    most_reads = np.inf if depth is None else parse_depth(depth)
    below = cells[(cells["N"] <= most_samples) & (cells["depth"] <= most_reads)]
    if below.empty:
        raise InputError(
            f"Nothing was measured at or below that size and depth. The smallest are "
            f"{cells['N'].min()} samples and {depth_label(cells['depth'].min())} reads."
        )
    nearest = below.sort_values(["N", "depth"])[-1:]
    return own.sel(N=nearest["N"].to_numpy(), depth=nearest["depth"].to_numpy())


def strata_shares(cube: xr.Dataset, asked: Question) -> Floats:
    """The shares of the classes, or of events, among patients like those tested or as stated."""
    outcome = outcome_of(cube)
    met = values_of(cube, "is_test").any(axis=0) | (not scheme_of(cube).has_one_test_set)
    shares = np.bincount(outcome.strata[met], minlength=len(outcome.strata_names)) / met.sum()
    if asked.prevalence is None:
        return shares
    if outcome.events is not None:
        stated = outcome.strata_names.index("event")
    elif not len(outcome.classes):
        raise InputError(f"A number has no prevalence. Leave out {option('prevalence')}.")
    elif asked.label is None:
        raise InputError(f"Say which class has that prevalence, with {class_option()}.")
    else:
        stated = list(outcome.classes).index(choose(cube, "label", asked.label))
    shares *= (1 - asked.prevalence) / (1 - shares[stated])
    shares[stated] = asked.prevalence
    return shares


def event_share(cube: xr.Dataset, asked: Question) -> float | None:
    """The share of validation patients who will have an event; None if there are no events."""
    outcome = outcome_of(cube)
    if outcome.events is None:
        return None
    return float(strata_shares(cube, asked)[outcome.strata_names.index("event")])


class Validation:
    """The validation set for one metric, judged from one measured cell."""

    def __init__(self, cell: xr.Dataset, metric: Metric, level: float = 0.95) -> None:
        self.cell, self.metric, self.level = cell, metric, level
        self.scores = Scores(cell, metric)
        # A locked model brings its cut-off, so the validation set does not have to find one.
        locked = replace(metric, at_specificity=None, at_sensitivity=None)
        self._locked = Scores(cell, locked) if metric.has_threshold else self.scores
        self._variances: dict[Any, float] = {}

    def half_width(self, asked: Question) -> float:
        """An error has the outcome's own units, so its default is relative."""
        relative = float(f"{self.scores.estimate.item() / 10:.1g}")
        return asked.half_width or (self.metric.best == 0 and relative) or HALF_WIDTH

    def patients(
        self, asked: Question, expected: ArrayLike, *, is_measured: bool = False
    ) -> Floats:
        """The consecutive patients needed if the score is `expected`, or was measured as that."""
        expected, variance = np.asarray(expected, dtype=float), self._variance(asked)
        if self.metric.is_share:
            _check_share_options(asked)
            seen = self.scores.effective_cases.item() if is_measured else np.inf
            cases = cases_needed(_cautious(expected, seen), asked, seen, self.level)
            # The cases behind that variance. A share of 0 or 1 is given that of one miss.
            share = self._locked.estimate.item()
            worth = max(share * (1 - share) / variance, 1 / np.sqrt(variance * _MANY))
            return patients_needed(cases, worth, asked.assurance)

        z, margin = normal_quantile(self.level), special.ndtri(asked.assurance)
        known, widest = self.scores.variance.item() * is_measured, self.half_width(asked)

        def suffice(patients: Floats) -> Any:
            error = np.sqrt(variance / patients)
            if asked.validate_above is None:
                # The interval's width varies as an estimated standard deviation does.
                return z * error * (1 + margin / np.sqrt(2 * patients)) <= widest
            lead = (expected - asked.validate_above) * (1 if self.metric.higher_is_better else -1)
            return lead - margin * np.sqrt(error**2 + known) >= z * error

        return _fewest(suffice, expected.shape)

    def _variance(self, asked: Question) -> float:
        """The score's variance, times the number of validation patients."""
        use = asked.prevalence, asked.label
        if use not in self._variances:
            patients = _MANY * strata_shares(self.cell, asked)
            self._variances[use] = _MANY * self._locked.validation_variance(patients).item()
        return self._variances[use]


@takes_question(
    only=("metric", *METRIC_OPTIONS, "model", "assurance", "half_width", "validate_above")
)
def validation_size(
    cube: xr.Dataset,
    question: Question,
    *,
    N: int | str | None = None,
    depth: str | float | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The validation set that measures a design's scores, or shows that they are good enough.

    Parameters
    ----------
    N, depth
        The design. Scores come from the measured cell at or just below it; by default the largest
        and deepest, of the best model.
    level
        The intervals' coverage.

    Returns
    -------
    pandas.DataFrame
        `samples` is the number of consecutive, independent samples, and is missing where the
        pilot's score is too close to `validate_above`. For classes, with no `metric`, each class
        has a row with the `cases` and `controls` that its sensitivity and specificity need.

    Examples
    --------
    >>> table = cube.lcurve.validation_size(label="Cancer", prevalence=0.05)
    >>> bool(table["samples"].item() > 20 * table["cases"].item())
    True
    """
    cube = with_all_axes(cube)
    is_by_class = question.metric is None and len(outcome_of(cube).classes) > 0
    metric = find_metric(cube) if is_by_class else metric_of(cube, question)
    cell = nearest_measured(cube, question.model or best_model(cube, metric), N, depth)
    if is_by_class:
        table, half_width = _by_class(cell, question, level), question.half_width or HALF_WIDTH
    else:
        sized = Validation(cell, metric, level)
        estimate, half_width = sized.scores.estimate.ravel(), sized.half_width(question)
        samples = sized.patients(question, estimate, is_measured=True)
        table = pd.DataFrame({"metric": metric.describe(), "estimate": estimate})
        if (events := event_share(cube, question)) is not None:
            table["events"] = np.round(samples * events)
        table["samples"] = samples
    for name in table.columns.intersection(["cases", "controls", "events", "samples"]):
        table[name] = table[name].astype(int if table[name].notna().all() else "Int64")
    table = table.assign(folds=int(is_done(cell).sum()), folds_planned=cube.sizes["fold"])
    table.attrs = {axis: cell[axis].item() for axis in ("model", "N", "depth")}
    table.attrs |= {"half_width": half_width, "level": level, "assurance": question.assurance}
    return table


def _by_class(cell: xr.Dataset, asked: Question, level: float) -> pd.DataFrame:
    _check_share_options(asked)
    for name in ("at_specificity", "at_sensitivity", "horizon"):
        if getattr(asked, name) is not None:
            raise InputError(f"{option(name)} belongs to a metric. Add {option('metric')}.")
    classes = list(map(str, outcome_of(cell).classes))
    if cell.sizes["label"] < len(classes):
        raise InputError("Specificity needs every class. Pass the cube without choosing labels.")
    table = pd.DataFrame({"label": classes, "prevalence": strata_shares(cell, asked)})
    needed = {}
    for rate, count in (("sensitivity", "cases"), ("specificity", "controls")):
        scores = [Scores(cell, find_metric(cell, rate, label=name)) for name in classes]
        table[rate] = [one.estimate.item() for one in scores]
        seen = np.nan_to_num([one.independent_cases.item() for one in scores], nan=1)
        needed[count] = cases_needed(_cautious(table[rate].to_numpy(), seen), asked, seen, level)
    samples = np.maximum(
        patients_needed(needed["cases"], table["prevalence"], asked.assurance),
        patients_needed(needed["controls"], 1 - table["prevalence"], asked.assurance),
    )
    table = table.assign(**needed, samples=samples)
    if asked.label is not None:
        table = table[table["label"] == choose(cell, "label", asked.label)]
    return table.reset_index(drop=True)


def _cautious(rate: Floats, seen: ArrayLike) -> Floats:
    """Add a hit and a miss, so that 5 found of 5 is not planned for as perfect."""
    return 0.5 + (np.nan_to_num(rate) - 0.5) / (1 + 2 / np.asarray(seen))


def _check_share_options(asked: Question) -> None:
    for name, top, example in (("half_width", 0.5, 0.05), ("validate_above", 1, 0.8)):
        if (value := getattr(asked, name)) is not None and not 0 < value < top:
            raise InputError(
                f"{option(name)} is {value!r}. Give a fraction above 0 and below {top}, such as "
                f"{example}."
            )
