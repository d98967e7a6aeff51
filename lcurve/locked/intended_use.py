"""The class, prevalence and horizon at which a validation reports, where the user names none."""

from dataclasses import replace

import numpy as np
from scipy import special

from lcurve.analysis.validation.measures import Use
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.claim import Claim
from lcurve.errors import InputError
from lcurve.locked.calls import check_horizon
from lcurve.locked.model import LockedModel
from lcurve.outcomes.survival import FEWEST_AT_HORIZON, status_at
from lcurve.question import CASE_CONTROL, CONSECUTIVE
from lcurve.text import option, suggestion

STRICT_LEVEL = 0.001
"""Of the two-sided test that consecutive patients come from the stated prevalence."""


def intended_use(
    model: LockedModel,
    patients: ValidationSet,
    *,
    of_class: str | None = None,
    prevalence: float | None = None,
    horizon: float | None = None,
    validation_sampling: str | None = None,
) -> Use:
    """Each is the user's, else the claim's, else the usual one. None of them changes the claim."""
    claim = model.claim or Claim(metric="")
    sampling = validation_sampling or claim.sampling
    if sampling not in (CONSECUTIVE, CASE_CONTROL):
        remedy = suggestion(sampling, (CONSECUTIVE, CASE_CONTROL))
        raise InputError(f"{option('validation_sampling')} is {sampling!r}. {remedy}")
    is_case_control = sampling == CASE_CONTROL
    check_horizon(model.frozen, horizon)

    if not model.classes:
        for name, value in {"of_class": of_class, "prevalence": prevalence}.items():
            if value is not None:
                raise InputError(f"{option(name)} is for a model of classes. Leave it out.")
        time = _horizon(model, patients, claim.horizon, horizon)
        is_chosen = time is not None and horizon is None and claim.horizon is None
        return Use(horizon=time, is_case_control=is_case_control, is_horizon_chosen=is_chosen)

    label = _class_to_find(model, of_class)
    if prevalence is None and label == _class_to_find(model, None):
        prevalence = claim.prevalence
    if label is None and (prevalence is not None or is_case_control):
        raise InputError(f"Say which class the cases are of, with {option('of_class')}.")
    if prevalence is None and is_case_control:
        prevalence = training_share(model, str(label))
    if prevalence is not None:
        outcome = patients.outcome
        outcome.metrics["ppv"].with_options(outcome, prevalence=prevalence)  # checks its range
    return Use(label, prevalence, is_case_control=is_case_control)


def checked_against_prevalence(use: Use, eligible: ValidationSet) -> Use:
    """Patients whose share of cases the prevalence rules out are like a case-control sample."""
    if use.prevalence is None or use.is_case_control:
        return use
    is_case = eligible.is_of_class(use.label)
    cases = eligible.count_patients(is_case)
    controls = eligible.count_patients(~is_case)
    total = cases + controls
    chance_of_so_few = special.bdtr(cases, total, use.prevalence)
    chance_of_so_many = special.bdtr(controls, total, 1 - use.prevalence)
    if 2 * min(chance_of_so_few, chance_of_so_many) >= STRICT_LEVEL:
        return use
    return replace(use, is_case_control=True, unexpected_share=cases / total)


def training_share(model: LockedModel, label: str) -> float:
    sizes = model.about.class_sizes
    return sizes[label] / sum(sizes.values())


def _class_to_find(model: LockedModel, named: str | None) -> str | None:
    """Of two classes, it is by default the rarer in training. Of more, there need be none."""
    if named is not None:
        if str(named) not in model.classes:
            raise InputError(
                f"{named!r} is not a class of this model. {suggestion(named, model.classes)}"
            )
        return str(named)
    if model.claim is not None and model.claim.label is not None:
        return model.claim.label
    if model.threshold is not None:
        return model.threshold.label
    sizes = model.about.class_sizes
    return min(sizes, key=sizes.__getitem__) if len(sizes) == 2 else None


def _horizon(
    model: LockedModel, patients: ValidationSet, claimed: float | None, given: float | None
) -> float | None:
    """By default the median time of the events, if enough patients lie on each side of it."""
    baseline, outcome = model.frozen.fitted.baseline_hazard, patients.outcome
    if baseline is None:
        return None
    if claimed is not None and not _supports(patients, claimed):
        raise InputError(
            f"The claim is about the events by time {claimed:g}. That takes {FEWEST_AT_HORIZON} "
            f"events by then, and {FEWEST_AT_HORIZON} patients followed past it. Check that times "
            "are in the training sheet's unit, or wait for more follow-up."
        )
    if given is not None:
        return outcome.metrics["auc"].with_options(outcome, horizon=given).horizon
    if claimed is not None:
        return claimed
    median = float(f"{np.median(outcome.y['time'][outcome.y['event']]):.2g}")
    last_training_event = baseline[0][-1]
    return median if median <= last_training_event and _supports(patients, median) else None


def _supports(patients: ValidationSet, horizon: float) -> bool:
    is_case, is_control = status_at(patients.outcome.y, horizon)
    return bool(min(is_case.sum(), is_control.sum()) >= FEWEST_AT_HORIZON)
