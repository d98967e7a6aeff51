"""What an outcome declares: its sheet columns, its strata, what a cell stores, and its metrics."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lcurve.arrays import Codes, Floats, Indices, Mask
from lcurve.outcomes.metric import Metric
from lcurve.outcomes.predictions import Predictions
from lcurve.outcomes.variables import Variable

Stored = Mapping[str, NDArray[Any]]
Columns = Mapping[str, pd.Series]
"""An outcome's values by key, each indexed by sample and named as in the sheet. A gap is NaN."""


class Sheet(Protocol):
    """A sample sheet, and the ways to read its columns. See `cohort.sheet_reader`."""

    sheet: pd.DataFrame

    def setting(self, key: str) -> Any: ...
    def cells(self, key: str) -> pd.Series: ...
    def known(self, cells: pd.Series) -> pd.Series: ...
    def classes(self, cells: pd.Series) -> pd.Series: ...
    def statuses(self, cells: pd.Series) -> pd.Series: ...
    def numbers(self, cells: pd.Series) -> pd.Series: ...
    def days(self, *columns: pd.Series) -> list[pd.Series]: ...
    def looks_like_dates(self, cells: pd.Series) -> bool: ...
    def date_columns(self) -> list[str]: ...
    def say(self, decision: str) -> None: ...


class TestSet(NamedTuple):
    """The samples that one fold tests."""

    rows: Indices
    is_testable: Mask
    """The samples that any fold may test."""
    has_pairs: bool
    """Whether the scheme's test sets are large enough to rank samples within."""


class Estimators(NamedTuple):
    """Another library's estimators for an outcome."""

    noun: str
    example: str
    mixin: str
    """The class that one derives from."""
    tag: str | None
    """Its `estimator_type` in scikit-learn, if that has one for it."""


class Simulated(NamedTuple):
    """Made-up patients, whose genes follow their labels or their risks."""

    labels: NDArray[np.object_]
    risk: Floats
    risk_sd: float
    """In their population."""
    censored: float


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """What is to be predicted, with its value for each sample."""

    name: ClassVar[str]
    noun: ClassVar[str]
    """As in "a metric for ..."."""
    keys: ClassVar[tuple[str, ...]]
    """The keys of `[data]` that name its columns."""
    has_classes: ClassVar[bool] = False
    held_to_range: ClassVar[str | None] = None
    """The variable of predictions, if these are to stay within the range of the training `y`."""
    predicts_risk: ClassVar[bool] = False
    """An estimator gives a risk, on a scale of its own, and not the outcome's value."""
    estimators: ClassVar[Estimators]
    variables: ClassVar[tuple[Variable, ...]]
    metrics: ClassVar[Mapping[str, Metric]]
    default_metric: ClassVar[str]
    summary_metrics: ClassVar[tuple[str, ...]]
    """Those that a table shows when none is asked for."""
    ranking_metric: ClassVar[str]
    """The one that best tells whether there is any signal."""
    cohort_sd: ClassVar[float] = 0.2
    """How far apart the true scores of different cohorts lie, as the angles of a forecast."""

    y: NDArray[Any]
    """As estimators take it."""

    @staticmethod
    @abstractmethod
    def is_target(y: NDArray[Any]) -> bool:
        """Whether this `y`, as an estimator gets it, is an outcome of this kind."""

    @classmethod
    def strata_of(cls, y: NDArray[Any]) -> Codes:
        return cls(y).strata

    @staticmethod
    def can_train_on(y: NDArray[Any]) -> bool:
        """Whether an inner fold that trains on these samples is worth fitting."""
        return True

    @staticmethod
    @abstractmethod
    def tuning_score(y: NDArray[Any], predicted: NDArray[Any]) -> float:
        """What tuning maximises."""

    @classmethod
    @abstractmethod
    def read_columns(cls, sheet: Sheet) -> Columns: ...

    @classmethod
    def refuse_informative_gaps(cls, sheet: Sheet, columns: Columns) -> None:
        """Stop if one of its columns shows that the gaps in another are not at random."""
        return

    @classmethod
    @abstractmethod
    def from_columns(cls, columns: Columns) -> Self:
        """Of samples that have no gap."""

    @classmethod
    @abstractmethod
    def simulate(cls, patients: Simulated, random: np.random.Generator) -> Stored:
        """Its sheet columns, by key."""

    @classmethod
    @abstractmethod
    def from_stored(cls, read: Callable[[str], NDArray[Any]]) -> Self:
        """The reverse of `stored`."""

    @abstractmethod
    def stored(self) -> Stored:
        """The cube's variables that hold it."""

    @abstractmethod
    def describe(self) -> str:
        """To follow "120 samples"."""

    @abstractmethod
    def check_learnable(self, columns: Mapping[str, str]) -> None:
        """Refuse a cohort that no model can be trained on."""

    @property
    @abstractmethod
    def strata(self) -> Codes:
        """What splits keep in proportion."""

    @property
    @abstractmethod
    def strata_names(self) -> list[str]: ...

    @property
    @abstractmethod
    def contrasts(self) -> pd.DataFrame:
        """Numbers to correlate other things with: a 0/1 column for each class, or one score."""

    @abstractmethod
    def score_fit(
        self, fitted: Any, inputs: tuple[Any, ...], test: TestSet, model: Any
    ) -> dict[str, Any]:
        """A cell's values for `variables`, from what the model makes of the test inputs."""

    @abstractmethod
    def constant_rules(self, batch: Codes) -> Stored:
        """Predictions that use nothing but the batch, by rule and sample.

        The first rule is the one that a model falls back on when it finds nothing.
        """

    @abstractmethod
    def predicted_and_observed(
        self, metric: Metric, tests: Predictions
    ) -> tuple[Floats, NDArray[Any], Floats]:
        """Each test's predicted chance or number, what then happened, and the test's weight."""

    @abstractmethod
    def for_function(self, read: Callable[[str], NDArray[Any]]) -> tuple[Any, Any]:
        """The truth by sample and the predictions by row and test, as users' functions get them."""

    @abstractmethod
    def perfect_prediction(self) -> Stored:
        """The stored predictions of a model that is never wrong, by sample."""

    @abstractmethod
    def is_given_away_by(self, values: NDArray[Any]) -> bool:
        """Whether these values, one for each sample, are the outcome in another form."""

    @property
    def classes(self) -> NDArray[np.object_]:
        return np.array([], dtype=object)

    @property
    def events(self) -> int | None:
        return None

    @property
    def required_strata(self) -> dict[int, str]:
        """Those that every training set must hold, with how a sentence would name them."""
        return {}

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, y=self.y[rows])

    def joined(self, other: Self) -> Self:
        """With an external cohort's samples after its own."""
        return replace(self, y=np.concatenate([self.y, other.y]))

    def checked(self, metric: Any) -> Any:
        """The metric, if its options suit these samples."""
        return metric

    def without_batches(
        self, tests: Predictions, truth: NDArray[Any], predicted: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any], Codes]:
        """What a user's function gets within batches, and the parts that it must get one by one."""
        return truth, predicted, tests.batch

    def batch_weights(self, batch: Codes) -> Floats:
        """How much each sample counts when scores are taken within batches."""
        return (np.bincount(batch)[batch] > 1).astype(float)

    def is_confounded(self, batch: Codes, label: str | None = None) -> bool:
        """Whether batches leave nothing to compare."""
        return len(set(zip(batch.tolist(), self.y.tolist(), strict=True))) == len(set(batch))


def by_name(*metrics: Metric) -> dict[str, Metric]:
    return {metric.name: metric for metric in metrics}


def follows(values: NDArray[Any], numbers: Floats) -> bool:
    """Whether two columns put the samples in one order, or in its reverse."""
    ranks = pd.DataFrame({"values": values, "numbers": numbers}).corr(method="spearman")
    return bool(abs(ranks.to_numpy()[0, 1]) > 0.99)
