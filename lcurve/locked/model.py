"""A locked model: what it holds, and its predictions for new samples."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel

from lcurve.analysis.validation.survival import RiskCuts
from lcurve.arrays import Mask
from lcurve.claim import Claim
from lcurve.cohort.dataset import sheet_of
from lcurve.cohort.gene_ids import GeneIds
from lcurve.cohort.settings import Data, data_from
from lcurve.errors import InputError
from lcurve.locked import by_hand
from lcurve.locked.calls import Limits, check_horizon, notes_on_calls, prediction_table
from lcurve.locked.characteristics import TrainingSet
from lcurve.locked.file_format import encode, write_archive
from lcurve.locked.frozen import FrozenModel, Threshold
from lcurve.locked.linear import Linear, coefficient_table, linear_form, weighted_genes
from lcurve.locked.membership import Membership
from lcurve.locked.new_samples import NewSamples, check_absent, read_covariates, read_samples
from lcurve.locked.reading import Reading, as_in_training, with_patients_and_batches
from lcurve.locked.scoring import score_predictions, validation_set
from lcurve.outcomes import OUTCOMES, Classes
from lcurve.storage import Location
from lcurve.text import class_option, counted, joined, option

_LEFT_OUT = ("matrix_only", "sheet_only", "excluded")


class Provenance(BaseModel, frozen=True):
    """How a model was made. Nothing named here is ever imported."""

    name: str
    outcome: str = Classes.name
    label: str
    """The sheet column of classes, responses or times."""
    trained_on: str = ""
    values: Literal["counts", "linear", "proportions", "ready"]
    depth: str
    class_sizes: dict[str, int]
    """The training samples of each class, in the order of the class codes."""
    definition: dict[str, Any]
    tuned: dict[str, Any]
    seed: int
    fingerprint: str
    """Of the training cohort, as in the attributes of a cube."""
    versions: dict[str, str]
    caveats: list[str] = []
    """How the model falls short of its design."""
    notes: list[str] = []
    """On how the cohort was read. They name samples, so they are never saved."""


@dataclass(frozen=True, eq=False)
class LockedModel:
    """One model of a sweep, fitted on the whole cohort. `lcurve.fit` makes it.

    Parameters
    ----------
    about
        How it was made: the definition, tuned settings, depth and package versions.
    limits
        When a sample is left without a prediction.
    cohort_genes
        All the genes of the training cohort.
    frozen
        The fitted steps and method.
    probe, probe_covariates
        Made-up samples, whose results must come out the same after loading.
    claim
        What its validation is to show, if that was fixed when it was locked.
    reading
        The keys of `[data]` by which its training sheet was read, and new ones will be.
    training
        The training samples in aggregate: their number, outcome and covariates.
    membership
        One-way digests, by which it recognises its training samples.

    Examples
    --------
    >>> model = lcurve.load_model("enet.lcurve")
    >>> model.classes, model.about.depth
    (['Cancer', 'Healthy'], 'full')
    """

    about: Provenance
    limits: Limits
    cohort_genes: list[str] = field(repr=False)
    frozen: FrozenModel = field(repr=False)
    probe: NDArray[Any] = field(repr=False)
    probe_covariates: dict[str, list[Any]] | None = field(default=None, repr=False)
    claim: Claim | None = None
    reading: Reading = field(default_factory=dict, repr=False)
    training: TrainingSet | None = field(default=None, repr=False)
    membership: Membership | None = field(default=None, repr=False)

    @property
    def classes(self) -> list[str]:
        return list(self.about.class_sizes)

    @property
    def genes(self) -> list[str]:
        """The genes that a matrix must have."""
        return [self.cohort_genes[at] for at in np.flatnonzero(self.frozen.needed)]

    @property
    def covariates(self) -> list[str]:
        """The columns that a sample sheet must have."""
        encoder = self.frozen.fitted.encoder
        return [] if encoder is None else list(encoder.columns_)

    @property
    def threshold(self) -> Threshold | None:
        """The class that is called at a threshold, if the model was fitted with one."""
        return self.frozen.threshold

    @property
    def weighted_genes(self) -> list[str]:
        """The genes that have a weight. Those of `genes` that have none serve to normalise them."""
        has_weight = weighted_genes(self.frozen.fitted, self._linear_form)
        return [self.cohort_genes[at] for at in np.flatnonzero(has_weight)]

    @property
    def coefficients(self) -> pd.DataFrame | None:
        """A linear model's intercept and weights, by gene or covariate; None for any other model.

        There is one column, `coefficient`, or one for each of three or more classes. Genes without
        a weight are left out. `attrs["formula"]` says how to get from raw values to a prediction.
        """
        if self._linear_form is None:
            return None
        encoder = self.frozen.fitted.encoder
        table = coefficient_table(self._linear_form, self.cohort_genes, encoder, self.classes)
        table.attrs["formula"] = by_hand.formula(self.frozen, self.classes)
        return table

    @property
    def size_factor_reference(self) -> pd.DataFrame | None:
        """By gene, what a sample is compared with for its size factor, if it gets one."""
        if not self.frozen.needed.any():
            return None
        return by_hand.size_factor_reference(self.frozen.normaliser, self.cohort_genes)

    @property
    def baseline_survival(self) -> pd.Series | None:
        """For survival: the chance of no event at a risk of 0, from each time until the next."""
        return by_hand.baseline_survival(self.frozen)

    @property
    def risk_cuts(self) -> RiskCuts | None:
        """For survival: the risks that cut the training samples into halves (2) and thirds (3)."""
        return None if self.training is None else self.training.risk_cuts

    @cached_property
    def _linear_form(self) -> Linear | None:
        return linear_form(self.frozen.fitted)

    def predict(
        self,
        matrix: Any,
        *,
        samples: Any = None,
        label: str | None = None,
        response: str | None = None,
        time: str | None = None,
        event: str | None = None,
        horizon: float | None = None,
        prevalence: float | None = None,
        level: float = 0.95,
        max_missing: int | str | None = None,
        max_missing_covariates: int | None = None,
        min_probability: float | None = None,
        impute_absent: bool = False,
        extrapolate: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> pd.DataFrame:
        """Each sample's prediction, or the reason why it has none.

        Parameters
        ----------
        matrix
            Anything that `data.matrix` takes, or an `lcurve.Data` with further options.
        samples
            The sample sheet, for the model's covariates or the true outcomes.
        label, response, time, event
            The sheet's columns of true outcomes. If given, the predictions are scored.
        horizon
            For survival: the time by which to give the probability of the event.
        prevalence
            The class's share where the test will be used, for PPV and NPV.
        level
            The confidence level of the scores' intervals.
        max_missing, max_missing_covariates, min_probability
            Override the model's own limits.
        impute_absent
            Treat genes that the matrix lacks as missing values.
        extrapolate
            Also predict samples whose depth, unit or covariates are unlike the training samples'.
        progress
            Called with the share of the input that has been read.

        Returns
        -------
        pandas.DataFrame
            A row for each sample. Its `attrs` hold `notes`, `absent_genes`, `training_samples`,
            and `scores`, which is a list with a dictionary for each metric.

        Examples
        --------
        >>> model = lcurve.load_model("enet.lcurve")
        >>> calls = model.predict("new.tsv", samples="new-samples.tsv", label="status")
        >>> scores = pd.DataFrame(calls.attrs["scores"])
        """
        data = data_from(
            matrix, samples=samples, label=label, response=response, time=time, event=event
        )
        if prevalence is not None and not (data.outcome_columns and self.classes):
            raise InputError(
                f"{option('prevalence')} is for scoring the calls of classes against "
                f"{class_option()}. Give both, or neither."
            )
        new = self.apply(
            data,
            horizon=horizon,
            max_missing=max_missing,
            max_missing_covariates=max_missing_covariates,
            min_probability=min_probability,
            impute_absent=impute_absent,
            extrapolate=extrapolate,
            progress=progress,
        )
        notes, scores = list(new.notes), []
        if data.outcome_columns:
            is_scored = new.has_outcome & new.has_prediction & ~new.is_training
            notes += [*new.decisions, _scored_note(new, is_scored)]
            if is_scored.any():
                label = None if self.threshold is None else self.threshold.label
                options = {"horizon": horizon, "prevalence": prevalence, "label": label}
                patients = validation_set(new, self.frozen).take(is_scored[new.has_outcome])
                scores = score_predictions(patients, options, level)
        new.calls.attrs = {
            "notes": notes,
            "absent_genes": new.absent_genes,
            "training_samples": new.calls.index[new.is_training].tolist(),
            "scores": scores,
        }
        return new.calls

    def apply(
        self,
        data: Data,
        *,
        with_outcome: bool = False,
        horizon: float | None = None,
        impute_absent: bool = False,
        extrapolate: bool = False,
        progress: Callable[[float], None] | None = None,
        **limits: Any,
    ) -> NewSamples:
        """Read new samples as the training samples were read, and predict them.

        `predict` and `lcurve.validate` both start here.

        Parameters
        ----------
        data
            The new matrix and sheet. Keys that it leaves unset take their training values.
        with_outcome
            Also take the training columns of the outcome, if `data` names none.
        horizon, impute_absent, extrapolate, progress, limits
            As for `predict`. The limits are `max_missing` and its kind.

        Examples
        --------
        >>> new = lcurve.load_model("enet.lcurve").apply(lcurve.Data(matrix="new.tsv"))
        >>> len(new.is_training) == len(new.calls)
        True
        """
        frozen, in_force = self.frozen, self.limits.overridden(**limits)
        in_force.check_classifier(frozen.has_probabilities)
        check_horizon(frozen, horizon)
        data = self._completed(data, with_outcome=with_outcome)

        dataset = read_samples(data, self.reading, self.about.values, self.cohort_genes, progress)
        sheet, values = sheet_of(dataset), dataset["expression"].values
        columns = GeneIds.of(dataset).pair(self.cohort_genes)
        present = dataset["gene"].values.tolist()
        absent = check_absent(frozen, self.cohort_genes, present, columns, impute=impute_absent)
        covariates = read_covariates(sheet, data, frozen.training_range)
        results = frozen.transform_cohort(values, columns, covariates)
        gaps = pd.DataFrame(index=sheet.index) if covariates is None else covariates.isna()
        calls = prediction_table(
            results, gaps, self.classes, frozen, in_force, extrapolate=extrapolate, horizon=horizon
        )

        is_training, can_recognise = np.zeros(len(sheet), dtype=bool), False
        if self.membership is not None:
            is_training = self.membership.recognise(values, columns)
            can_recognise = self.membership.can_recognise(columns)
        notes = list(dataset.attrs["notes"])
        if data.outcome_columns:
            data, lacking = with_patients_and_batches(data, self.reading, sheet)
            notes += lacking
        notes += notes_on_calls(calls, results, gaps, absent, is_training)
        return NewSamples(
            data=data,
            sheet=sheet,
            covariates=covariates,
            calls=calls,
            results=results,
            classes=self.classes,
            is_training=is_training,
            can_recognise=can_recognise,
            absent_genes=absent,
            left_out={why: list(dataset.attrs.get(why, ())) for why in _LEFT_OUT},
            notes=notes,
        )

    def _completed(self, data: Data, *, with_outcome: bool) -> Data:
        kind = OUTCOMES[self.about.outcome]
        keys = joined(map(option, kind.keys))
        if data.outcome_kind not in (None, kind):
            raise InputError(f"The model predicts {kind.noun}, so it is scored against {keys}.")
        data = as_in_training(data, self.reading, with_outcome=with_outcome)
        if with_outcome and not data.outcome_columns:
            raise InputError(
                f"The model's file does not say how its outcome was read. Give {keys}."
            )
        # Named, they are read with the care of a column in use, and never taken for genes.
        return data.model_copy(update={"covariates": self.covariates or None})

    def probe_answers(self) -> NDArray[Any]:
        """The results for the probe's made-up samples, which a file must give again when loaded."""
        covariates = pd.DataFrame(self.probe_covariates) if self.probe_covariates else None
        results = self.frozen.transform(self.probe, covariates)
        return results.probabilities if self.frozen.has_probabilities else results.prediction

    def save(self, location: Location, *, overwrite: bool = False) -> None:
        """Write the model to a file, which `lcurve.load_model` reads.

        Parameters
        ----------
        location
            A path or URL.
        overwrite
            Replace a model that is there. No other file is ever replaced.

        Examples
        --------
        >>> lcurve.fit("sweep.toml", "enet").save("enet.lcurve", overwrite=True)
        """
        arrays: list[NDArray[Any]] = []
        document = {
            "about": self.about.model_dump(exclude={"notes"}),
            "claim": None if self.claim is None else asdict(self.claim),
            "reading": dict(self.reading),
            "training": None if self.training is None else self.training.model_dump(),
            "limits": {
                "max_missing": str(self.limits.max_missing),
                "max_missing_covariates": int(self.limits.max_missing_covariates),
                "min_probability": float(self.limits.min_probability),
            },
            "genes": self.cohort_genes,
            "model": encode(self.frozen, arrays),
            "probe": encode([self.probe, self.probe_answers()], arrays),
            "probe_covariates": encode(self.probe_covariates, arrays),
            "membership": encode(self.membership, arrays),
        }
        write_archive(location, document, arrays, overwrite=overwrite)


def _scored_note(new: NewSamples, is_scored: Mask) -> str:
    known = new.has_outcome
    left_out = {
        "have no prediction": known & ~new.has_prediction & ~new.is_training,
        "are training samples": known & new.is_training,
    }
    reasons = [reason for reason, samples in left_out.items() if samples.any()]
    others = f"; the others {joined(reasons, 'or')}" if reasons else ""
    return (
        f"Scored {is_scored.sum():,} of the {counted(int(known.sum()))} whose outcome is "
        f"known{others}."
    )
