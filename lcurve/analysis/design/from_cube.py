"""A design's inputs, taken from a sweep's results. Nothing here knows a goal or a price."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lcurve.analysis.cube_access import origin_of, outcome_of, scheme_of, values_of, with_all_axes
from lcurve.analysis.design import own_model, riley
from lcurve.analysis.design.inputs import Candidates, Gain, Inputs, Pilot
from lcurve.analysis.design.measured import (
    measured_in,
    metric_of,
    nearest_measured,
    slope_variance,
)
from lcurve.analysis.design.variances import Measured, allows_case_control, precisions
from lcurve.analysis.families import candidates, identities
from lcurve.analysis.findings import batches, confounding, counted_share
from lcurve.analysis.forecast.belief import Belief
from lcurve.analysis.forecast.forecasts import (
    FURTHEST,
    Forecaster,
    at_usable_depths,
    parse_sizes,
    round_sizes,
)
from lcurve.analysis.scores import controls
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.selection import find_metric
from lcurve.arrays import Floats
from lcurve.claim import LEVEL
from lcurve.errors import InputError
from lcurve.models.registry import METHODS
from lcurve.outcomes.metric import Metric
from lcurve.question import CASE_CONTROL, CONSECUTIVE, Question
from lcurve.store.schema import attribute
from lcurve.sweep.splits import Scheme
from lcurve.text import joined, listing, option
from lcurve.ties import first_greatest

Cell = tuple[str, float]
"""A model and a depth."""

STEP = 0.01
# An error is told in steps of a power of ten, of which it has at least this many.
FEWEST_STEPS = 30
# What a decision rests on is rounded, so that every processor, and the report's planner, decide
# alike. That moves a chance by a thousandth at most.
CENTRE_DECIMALS = 5
SPREAD_DECIMALS = 4


def inputs_of(
    cube: xr.Dataset, question: Question, widening: float = own_model.FORECAST_WIDENING
) -> Inputs:
    """For the question's metric, prevalence and `max_N`."""
    return CubeInputs(cube, widening).for_question(question)


class CubeInputs:
    """Serves many questions about one cube, and forecasts each metric only once."""

    def __init__(self, cube: xr.Dataset, widening: float = own_model.FORECAST_WIDENING) -> None:
        self.cube, self.widening = with_all_axes(cube), widening
        self.usable, self.pilot = at_usable_depths(self.cube), pilot_of(self.cube)
        self._forecaster = cache(partial(Forecaster, self.usable, known={}))
        self._largest_cell = cache(self._find_largest_cell)
        self._expected = cache(self._forecast_at)
        self._for_metric = cache(self._without_validation)
        self._slope_variance = cache(self._measure_slope_variance)
        self._least_N = cache(partial(_size_for_covariates, self.usable, pilot=self.pilot))

    def for_question(self, question: Question) -> Inputs:
        inputs, measured, cell = self._for_metric(metric_of(self.cube, question), question.max_N)
        if measured is None:
            return inputs
        outcome, stratum = measured.outcome, measured.stratum_for(question)
        ways = {CONSECUTIVE, question.validation_sampling}
        if stratum is not None and allows_case_control(measured.metric, outcome):
            ways.add(CASE_CONTROL)
        case_name = None
        if stratum is not None and outcome.has_classes:
            case_name = str(outcome.strata_names[stratum])
        variance = self._slope_variance(cell, case_name)
        return replace(
            inputs,
            precisions={way: precisions(measured, question, way) for way in sorted(ways)},
            slope_variance=None if variance is None else variance * measured.design_effect,
            pilot_risk=None if stratum is None else float(measured.shares[stratum]),
            case_name=case_name,
        )

    def _without_validation(
        self, metric: Metric, max_N: int | None
    ) -> tuple[Inputs, Measured | None, Cell]:
        """With what was measured in the best model's cell, and where that is."""
        found = self._forecaster(metric)
        scores, models = Scores(found.cube, metric), _models(found)
        with_results = [model for model in models if not found.reason(model)]
        nothing = np.zeros(0)
        inputs = Inputs(
            metric=metric,
            scale=found.scale,
            pilot=self.pilot,
            candidates=Candidates(pd.DataFrame(), Belief(nothing, nothing, nothing)),
            precisions={},
            max_N=_largest_size(found, with_results, max_N),
            folds_planned=self.cube.sizes["fold"],
            baseline=scores.best_constant,
            pilot_score=np.nan,
            step=STEP,
            confounded=_why_confounded(self.cube, scores),
            has_covariates=bool(_covariates(self.cube)),
        )
        if inputs.confounded:
            return inputs, None, ("", np.nan)
        if not with_results:
            raise InputError(
                f"No finished fold has a value for {metric.describe()}. "
                "Run the sweep further, or choose another metric."
            )

        parts = [self._training_sets(found, model, inputs.max_N) for model in with_results]
        table = pd.concat(parts, ignore_index=True)
        best = table.iloc[best_row(table, inputs.sign)]
        cell = str(best["model"]), float(best["depth"])
        measured = measured_in(self._largest_cell(cell), metric)
        inputs = replace(
            inputs,
            candidates=self._candidates(found, table, measured),
            pilot_score=float(best["estimate"]),
            step=_step(metric, best["estimate"]),
            notes=_notes(found, models, table, inputs.max_N),
            gains=_gains(found.cube, metric),
        )
        if self.usable.sizes["depth"] < self.cube.sizes["depth"]:
            inputs = replace(inputs, deepest_allowed=float(found.reads.measured[-1]))
        return inputs, measured, cell

    def _find_largest_cell(self, cell: Cell) -> xr.Dataset:
        model, depth = cell
        return nearest_measured(self.usable, model, None, depth)

    def _measure_slope_variance(self, cell: Cell, label: str | None) -> float | None:
        return slope_variance(self._largest_cell(cell), label)

    def _training_sets(self, found: Forecaster, model: int, max_N: int) -> pd.DataFrame:
        """One model's rows of `Candidates.table`, with the forecast's belief."""
        name, measured = found.models[model], found.sizes(model)
        least_N = self._least_N(name)
        sizes = round_sizes(measured[0], max_N, [*measured, self.pilot.samples, least_N])
        reads_genes = name not in controls.clinical_models(found.cube)
        depths = found.depths(model) if reads_genes else found.depths(model)[-1:]
        N, depth = np.tile(sizes, len(depths)), np.repeat(depths, len(sizes))

        terms = found.posterior.terms(model, N.astype(float), found.reads.position(depth))
        belief = terms.belief(found.posterior.weights)
        gain_variance = terms.gained(found.posterior.weights).variance
        level_variance = np.maximum(belief.variance - gain_variance, 0)
        estimate, lower, upper = belief.interval(found.scale, LEVEL)
        columns = {
            "model": name,
            "N": N,
            "depth": depth,
            "reads": found.reads.reached(depth) if reads_genes else np.nan,
            "reads_genes": reads_genes,
            "extrapolated": found.is_outside(model, N, depth),
            "folds": found.folds(model),
            "beats_chance": found.posterior.beats_chance(model),
            "least_N": least_N,
            "estimate": estimate,
            "lower": lower,
            "upper": upper,
            "level_sd": (self.widening * np.sqrt(level_variance)).round(SPREAD_DECIMALS),
            "gain_sd": (self.widening * np.sqrt(gain_variance)).round(SPREAD_DECIMALS),
        }
        return pd.DataFrame(columns | vars(belief))

    def _candidates(self, found: Forecaster, table: pd.DataFrame, measured: Measured) -> Candidates:
        of_belief = ["centre", "below", "above"]
        mean = Belief(*table[of_belief].to_numpy().T)
        patients = self.pilot.patients_for(table["N"].to_numpy())
        own = own_model.own_belief(mean, found.scale, measured, patients, self.widening)
        cutoff_sd = np.sqrt(own_model.cutoff_variance(measured, patients))
        return Candidates(
            table.drop(columns=of_belief).assign(cutoff_sd=cutoff_sd.round(SPREAD_DECIMALS)),
            Belief(
                own.centre.round(CENTRE_DECIMALS),
                own.below.round(SPREAD_DECIMALS),
                own.above.round(SPREAD_DECIMALS),
            ),
            self._recalls(found.metric, table),
        )

    def _recalls(self, metric: Metric, table: pd.DataFrame) -> dict[str, Floats]:
        """Each class's expected recall, at the cut-off that the metric sets."""
        classes = [str(name) for name in outcome_of(self.cube).classes]
        of_models = [
            (model, rows.index, tuple(rows["N"].tolist()), tuple(rows["depth"].tolist()))
            for model, rows in table.groupby("model")
        ]

        def expected(name: str, **options: Any) -> Floats:
            wanted = find_metric(self.cube, name, **options)
            recall = np.full(len(table), np.nan)
            for model, positions, sizes, depths in of_models:
                recall[positions] = self._expected(wanted, model, sizes, depths)
            return recall

        if not metric.has_threshold:
            held = [name for name in classes if name in self.cube["label"].values]
            return {name: expected("recall", label=name) for name in held}
        label = str(metric.label)
        others = [name for name in classes if name != label]
        rest = others[0] if len(others) == 1 else f"not {label}"
        if metric.at_specificity is not None:
            found = expected("sensitivity", label=label, at_specificity=metric.at_specificity)
            return {label: found, rest: np.full(len(table), metric.at_specificity)}
        cleared = expected("specificity", label=label, at_sensitivity=metric.at_sensitivity)
        return {label: np.full(len(table), metric.at_sensitivity), rest: cleared}

    def _forecast_at(
        self, metric: Metric, model: str, sizes: tuple[int, ...], depths: tuple[float, ...]
    ) -> Floats:
        found = self._forecaster(metric)
        position = found.models.index(model)
        if found.reason(position):
            return np.full(len(sizes), np.nan)
        return found.scale.value(found.predict(position, sizes, np.array(depths)).centre)


def pilot_of(cube: xr.Dataset) -> Pilot:
    scheme, outcome, origin = scheme_of(cube), outcome_of(cube), origin_of(cube)
    is_external = values_of(cube, "is_test").any(axis=0) & scheme.has_one_test_set
    counts = np.bincount(outcome.strata[~is_external], minlength=len(outcome.strata_names))
    strata = {}
    if outcome.has_classes or outcome.events is not None:
        strata = dict(zip(map(str, outcome.strata_names), counts.tolist(), strict=True))
    batch = None
    if batches(cube) is not None:
        batch = str(_data_settings(cube).get("batch") or "batch")
    return Pilot(
        samples=int((~is_external).sum()),
        patients=len(set(cube["group"].values[~is_external])),
        strata=strata,
        counted_share=counted_share(cube),
        has_events=outcome.events is not None,
        source=origin.source,
        is_simulated=origin.is_simulated,
        batch=batch,
        was_tested_elsewhere=scheme.scope != Scheme.scope,
    )


def best_row(table: pd.DataFrame, sign: int) -> int:
    """Of the best forecast within the sizes measured."""
    is_measured = ~table["extrapolated"] | table["extrapolated"].all()
    return int(first_greatest((sign * table["estimate"]).where(is_measured).to_numpy()))


def _models(found: Forecaster) -> list[int]:
    """Those that are no controls, in the order of their names."""
    models = [model for model, is_control in enumerate(found.curves.is_control) if not is_control]
    if not models:
        raise InputError(
            f"The cube holds only control models ({listing(found.models)}), which are never "
            "recommended. Include a model without permute or corrupt."
        )
    return sorted(models, key=found.models.__getitem__)


def _largest_size(found: Forecaster, models: list[int], max_N: int | None) -> int:
    sizes = np.concatenate([found.sizes(model) for model in models] or [found.cube["N"].values])
    if max_N is None:
        return FURTHEST * int(sizes.max())
    limit = int(parse_sizes(max_N, option("max_N"), int(sizes.max()))[-1])
    if limit < sizes.min():
        raise InputError(
            f"{option('max_N')} is {max_N}, below the smallest size measured. "
            f"Give {sizes.min()} or more."
        )
    return limit


def _step(metric: Metric, score: float) -> float:
    """An error sets its own scale."""
    if metric.best != 0:
        return STEP
    return 10.0 ** math.floor(math.log10((score or 1) / FEWEST_STEPS))


def _size_for_covariates(cube: xr.Dataset, model: str, pilot: Pilot) -> int:
    """By Riley's shrinkage criterion, if the model leaves covariates unpenalised; else 0."""
    identity = identities(cube)[model]
    recipe = METHODS.get(str(identity.get("method")))
    reads_covariates = "covariates" in (identity.get("inputs") or [])
    if not (reads_covariates and recipe is not None and recipe.has_free_covariates):
        return 0
    # Cubes of earlier releases record only the columns, of which each has at least one parameter.
    parameters = attribute(cube, "cohort").get("covariate_parameters", len(_covariates(cube)))
    outcome, cell = outcome_of(cube), nearest_measured(cube, model, None, None)
    score = np.nan_to_num(Scores(cell, find_metric(cell, outcome.ranking_metric)).estimate.item())
    if outcome.has_classes:
        parameters *= len(outcome.classes) - 1
        explained = riley.explained_from_auc(score, min(pilot.strata.values()) / pilot.samples)
    elif outcome.events is not None:
        explained = riley.explained_from_concordance(score, pilot.strata["event"] / pilot.samples)
    else:
        explained = score
    patients = riley.size_for_shrinkage(parameters, explained)
    return math.ceil(patients * pilot.samples / pilot.patients)


def _gains(cube: xr.Dataset, metric: Metric) -> dict[str, Gain]:
    """At the deepest depth that a design may use."""
    has_both = 0 < len(controls.clinical_models(cube)) < len(candidates(cube))
    if not has_both or metric.low < metric.best < metric.high:
        return {}
    table = controls.added_value(cube.isel(depth=[-1]), metric).dropna(subset=["lower"])
    table = table.sort_values("difference", ascending=not metric.higher_is_better, kind="stable")
    return {
        row.model: Gain(row.model, int(row.N), row.difference, row.lower, row.upper)
        for row in table.itertuples()
    }


def _notes(
    found: Forecaster, models: list[int], table: pd.DataFrame, max_N: int
) -> tuple[str, ...]:
    notes = [
        f"{found.models[model]} has no design: {found.reason(model)}."
        for model in models
        if found.reason(model)
    ]
    if unclear := sorted(set(table.loc[~table["beats_chance"], "model"])):
        notes.append(f"The pilot cannot tell {joined(unclear, 'or')} from chance.")
    too_few = table[table["beats_chance"] & (table["least_N"] > max_N)].drop_duplicates("model")
    notes += [
        f"{row.model} has no design: its covariates would need {row.least_N:,} training samples."
        for row in too_few.itertuples()
    ]
    return tuple(notes)


def _why_confounded(cube: xr.Dataset, scores: Scores) -> str:
    if (finding := confounding(cube)) is not None:
        return finding.sentence
    if scores.is_confounded:
        return (
            f"No batch holds what {scores.metric.describe()} must compare, so a batch cannot be "
            "told from the outcome. Add samples so that each batch holds every kind of outcome."
        )
    return ""


def _data_settings(cube: xr.Dataset) -> dict[str, Any]:
    return dict(attribute(cube, "sweep").get("data", {})) if "sweep" in cube.attrs else {}


def _covariates(cube: xr.Dataset) -> list[str]:
    return list(_data_settings(cube).get("covariates") or [])
