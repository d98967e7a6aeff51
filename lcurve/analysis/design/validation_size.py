"""Sizing a validation set by itself, from a cube's measured scores."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from lcurve.analysis.cube_access import is_done, outcome_of, with_all_axes
from lcurve.analysis.design import validation
from lcurve.analysis.design.measured import (
    cautious_rate,
    measured_in,
    metric_of,
    nearest_measured,
    strata_shares,
)
from lcurve.analysis.design.offers import SITE_SD
from lcurve.analysis.design.precision import Precision, of_independent_cases
from lcurve.analysis.design.variances import Measured, precisions, with_share
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.selection import best_model, choose, find_metric
from lcurve.claim import LEVEL
from lcurve.errors import InputError
from lcurve.question import CASE_CONTROL, METRIC_OPTIONS, SIZING, Question, takes_question
from lcurve.text import class_option, option

_COUNTS = ["cases", "controls", "events", "samples", "recruited"]


@takes_question(only=("metric", *METRIC_OPTIONS, "model", *SIZING))
def validation_size(
    cube: xr.Dataset,
    question: Question,
    *,
    N: int | str | None = None,
    depth: str | float | None = None,
    level: float = LEVEL,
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
        `samples` is the number of independent samples to assay, and is missing where the pilot's
        score is too close to `validate_above`. For classes, with no `metric`, each class has a row
        with the `cases` and `controls` that its sensitivity and specificity need.

    Examples
    --------
    >>> table = cube.lcurve.validation_size(label="Cancer", prevalence=0.05)
    >>> bool(table["samples"].item() > 20 * table["cases"].item())
    True
    """
    cube = with_all_axes(cube)
    is_by_class = question.metric is None and outcome_of(cube).has_classes
    metric = find_metric(cube) if is_by_class else metric_of(cube, question)
    validation.check_validation_options(metric, question)
    cell = nearest_measured(cube, question.model or best_model(cube, metric), N, depth)
    if is_by_class:
        table = _by_class(cell, question, level)
    else:
        scores, measured = Scores(cell, metric), measured_in(cell, metric)
        score = cautious_rate(scores) if metric.is_share else measured.score
        table = size_for_metric(measured, score, scores.variance.item(), question, level)
    attributes = table.attrs | {axis: cell[axis].item() for axis in ("model", "N", "depth")}
    table = table.assign(folds=int(is_done(cell).sum()), folds_planned=cube.sizes["fold"])
    table.attrs = attributes
    return table


def size_for_metric(
    measured: Measured, score: float, known_variance: float, asked: Question, level: float
) -> pd.DataFrame:
    """`known_variance` is that of `score` itself. Of several mixes, the fewest assays win."""
    metric = measured.metric
    half_width = validation.wanted_half_width(metric, asked, measured.score)
    unit = 1.0 if metric.high <= 1 else abs(measured.score)
    site_sd = SITE_SD * unit if asked.site_sd is None else asked.site_sd
    ways = precisions(measured, asked, asked.validation_sampling)
    ways = [way.at_sites(asked.sites, site_sd) for way in ways]
    sizes = [
        np.maximum(
            _patients(way, score, known_variance, half_width, asked, level),
            validation.patients_to_confirm(way, metric, asked.assurance),
        )
        for way in ways
    ]
    best = int(np.argmin(np.nan_to_num(sizes, nan=np.inf)))
    way, samples = ways[best], sizes[best]

    row = {"metric": metric.describe(), "estimate": measured.score}
    if way.case_share is not None:
        cases = np.round(samples * way.case_share)
        if measured.outcome.events is not None:
            row["events"] = cases
        else:
            row |= {"cases": cases, "controls": samples - cases}
    row["samples"] = samples
    if way.sampling == CASE_CONTROL:
        row["recruited"] = np.ceil(samples * way.recruited_per_assayed)
    table = _finished(pd.DataFrame([row]), half_width, asked, level)
    if (rate := validation.fixed_rate(metric)) is not None:
        table.attrs["fixed_rate_bar"] = validation.fixed_rate_bar(rate)
    return table


def _patients(
    precision: Precision,
    score: float,
    known_variance: float,
    half_width: float,
    asked: Question,
    level: float,
) -> float:
    if asked.validate_above is None:
        size = validation.patients_to_measure(precision, score, half_width, asked.assurance, level)
        return float(size)
    spread = known_variance * float(precision.link.slope(score)) ** 2
    bar, assurance = asked.validate_above, asked.assurance
    return validation.patients_to_show(precision, score, bar, assurance, spread, level)


def _by_class(cell: xr.Dataset, asked: Question, level: float) -> pd.DataFrame:
    for name in ("at_specificity", "at_sensitivity", "horizon", "sites"):
        if getattr(asked, name) is not None:
            raise InputError(f"{option(name)} belongs to a metric. Add {option('metric')}.")
    classes = [str(name) for name in outcome_of(cell).classes]
    if cell.sizes["label"] < len(classes):
        raise InputError("Specificity needs every class. Pass the cube without choosing labels.")
    shares = strata_shares(cell)
    if asked.prevalence is not None:
        if asked.label is None:
            raise InputError(f"Say which class has that prevalence, with {class_option()}.")
        stratum = classes.index(choose(cell, "label", asked.label))
        shares = with_share(shares, stratum, asked.prevalence)

    half_width = asked.half_width or validation.HALF_WIDTH
    table, needed = pd.DataFrame({"label": classes, "prevalence": shares}), {}
    for rate, count in (("sensitivity", "cases"), ("specificity", "controls")):
        of_classes = [Scores(cell, find_metric(cell, rate, label=name)) for name in classes]
        table[rate] = [scores.estimate.item() for scores in of_classes]
        needed[count] = [
            _patients(
                of_independent_cases(),
                cautious_rate(scores),
                np.nan_to_num(scores.variance.item()),
                half_width,
                asked,
                level,
            )
            for scores in of_classes
        ]
    table = table.assign(**needed)
    table["samples"] = np.maximum(
        _consecutive(table["cases"], shares, asked.assurance),
        _consecutive(table["controls"], 1 - shares, asked.assurance),
    )
    if asked.validation_sampling == CASE_CONTROL:
        table["recruited"] = table["samples"]
        table["samples"] = table["cases"] + table["controls"]
    if asked.label is not None:
        table = table[table["label"] == choose(cell, "label", asked.label)]
    return _finished(table.reset_index(drop=True), half_width, asked, level)


def _consecutive(cases: pd.Series, share: np.ndarray, assurance: float) -> np.ndarray:
    """The patients who hold so many cases with this chance: a negative binomial wait.

    >>> [_consecutive(pd.Series([100.0]), np.array([0.1]), a).item() for a in (0.5, 0.8)]
    [997.0, 1079.0]
    """
    others = special.nbdtrik(assurance, cases.to_numpy(), np.minimum(share, 1 - 1e-12))
    return cases.to_numpy() + np.ceil(np.where(share > 0, others, np.nan) - 1e-6)


def _finished(
    table: pd.DataFrame, half_width: float, asked: Question, level: float
) -> pd.DataFrame:
    for name in table.columns.intersection(_COUNTS):
        table[name] = table[name].astype(int if table[name].notna().all() else "Int64")
    table.attrs = {"half_width": half_width, "level": level, "assurance": asked.assurance}
    table.attrs |= {"validate_above": asked.validate_above, "fixed_rate_bar": None}
    return table
