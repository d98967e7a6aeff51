"""A sweep in a few lines, as `plan` and `run` print it."""

import textwrap

import numpy as np

from lcurve.depths import depth_label
from lcurve.sweep.plan import Plan
from lcurve.text import listing

_KINDS = {
    "counts": "read counts, normalised by size factors",
    "linear": "linear values, taken as log2(x + 1)",
    "scaled": "linear values, divided by size factors and taken as log2(x + 1)",
    "proportions": "relative abundances, taken as log2(parts per million + 1)",
    "ready": "values used as they are",
}


def aligned(rows: list[tuple[str, str]]) -> str:
    return "\n".join(
        textwrap.fill(text, 88, initial_indent=f"{name:8}", subsequent_indent=" " * 8,
                      break_long_words=False, break_on_hyphens=False)
        for name, text in rows
    )  # fmt: skip


def outline(plan: Plan) -> list[tuple[str, str]]:
    cohort, group = plan.cohort, plan.sweep.data.group
    samples = f"{len(cohort.samples):,} samples"
    if group:
        samples += f" in {len(set(cohort.groups)):,} groups by {group!r}"
    outcome = cohort.outcome
    cases = zip(outcome.strata_names, np.bincount(outcome.strata), strict=True)
    return [
        ("Cohort", f"{samples}, {len(cohort.genes):,} genes"),
        ("Values", f"{cohort.kind}: {_KINDS[cohort.kind]}"),
        (
            "Classes" if outcome.has_classes else "Outcome",
            ", ".join(f"{name!r} {count:,}" for name, count in cases),
        ),
        ("Models", listing(plan.axes["model"], limit=20)),
        ("N", ", ".join(map(str, plan.sizes))),
        ("Depth", ", ".join(map(depth_label, plan.depths))),
        ("Folds", f"{len(plan.splits):,} ({plan.sweep.split.scheme})"),
    ]
