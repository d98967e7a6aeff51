"""Ask a pilot the fixed questions, and carry out every study that is assured. One row for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from experiments.replay.lab import Lab
from lcurve import seeds
from lcurve.analysis.design.decision import decide
from lcurve.analysis.design.from_cube import CubeInputs
from lcurve.analysis.design.inputs import TOLERANCE
from lcurve.analysis.design.result import Design, NextStage
from lcurve.analysis.forecast.forecasts import FURTHEST
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.selection import find_metric
from lcurve.question import Question

Row = dict[str, Any]

# The same scores are asked of every pilot, whatever it or its cohort scored.
LADDERS = {
    "classes": {
        "auc": np.arange(55, 100, 5) / 100,
        "balanced_accuracy": np.arange(40, 100, 5) / 100,
    },
    "response": {"r2": np.arange(10, 90, 10) / 100},
    "survival": {"concordance": np.arange(525, 825, 25) / 1000},
}
PRICES = {"sample_cost": 150, "million_reads_cost": 4}
VALIDATIONS = 5
"""Each locked model is validated so many times, which takes some of the luck out of the rates."""

BAR, TARGET, UNLIMITED = "bar", "target", "unlimited"
"""The kinds of question. The last has a bar and the default `max_N`, so it gets only a verdict."""


@dataclass(frozen=True)
class Stage:
    """A cube, and the answers that it gives."""

    lab: Lab
    cube: xr.Dataset
    widening: float

    def answer(self, kind: str, metric: str, score: float) -> Design:
        goal = {"target" if kind == TARGET else "validate_above": score}
        by_default = FURTHEST * int(self.cube["N"].max())
        is_limited = kind != UNLIMITED and by_default > self.lab.most_training
        max_N = self.lab.most_training if is_limited else None
        question = Question(metric=metric, max_N=max_N, **goal, **PRICES)
        return decide(self._inputs.for_question(question), question)

    def scores(self, metric: str) -> list[float]:
        """Those of the ladder that are better than guessing."""
        guessing = Scores(self.cube, find_metric(self.cube, metric)).best_constant
        ladder = LADDERS[self.lab.task.outcome][metric]
        return ladder[ladder > guessing + TOLERANCE].tolist()

    @cached_property
    def _inputs(self) -> CubeInputs:
        return CubeInputs(self.cube, self.widening)


class Replay:
    """Each public method gives the rows of one way to use a pilot."""

    def __init__(self, lab: Lab, widening: float) -> None:
        self.lab, self.widening = lab, widening
        self.first = Stage(lab, lab.pilot_cube(), widening)
        self._later: dict[tuple[int, float], Stage] = {}

    def claims(self) -> Iterator[Row]:
        """The bars that the pilot assures by itself."""
        return self._while_assured(BAR)

    def targets(self) -> Iterator[Row]:
        return self._while_assured(TARGET)

    def second_stages(self) -> Iterator[Row]:
        """The bars that it leaves undecided, asked again of the next stage that it names."""
        for kind, metric in product((BAR, UNLIMITED), LADDERS[self.lab.task.outcome]):
            for score in self.first.scores(metric):
                first = self.first.answer(kind, metric, score)
                if first.verdict == "out_of_reach":
                    break
                if first.next_stage is None or not self._can_collect(first.next_stage):
                    continue
                second = self._stage(first.next_stage).answer(kind, metric, score)
                row = self._row(kind, metric, score, second)
                yield row | {"stage": 2, "settles": first.next_stage.chance}

    def noise(self) -> Iterator[Row]:
        """Only the lowest bar is asked, since a design for any other would be one for that too."""
        for metric in LADDERS[self.lab.task.outcome]:
            score = self.first.scores(metric)[0]
            yield self._about(BAR, metric, score, self.first.answer(BAR, metric, score))

    def _while_assured(self, kind: str) -> Iterator[Row]:
        for metric in LADDERS[self.lab.task.outcome]:
            for score in self.first.scores(metric):
                design = self.first.answer(kind, metric, score)
                yield self._row(kind, metric, score, design)
                if design.verdict != "assured":
                    break

    def _can_collect(self, stage: NextStage) -> bool:
        return stage.samples <= self.lab.task.dataset.sizes["sample"]

    def _stage(self, stage: NextStage) -> Stage:
        key = stage.samples, stage.depth
        if key not in self._later:
            self._later[key] = Stage(self.lab, self.lab.stage_cube(*key), self.widening)
        return self._later[key]

    def _row(self, kind: str, metric: str, score: float, design: Design) -> Row:
        return self._about(kind, metric, score, design) | self._carried_out(kind, design)

    def _about(self, kind: str, metric: str, score: float, design: Design) -> Row:
        task = self.lab.task
        return {
            "task": task.name,
            "outcome": task.outcome,
            "pilot": self.lab.pilot,
            "widening": self.widening,
            "stage": 1,
            "question": kind,
            "metric": metric,
            "score": score,
            "samples": design.inputs.pilot.samples,
            "max_N": design.inputs.max_N,
            "verdict": design.verdict,
            "lead": design.lead,
        }

    def _carried_out(self, kind: str, design: Design) -> Row:
        protocol, claim = design.protocol, design.claim
        if protocol is None or claim is None:
            return {}
        row = {
            "model": protocol.model,
            "N": protocol.N,
            "depth": protocol.depth,
            "patients": claim.patients,
            "stated": protocol.chance,
            "expected": protocol.estimate,
        }
        if kind == UNLIMITED:
            return row

        remainder = self.lab.remainder(protocol.model, protocol.N, protocol.depth)
        row["remaining"] = len(remainder.patients)
        row["refused"] = np.count_nonzero(~remainder.has_prediction)
        row["reached"] = remainder.score(claim)
        if kind == TARGET:
            return row | {"succeeded": float(row["reached"] >= claim.target)}

        random = seeds.generator(self.lab.pilot, "validate", self.lab.task.name, claim.bar)
        judged = [remainder.validate(claim, random) for _ in range(VALIDATIONS)]
        row["succeeded"] = np.mean([each.shown for each in judged])
        row["if_answered"] = np.mean([each.score.clears(each.score.found) for each in judged])
        return row
