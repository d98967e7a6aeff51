"""A pilot's measured curves as angles, with the noise in them. A forecast reads nothing else."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr
from scipy import special

from lcurve.analysis.cube_access import outcome_of, with_all_axes
from lcurve.analysis.families import Identity, identities, is_control
from lcurve.analysis.forecast.noise import Noise
from lcurve.analysis.forecast.reads import Reads
from lcurve.analysis.forecast.scale import Scale
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.selection import find_metric
from lcurve.arrays import Floats, Mask
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric

# The inputs of a model of covariates alone, such as age, sex, stage and grade.
TYPICAL_COVARIATES = 4
# Angles this close are the same but for the rounding of stored scores.
SAME_ANGLE = 1e-3
# The family of a metric that has no weights of its own.
ANY_FAMILY = "any"


@dataclass(frozen=True)
class Curves:
    """One metric of a pilot. Arrays run over (model, N, depth), with NaN where there is no value.

    A table of these can stand in for the cubes, which is how the prior is fitted.
    """

    scale: Scale
    family: str
    """The metrics that share their weights with this one."""
    cohort_sd: float
    """The SD of the true angles of different cohorts with this kind of outcome."""
    baseline: float
    """The angle of a model that finds nothing; NaN if unknown."""
    methods: list[str]
    inputs: list[float]
    """How many a model is held to, by a panel or to the covariates; else infinite."""
    is_control: list[bool]
    reads: Floats
    """By depth, ascending."""
    size: Floats
    """Samples really trained on."""
    angle: Floats
    variance: Floats
    """Of the angle, from one pilot to the next."""
    repeats: Floats
    """How often a sample was tested."""
    depth_variance: Floats
    """By model and depth: that of the loss against the deepest, over the sizes together."""
    pair_variance: float
    """That of the difference between two models, at the largest sizes."""
    ranking: "Curves | None" = None
    """The curves of the metric that best shows whether anything is learnt, if it is another."""

    @classmethod
    def of(
        cls, cube: xr.Dataset, metric: Metric, known: "dict[Metric, Curves] | None" = None
    ) -> "Curves":
        """From a cube whose sizes and depths ascend.

        `known` keeps each metric's curves between calls for one cube, since all share `ranking`.
        """
        if not metric.has_curve:
            raise InputError(
                f"{metric.name} is not a learning curve, so it has no forecast or design. "
                "See it with summary, or choose another metric."
            )
        cube = with_all_axes(cube)
        outcome = outcome_of(cube)
        known = {} if known is None else known

        def curves_of(wanted: Metric | str) -> Curves:
            found = find_metric(cube, wanted) if isinstance(wanted, str) else wanted
            if found not in known:
                known[found] = cls.from_scores(Scores(cube, found))
            return known[found]

        own = curves_of(metric)
        ranking = curves_of(outcome.ranking_metric)
        if "balanced_accuracy" in outcome.metrics:
            # AUC says no more than the calls do unless there are graded scores, and pairs to rank.
            calls = curves_of("balanced_accuracy")
            is_ungraded = np.allclose(ranking.angle, calls.angle, atol=SAME_ANGLE, equal_nan=True)
            if is_ungraded or not ranking.has_every_model_of(own):
                ranking = calls.as_auc()
        if ranking is own or not ranking.has_every_model_of(own):
            return own
        return replace(own, ranking=ranking)

    @classmethod
    def from_scores(cls, scores: Scores) -> Self:
        """Those of one metric alone, without `ranking`."""
        scale = Scale.of(scores.metric, scores.estimate, scores.baseline)
        noise = Noise.of(scores, scale)
        cube, folds = scores.cube, scores.folds
        models = identities(cube).values()
        tests = folds.done @ folds.is_test.sum(axis=1)
        return cls(
            scale=scale,
            family=_family(scores.metric, folds.outcome.name, scale),
            cohort_sd=folds.outcome.cohort_sd,
            baseline=np.nan if scores.baseline is None else float(scale.angle(scores.baseline)),
            methods=[str(model.get("method")) for model in models],
            inputs=[_inputs(model) for model in models],
            is_control=[is_control(model) for model in models],
            reads=Reads(cube).position(cube["depth"].values),
            size=np.maximum(scores.n_train, 1),
            angle=np.where(np.isfinite(scores.estimate), scale.angle(scores.estimate), np.nan),
            variance=noise.variance,
            repeats=np.maximum(tests / folds.is_testable.sum(), 1),
            depth_variance=noise.between_depths(),
            pair_variance=noise.between_models(),
        )

    def as_auc(self) -> Self:
        """Balanced accuracy as the AUC that it implies for two normal scores of one variance."""
        chance = self.scale.value(self.baseline)
        above_chance = (self.scale.value(self.angle) - chance) / (1 - chance)
        of_two_classes = np.clip((1 + above_chance) / 2, 0, 1)
        auc = special.ndtr(np.sqrt(2) * special.ndtri(of_two_classes))
        # The squared derivative of the new angle in the old, near chance, where it decides.
        variance_factor = 2 * chance / (1 - chance)
        return replace(
            self,
            angle=self.scale.angle(auc),
            baseline=float(self.scale.angle(0.5)),
            variance=variance_factor * self.variance,
            pair_variance=variance_factor * self.pair_variance,
        )

    @property
    def has_values(self) -> Mask:
        """By model."""
        return np.asarray(np.isfinite(self.angle).any(axis=(1, 2)))

    def has_every_model_of(self, other: "Curves") -> bool:
        return bool(self.has_values[other.has_values].all())


def _inputs(model: Identity) -> float:
    if model.get("inputs") == ["covariates"]:
        return TYPICAL_COVARIATES
    panel = (model.get("select") or {}).get("genes")
    return len(panel) if isinstance(panel, list) else np.inf


def _family(metric: Metric, outcome: str, scale: Scale) -> str:
    if metric.terms is None:  # a user's function
        return ANY_FAMILY
    if metric.is_pairwise:
        kind = "ranking"
    elif metric.has_own_prior:
        kind = metric.name
    elif metric.has_threshold:
        kind = "threshold"
    elif scale.kind == "open":
        kind = "slope"
    elif scale.kind == "loss":
        kind = "loss"
    elif metric.per_class:
        kind = "one class"
    else:
        kind = "calls"
    return f"{outcome}: {kind}"
