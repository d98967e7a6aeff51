"""The questions that a cube answers about designs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from lcurve.analysis.cube_access import with_all_axes
from lcurve.analysis.design.costs import Costs
from lcurve.analysis.design.decision import EVEN_ODDS, decide
from lcurve.analysis.design.from_cube import inputs_of, pilot_of
from lcurve.analysis.design.frontier import frontier_of
from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.measured import metric_of
from lcurve.analysis.design.result import Design
from lcurve.analysis.design.table import frontier_table
from lcurve.analysis.forecast.forecasts import FURTHEST, at_usable_depths
from lcurve.analysis.forecast.reads import Reads
from lcurve.analysis.scores import controls
from lcurve.analysis.scores.intervals import normal_quantile
from lcurve.analysis.selection import choose
from lcurve.claim import LEVEL
from lcurve.question import GOAL, METRIC_OPTIONS, PRICES, Question, takes_question

ROUND_SAMPLES = 10


def choose_design(cube: xr.Dataset, question: Question) -> Design:
    return decide(inputs_of(cube, question), with_model_named(cube, question))


def with_model_named(cube: xr.Dataset, question: Question) -> Question:
    """A model that the cube lacks is refused here, where its names are known."""
    if question.model is None:
        return question
    return replace(question, model=choose(with_all_axes(cube), "model", question.model))


@takes_question()
def design(cube: xr.Dataset, question: Question) -> pd.DataFrame:
    """The model, training size, depth and validation to budget for, and what they cost.

    Give `validate_above`, a `target` or both for the cheapest study that succeeds. A `budget`
    limits that search or, with no `target`, asks for the best study that it buys.

    Returns
    -------
    pandas.DataFrame
        A row for each `basis`. `chance` is that of this one study: that its model meets the target
        and its validation clears the bar. `assured` has at least the chance `assurance`, and
        `estimate` an even one; where `reachable` is False, the row holds the likeliest study
        instead. `verdict` is assured, undecided, out_of_reach, trivial or confounded. When it is
        undecided, a row `next` may hold the stage to collect first, whose `chance` is that of
        settling the question. `cost` is `training_cost` − `pilot_credit` + `validation_cost` +
        `fixed_cost`.

    Examples
    --------
    >>> prices = {"sample_cost": 150, "million_reads_cost": 4}
    >>> cube.lcurve.design(validate_above=0.7, **prices)["verdict"].iloc[0]
    'assured'
    >>> cube.lcurve.design(target=0.5, **prices)["verdict"].iloc[0]
    'trivial'
    """
    return choose_design(cube, question).table


@takes_question(without=GOAL)
def frontier(cube: xr.Dataset, question: Question) -> pd.DataFrame:
    """What each cost can buy: for each basis, the designs that beat every cheaper one.

    Examples
    --------
    >>> table = cube.lcurve.frontier(sample_cost=150, million_reads_cost=4)
    >>> table.query("basis == 'assured'")["cost"].is_monotonic_increasing
    True
    """
    return whole_frontier(inputs_of(cube, question), with_model_named(cube, question))


def whole_frontier(inputs: Inputs, asked: Question) -> pd.DataFrame:
    steps = {
        basis: [choice.protocol for choice in frontier_of(inputs, asked, level)]
        for basis, level in (("estimate", EVEN_ODDS), ("assured", asked.assurance))
    }
    return frontier_table(inputs, replace(asked, target=None, budget=None), steps)


@takes_question(only=("metric", *METRIC_OPTIONS, "assurance", *PRICES, "currency"))
def added_value(cube: xr.Dataset, question: Question) -> pd.DataFrame:
    """What genes add to the covariates alone, from which N that is clear, and at what cost.

    Returns
    -------
    pandas.DataFrame
        A row for each model that reads genes, and each depth. `difference` and its 95% interval are
        against the best model of covariates alone, at the largest size. `clear_from` is the first
        training size from which the interval favours the genes. Where there is none, `would_take`
        is the pilot that would show a gain of this size with the chance `assurance`, if that is at
        most ten times this one. `cost` is that of so many samples.

    Examples
    --------
    >>> table = cube.lcurve.added_value(sample_cost=150, million_reads_cost=4)
    """
    cube = at_usable_depths(with_all_axes(cube))
    metric, pilot = metric_of(cube, question), pilot_of(cube)
    table = controls.added_value(cube, metric)
    gain = table["difference"] if metric.higher_is_better else -table["difference"]
    standard_error = (table["upper"] - table["lower"]) / (2 * normal_quantile(LEVEL))
    margin = standard_error * (normal_quantile(LEVEL) + special.ndtri(question.assurance))
    # A standard error falls with the root of the number of samples.
    growth = (margin / gain.where(gain > 0)) ** 2
    would_take = ROUND_SAMPLES * np.ceil(growth * pilot.samples / ROUND_SAMPLES)
    is_open = table["clear_from"].isna() & (growth <= FURTHEST)
    table["would_take"] = would_take.where(is_open).astype("Int64")

    samples = table["clear_from"].fillna(table["would_take"]).to_numpy(float, na_value=np.nan)
    reads = Reads(cube).reached(table["depth"].to_numpy())
    table["cost"] = Costs(pilot, question).of_samples(samples, reads)
    return table
