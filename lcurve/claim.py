"""What a study sets out to show: fixed by its design, locked with its model, then validated."""

from dataclasses import dataclass
from typing import Any

from lcurve.question import CONSECUTIVE, METRIC_OPTIONS

LEVEL = 0.95
"""Of the two-sided interval whose worse end must clear a bar."""


@dataclass(frozen=True, kw_only=True)
class Claim:
    """Plain values only, so that `dataclasses.asdict` gives JSON and `Claim(**it)` takes it back.

    The claim is shown if the score's interval clears `bar` and, at an operating point, that of the
    rate which the cut-off fixes clears `fixed_rate_bar`. With no `bar`, the study only promised to
    measure the score to within `half_width`.
    """

    metric: str
    label: str | None = None
    at_specificity: float | None = None
    at_sensitivity: float | None = None
    prevalence: float | None = None
    horizon: float | None = None
    within_batches: bool = False
    """Whether the score compares patients of the same batch only, as it did in the pilot."""

    bar: float | None = None
    """The question's `validate_above`. For an error, the upper limit must lie below it."""
    fixed_rate_bar: float | None = None
    """For specificity under `at_specificity`, and for sensitivity under `at_sensitivity`."""
    half_width: float | None = None
    target: float | None = None
    chance: float | None = None
    """Of success, as the design stated it."""

    patients: int = 0
    """Those to be assayed in the validation."""
    cases: int | None = None
    """How many of them should be of the class `label`, or have an event."""
    sampling: str = CONSECUTIVE
    sites: int | None = None
    site_sd: float | None = None
    """With `sites`, the score's variance grows by its square over the number of centres."""

    @property
    def metric_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in METRIC_OPTIONS}
