"""What a study sets out to show: fixed by its design, locked with its model, then validated."""

from dataclasses import dataclass
from typing import Any

from lcurve.question import CONSECUTIVE, METRIC_OPTIONS

LEVEL = 0.95
"""Of the two-sided interval whose worse end must clear a bar."""


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What a locked model's validation is to show. A study's design gives one to its model.

    The claim is shown if the score's interval clears `bar` and, at an operating point, that of the
    rate which the cut-off fixes clears `fixed_rate_bar`. With no `bar`, the study only promised to
    measure the score to within `half_width`.

    Parameters
    ----------
    metric
        The name of a built-in metric.
    label, at_specificity, at_sensitivity, prevalence, horizon
        The metric's options.
    within_batches
        Whether the score compares patients of the same batch only, as it did in the pilot.
    bar
        The question's `validate_above`. For an error, the upper limit must lie below it.
    fixed_rate_bar
        For specificity under `at_specificity`, and for sensitivity under `at_sensitivity`.
    half_width
        Of the score's 95% interval.
    target, chance
        The design's target for the true score, and its chance of success.
    patients
        Those to be assayed in the validation.
    cases
        How many of them should be of the class `label`, or have an event.
    sampling
        consecutive or case-control.
    sites, site_sd
        The validation's centres, and the SD between them. The score's variance grows by the
        square of `site_sd` over `sites`.

    Examples
    --------
    >>> claim = lcurve.Claim(metric="auc", bar=0.7, patients=120)
    >>> lcurve.fit("sweep.toml", "enet", claim=claim).claim.bar
    0.7
    """

    # Plain values only, so that `dataclasses.asdict` gives JSON and `Claim(**it)` takes it back.
    metric: str
    label: str | None = None
    at_specificity: float | None = None
    at_sensitivity: float | None = None
    prevalence: float | None = None
    horizon: float | None = None
    within_batches: bool = False

    bar: float | None = None
    fixed_rate_bar: float | None = None
    half_width: float | None = None
    target: float | None = None
    chance: float | None = None

    patients: int = 0
    cases: int | None = None
    sampling: str = CONSECUTIVE
    sites: int | None = None
    site_sd: float | None = None

    @property
    def metric_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in METRIC_OPTIONS}
