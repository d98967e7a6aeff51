"""A design as data. The terminal, the page, the paragraph and `fit` read it, and decide nothing."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from lcurve.analysis.design.inputs import Gain, Inputs
from lcurve.claim import Claim
from lcurve.depths import depth_label
from lcurve.question import Question

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["assured", "undecided", "out_of_reach", "trivial", "confounded"]
Lead = Literal["protocol", "budget", "sites", "next_stage", "fallback", "nothing"]


@dataclass(frozen=True)
class Cost:
    """The parts of a study's cost. Without prices, each counts new samples."""

    training: float
    """Of the new training samples."""
    validation: float
    centres: float
    fixed: float
    pilot_credit: float
    """What the pilot's samples would have cost. It is no part of the total."""

    @property
    def total(self) -> float:
        return self.fixed + self.centres + self.training + self.validation


@dataclass(frozen=True)
class ValidationPlan:
    """The further patients on whom the locked model is tested, with one sample each."""

    patients: int
    """Those who are assayed."""
    cases: int | None
    """How many of them are expected to be of the class, or to have an event."""
    recruited: int
    """The consecutive patients from whom they come: more, in a case-control sample."""
    sampling: str
    half_width: float
    """Of the score's interval: as was asked for or, with a bar to clear, as is expected."""
    slope_half_width: float | None
    """Of the calibration slope's interval."""
    patients_for_calibration: int | None
    """The consecutive patients that Riley's criteria for calibration ask for."""


@dataclass(frozen=True)
class Protocol:
    """One study of a `Design`: what is trained on what, how it is validated, and its prospects.

    Parameters
    ----------
    model, N, depth
        The model, its training samples, and the depth that they are sequenced to.
    reads
        Counted reads for each sample; NaN if none are paid for.
    reads_genes
        False for a model of covariates alone.
    new_samples
        The training samples that are not yet paid for.
    to_recruit
        New patients in all, for training and validation, with those whose samples will fail.
    validation
        The further `patients` who are assayed, the `cases` among them and the number `recruited`;
        None if there is no validation.
    cost
        The `total`, and its parts `training`, `validation`, `centres` and `fixed`.
    target, bar
        The goals that `chance` is about.
    chance
        That this study's own model meets `target`, and its validation clears `bar`.
    estimate, lower, upper
        The forecast of the mean score, and its 95% interval.
    assured
        The score that this study's own model meets with the chance `assurance`.
    is_extrapolated
        Whether `N` lies outside the sizes that were measured.
    is_sized_by_covariates
        Whether fewer samples would do, but for Riley's criterion for the covariates.
    folds
        The finished folds on which the forecast rests.
    recalls
        Each class's expected recall.

    Examples
    --------
    >>> protocol = lcurve.open_study("my-study").design(validate_above=0.7).protocol
    >>> protocol.bar, protocol.chance >= 0.8
    (0.7, True)
    """

    model: str
    N: int
    depth: float
    reads: float
    reads_genes: bool
    new_samples: int
    to_recruit: int
    validation: ValidationPlan | None
    cost: Cost
    target: float | None
    bar: float | None
    chance: float | None
    estimate: float
    lower: float
    upper: float
    assured: float
    is_extrapolated: bool
    is_sized_by_covariates: bool
    folds: int
    recalls: dict[str, float]


@dataclass(frozen=True)
class NextStage:
    """A larger pilot, after which the question is asked again."""

    samples: int
    new_samples: int
    to_recruit: int
    depth: float
    reads: float
    cost: float
    chance: float
    """That the verdict is then assured or out of reach."""


@dataclass(frozen=True)
class NewSite:
    """A scenario, outside the chance: the score at one centre that gave no training samples."""

    estimate: float
    lower: float
    upper: float
    site_sd: float


@dataclass(frozen=True, repr=False)
class Design:
    """The answer to one question, from `Study.design`. Each study in it is a `Protocol`, or None.

    Parameters
    ----------
    verdict
        assured, undecided, out_of_reach, trivial or confounded.
    question
        The options that were asked, with their defaults.
    inputs
        What the decision took from the pilot. Its parts may change in any release.
    lead
        What the answer starts with: the `protocol`, the `budget` or the `sites` that stand in its
        way, the `next_stage`, the `fallback`, or `nothing`.
    protocol
        The study to run, if the verdict is assured.
    even_odds
        The cheapest study with an even chance.
    closest
        If none is assured, the study with the best chance within the budget.
    unlimited
        The cheapest assured study, if only the budget stands in its way.
    fallback
        If none is assured, the cheapest study for the best lesser claim that is.
    case_control
        The same aim with a case-control validation, if that saves many assays.
    clinical
        The same aim with the covariates alone, if that is assured too.
    in_hand
        The same aim with no new training samples, if that is assured too.
    next_stage
        If undecided, the larger pilot that fits the budget.
    fewest_sites
        With `sites`, the fewest with which any study is assured.
    cheapest
        The cost of the cheapest study, whatever its chance.
    new_site
        A scenario, outside the chance: the score at a centre that gave no training samples.
    gain
        With covariates, what the genes add to them.
    claim
        What `protocol` sets out to show.

    Examples
    --------
    >>> design = lcurve.open_study("my-study").design(validate_above=0.7)
    >>> design.verdict, design.claim.bar
    ('assured', 0.7)
    """

    verdict: Verdict
    question: Question
    inputs: Inputs = field(compare=False)
    lead: Lead = "nothing"
    protocol: Protocol | None = None
    even_odds: Protocol | None = None
    closest: Protocol | None = None
    unlimited: Protocol | None = None
    fallback: Protocol | None = None
    case_control: Protocol | None = None
    clinical: Protocol | None = None
    in_hand: Protocol | None = None
    next_stage: NextStage | None = None
    fewest_sites: int | None = None
    cheapest: float | None = None
    new_site: NewSite | None = None
    gain: Gain | None = None
    claim: Claim | None = None

    def __repr__(self) -> str:
        return f"Design(verdict={self.verdict!r}, protocol={self.protocol!r})"

    @property
    def proposed(self) -> Protocol | None:
        """The study that the answer leads with, if it leads with one."""
        by_lead = {"protocol": self.protocol, "budget": self.unlimited, "fallback": self.fallback}
        return by_lead.get(self.lead)

    @property
    def table(self) -> "pd.DataFrame":
        """As `cube.lcurve.design` gives it."""
        from lcurve.analysis.design.table import design_table

        return design_table(self)

    def as_record(self) -> dict[str, Any]:
        """Plain values for JSON, with the metric by name and full depth as "full"."""
        question = replace(self.question, metric=self.inputs.metric.name)
        record = asdict(replace(self, question=question, inputs=None))  # type: ignore[arg-type]
        del record["inputs"]
        return {name: _plain(name, value) for name, value in record.items()}


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(key, inner) for key, inner in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return depth_label(value) if name == "depth" else None
    return value
