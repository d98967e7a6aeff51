"""Check every pilot of the table with a prior that never saw its cohort, and write the tables."""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from experiments.calibration import checks, fit_prior, measured, sweeps, tables
from lcurve.analysis.forecast.posterior import Prior

PAGE = Path(__file__).parents[2] / "docs" / "calibration.md"
CASES = sweeps.RUNS / "cases.pickle"
PRIORS = sweeps.RUNS / "priors"


def prior_without(cohort: str) -> Prior:
    """As the last run fitted it, without this cohort and those that share patients with it."""
    return json.loads((PRIORS / f"{cohort}.json").read_text())


def check_all(table: pd.DataFrame) -> checks.Found:
    pilots = list(measured.pilots(table))
    cases = fit_prior.Cases.of(pilots)
    PRIORS.mkdir(parents=True, exist_ok=True)
    found = defaultdict(list)
    for cohort in sorted({pilot.cohort for pilot in pilots}):
        prior = fit_prior.fit(cases.unrelated_to(cohort))
        (PRIORS / f"{cohort}.json").write_text(fit_prior.as_json(prior))
        own = [pilot for pilot in pilots if pilot.cohort == cohort]
        for name, rows in checks.check(own, prior).items():
            found[name].append(rows)
    return {name: pd.concat(parts, ignore_index=True) for name, parts in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help=f"put the tables in {PAGE.name}")
    parser.add_argument("--reuse", action="store_true", help="take the last run's cases")
    asked = parser.parse_args()
    if not asked.reuse:
        pd.to_pickle(check_all(measured.read()), CASES)
    page = PAGE.read_text()
    for name, text in tables.every_table(pd.read_pickle(CASES)).items():
        print(f"{name}\n{text}\n")
        page = re.sub(f"(?s)(<!-- {name} -->\n).*?(<!-- /{name} -->)", rf"\g<1>{text}\n\2", page)
    if asked.write:
        PAGE.write_text(page)


if __name__ == "__main__":
    main()
