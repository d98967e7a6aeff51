"""What a design is chosen from: a belief, a population and a validation's variance.

These are plain data. `from_cube.py` takes them from a sweep's results.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from lcurve.analysis.design.precision import Precision
from lcurve.analysis.forecast.belief import Belief
from lcurve.analysis.forecast.scale import Scale
from lcurve.arrays import Floats
from lcurve.outcomes.metric import Metric

# The rounding that a comparison of scores allows for.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Pilot:
    """The samples that the curves were measured on. An external test cohort is not among them."""

    samples: int
    patients: int
    strata: dict[str, int]
    """Samples of each class, or with and without an event. Empty for a numeric outcome."""
    counted_share: float | None
    has_events: bool = False
    source: str | None = None
    """The public cohort that stands in for a pilot."""
    is_simulated: bool = False
    batch: str | None = None
    """The column within whose values scores are taken."""
    was_tested_elsewhere: bool = False
    """Whether the scores are already those of a batch or a cohort that no model had seen."""

    @property
    def is_own(self) -> bool:
        """Whether the lab has these samples, and so could train on them."""
        return self.source is None and not self.is_simulated

    def patients_for(self, samples: ArrayLike) -> Floats:
        """
        >>> Pilot(120, 40, {}, None).patients_for([58, 60]).tolist()
        [20.0, 20.0]
        """
        return np.ceil(np.asarray(samples) * self.patients / self.samples)

    def split(self, samples: int) -> dict[str, int]:
        """Share out a number of samples as the pilot's are, by largest remainder.

        >>> Pilot(3, 3, {"A": 2, "B": 1}, None).split(10)
        {'A': 7, 'B': 3}
        """
        if not self.strata:
            return {}
        cases, remainders = np.divmod(samples * np.array(list(self.strata.values())), self.samples)
        by_remainder = np.argsort(-remainders, kind="stable")
        cases[by_remainder[: samples - cases.sum()]] += 1
        return dict(zip(self.strata, cases.tolist(), strict=True))


@dataclass(frozen=True)
class Candidates:
    """The training sets on offer, and what the model of each is likely to score.

    Attributes
    ----------
    table
        A row for each `model`, `depth` and `N`. `reads` is NaN where none are paid for, as for a
        model that does not `read_genes`. `estimate`, `lower` and `upper` are the forecast of the
        mean score. `level_sd` and `gain_sd` are the parts of its angle's spread that come from the
        pilot's error and from going beyond it. `least_N` is what the model's covariates need, and
        `cutoff_sd` the spread of the angle of the rate that a cut-off fixes.
    own
        The belief about the score of the one model that a study of each row would train.
    recalls
        By class, each row's expected recall.
    """

    table: pd.DataFrame
    own: Belief
    recalls: dict[str, Floats] = field(default_factory=dict)

    def take(self, rows: NDArray[np.intp]) -> "Candidates":
        return Candidates(
            self.table.iloc[rows].reset_index(drop=True),
            Belief(self.own.centre[rows], self.own.below[rows], self.own.above[rows]),
            {name: values[rows] for name, values in self.recalls.items()},
        )


@dataclass(frozen=True)
class Gain:
    """What a model with genes scored, less the model of covariates alone, with its 95% interval."""

    model: str
    N: int
    difference: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Inputs:
    """All that a design needs for one metric and prevalence. It serves any goal at any prices."""

    metric: Metric
    scale: Scale
    pilot: Pilot
    candidates: Candidates
    precisions: dict[str, list[Precision]]
    """By way of sampling the validation set: one for each mix of cases and controls on offer."""
    max_N: int
    folds_planned: int
    baseline: float | None
    """The score of the best rule that ignores the data."""
    pilot_score: float
    """The best forecast within the sizes measured."""
    step: float
    """The least difference in score that matters to a reader."""
    confounded: str = ""
    """Why the pilot supports no design, if it does not. There are then no candidates."""
    notes: tuple[str, ...] = ()
    """Why some models are in no design."""
    has_covariates: bool = False
    gains: dict[str, Gain] = field(default_factory=dict)
    """By model that reads genes, the greatest first."""
    slope_variance: float | None = None
    """That of a calibration slope of 1 in the pilot's population, times the number of patients."""
    pilot_risk: float | None = None
    """The share of cases, or of events, in that population."""
    case_name: str | None = None
    """The class that counts as a case."""
    deepest_allowed: float | None = None
    """The depth beyond which library size gives the outcome away."""

    @property
    def sign(self) -> int:
        return 1 if self.metric.higher_is_better else -1

    @property
    def unit(self) -> float:
        """What a difference of 0.01 is a hundredth of: 1, or the size of an error."""
        return 1.0 if self.metric.high <= 1 else abs(self.pilot_score)

    def lead(self, score: ArrayLike) -> Floats:
        """How much better a score is than the best rule that ignores the data."""
        if self.baseline is None:
            return np.full(np.shape(score), np.inf)
        return self.sign * (np.asarray(score) - self.baseline)

    def rounded(self, score: ArrayLike) -> Floats:
        """To the nearest step, as a reader is told it."""
        return np.floor(np.asarray(score) / self.step + 0.5) * self.step

    def rounded_down(self, score: ArrayLike, step: float) -> Floats:
        """To the next worse multiple of a step."""
        steps = np.floor(self.sign * np.asarray(score) / step + TOLERANCE)
        return np.round(self.sign * steps * step, 12) + 0.0
