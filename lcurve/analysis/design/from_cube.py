"""A design's inputs, taken from a sweep's results. Nothing here knows a goal or a price."""

import math
from dataclasses import replace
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

STEP = 0.01


def inputs_of(
    cube: xr.Dataset, question: Question, widening: float = own_model.FORECAST_WIDENING
) -> Inputs:
    """For the question's metric, prevalence and `max_N`."""
    cube = with_all_axes(cube)
    metric, pilot = metric_of(cube, question), pilot_of(cube)
    found = Forecaster(at_usable_depths(cube), metric)
    scores = Scores(found.cube, metric)
    models = _models(found)
    with_results = [model for model in models if not found.reason(model)]
    nothing = np.zeros(0)
    inputs = Inputs(
        metric=metric,
        scale=found.scale,
        pilot=pilot,
        candidates=Candidates(pd.DataFrame(), Belief(nothing, nothing, nothing)),
        precisions={},
        max_N=_largest_size(found, with_results, question.max_N),
        folds_planned=cube.sizes["fold"],
        baseline=scores.best_constant,
        pilot_score=np.nan,
        step=STEP,
        confounded=_why_confounded(cube, scores),
        has_covariates=bool(_covariates(cube)),
    )
    if inputs.confounded:
        return inputs
    if not with_results:
        raise InputError(
            f"No finished fold has a value for {metric.describe()}. "
            "Run the sweep further, or choose another metric."
        )

    parts = [_training_sets(found, model, pilot, inputs.max_N, widening) for model in with_results]
    table = pd.concat(parts, ignore_index=True)
    best = table.iloc[best_row(table, inputs.sign)]
    cell = nearest_measured(found.cube, best["model"], None, best["depth"])
    measured = measured_in(cell, metric)
    inputs = replace(
        inputs,
        candidates=_candidates(found, table, measured, pilot, widening),
        pilot_score=float(best["estimate"]),
        step=_step(metric, best["estimate"]),
        notes=_notes(found, models, table, inputs.max_N),
        gains=_gains(found.cube, metric),
    )
    if found.cube.sizes["depth"] < cube.sizes["depth"]:
        inputs = replace(inputs, deepest_allowed=float(found.reads.measured[-1]))
    return _with_validation(inputs, question, measured, cell)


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
    return int(np.lexsort((-sign * table["estimate"], table["extrapolated"]))[0])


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


def _training_sets(
    found: Forecaster, model: int, pilot: Pilot, max_N: int, widening: float
) -> pd.DataFrame:
    """One model's rows of `Candidates.table`, with the forecast's `centre`, `below` and `above`."""
    name, measured = found.models[model], found.sizes(model)
    least_N = _size_for_covariates(found.cube, name, pilot)
    sizes = round_sizes(measured[0], max_N, [*measured, pilot.samples, least_N])
    reads_genes = name not in controls.clinical_models(found.cube)
    depths = found.depths(model) if reads_genes else found.depths(model)[-1:]
    N, depth = np.tile(sizes, len(depths)), np.repeat(depths, len(sizes))

    terms = found.posterior.terms(model, N.astype(float), found.reads.position(depth))
    belief = terms.belief(found.posterior.weights)
    gain_variance = terms.gained(found.posterior.weights).variance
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
        "level_variance": widening**2 * (belief.variance - gain_variance),
        "gain_variance": widening**2 * gain_variance,
    }
    return pd.DataFrame(columns | vars(belief))


def _candidates(
    found: Forecaster, table: pd.DataFrame, measured: Measured, pilot: Pilot, widening: float
) -> Candidates:
    of_belief = ["centre", "below", "above"]
    mean = Belief(*table[of_belief].to_numpy().T)
    patients = pilot.patients_for(table["N"].to_numpy())
    cutoff_variance = own_model.cutoff_variance(measured, patients)
    return Candidates(
        table.drop(columns=of_belief).assign(cutoff_variance=cutoff_variance),
        own_model.own_belief(mean, found.scale, measured, patients, widening),
        _recalls(found.cube, found.metric, table),
    )


def _with_validation(
    inputs: Inputs, question: Question, measured: Measured, cell: xr.Dataset
) -> Inputs:
    ways = {CONSECUTIVE, question.validation_sampling}
    if allows_case_control(measured.metric, measured.outcome) and measured.case_stratum is not None:
        ways.add(CASE_CONTROL)
    stratum = measured.stratum_for(question)
    has_label = stratum is not None and measured.outcome.has_classes
    label = measured.outcome.strata_names[stratum or 0] if has_label else None
    variance = slope_variance(cell, label)
    return replace(
        inputs,
        precisions={way: precisions(measured, question, way) for way in ways},
        slope_variance=None if variance is None else variance * measured.design_effect,
        pilot_risk=None if stratum is None else float(measured.shares[stratum]),
        case_name=None if label is None else str(label),
    )


def _step(metric: Metric, score: float) -> float:
    """An error sets its own scale."""
    if metric.best != 0:
        return STEP
    return 10.0 ** math.floor(math.log10((score or 1) / 10))


def _recalls(cube: xr.Dataset, metric: Metric, table: pd.DataFrame) -> dict[str, Floats]:
    """Each class's expected recall, at the cut-off that the metric sets."""
    classes = [str(name) for name in outcome_of(cube).classes]

    def expected(name: str, **options: Any) -> Floats:
        found = Forecaster(cube, find_metric(cube, name, **options))
        recall = np.full(len(table), np.nan)
        for model, rows in table.groupby("model"):
            if not found.reason(position := found.models.index(model)):
                belief = found.predict(position, rows["N"].to_numpy(), rows["depth"].to_numpy())
                recall[rows.index] = found.scale.value(belief.centre)
        return recall

    if not metric.has_threshold:
        held = [str(name) for name in cube["label"].values] if classes else []
        return {name: expected("recall", label=name) for name in classes if name in held}
    label = str(metric.label)
    others = [name for name in classes if name != label]
    rest = others[0] if len(others) == 1 else f"not {label}"
    if metric.at_specificity is not None:
        sensitivity = expected("sensitivity", label=label, at_specificity=metric.at_specificity)
        return {label: sensitivity, rest: np.full(len(table), metric.at_specificity)}
    specificity = expected("specificity", label=label, at_sensitivity=metric.at_sensitivity)
    return {label: np.full(len(table), metric.at_sensitivity), rest: specificity}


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
