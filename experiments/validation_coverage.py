"""How often a validation's 95% intervals hold the truth: python -m experiments.validation_coverage

Each population's true scores come from a million of its patients, by their plain definitions.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import special, stats

from lcurve.analysis.validation.claims import judge, metric_with
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.risks import ClassRisks, EventRisks
from lcurve.analysis.validation.scores import Estimate, gain, score
from lcurve.analysis.validation.subgroups import subgroups
from lcurve.claim import Claim
from lcurve.outcomes import Classes, Response, Survival
from lcurve.outcomes.survival import survival_target

STUDIES, SIZES, MANY = 2000, (50, 150, 500), 10**6
CASE_SHARE, PREVALENCE, SEPARATION, CUT_OFF = 0.3, 0.05, 1.5, 0.4
LOG_HAZARD_SD, HORIZON, LONGEST_FOLLOW_UP = 0.8, 0.5, 1.6
CENTRES, CENTRE_SD, SAMPLES_EACH = 6, 0.05, 3

Random = np.random.Generator
Draw = Callable[[Random, int], ValidationSet]


@dataclass(frozen=True)
class Check:
    name: str
    draw: Draw
    interval: Callable[[ValidationSet], Estimate]
    truth: float

    def misses(self, size: int, studies: int, seed: int = 0) -> tuple[float, float]:
        """The shares of studies whose interval lies wholly above the truth, and wholly below."""
        random = np.random.default_rng([seed, size])
        found = [self.interval(self.draw(random, size)) for _ in range(studies)]
        found = [each for each in found if np.isfinite(each.lower)]
        if not found:
            return np.nan, np.nan
        above = np.mean([each.lower > self.truth for each in found])
        return float(above), float(np.mean([each.upper < self.truth for each in found]))


def with_signal(is_case: Any, signal: Any) -> ValidationSet:
    """The probabilities are right if the signal is normal, and `SEPARATION` higher in cases."""
    chance = special.expit(special.logit(CASE_SHARE) + SEPARATION * (signal - SEPARATION / 2))
    outcome = Classes(is_case.astype(np.intp), np.array(["control", "case"], dtype=object))
    return ValidationSet(outcome, (chance > CUT_OFF).astype(np.intp), np.c_[1 - chance, chance])


def classes(random: Random, size: int, separation: Any = SEPARATION) -> ValidationSet:
    is_case = random.random(size) < CASE_SHARE
    return with_signal(is_case, random.normal(size=size) + separation * is_case)


def few_cases(random: Random, size: int) -> ValidationSet:
    is_case = np.arange(size) < size // 25
    return with_signal(is_case, random.normal(size=size) + SEPARATION * is_case)


def repeats(random: Random, size: int) -> ValidationSet:
    """Several samples of each patient, whose signals have a correlation of 0.7."""
    patient = np.repeat(np.arange(size), SAMPLES_EACH)
    is_case, shared = (random.random(size) < CASE_SHARE)[patient], random.normal(size=size)[patient]
    noise = np.sqrt(0.7) * shared + np.sqrt(0.3) * random.normal(size=len(patient))
    return replace(with_signal(is_case, noise + SEPARATION * is_case), groups=patient)


def batched(random: Random, size: int) -> ValidationSet:
    """Three batches that shift the signal, and that hold more cases the more they shift it."""
    batch = random.integers(3, size=size)
    is_case = random.random(size) < CASE_SHARE + 0.15 * (batch - 1)
    signal = random.normal(size=size) + SEPARATION * is_case + batch
    return replace(with_signal(is_case, signal), batches=batch)


def centres(random: Random, size: int) -> ValidationSet:
    """Each has its own true AUC. The groups hold the patients, centre by centre in turn."""
    areas = special.ndtr(SEPARATION / np.sqrt(2)) + CENTRE_SD * random.normal(size=CENTRES)
    separations = np.sqrt(2) * special.ndtri(areas.clip(0.5, 0.999))
    return classes(random, size, separations[np.arange(size) % CENTRES])


def numbers(random: Random, size: int, freedom: float = np.inf) -> ValidationSet:
    predicted = random.normal(size=size)
    noise = random.normal(size=size) if freedom == np.inf else random.standard_t(freedom, size)
    return ValidationSet(Response(predicted + noise), predicted)


def times(random: Random, size: int, follow_up: float = LONGEST_FOLLOW_UP) -> ValidationSet:
    """About half are censored."""
    risk = random.normal(0, LOG_HAZARD_SD, size)
    to_event, to_end = random.exponential(np.exp(-risk)), follow_up * random.random(size)
    outcome = Survival(survival_target(np.minimum(to_event, to_end), to_event <= to_end))
    return ValidationSet(outcome, risk, baseline_hazard=(np.array([HORIZON]), np.array([HORIZON])))


def scored(name: str, **options: Any) -> Callable[[ValidationSet], Estimate]:
    return lambda patients: score(metric_with(patients.outcome, name, **options), patients)


def gain_over_noisier(name: str, patients: ValidationSet) -> Estimate:
    """Over the same model with noise added to its signal, which halves the signal's share."""
    assert patients.probabilities is not None
    logit = special.logit(patients.probabilities[:, 1]) - special.logit(CASE_SHARE)
    signal = logit / SEPARATION + SEPARATION / 2
    noise = np.random.default_rng(int(1e9 * patients.probabilities[0, 1])).normal(size=len(signal))
    other = with_signal(patients.outcome.y == 1, signal + noise)
    return gain(Classes.metrics[name], scored(name)(patients), scored(name)(other))


def between_centres(patients: ValidationSet) -> Estimate:
    names = (np.arange(len(patients)) % CENTRES).astype(str)
    return subgroups(Classes.metrics["auc"], patients, names).spread


def across_centres(patients: ValidationSet) -> Estimate:
    return judge(Claim(metric="auc", sites=CENTRES, site_sd=CENTRE_SD), patients).score.found


def _area(scores: Any, is_case: Any) -> float:
    cases, controls = scores[is_case], scores[~is_case]
    return float(stats.mannwhitneyu(cases, controls).statistic / (len(cases) * len(controls)))


def _of_classes(random: Random) -> Iterator[Check]:
    everyone = classes(random, MANY)
    assert everyone.probabilities is not None
    is_case, is_called = everyone.outcome.y == 1, everyone.prediction == 1
    se, sp = is_called[is_case].mean(), 1 - is_called[~is_case].mean()
    area, accuracy = special.ndtr(SEPARATION / np.sqrt(2)), np.mean(is_case == is_called)
    brier = np.mean((everyone.probabilities[:, 1] - is_case) ** 2)
    ppv = se * PREVALENCE / (se * PREVALENCE + (1 - sp) * (1 - PREVALENCE))
    npv = sp * (1 - PREVALENCE) / (sp * (1 - PREVALENCE) + (1 - se) * PREVALENCE)
    in_use = {"label": "case", "prevalence": PREVALENCE}

    yield Check("sensitivity", classes, scored("sensitivity", label="case"), se)
    yield Check("balanced accuracy", classes, scored("balanced_accuracy"), (se + sp) / 2)
    yield Check("PPV at 5% prevalence", classes, scored("ppv", **in_use), ppv)
    yield Check("NPV at 5% prevalence", classes, scored("npv", **in_use), npv)
    yield Check("AUC", classes, scored("auc"), area)
    yield Check(
        "AUC of 0.97", partial(classes, separation=2.66), scored("auc"), special.ndtr(2.66 / 2**0.5)
    )
    yield Check("AUC, with 4% cases", few_cases, scored("auc"), area)
    yield Check("AUC, with three samples a patient", repeats, scored("auc"), area)
    yield Check("accuracy, with three samples a patient", repeats, scored("accuracy"), accuracy)
    yield Check("AUC within batches", batched, scored("auc"), area)
    yield Check("AUC over six centres", centres, across_centres, area)
    yield Check("SD between six centres", centres, between_centres, CENTRE_SD)
    yield Check(
        "gain in AUC",
        classes,
        partial(gain_over_noisier, "auc"),
        area - special.ndtr(SEPARATION / 2),
    )
    yield Check("Brier score", classes, scored("brier"), brier)
    yield Check("logistic slope", classes, scored("calibration_slope"), 1)
    yield Check(
        "observed / expected",
        classes,
        lambda it: ClassRisks(it, "case").observed_over_expected(),
        1,
    )


def _of_numbers() -> Iterator[Check]:
    heavy = partial(numbers, freedom=5)
    yield Check("R²", numbers, scored("r2"), 0.5)
    yield Check("RMSE", numbers, scored("rmse"), 1)
    yield Check("mean absolute error", numbers, scored("mae"), np.sqrt(2 / np.pi))
    yield Check("linear slope", numbers, scored("calibration_slope"), 1)
    yield Check("R², with errors from t(5)", heavy, scored("r2"), 1 / (1 + 5 / 3))
    yield Check("RMSE, with errors from t(5)", heavy, scored("rmse"), np.sqrt(5 / 3))


def _of_times(random: Random) -> Iterator[Check]:
    one, other = times(random, MANY), times(random, MANY)
    is_first = one.outcome.y["event"] & (one.outcome.y["time"] < other.outcome.y["time"])
    concordance = np.mean((one.prediction > other.prediction)[is_first])
    uncensored = times(random, MANY, follow_up=1e12)
    risk, is_case = uncensored.prediction, uncensored.outcome.y["time"] <= HORIZON
    brier = np.mean((1 - np.exp(-HORIZON * np.exp(risk)) - is_case) ** 2)

    yield Check("concordance", times, scored("concordance"), concordance)
    yield Check("AUC at a horizon", times, scored("auc", horizon=HORIZON), _area(risk, is_case))
    yield Check("Brier score at a horizon", times, scored("brier", horizon=HORIZON), brier)
    yield Check("Cox slope", times, scored("calibration_slope"), 1)
    yield Check(
        "observed / expected at a horizon",
        times,
        lambda it: EventRisks(it, HORIZON).observed_over_expected(),
        1,
    )


@cache
def checks() -> dict[str, Check]:
    random = np.random.default_rng(0)
    return {it.name: it for it in (*_of_classes(random), *_of_numbers(), *_of_times(random))}


def main() -> None:
    """Each cell is the percentage covered, and in brackets that wholly above the truth."""
    print(f"| interval | {' | '.join(f'{size} patients' for size in SIZES)} |")
    for name, check in checks().items():
        cells = []
        for size in SIZES:
            above, below = check.misses(size, STUDIES)
            cell = f"{100 * (1 - above - below):.1f} ({100 * above:.1f})"
            cells.append("–" if np.isnan(above) else cell)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
