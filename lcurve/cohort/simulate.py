"""Negative-binomial cohorts with a known truth, for tests, benchmarks and trying out a design."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from lcurve import seeds
from lcurve.arrays import Floats
from lcurve.cohort.dataset import ASSAY_GENES, SIMULATED, cohort_dataset
from lcurve.cohort.read.sheet_columns import texts
from lcurve.cohort.size_limits import check_size
from lcurve.depths import parse_depth
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.outcomes.base import Simulated
from lcurve.text import suggestion

_PATHWAYS = 10
# Standard deviations on the log2 scale.
_ABUNDANCE_SD = 2.5
_PATHWAY_SD = 0.5
_LIBRARY_SD = 0.35
_REPLICATE_SD = 0.15


def simulate(
    *,
    n_samples: int = 200,
    n_genes: int = 1000,
    outcome: str = "classes",
    classes: int | Sequence[float] = 2,
    effect: float = 0.5,
    informative: int | None = None,
    censored: float = 0.4,
    covariates: bool = False,
    covariate_effect: float = 0.5,
    echo: float = 0.0,
    depth: float | str = 1e6,
    dispersion: float = 0.2,
    batches: int = 1,
    batch_effect: float = 0.3,
    repeats: int = 1,
    seed: int = 0,
    draw: int = 0,
) -> xr.Dataset:
    """Make a cohort of read counts, in the layout that `lcurve.ingest` gives.

    Its sheet has `patient`, `batch` and the outcome: `label`, `response`, or `time` and `event`.
    Genes are correlated through ten pathways. Behind a response or a survival time lies a normal
    trait with an SD of 1, which the informative genes follow. The response is that trait plus
    noise with an SD of 0.5, and the log of the hazard is the trait.

    Parameters
    ----------
    n_samples, n_genes
        The size of the cohort.
    outcome
        classes, response or survival.
    classes
        A number of equal classes, or a list of their shares.
    effect
        The SD of the informative genes' log2 fold changes, for a class or for a unit of the trait.
    informative
        How many genes follow the outcome. By default a fifth, at most 50.
    censored
        The share of survival times that end without the event.
    covariates
        Add the columns `age`, of which one in twenty is missing, and `stage`.
    covariate_effect
        How much these tell of the outcome, in units of the trait.
    echo
        From 0 to 1: the correlation of the genes' signal with the covariates. At 1 the genes tell
        nothing of the outcome that age and stage do not.
    depth
        The median library, in reads: a number, or text such as "1M".
    dispersion
        The negative binomial's dispersion.
    batches, batch_effect
        How many batches, and the SD of their log2 shifts.
    repeats
        Samples from each patient.
    seed, draw
        `seed` fixes the population, and each `draw` is a fresh set of patients from it.

    Examples
    --------
    >>> simulate(n_samples=6, n_genes=20, classes=[2, 1]).label.values.tolist().count("class1")
    4
    >>> "event" in simulate(n_samples=6, n_genes=20, outcome="survival").coords
    True
    """
    if outcome not in OUTCOMES:
        raise InputError(
            f"Cannot simulate the outcome {outcome!r}. {suggestion(outcome, OUTCOMES)}"
        )
    kind = OUTCOMES[outcome]
    depth = parse_depth(depth) if isinstance(depth, str) else depth
    classes = classes if kind.has_classes else 1
    shares = np.ones(max(classes, 0)) if isinstance(classes, int) else np.asarray(classes, float)
    informative = min(50, -(-n_genes // 5)) if informative is None else informative
    for name, value, low, high in (
        ("samples", n_samples, 1, np.inf),
        ("genes", n_genes, 1, np.inf),
        ("classes", len(shares), 1, n_samples),
        ("each class's share", shares.min(initial=1), 1e-9, np.inf),
        ("the sum of the shares", shares.sum(), 0, 1e12),
        ("effect", effect, 0, 20),
        ("informative", informative, 0, n_genes),
        ("censored", censored, 0, 0.99),
        ("covariate effect", covariate_effect, 0, 5),
        ("echo", echo, 0, 1 if covariates else 0),
        ("depth", depth, 1, 1e12),
        ("dispersion", dispersion, 1e-9, 10),
        ("batches", batches, 1, n_samples),
        ("batch effect", batch_effect, 0, 20),
        ("repeats", repeats, 1, n_samples),
    ):
        if not low <= value <= high:
            raise InputError(f"Cannot simulate: {name} is {value:g}; use {low:g} to {high:g}.")
    check_size(n_samples, n_genes, "The simulated cohort")

    population = seeds.generator(seed, "population")
    abundance = population.normal(0, _ABUNDANCE_SD, n_genes)
    pathway = population.integers(_PATHWAYS, size=n_genes)
    loading = population.normal(0, _PATHWAY_SD, n_genes)
    markers = population.permutation(n_genes)[:informative]
    shifts = np.zeros((len(shares), n_genes))
    shifts[:, markers] = effect * population.normal(size=(len(shares), informative))
    batch_shifts = batch_effect * (batches > 1) * population.normal(size=(batches, n_genes))

    random = seeds.generator(seed, "draw", draw)
    patient_of = np.arange(n_samples) // repeats
    class_of = random.permutation(_apportion(shares, patient_of[-1] + 1))
    batch_of = random.permutation(np.arange(len(class_of)) % batches)

    # Streams of their own, so that adding covariates changes neither the patients nor their counts.
    trait = seeds.generator(seed, "trait", draw).normal(size=len(class_of))
    own = np.sqrt(1 - echo**2) * (np.ones(len(trait)) if kind.has_classes else trait)
    clinical = np.zeros(len(trait))
    columns: dict[str, NDArray[Any]] = {}
    if covariates:
        lean = covariate_effect * (2 * class_of - (len(shares) - 1)) / 2
        clinical, columns = _covariates(lean, seeds.generator(seed, "covariates", draw))
    patients = Simulated(
        labels=_names("class", len(shares))[class_of],
        risk=own + covariate_effect * clinical,
        risk_sd=np.sqrt(1 - echo**2 + covariates * covariate_effect**2),
        censored=censored,
    )
    columns |= kind.simulate(patients, seeds.generator(seed, "outcome", draw))

    counts = np.empty((n_samples, n_genes), dtype=np.uint32 if depth < 5e8 else np.int64)
    for patient, (label, batch) in enumerate(zip(class_of, batch_of, strict=True)):
        activity = random.normal(size=_PATHWAYS)[pathway]
        signal = own[patient] * shifts[label] + echo * clinical[patient] * shifts[0]
        tissue = np.exp2(abundance + signal + batch_shifts[batch] + loading * activity)
        tissue *= random.gamma(1 / dispersion, dispersion, n_genes)
        for row in counts[patient * repeats : (patient + 1) * repeats]:
            rates = tissue
            if repeats > 1:
                rates = tissue * np.exp2(random.normal(0, _REPLICATE_SD, n_genes))
            library = depth * np.exp2(random.normal(0, _LIBRARY_SD))
            row[:] = random.poisson(rates * (library / rates.sum()))

    prefix = f"draw{draw}_" if draw else ""
    columns["patient"] = _names(f"{prefix}patient", len(class_of))
    columns["batch"] = _names("batch", batches)[batch_of]
    sheet = pd.DataFrame(
        {name: texts(values)[patient_of] for name, values in columns.items()},
        index=_names(f"{prefix}sample", n_samples),
    )
    cohort = cohort_dataset(counts, sheet, _names("gene", n_genes), kind="counts")
    return cohort.assign_attrs({ASSAY_GENES: n_genes, SIMULATED: True})


def _covariates(
    lean: Floats, random: np.random.Generator
) -> tuple[Floats, dict[str, NDArray[Any]]]:
    """Age and stage, each raised by `lean`, and their joint score, with an SD of about 1."""
    age, extent = random.normal(size=(2, len(lean))) + lean / np.sqrt(2)
    stage = np.digitize(extent, [-0.43, 0.43])
    is_known = random.random(len(lean)) > 0.05
    # An unknown age counts as the mean, so that no echo of it in the genes is news.
    score = (age * is_known + (stage - 1) / np.sqrt(2 / 3)) / np.sqrt(2)
    years = np.where(is_known, np.maximum(60 + 10 * age, 0).round(), np.nan)
    return score, {"age": years, "stage": np.array(["I", "II", "III"], dtype=object)[stage]}


def _apportion(shares: NDArray[np.float64], total: int) -> NDArray[np.intp]:
    """Class codes whose counts are as near to the shares as whole numbers allow."""
    return np.searchsorted(np.cumsum(shares) / shares.sum(), (np.arange(total) + 0.5) / total)


def _names(prefix: str, count: int) -> NDArray[np.object_]:
    """Numbered names, padded so that they sort in order."""
    width = len(str(count))
    return np.array([f"{prefix}{number:0{width}}" for number in range(1, count + 1)], dtype=object)
