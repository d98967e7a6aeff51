"""A locked model in words: what it is, what it needs, and what it is to show."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from lcurve.claim import LEVEL, Claim
from lcurve.locked.model import LockedModel
from lcurve.outcomes import OUTCOMES
from lcurve.question import CASE_CONTROL
from lcurve.text import counted, joined, listing, option

MOST_GENES_NAMED = 10


def describe_model(model: LockedModel) -> list[str]:
    parts = (_fit, _weights, _needs, _claim)
    return [*(sentence for part in parts for sentence in part(model)), *model.about.caveats]


def _fit(model: LockedModel) -> Iterator[str]:
    about = model.about
    sizes = ", ".join(f"{name} {size:,}" for name, size in about.class_sizes.items())
    classes = f" ({sizes})" if sizes else ""
    depth = "" if about.depth == "full" else f", thinned to {about.depth} reads"
    yield f"Fitted {about.name!r} on {about.trained_on}{classes}{depth}."
    settings = [
        f"{name} = {value:.4g}" if type(value) is float else f"{name} = {value}"
        for name, value in about.tuned.items()
    ]
    if settings:
        yield f"Settings: {', '.join(settings)}."
    if model.frozen.fitted.grid_edge:
        yield "A setting lies at the edge of its grid; a wider grid may do better."
    if point := model.threshold:
        yield (
            f"It calls {point.label} above a probability of {point.probability:.4g}. "
            f"Held out, that gave sensitivity {point.sensitivity:.2f} "
            f"and specificity {point.specificity:.2f}."
        )


def _weights(model: LockedModel) -> Iterator[str]:
    genes = model.weighted_genes
    if not genes and not model.covariates:
        yield "No gene has a weight, so it gives every sample the same prediction."
    elif not genes:
        yield "No gene has a weight: it predicts from the covariates alone, and needs no assay."
    elif model.coefficients is None:
        yield f"It uses {counted(genes, 'gene')}: {listing(genes, MOST_GENES_NAMED)}."
    else:
        have = "has a weight" if len(genes) == 1 else "have a weight, the strongest first"
        strongest = listing(_by_strength(model, model.coefficients), MOST_GENES_NAMED)
        yield f"{counted(genes, 'gene')} {have}: {strongest}."


def _by_strength(model: LockedModel, coefficients: pd.DataFrame) -> list[str]:
    """The weighted genes, by how far a score moves over each one's training range."""
    seen, genes = model.frozen.training_range, model.weighted_genes
    selected = pd.Index(model.cohort_genes)[seen.selected]
    spans = pd.Series(seen.highest - seen.lowest, selected)
    of_genes = coefficients.iloc[1 : 1 + len(genes)]  # they follow the intercept
    strengths = of_genes.abs().max(axis=1) * spans.reindex(of_genes.index)
    return strengths.sort_values(ascending=False, kind="stable").index.tolist()


def _needs(model: LockedModel) -> Iterator[str]:
    limits, n_selected, rules = model.limits, model.frozen.n_selected, []
    if model.genes:
        need = f"It needs {counted(model.genes, 'gene')}, with values = {model.about.values!r}"
        has_size_factor = model.size_factor_reference is not None
        if has_size_factor and len(model.genes) > len(model.weighted_genes):
            need += ", since all of them inform a sample's size factor"
        yield f"{need}."
        most = limits.missing_allowed(n_selected)
        rules.append(f"more than {most:,} of the {n_selected:,} selected genes are missing")
    if reads := model.frozen.training_range.least_reads:
        rules.append(f"it has fewer than {reads:,.0f} counted reads")
    if model.covariates:
        yield f"It needs a sheet with the covariates {listing(model.covariates, 20)}."
        most = limits.max_missing_covariates
        lacking = f"more than {counted(most, 'covariate')}" if most else "a covariate"
        rules.append(f"it lacks {lacking}")
    if least := limits.min_probability:
        rules.append(f"its class has a probability below {least:g}")
    if rules:
        yield f"A sample gets no prediction if {', or if '.join(rules)}."
    yield from _gaps_in_training(model)


def _gaps_in_training(model: LockedModel) -> Iterator[str]:
    if model.training is None or model.limits.max_missing_covariates:
        return
    gaps = [
        f"{each.name!r} for {each.missing:,}"
        for each in model.training.characteristics
        if each.missing and not each.is_outcome and each.name in model.covariates
    ]
    if gaps:
        yield (
            f"The training sheet itself lacks {joined(gaps)} of its samples. If new samples will "
            f"have such gaps too, allow them now with {option('max_missing_covariates')}."
        )


def _claim(model: LockedModel) -> Iterator[str]:
    if (claim := model.claim) is None:
        return
    declared = OUTCOMES[model.about.outcome].metrics.get(claim.metric)
    title, side = claim.metric, "above"
    if declared is not None:
        options = {name: it for name, it in claim.metric_options.items() if name in declared.takes}
        title = replace(declared, **options).describe()
        side = "above" if declared.higher_is_better else "below"
    if claim.within_batches:
        title += " within batches"

    interval = f"{LEVEL:.0%} interval"
    if claim.bar is not None:
        aim = f"the {interval} of the {title} will lie {side} {claim.bar:g}"
    elif claim.half_width is not None:
        aim = f"the {title} will be measured to within ±{claim.half_width:g}"
    else:
        aim = f"the {title} will be measured"
    if claim.fixed_rate_bar is not None:
        rate = "specificity" if claim.at_specificity is not None else "sensitivity"
        aim += f", and the {interval} of the {rate} will lie above {claim.fixed_rate_bar:g}"
    yield f"Its claim, now fixed in the file: in {_validation(claim)}, {aim}."
    if claim.target is not None:
        yield f"The design's target is {claim.target:g}."


def _validation(claim: Claim) -> str:
    if not claim.patients:
        return "new patients"
    patients = counted(claim.patients, "new patient")
    if claim.sampling == CASE_CONTROL:
        patients = f"a case-control sample of {patients}"
    if claim.sites:
        patients += f" from {counted(claim.sites, 'centre')}"
    if claim.cases:
        kind = "with the event" if claim.label is None else claim.label
        patients += f" (about {claim.cases:,} {kind})"
    return patients
