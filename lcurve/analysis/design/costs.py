"""What a whole study costs: its new training samples, its validation, and a fixed sum.

The report's planner repeats this arithmetic, operation for operation, so that both round alike. A
browser test holds the two together.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lcurve.analysis.design.inputs import TOLERANCE, Pilot
from lcurve.arrays import Floats
from lcurve.question import Question

MILLION = 1e6


@dataclass(frozen=True)
class Costs:
    """A question's prices, for one pilot. Without prices, a sample costs 1."""

    pilot: Pilot
    question: Question

    @property
    def counted_share(self) -> float | None:
        return self.question.counted_share or self.pilot.counted_share

    @property
    def paid_samples(self) -> int:
        """Those of the pilot that the study trains on."""
        return self.pilot.samples if self.question.reuse_pilot and self.pilot.is_own else 0

    @property
    def of_centres(self) -> float:
        return (self.question.sites or 0) * self.question.site_cost

    def new_samples(self, N: ArrayLike) -> Floats:
        return np.maximum(np.asarray(N) - self.paid_samples, 0)

    def with_failures(self, usable: ArrayLike) -> Floats:
        """How many must be collected for so many to be usable."""
        return np.ceil(np.asarray(usable) / (1 - self.question.failure_rate) - TOLERANCE) + 0.0

    def per_sample(self, reads: ArrayLike) -> Floats:
        """Where reads are NaN, none are paid for."""
        asked = self.question
        sequenced = np.nan_to_num(reads) / (self.counted_share or 1)
        price = 1.0 if asked.sample_cost is None else asked.sample_cost
        return price + asked.million_reads_cost * (sequenced / MILLION)

    def of_samples(self, samples: ArrayLike, reads: ArrayLike) -> Floats:
        """The cost of so many usable samples, with as many for each patient as the pilot has."""
        return self.of(samples, self.pilot.patients_for(samples), reads)

    def of(self, samples: ArrayLike, patients: ArrayLike, reads: ArrayLike) -> Floats:
        of_samples = self.with_failures(samples) * self.per_sample(reads)
        return of_samples + self.with_failures(patients) * self.question.patient_cost
