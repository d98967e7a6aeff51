"""Locking the model that a study's design names, with the design's claim."""

from collections.abc import Callable
from dataclasses import replace

import xarray as xr

from lcurve.analysis.design.decision import claim_of
from lcurve.analysis.design.result import Design, Protocol
from lcurve.depths import depth_label, parse_depth
from lcurve.errors import InputError
from lcurve.locked.calls import Limits
from lcurve.locked.locking import lock_model
from lcurve.locked.model import LockedModel
from lcurve.question import Question
from lcurve.sweep.spec import Sweep
from lcurve.text import counted, option

_WHY_NO_STUDY = {
    "trivial": "The study's goal is met by a rule that ignores the data",
    "confounded": "The study's pilot is confounded",
    "undecided": "The study is undecided, and no model is yet clearly better than guessing",
    "out_of_reach": "The study's goal is out of reach",
}


def lock_design(
    sweep: Sweep,
    cube: xr.Dataset,
    asked: Question,
    design: Design | None,
    depth: str | float | None,
    limits: Limits,
    progress: Callable[[float], None] | None,
) -> LockedModel:
    """With no study to follow, the question must name the model, which then carries no claim."""
    protocol = None if design is None else _protocol_to_follow(design)
    if design is None or protocol is None:
        reason = "The study's question has no goal"
        if design is not None:
            reason = _WHY_NO_STUDY[design.verdict]
        remedy = f"Ask another question with `lcurve study` and {option('validate_above')}"
        if design is not None and design.verdict == "undecided":
            remedy = "Add samples and run the study again"
        if asked.model is None:
            raise InputError(
                f"{reason}, so no design names a model. {remedy}, or name a model with "
                f"{option('model')} to lock it without a claim."
            )
        name, claim, caveats = asked.model, None, [f"{reason}, so this model has no claim."]
        depth = "full" if depth is None else depth
    else:
        name, claim, caveats = protocol.model, claim_of(design, protocol), []
        depth = protocol.depth if depth is None else depth
        if design.verdict != "assured":
            caveats.append(_not_assured(design, protocol))

    has_cut_off = asked.at_specificity is not None or asked.at_sensitivity is not None
    operating_point = {
        "label": asked.label if has_cut_off else None,
        "at_specificity": asked.at_specificity,
        "at_sensitivity": asked.at_sensitivity,
    }
    locked = lock_model(sweep, name, depth, limits, operating_point, progress, claim)
    # With an external test set, the cube's cohort is the larger one.
    if sweep.split.test is None and locked.about.fingerprint != cube.attrs["fingerprint"]:
        raise InputError(
            "The data have changed since the study's latest stage, so its design is not about "
            "them. Run the study again first."
        )
    if claim is not None and protocol is not None and (departures := _departures(locked, protocol)):
        claim = replace(claim, chance=None)
        caveats += departures
    return replace(locked, claim=claim, about=locked.about.model_copy(update={"caveats": caveats}))


def _protocol_to_follow(design: Design) -> Protocol | None:
    """One for the claim that was asked for. To settle for a lesser one is the user's choice."""
    return design.protocol or design.closest or design.unlimited


def _not_assured(design: Design, protocol: Protocol) -> str:
    sentence = f"The design is not assured: the verdict is {design.verdict.replace('_', ' ')}."
    if protocol is design.unlimited:
        sentence += " This is the model of a study that costs more than the budget."
    elif protocol.chance is not None:
        sentence += f" This is the model of its best study, whose chance is {protocol.chance:.0%}."
    return sentence


def _departures(locked: LockedModel, protocol: Protocol) -> list[str]:
    """How the model is not the one that the design's chance is about."""
    assert locked.training is not None
    found, trained_on = [], locked.training.samples
    if trained_on < protocol.N:
        found.append(
            f"The design trains on {counted(protocol.N)}, and the cohort has only {trained_on:,}, "
            "so the design's chance of success does not hold for this model. Add the other "
            f"{protocol.N - trained_on:,} to the sheet, run the study again, and fit it then; "
            f"or lock the design for the samples in hand, with {option('max_N', trained_on)}."
        )
    if parse_depth(locked.about.depth) != protocol.depth:
        found.append(
            f"The design's depth is {depth_label(protocol.depth)}, and this model's is "
            f"{locked.about.depth}, so the design's chance of success is not about this model."
        )
    return found
