"""Locking the model that a study's design names."""

from collections.abc import Callable
from typing import Any

import xarray as xr

from lcurve.errors import InputError
from lcurve.locked.calls import Limits
from lcurve.locked.locking import lock_model
from lcurve.locked.model import LockedModel
from lcurve.question import Question
from lcurve.sweep.spec import Sweep
from lcurve.text import option


def lock_design(
    sweep: Sweep,
    cube: xr.Dataset,
    asked: Question,
    design: Any,
    depth: str | float | None,
    limits: Limits,
    progress: Callable[[float], None] | None,
) -> LockedModel:
    """With no design, the question must name the model, which then carries no claim."""
    protocol = None if design is None else design.protocol
    if protocol is None and asked.model is None:
        reason = "has no goal" if design is None else f"is {design.verdict.replace('_', ' ')}"
        raise InputError(
            f"The study's question {reason}, so no design names a model. Ask one that can be "
            f"assured, or name a model with {option('model')} to lock it without a claim."
        )
    name = asked.model if protocol is None else protocol.model
    if depth is None:
        depth = "full" if protocol is None else protocol.depth

    has_cut_off = asked.at_specificity is not None or asked.at_sensitivity is not None
    operating_point = {
        "label": asked.label if has_cut_off else None,
        "at_specificity": asked.at_specificity,
        "at_sensitivity": asked.at_sensitivity,
    }
    claim = None if protocol is None else design.claim
    locked = lock_model(sweep, name, depth, limits, operating_point, progress, claim)
    # With an external test set, the cube's cohort is the larger one.
    if sweep.split.test is None and locked.about.fingerprint != cube.attrs["fingerprint"]:
        raise InputError(
            "The data have changed since the study's latest stage, so its design is not about "
            "them. Run the study again first."
        )
    return locked
