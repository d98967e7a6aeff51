"""Single fits on one core: lcurve and its peers in turn, on the same data, folds and grids."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import log_softmax

from experiments.benchmarks.contestants import Answer, Contestant, write_task
from experiments.benchmarks.page import ratio, seconds
from experiments.benchmarks.shapes import SHAPES, Shape, Task
from experiments.common import markdown_table

LIMIT = 10
"""CPU seconds after which a peer among a job's `others` is stopped, and dropped for that shape."""

Round = tuple[Task, dict[str, Answer | None]]


@dataclass(frozen=True)
class Job:
    name: str
    peers: tuple[str, ...]
    """The fastest of these in each round is the one to beat."""
    others: tuple[str, ...] = ()

    def entrants(self) -> list[str]:
        others = [name for name in self.others if name != "adelie" or "ADELIE_PYTHON" in os.environ]
        return ["lcurve", *self.peers, *others]


JOBS = {
    "path": Job("path", ("glmnet",), ("adelie", "scikit-learn")),
    "elastic-net": Job("elastic_net", ("glmnet",), ("adelie",)),
    "forest": Job("forest", ("ranger", "scikit-learn")),
    "centroids": Job("centroids", ("pamr",)),
}


def compare(job: Job, repeats: int, shapes: list[Shape] = SHAPES) -> str:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        entrants = [stack.enter_context(closing(Contestant(name))) for name in job.entrants()]
        rows = []
        for shape in shapes:
            rows.append(_row(job, shape, list(_rounds(job, shape, entrants, folder, repeats))))
            print(*rows[-1].values(), sep=" | ", file=sys.stderr, flush=True)
    return markdown_table(rows[0], [row.values() for row in rows])


def objective(task: Task, answer: Answer) -> np.ndarray:
    """glmnet's objective on the training set at each of an answer's penalties, in float64."""
    X = task.X.astype(np.float64)
    scores = answer.coef[:, :, 1:] @ X.T + answer.coef[:, :, :1]
    if scores.shape[1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=1)
    loss = -log_softmax(scores, axis=1)[:, task.y, np.arange(len(X))].mean(axis=1)
    coef = answer.coef[:, :, 1:] * X.std(axis=0)
    size = answer.l1_ratio * np.abs(coef) + (1 - answer.l1_ratio) * coef**2 / 2
    return loss + answer.penalties * size.sum(axis=(1, 2))


def objective_excess(task: Task, ours: Answer, theirs: Answer) -> list[float]:
    """lcurve's objective less a peer's, at every α and λ that both solved."""
    if ours.coef is None or theirs.coef is None or ours.l1_ratio != theirs.l1_ratio:
        return []
    mine, same = np.nonzero(np.isclose(ours.penalties[:, None], theirs.penalties, 1e-5, 0))
    return list(objective(task, ours)[mine] - objective(task, theirs)[same])


def _rounds(
    job: Job, shape: Shape, entrants: list[Contestant], folder: Path, repeats: int
) -> Iterator[Round]:
    _warm_up(job, shape, entrants, folder)
    stopped = set()
    for seed in range(repeats):
        task, answers = shape.draw(seed), defaultdict(lambda: None)
        write_task(task, folder, seed)
        for entrant in entrants:
            if entrant.name not in stopped:
                limit = LIMIT if entrant.name in job.others else 0
                answers[entrant.name] = entrant.fit(job.name, folder, limit)
        stopped |= {name for name, answer in answers.items() if answer is None}
        yield task, answers


def _warm_up(job: Job, shape: Shape, entrants: list[Contestant], folder: Path) -> None:
    """Keep imports and compilation out of the timings."""
    X = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    y = np.arange(60) % shape.classes
    write_task(Task(X, y, X, y), folder, seed=0)
    for entrant in entrants:
        entrant.fit(job.name, folder)


def _row(job: Job, shape: Shape, rounds: list[Round]) -> dict[str, str]:
    row = {
        "data": f"{shape.cohort}, {shape.n} × {rounds[0][0].X.shape[1]:,}",
        "classes": str(shape.classes),
    }
    finished = [name for name in job.entrants() if all(answers[name] for _, answers in rounds)]
    for name in job.entrants():
        times = [answers[name].seconds for _, answers in rounds] if name in finished else None
        row[name] = seconds(median(times)) if times else f"> {LIMIT} s"
    ratios = [
        min(answers[peer].seconds for peer in job.peers) / answers["lcurve"].seconds
        for _, answers in rounds
    ]
    spread = f" ({min(ratios):.0f}–{max(ratios):.0f})" if len(ratios) > 1 else ""
    row["speed-up"] = f"**{ratio(median(ratios))}**{spread}"

    def scores(score) -> str:
        return " / ".join(
            f"{mean(score(task, answers[name]) for task, answers in rounds):.3f}"
            if name in finished
            else "–"
            for name in job.entrants()
        )

    if job.name != "path":
        row["accuracy"] = scores(_accuracy)
    if job.name == "elastic_net":
        row["log-loss"] = scores(_log_loss)
    if "glmnet" in job.peers:
        excess = [objective_excess(task, got["lcurve"], got["glmnet"]) for task, got in rounds]
        row["objective"] = f"{max(map(max, filter(None, excess))):+.0e}" if any(excess) else "–"
    return row


def _accuracy(task: Task, answer: Answer) -> float:
    return float(np.mean(answer.predictions.argmax(axis=1) == task.y_test))


def _log_loss(task: Task, answer: Answer) -> float:
    right = answer.predictions[np.arange(len(task.y_test)), task.y_test]
    return float(-np.log(right.clip(1e-15)).mean())
