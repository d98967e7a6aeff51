"""Fit one model of a sweep on its whole cohort."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from lcurve import seeds
from lcurve.analysis.validation.survival import risk_cuts
from lcurve.arrays import Indices, Matrix
from lcurve.claim import Claim
from lcurve.cohort.labelled import Cohort, prepare
from lcurve.cohort.read.reader import read_cohort
from lcurve.cohort.thinning import check_depths, thin
from lcurve.depths import FULL, depth_label, parse_depth
from lcurve.errors import InputError
from lcurve.locked.calls import Limits, check_horizon
from lcurve.locked.characteristics import TrainingSet, characteristics
from lcurve.locked.file_format import UnsavableError, encode
from lcurve.locked.frozen import FrozenModel, Threshold
from lcurve.locked.linear import linear_form, weighted_genes
from lcurve.locked.membership import Membership
from lcurve.locked.model import LockedModel, Provenance
from lcurve.locked.reading import reading_of
from lcurve.locked.training_range import TrainingRange
from lcurve.models.inner_folds import inner_splits
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.thresholds import held_out_calls, threshold_for
from lcurve.pipeline.definition import Model
from lcurve.pipeline.fitting import FittedModel, Training, fit_model
from lcurve.pipeline.records import SPOILED_GENES, ending
from lcurve.pipeline.resolve import ResolvedModel
from lcurve.store.resume import plan_as_stored
from lcurve.sweep.plan import resolve_for
from lcurve.sweep.spec import Sweep
from lcurve.text import class_option, counted, listing, option, suggestion
from lcurve.version import __version__

PROBE_SAMPLES = 8
THRESHOLD_FOLDS = 10


def choose_model(sweep: Sweep, name: str | None) -> tuple[str, Model]:
    """The model to lock, and its name, which a sweep with only one need not be told."""
    models = {
        member.name: member.model
        for family, table in sweep.models.items()
        for member in table.model_copy(update={"corrupt": None}).members(family)
    }
    if (name is None and len(models) > 1) or (name in sweep.models and name not in models):
        raise InputError(
            f"The sweep has the models {listing(models, 20)}. Choose with {option('model')}."
        )
    name = next(iter(models)) if name is None else name
    # A design may name the member of a `corrupt` list that spoils nothing.
    chosen = models.get(name) or models.get(name.removesuffix(ending(SPOILED_GENES, 0)))
    if chosen is None:
        raise InputError(f"The sweep has no model {name!r}. {suggestion(name, models)}")
    if chosen.permute:
        raise InputError(
            f"Model {name!r} is a control that learns shuffled outcomes, so its predictions would "
            "mean nothing. Choose a model without `permute`."
        )
    return name, chosen


def lock_model(
    sweep: Sweep,
    name: str | None,
    depth: str | float,
    limits: Limits,
    operating_point: Mapping[str, Any],
    progress: Callable[[float], None] | None = None,
    claim: Claim | None = None,
) -> LockedModel:
    """Tune and fit as a cell of the sweep would, on every sample of `data` that has an outcome.

    `operating_point` holds `label`, `at_specificity` and `at_sensitivity`, which may all be None.
    A `claim` about an operating point gives its own.
    """
    (name, table), reads = choose_model(sweep, name), parse_depth(depth)
    dataset = read_cohort(sweep.data, progress=progress)
    cohort = prepare(dataset, sweep.data)
    if (as_swept := plan_as_stored(sweep, cohort.fingerprint)) is not None:
        sweep, dataset = as_swept.sweep, as_swept.dataset
        cohort = prepare(dataset, sweep.data)
    cohort.check_learnable(sweep.data)
    check_depths(cohort, [reads])
    # New samples may have gaps where the cohort has none, so every locked model gets an imputer.
    (model,) = resolve_for(sweep, {name: table}, dataset, cohort, has_missing=True)
    _refuse_unsavable(name, model.method.estimator)
    limits.check_classifier(hasattr(model.method.estimator, "predict_proba"))

    if claim is not None:
        _check_claim(claim, cohort.outcome)
        operating_point = _claimed_point(claim, operating_point)

    versions = [np.asarray(cohort.values)]
    if reads != FULL:
        thinned, _ = thin(versions[0], cohort.samples, reads, sweep.seed, cohort.library_size)
        versions.append(thinned)
    raw = versions[-1]
    fits = _Fits(model, cohort, raw, reads, sweep.seed)
    threshold = None
    if any(value is not None for value in operating_point.values()):
        threshold = fits.threshold(**operating_point)
    frozen = fits.frozen(threshold)
    _refuse_unsavable(name, frozen)
    if claim is not None:
        check_horizon(frozen, claim.horizon)
    sizes = np.bincount(cohort.outcome.strata).tolist()
    about = Provenance(
        name=name,
        outcome=cohort.outcome.name,
        label=next(iter(sweep.data.outcome_columns.values())),
        trained_on=f"{counted(cohort.samples)} {cohort.outcome.describe()}",
        values=dataset.attrs["values"],
        depth=depth_label(reads),
        class_sizes=dict(zip(cohort.classes, sizes, strict=False)),
        definition=model.identity,
        tuned=frozen.fitted.settings,
        seed=sweep.seed,
        fingerprint=cohort.fingerprint,
        versions={"lcurve": __version__} | {p: version(p) for p in ("numpy", "scikit-learn")},
        notes=list(cohort.notes),
    )
    covariates = None if frozen.fitted.encoder is None else cohort.covariates
    probe, probe_covariates = _probe(raw, covariates)
    cuts = None
    if cohort.outcome.events is not None:
        every_gene = np.arange(raw.shape[1])
        cuts = risk_cuts(frozen.transform_cohort(raw, every_gene, covariates).prediction)
    training = TrainingSet(
        samples=len(cohort.samples),
        patients=len(set(cohort.groups)),
        characteristics=characteristics(cohort.outcome, cohort.covariates),
        risk_cuts=cuts,
    )
    selected = frozen.fitted.genes_selected
    return LockedModel(
        about=about,
        limits=limits,
        cohort_genes=cohort.genes.tolist(),
        frozen=frozen,
        probe=probe,
        probe_covariates=probe_covariates,
        claim=claim,
        reading=reading_of(sweep.data, cohort.resolved),
        training=training,
        membership=Membership.of(cohort.kind, versions, selected, salt=cohort.fingerprint),
    )


def _check_claim(claim: Claim, outcome: Outcome) -> None:
    """A slip that showed only at validation could no longer be put right."""
    if claim.metric not in outcome.metrics:
        raise InputError(
            f"The claim is about {claim.metric!r}, which is not a built-in metric for "
            f"{outcome.noun}. {suggestion(claim.metric, outcome.metrics)}"
        )
    if claim.label is not None and claim.label not in outcome.classes:
        raise InputError(
            f"The claim is about the class {claim.label!r}, which the cohort does not have. "
            f"{suggestion(claim.label, outcome.classes)}"
        )


def _claimed_point(claim: Claim, given: Mapping[str, Any]) -> Mapping[str, Any]:
    if claim.at_specificity is None and claim.at_sensitivity is None:
        return given
    claimed = {name: getattr(claim, name) for name in given}
    for name, value in given.items():
        if value not in (None, claimed[name]):
            raise InputError(
                f"{option(name)} is {value!r}, but the claim has {claimed[name]!r}. Leave it out: "
                "the claim sets the threshold."
            )
    return claimed


def _refuse_unsavable(name: str, estimator: Any) -> None:
    try:
        encode(estimator, [])
    except UnsavableError as part:
        raise InputError(
            f"Model {name!r} cannot be locked: it uses {part}, which a model file cannot hold "
            "safely. Use a built-in method, such as elastic_net or xgboost, or one of "
            "scikit-learn's linear, discriminant, naive Bayes or neural-network classifiers."
        ) from None


@dataclass(frozen=True)
class _Fits:
    model: ResolvedModel
    cohort: Cohort
    raw: Matrix
    """The cohort's values at `depth`."""
    depth: float
    seed: int

    def frozen(self, threshold: Threshold | None) -> FrozenModel:
        kind, raw = self.cohort.kind, self.raw
        normaliser, training, fitted = self._fit(slice(None))
        if not weighted_genes(fitted, linear_form(fitted)).any():
            # New samples then need no genes, and are not judged by them.
            nothing = np.zeros_like(fitted.genes_selected)
            fitted = replace(fitted, genes_selected=nothing, genes_used=nothing)
        shares = None
        if kind == "counts" and fitted.genes_selected.any():
            counted_reads = raw.sum(axis=1, dtype=np.float64)
            shares = np.einsum("i,ij->j", 1 / np.maximum(counted_reads, 1), raw)
            shares /= shares.sum()
        seen = TrainingRange.of(kind, raw, training.X, fitted.genes_selected)
        if fitted.encoder is not None:
            seen = seen.with_covariates(self.cohort.covariates)
        outcome, limits = self.cohort.outcome, None
        if outcome.held_to_range:
            limits = float(outcome.y.min()), float(outcome.y.max())
        needed = self._needed(fitted)
        return FrozenModel(normaliser, fitted, needed, shares, seen, threshold, limits)

    def threshold(self, *, label: str | None, **levels: float | None) -> Threshold:
        """From cross-validation: a model is too sure of the samples that it has learnt from."""
        outcome = self.cohort.outcome
        if not hasattr(self.model.method.estimator, "predict_proba"):
            raise InputError(
                f"A threshold needs the probabilities of classes, which model {self.model.name!r} "
                "does not give. Leave it out, or use a classifier with predict_proba."
            )
        if label is None or set(levels.values()) == {None}:
            raise InputError(
                f"A threshold takes a class as {class_option()}, with {option('at_specificity')} "
                f"or {option('at_sensitivity')}. The classes are {listing(outcome.classes)}."
            )
        label = str(
            outcome.metrics["sensitivity"].with_options(outcome, label=label, **levels).label
        )
        code = outcome.classes.tolist().index(label)
        is_case, score = outcome.y == code, np.full(len(outcome.y), np.nan)
        seed = seeds.seed(self.seed, "threshold")
        splits = inner_splits(is_case, self._groups, THRESHOLD_FOLDS, seed)
        for fold, (train, test) in enumerate(splits):
            normaliser, _, fitted = self._fit(train, fold)
            values = normaliser.transform(self.raw[test])
            _, probabilities = fitted.predict(values, self._covariates(test))
            assert probabilities is not None
            score[test] = probabilities[:, code]
        if np.isnan(score).any():
            raise InputError(
                f"A threshold needs two or more patients of {label!r}, and of the other classes."
            )
        calls = held_out_calls(
            score[None], is_case, self._groups, np.ones((1, len(score))), **levels
        )[0]
        return Threshold(
            label,
            code,
            threshold_for(score, is_case, **levels),
            sensitivity=levels["at_sensitivity"] or float(calls[is_case].mean()),
            specificity=levels["at_specificity"] or 1 - float(calls[~is_case].mean()),
        )

    @cached_property
    def _groups(self) -> Indices:
        return np.unique(self.cohort.groups, return_inverse=True)[1]

    def _covariates(self, rows: Any) -> pd.DataFrame | None:
        return None if self.cohort.covariates is None else self.cohort.covariates.iloc[rows]

    def _fit(self, rows: Any, *fold: int) -> tuple[Any, Training, FittedModel]:
        model, cohort = self.model, self.cohort
        try:
            with threadpool_limits(1):
                normaliser, training = Training.from_raw(
                    cohort.kind, self.raw[rows], cohort.outcome.take(rows), self._groups[rows],
                    self._covariates(rows), seeds.seed(self.seed, "lock", self.depth, *fold),
                )  # fmt: skip
                seed = seeds.seed(self.seed, "lock", model.seed_key, self.depth, *fold)
                return normaliser, training, fit_model(model, training, seed)
        except (ValueError, TypeError, ArithmeticError) as error:
            raise InputError(f"Model {model.name!r} could not be fitted: {error}") from error

    def _needed(self, fitted: FittedModel) -> NDArray[np.bool_]:
        """The selected genes; or all, if they inform the size factor or a gap's imputation."""
        if not fitted.genes_selected.any():
            return fitted.genes_selected
        imputes_from_all = self.model.steps[0].identity["method"] not in ("panel", "median")
        return fitted.genes_selected | imputes_from_all | (self.cohort.kind in ("counts", "scaled"))


def _probe(
    raw: Matrix, covariates: pd.DataFrame | None
) -> tuple[Matrix, dict[str, list[Any]] | None]:
    """Samples that take each value from a different donor, so that none of them is a patient."""
    random = seeds.generator("probe")
    donors = random.integers(len(raw), size=(PROBE_SAMPLES, raw.shape[1]))
    # An imputer's random draws differ between NumPy versions, so the probe has no gaps.
    genes = np.nan_to_num(np.take_along_axis(raw, donors, axis=0).astype(np.float64))
    if covariates is None:
        return genes, None
    known = {str(name): cells.dropna().tolist() for name, cells in covariates.items()}
    return genes, {name: random.choice(it, PROBE_SAMPLES).tolist() for name, it in known.items()}
