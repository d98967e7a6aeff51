# Written by `make stub` from the accessor's signatures. Do not edit.
# ruff: noqa: E501, I001
# fmt: off

from collections.abc import Callable, Iterable
from lcurve.outcomes.metric import Metric
from lcurve.report.tables import Answer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from os import PathLike
from pandas import DataFrame
from typing import Any
from xarray import Dataset

class Cube(Dataset):
    """A sweep's results, or a selection from them."""
    __slots__ = ()
    @property
    def lcurve(self) -> CubeAccessor: ...

class CubeAccessor:
    @property
    def explain(self) -> Explained:
        """The same analyses as the terminal and the report word them."""
    def summary(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Dataset:
        """Estimates and intervals over (model, N, depth), and label for a per-class metric without one."""
    def baseline(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None,
        label: str | None = None, *, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None,
    ) -> float | None:
        """The score of a rule that ignores the data, such as always calling the commonest class."""
    def best_of(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        N: int | str | None = None, depth: float | str | None = None, level: float = 0.95,
        label: Any = None, at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> Dataset:
        """The best model's score, less what it gained by being picked as the best."""
    def compare(
        self, first: Any, second: Any,
        metric: str | Metric | Callable[[Any, Any], Any] | None = None, *, along: str = 'model',
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Dataset:
        """The metric of `first` minus that of `second`, over the folds that both have finished."""
    def above_chance(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, depth: float | str | None = None,
    ) -> DataFrame:
        """For each model and depth, the first N from which it beats its permuted-label control."""
    def added_value(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None, assurance: float = 0.8,
        sample_cost: float | None = None, million_reads_cost: float = 0.0,
        counted_share: float | None = None, patient_cost: float = 0.0, failure_rate: float = 0.0,
        currency: str = '', depth: float | str | None = None,
    ) -> DataFrame:
        """What genes add to the covariates alone, from which N that is clear, and at what cost."""
    def tolerance(
        self, threshold: float, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, N: int | str | None = None, depth: float | str | None = None,
    ) -> DataFrame:
        """How many genes can fail in a sample before the score is worse than `threshold`."""
    def vary(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, N: int | str | None = None, depth: float | str | None = None,
    ) -> DataFrame:
        """The score at each value of a varied setting, for each family, size and depth."""
    def smallest(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        margin: float | None = None, level: float = 0.95, label: Any = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> DataFrame:
        """The smallest value of a varied setting, such as a panel's size, that scores near the best."""
    def forecast(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        N: int | str | Iterable[int | str] | None = None,
        depth: str | float | Iterable[str | float] | None = None, level: float = 0.95,
        model: str | None = None, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None,
    ) -> Dataset:
        """What each model would score at other sizes and depths."""
    def backtest(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        hide: int | None = None, level: float = 0.95, model: str | None = None, label: Any = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> Dataset:
        """Hide the largest sizes, forecast them from the rest, and compare with what was measured."""
    def plateau(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        margin: float | None = None, assurance: float = 0.8, model: str | None = None,
        label: Any = None, at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> DataFrame:
        """Where each curve levels off, and the size and depth that are enough."""
    def design(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
        validate_above: float | None = None, target: float | None = None,
        budget: float | None = None, assurance: float = 0.8, model: str | None = None,
        max_N: int | None = None, sample_cost: float | None = None, million_reads_cost: float = 0.0,
        counted_share: float | None = None, patient_cost: float = 0.0, fixed_cost: float = 0.0,
        failure_rate: float = 0.0, reuse_pilot: bool = True, currency: str = '',
        validation: bool = True, half_width: float | None = None,
        validation_sampling: str = 'consecutive', sites: int | None = None, site_cost: float = 0.0,
        site_sd: float | None = None,
    ) -> DataFrame:
        """The model, training size, depth and validation to budget for, and what they cost."""
    def frontier(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
        validate_above: float | None = None, assurance: float = 0.8, model: str | None = None,
        max_N: int | None = None, sample_cost: float | None = None, million_reads_cost: float = 0.0,
        counted_share: float | None = None, patient_cost: float = 0.0, fixed_cost: float = 0.0,
        failure_rate: float = 0.0, reuse_pilot: bool = True, currency: str = '',
        validation: bool = True, half_width: float | None = None,
        validation_sampling: str = 'consecutive', sites: int | None = None, site_cost: float = 0.0,
        site_sd: float | None = None,
    ) -> DataFrame:
        """What each cost can buy: for each basis, the designs that beat every cheaper one."""
    def validation_size(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None, model: str | None = None,
        assurance: float = 0.8, half_width: float | None = None,
        validate_above: float | None = None, validation_sampling: str = 'consecutive',
        sites: int | None = None, site_sd: float | None = None, N: int | str | None = None,
        depth: str | float | None = None, level: float = 0.95,
    ) -> DataFrame:
        """The validation set that measures a design's scores, or shows that they are good enough."""
    def gene_use(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Dataset:
        """`share(model, N, depth, gene)`: in what share of the finished folds the model read a gene."""
    def top_genes(
        self, *, N: int | str | None = None, depth: float | str | None = None,
        model: str | None = None,
    ) -> DataFrame:
        """Each model's genes, most used first; by default at the largest size and depth."""
    def stability(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Dataset:
        """How alike the gene sets of different folds are, over (model, N, depth)."""
    def confusion(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Dataset:
        """`count` and `share` of each class's test calls, over (model, N, depth, label, predicted)."""
    def misclassified(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None, min_share: float = 1.0,
    ) -> DataFrame:
        """The samples that are wrong in at least `min_share` of their calls, most tested first."""
    def calibration(
        self, *, label: str | None = None, bins: int = 10, model: str | None = None,
        N: int | str | None = None, depth: float | str | None = None,
    ) -> Dataset:
        """Stated probability against what happened, pooled over the finished folds."""
    def roc(
        self, *, label: str | None = None, horizon: float | None = None, model: str | None = None,
        N: int | str | None = None, depth: float | str | None = None,
    ) -> Dataset:
        """The sensitivity at each specificity, over (model, N, depth, specificity)."""
    def risk_calibration(
        self, *, label: str | None = None, horizon: float | None = None, bins: int = 10,
        model: str | None = None, N: int | str | None = None, depth: float | str | None = None,
    ) -> Dataset:
        """Predicted against observed risks, or values of a response, over (model, N, depth, bin)."""
    def settings(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> DataFrame:
        """One row per model, size, depth and setting, over the finished folds."""
    def failures(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> DataFrame:
        """Each model's distinct failures, commonest first, with the first cell that had each."""
    def plot(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        model: str | None = None, depth: float | str | None = None, forecast_to: int | None = None,
        level: float = 0.95, ax: Axes | None = None, label: Any = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> Axes:
        """The metric against N, with intervals and the baseline."""
    def plot_classes(
        self, metric: str = 'recall', *, model: str | None = None, depth: float | str | None = None,
        level: float = 0.95, ax: Axes | None = None,
    ) -> Axes:
        """Each class's score against N, for one model."""
    def plot_depths(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        model: str | None = None, N: int | str | None = None, level: float = 0.95,
        ax: Axes | None = None, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None,
    ) -> Axes:
        """The metric against depth. Full depth stands at the median library size."""
    def overview(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None,
    ) -> Figure:
        """A panel for each model that is not a control, with a line for each depth, on one scale."""
    def plot_heatmap(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        model: str | None = None, sample_cost: float | None = None, million_reads_cost: float = 0.0,
        counted_share: float | None = None, patient_cost: float = 0.0, failure_rate: float = 0.0,
        ax: Axes | None = None, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None,
    ) -> Axes:
        """One model's metric over N and depth. Darker is better."""
    def plot_confusion(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None, ax: Axes | None = None,
    ) -> Axes:
        """Where each class's test samples went."""
    def plot_stability(
        self, *, model: str | None = None, depth: float | str | None = None, ax: Axes | None = None,
    ) -> Axes:
        """How well the folds agree on the genes, against N, beside how many samples they share."""
    def plot_calibration(
        self, *, label: str | None = None, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None, bins: int = 10, ax: Axes | None = None,
    ) -> Axes:
        """Stated probability against how often it came true, for each model."""
    def plot_tolerance(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        threshold: float | None = None, N: int | str | None = None,
        depth: float | str | None = None, level: float = 0.95, ax: Axes | None = None,
        label: Any = None, at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> Axes:
        """The metric against the number of features that failed in each test sample."""
    def plot_vary(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        margin: float | None = None, N: int | str | None = None, depth: float | str | None = None,
        level: float = 0.95, ax: Axes | None = None, label: Any = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> Axes:
        """The metric against a varied setting, with a ring on the smallest value near the best."""
    def plot_backtest(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        model: str | None = None, hide: int | None = None, level: float = 0.95,
        ax: Axes | None = None, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None,
    ) -> Axes:
        """Forecasts of hidden sizes, at every depth, against what was measured there."""
    def plot_added_value(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        depth: float | str | None = None, level: float = 0.95, ax: Axes | None = None,
        label: Any = None, at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> Axes:
        """What genes add to the covariates alone, against N, for each model that reads genes."""
    def plot_roc(
        self, *, label: str | None = None, horizon: float | None = None, model: str | None = None,
        N: int | str | None = None, depth: float | str | None = None, ax: Axes | None = None,
    ) -> Axes:
        """One model's ROC curve, for each class or for events up to a time."""
    def plot_risk_calibration(
        self, *, label: str | None = None, horizon: float | None = None, model: str | None = None,
        N: int | str | None = None, depth: float | str | None = None, bins: int = 10,
        ax: Axes | None = None,
    ) -> Axes:
        """One model's predicted risks, or values, against those observed, in equally full bins."""
    def plot_predictions(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None, ax: Axes | None = None,
    ) -> Axes:
        """What became of the test samples: a number against its prediction, or survival by risk."""
    def plot_frontier(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
        validate_above: float | None = None, target: float | None = None,
        budget: float | None = None, assurance: float = 0.8, model: str | None = None,
        max_N: int | None = None, sample_cost: float | None = None, million_reads_cost: float = 0.0,
        counted_share: float | None = None, patient_cost: float = 0.0, fixed_cost: float = 0.0,
        failure_rate: float = 0.0, reuse_pilot: bool = True, currency: str = '',
        validation: bool = True, half_width: float | None = None,
        validation_sampling: str = 'consecutive', sites: int | None = None, site_cost: float = 0.0,
        site_sd: float | None = None, ax: Axes | None = None,
    ) -> Axes:
        """The best score for each cost, by the estimate and with assurance."""
    def plot_chance(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
        validate_above: float | None = None, target: float | None = None,
        budget: float | None = None, assurance: float = 0.8, model: str | None = None,
        max_N: int | None = None, sample_cost: float | None = None, million_reads_cost: float = 0.0,
        counted_share: float | None = None, patient_cost: float = 0.0, fixed_cost: float = 0.0,
        failure_rate: float = 0.0, reuse_pilot: bool = True, currency: str = '',
        validation: bool = True, half_width: float | None = None,
        validation_sampling: str = 'consecutive', sites: int | None = None, site_cost: float = 0.0,
        site_sd: float | None = None, ax: Axes | None = None,
    ) -> Axes:
        """The best chance of success that each cost buys, for each model."""
    def report(
        self, location: str | PathLike[str], *, metric: str | Callable[..., float] | None = None,
        label: str | None = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, validate_above: float | None = None,
        target: float | None = None, budget: float | None = None, assurance: float = 0.8,
        model: str | None = None, max_N: int | None = None, sample_cost: float | None = None,
        million_reads_cost: float = 0.0, counted_share: float | None = None,
        patient_cost: float = 0.0, fixed_cost: float = 0.0, failure_rate: float = 0.0,
        reuse_pilot: bool = True, currency: str = '', validation: bool = True,
        half_width: float | None = None, validation_sampling: str = 'consecutive',
        sites: int | None = None, site_cost: float = 0.0, site_sd: float | None = None,
        stages: DataFrame | None = None,
    ) -> None:
        """Write one HTML page with a planner, a paragraph for a grant, and the evidence."""

class Explained:
    def above_chance(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, depth: float | str | None = None,
    ) -> Answer:
        """For each model and depth, the first N from which it beats its permuted-label control."""
    def added_value(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None, assurance: float = 0.8,
        sample_cost: float | None = None, million_reads_cost: float = 0.0,
        counted_share: float | None = None, patient_cost: float = 0.0, failure_rate: float = 0.0,
        currency: str = '', depth: float | str | None = None,
    ) -> Answer:
        """How much the genes add, from which N that is clear, and at what cost."""
    def backtest(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        hide: int | None = None, level: float = 0.95, model: str | None = None, label: Any = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> Answer:
        """Hide the largest sizes, forecast them from the rest, and compare with what was measured."""
    def best_of(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        N: int | str | None = None, depth: float | str | None = None, level: float = 0.95,
        label: Any = None, at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> Answer:
        """The best model's score, less what it gained by being picked as the best."""
    def calibration(
        self, *, label: str | None = None, bins: int = 10, by_bin: bool = False,
        model: str | None = None, N: int | str | None = None, depth: float | str | None = None,
    ) -> Answer:
        """Stated probability against what happened, pooled over the finished folds."""
    def compare(
        self, first: Any, second: Any,
        metric: str | Metric | Callable[[Any, Any], Any] | None = None, *, along: str = 'model',
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Answer:
        """The metric of `first` minus that of `second`, over the folds that both have finished."""
    def confusion(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Answer:
        """`count` and `share` of each class's test calls, over (model, N, depth, label, predicted)."""
    def design(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
        validate_above: float | None = None, target: float | None = None,
        budget: float | None = None, assurance: float = 0.8, model: str | None = None,
        max_N: int | None = None, sample_cost: float | None = None, million_reads_cost: float = 0.0,
        counted_share: float | None = None, patient_cost: float = 0.0, fixed_cost: float = 0.0,
        failure_rate: float = 0.0, reuse_pilot: bool = True, currency: str = '',
        validation: bool = True, half_width: float | None = None,
        validation_sampling: str = 'consecutive', sites: int | None = None, site_cost: float = 0.0,
        site_sd: float | None = None,
    ) -> Answer:
        """The verdict with what to do, the designs behind it, and what inspection found."""
    def failures(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Answer:
        """Each model's distinct failures, commonest first, with the first cell that had each."""
    def forecast(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        N: int | str | Iterable[int | str] | None = None,
        depth: str | float | Iterable[str | float] | None = None, level: float = 0.95,
        model: str | None = None, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None,
    ) -> Answer:
        """What each model would score at other sizes and depths."""
    def frontier(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
        validate_above: float | None = None, assurance: float = 0.8, model: str | None = None,
        max_N: int | None = None, sample_cost: float | None = None, million_reads_cost: float = 0.0,
        counted_share: float | None = None, patient_cost: float = 0.0, fixed_cost: float = 0.0,
        failure_rate: float = 0.0, reuse_pilot: bool = True, currency: str = '',
        validation: bool = True, half_width: float | None = None,
        validation_sampling: str = 'consecutive', sites: int | None = None, site_cost: float = 0.0,
        site_sd: float | None = None,
    ) -> Answer:
        """What the pilot shows, and the best design that each budget buys."""
    def misclassified(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None, min_share: float = 1.0,
    ) -> Answer:
        """The samples that are wrong in at least `min_share` of their calls, most tested first."""
    def plateau(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        margin: float | None = None, assurance: float = 0.8, model: str | None = None,
        label: Any = None, at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None,
    ) -> Answer:
        """Where each curve levels off, and the size and depth that are enough."""
    def settings(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Answer:
        """One row per model, size, depth and setting, over the finished folds."""
    def smallest(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        margin: float | None = None, level: float = 0.95, label: Any = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Answer:
        """The smallest value of a varied setting, such as a panel's size, that scores near the best."""
    def stability(
        self, *, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Answer:
        """How alike the gene sets of different folds are, over (model, N, depth)."""
    def summary(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, model: str | None = None, N: int | str | None = None,
        depth: float | str | None = None,
    ) -> Answer:
        """A metric's estimates and intervals, for each model, with sizes down and depths across."""
    def tolerance(
        self, threshold: float, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, N: int | str | None = None, depth: float | str | None = None,
    ) -> Answer:
        """How many genes can fail in a sample before the score is worse than `threshold`."""
    def top_genes(
        self, *, N: int | str | None = None, depth: float | str | None = None,
        top: int | None = None, model: str | None = None,
    ) -> Answer:
        """Each model's genes, most used first; by default at the largest size and depth."""
    def validation_size(
        self, *, metric: str | Callable[..., float] | None = None, label: str | None = None,
        at_specificity: float | None = None, at_sensitivity: float | None = None,
        prevalence: float | None = None, horizon: float | None = None, model: str | None = None,
        assurance: float = 0.8, half_width: float | None = None,
        validate_above: float | None = None, validation_sampling: str = 'consecutive',
        sites: int | None = None, site_sd: float | None = None, N: int | str | None = None,
        depth: str | float | None = None, level: float = 0.95,
    ) -> Answer:
        """The validation set that measures a design's scores, or shows that they are good enough."""
    def vary(
        self, metric: str | Metric | Callable[[Any, Any], Any] | None = None, *,
        level: float = 0.95, label: Any = None, at_specificity: float | None = None,
        at_sensitivity: float | None = None, prevalence: float | None = None,
        horizon: float | None = None, N: int | str | None = None, depth: float | str | None = None,
    ) -> Answer:
        """The score at each value of a varied setting, for each family, size and depth."""
