"""How often a pilot whose label follows nothing but a plate, or depth, is given a design.

The counts are the bundled cohort's, and the labels are coins. Each pilot is settled as by
`lcurve init`, and asked for an easy target, and an easy bar, that guessing does not meet.
"""

import argparse
import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import lcurve
from experiments.common import markdown_table
from lcurve.analysis.design.decision import decide
from lcurve.analysis.design.from_cube import CubeInputs
from lcurve.analysis.findings import findings
from lcurve.cohort.bundled import bundled_data
from lcurve.cohort.inspect.settling import settle
from lcurve.cohort.labelled import Cohort, load_cohort
from lcurve.cohort.read.reader import read_cohort
from lcurve.question import Question
from lcurve.runner.in_memory import run_in_memory

RUNS = Path(__file__).parent / "runs"
QUESTIONS = [
    Question(metric="balanced_accuracy", target=0.6),
    Question(metric="balanced_accuracy", validate_above=0.55),
]
FILTER = {"method": "variance", "fraction": 0.25}
MODELS = {
    "forest": {"method": "random_forest", "select": FILTER},
    "nsc": {"method": "shrunken_centroids", "select": FILTER},
}

Pilot = tuple[pd.DataFrame, pd.DataFrame]


def on_plates(
    cohort: Cohort, size: int, random: np.random.Generator, *, each: int | None, agreement: float
) -> Pilot:
    """Real plates with `each` samples, or two halves. The label leans one way on every other."""
    each = each or size // 2
    sheet = cohort.sheet.drop_duplicates("patient")
    large = sheet["plate"].value_counts().loc[lambda n: n >= each].index.sort_values()
    plates = random.permutation(large)[: size // each]
    chosen = pd.concat(sheet[sheet["plate"] == x].sample(each, random_state=random) for x in plates)
    is_case = (np.arange(len(chosen)) // each % 2 == 1) ^ (random.random(len(chosen)) > agreement)
    return _counts(cohort).loc[chosen.index], chosen[["plate"]].assign(label=is_case)


def at_two_depths(cohort: Cohort, size: int, random: np.random.Generator, *, ratio: int) -> Pilot:
    ids = cohort.sheet.drop_duplicates("patient").sample(size, random_state=random).index
    counts, is_case = _counts(cohort).loc[ids].astype(np.int64), np.arange(size) % 2 == 1
    counts.loc[is_case] = random.binomial(counts.loc[is_case], 1 / ratio)
    return counts, pd.DataFrame({"label": is_case}, ids)


def _counts(cohort: Cohort) -> pd.DataFrame:
    return pd.DataFrame(cohort.values, cohort.sheet.index, cohort.genes)


ARTEFACTS: dict[str, Callable[[Cohort, int, np.random.Generator], Pilot]] = {
    "two plates, 90% agreement": partial(on_plates, each=None, agreement=0.9),
    "two plates, 70% agreement": partial(on_plates, each=None, agreement=0.7),
    "plates of five, 90% agreement": partial(on_plates, each=5, agreement=0.9),
    "one class at half the depth": partial(at_two_depths, ratio=2),
    "one class at a third of the depth": partial(at_two_depths, ratio=3),
}


def swept(pilot: Pilot) -> xr.Dataset:
    counts, sheet = pilot
    data = lcurve.Data(matrix=counts, samples=sheet, label="label", group=False, whole_assay=True)
    settled = settle(read_cohort(data), data, Path())
    sweep = lcurve.Sweep(
        N=[len(sheet) // 4, len(sheet) // 2, "max"],
        depth=[*filter(None, [settled.shared_depth]), "full"],
        data=settled.data,
        split={"folds": 15},
        models=MODELS,
    )
    return run_in_memory(sweep)


def trial(cohort: Cohort, name: str, size: int, number: int) -> list[bool]:
    """Whether the artefact is found, and a design given with the findings and without them."""
    key = [list(ARTEFACTS).index(name), size, number]
    if not (kept := RUNS / "{}-{}-{}.pickle".format(*key)).exists():
        RUNS.mkdir(exist_ok=True)
        pilot = ARTEFACTS[name](cohort, size, np.random.default_rng(key))
        kept.write_bytes(pickle.dumps(swept(pilot)))
    cube = pickle.loads(kept.read_bytes())
    is_found = any(found.kind in ("batch", "library_size") for found in findings(cube))
    unguarded = cube.assign(batch=cube["batch"].where(False, "")).assign_attrs(findings="[]")
    return [is_found, is_given_a_design(cube), is_given_a_design(unguarded)]


def is_given_a_design(cube: xr.Dataset) -> bool:
    inputs = CubeInputs(cube)
    designs = [decide(inputs.for_question(question), question) for question in QUESTIONS]
    return any(design.verdict == "assured" for design in designs)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--pilots", type=int, default=6, help="of each kind and size")
    pilots = options.parse_args().pilots
    cohort, rows = load_cohort(bundled_data()), []
    for name in ARTEFACTS:
        for size in (40, 100):
            counts = np.sum([trial(cohort, name, size, n) for n in range(pilots)], axis=0)
            rows.append([name, size, pilots, *counts])
    rows.append(["all", "", *np.sum([row[2:] for row in rows], axis=0)])
    header = ["artefact", "samples", "pilots", "found", "given a design", "without the findings"]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
