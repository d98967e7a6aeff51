"""The tables of docs/calibration.md, from the cases that `checks` gives."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from experiments.calibration.checks import ASSURANCE, ASSURANCES, LADDERS, MARGIN, Found
from experiments.calibration.rates import (
    NOTHING,
    counted_rate,
    error_cut,
    independent_rate,
    rate,
)
from experiments.calibration.sweeps import FIRST_OVER_DEPTH, FIRST_WITH_ALL_FOLDS
from experiments.calibration.tasks import BY_NAME, WHOLE_TRANSCRIPTOMES
from experiments.common import markdown_table
from lcurve.outcomes import OUTCOMES

NAMES = {"classes": "classes", "response": "a number", "survival": "survival"}
SIZES = {"40 to 60": (0, 60), "80 to 120": (61, 120), "150 to 400": (121, 400)}
IN_THE_OUTCOMES_UNITS = ("rmse", "mae")

REAL = "kind == 'real'"
# Pilots over depth and those with all their folds have fewer models than the usual ones.
USUAL = f"pilot < {FIRST_OVER_DEPTH}"
ALL_FOLDS = f"pilot >= {FIRST_WITH_ALL_FOLDS}"
TRANSCRIPTOMES = f"cohort in {WHOLE_TRANSCRIPTOMES}"
RANKING = "is_ranking"


def only(found: Found, *conditions: str) -> Found:
    return {name: rows.query(" and ".join(conditions)) for name, rows in found.items()}


def of_metric(outcome: str, metric: str) -> str:
    return f"outcome == {outcome!r} and metric == {metric!r}"


def assured(found: Found) -> pd.DataFrame:
    return found["designs"].query(f"assurance == {ASSURANCE}")


def coverage(rows: pd.DataFrame) -> str:
    return f"{rate(rows, 'covered')}; {rows['width'].mean():.2f}" if len(rows) else NOTHING


MEASURES: dict[str, Callable[[Found], str]] = {
    "error at 3 to 5 times the pilot, below the last value's": lambda found: error_cut(
        found["forecasts"]
    ),
    "95% forecasts that cover; their mean width": lambda found: coverage(found["forecasts"]),
    "sizes assured at 80% that meet their target": lambda found: counted_rate(
        assured(found), "met"
    ),
    "targets 0.03 to 0.13 below the true best that are assured": lambda found: counted_rate(
        assured(found).query("0.03 <= below <= 0.13"), "is_offered"
    ),
    "reachable targets given a chance of 5% or less": lambda found: counted_rate(
        assured(found).query("below >= 0"), "is_refused"
    ),
}


def headline(columns: dict[str, Found]) -> str:
    rows = [[name, *map(measure, columns.values())] for name, measure in MEASURES.items()]
    return markdown_table(["", *columns], rows)


def classes(found: Found) -> str:
    metrics = [metric for outcome, metric in LADDERS if outcome == "classes"]
    return headline({f"`{it}`": only(found, REAL, of_metric("classes", it)) for it in metrics})


def number_and_survival(found: Found) -> str:
    others = [key for key in LADDERS if key[0] != "classes"]
    return headline({f"`{key[1]}`": only(found, REAL, of_metric(*key)) for key in others})


def whole_transcriptomes(found: Found) -> str:
    metrics = [("classes", "balanced_accuracy")]
    metrics += [(name, kind.ranking_metric) for name, kind in OUTCOMES.items()]
    return headline(
        {f"`{key[1]}`": only(found, TRANSCRIPTOMES, of_metric(*key)) for key in metrics}
    )


def by_kind_of_pilot(found: Found) -> str:
    """AUC, R² and concordance together."""
    columns = {
        name: only(found, REAL, RANKING, f"{least} <= samples <= {most}")
        for name, (least, most) in SIZES.items()
    }
    columns["simulated"] = only(found, "kind == 'simulated'", RANKING)
    return headline(columns)


def by_assurance(found: Found) -> str:
    designs = only(found, REAL)["designs"]
    rows = []
    for assurance in ASSURANCES:
        row = [f"{assurance:.0%}"]
        for outcome in NAMES:
            cases = designs.query(f"assurance == {assurance} and outcome == {outcome!r}")
            row.append(f"{cases['stated'].mean():.0%} → {counted_rate(cases, 'met')}")
        rows.append(row)
    return markdown_table(["asked for", *NAMES.values()], rows)


def by_metric(found: Found) -> str:
    rows = []
    for outcome, metric in sorted(set(found["forecasts"].groupby(["outcome", "metric"]).groups)):
        own = only(found, REAL, of_metric(outcome, metric))
        forecasts, name = own["forecasts"], f"`{metric}`"
        if metric in IN_THE_OUTCOMES_UNITS:
            own = {check: _relative(own[check]) for check in ("forecasts", "summaries")}
            forecasts, name = own["forecasts"], f"`{metric}`, as a share of the truth"
        errors = f"{forecasts['error'].mean():.3f}", error_cut(forecasts)
        covered = coverage(forecasts), coverage(own["summaries"])
        rows.append([NAMES[outcome], name, *errors, *covered])
    header = ["outcome", "metric", "error", "below the last value's", "forecasts", "summaries"]
    return markdown_table(header, rows)


def _relative(rows: pd.DataFrame) -> pd.DataFrame:
    """So that an age in years does not outweigh a purity."""
    columns = rows.columns.intersection(["error", "last_error", "width"])
    return rows.assign(**{name: rows[name] / rows["truth"] for name in columns})


def by_method(found: Found) -> str:
    rows = []
    for method, cases in only(found, REAL, RANKING)["forecasts"].groupby("method"):
        too_high = cases.assign(is_above=cases["estimate"] > cases["truth"])
        cells = error_cut(cases), rate(cases, "covered"), rate(too_high, "is_above")
        rows.append([f"`{method}`", *cells])
    header = ["method", "error below the last value's", "95% forecasts that cover"]
    return markdown_table([*header, "estimates above the truth"], rows)


def depth(found: Found) -> str:
    rows = []
    for key in LADDERS:
        cases = only(found, REAL, of_metric(*key))["depths"]
        shallower = cases.query("is_shallower")
        advised = rate(cases, "is_shallower"), rate(cases, "held")
        of_shallower = counted_rate(shallower, "held"), f"{shallower['error'].median():.3f}"
        rows.append([f"`{key[1]}`", cases["cohort"].nunique(), *advised, *of_shallower])
    header = ["metric", "cohorts", "advised less than full depth", f"advice within {MARGIN}"]
    return markdown_table([*header, "of the advice for less", "the truth's standard error"], rows)


def noise(found: Found) -> str:
    pilots = only(found, "kind == 'permuted'", RANKING)["decisions"]
    groups = {name: pilots[pilots["outcome"] == outcome] for outcome, name in NAMES.items()}
    columns = ("is_told_from_chance", "is_assured_anything")
    rows = [
        [name, *(independent_rate(cases[column]) for column in columns)]
        for name, cases in (groups | {"all": pilots}).items()
    ]
    return markdown_table(["outcome", "some model told from chance", "and assured a score"], rows)


def pilot_size(found: Found) -> str:
    pilots = only(found, REAL, RANKING, USUAL)["decisions"]
    edges = [0, *(most for _, most in SIZES.values())]
    pilots = pilots.assign(band=pd.cut(pilots["samples"], edges, labels=list(SIZES)))
    rows = []
    for (outcome, band), cases in pilots.groupby(["outcome", "band"], observed=True):
        name = f"{NAMES[outcome]}, `{cases['metric'].iloc[0]}`"
        # Each task counts once, however many of its pilots fell in the band.
        columns = ["is_told_from_chance", "width"]
        tasks = cases.groupby(["cohort", "task"])[columns].mean().reset_index()
        half_width = f"±{np.median(tasks['width']) / 2:.2f}"
        rows.append([name, band, len(tasks), rate(tasks, "is_told_from_chance"), half_width])
    return markdown_table(["outcome", "pilot", "tasks", "told from chance", "95% forecast"], rows)


def counts(found: Found) -> str:
    pilots = only(found, RANKING)["decisions"]
    groups = {name: pilots[pilots["outcome"] == outcome] for outcome, name in NAMES.items()}
    groups["whole transcriptomes among them"] = pilots.query(TRANSCRIPTOMES)
    kinds = {
        "real pilots": REAL,
        "of them over depth": f"{REAL} and not {USUAL} and not {ALL_FOLDS}",
        "with all folds": f"{REAL} and {ALL_FOLDS}",
        "shuffled": "kind == 'permuted'",
        "simulated": "kind == 'simulated'",
    }
    rows = []
    for name, cases in groups.items():
        real = cases.query(REAL)
        by_kind = [len(cases.query(condition)) for condition in kinds.values()]
        rows.append([name, real["cohort"].nunique(), real["task"].nunique(), *by_kind])
    return markdown_table(["outcome", "cohorts", "tasks", *kinds], rows)


def _described(rows: pd.DataFrame) -> pd.DataFrame:
    ranking_metric = rows["outcome"].map(lambda name: OUTCOMES[name].ranking_metric)
    kind = rows["task"].map(lambda name: BY_NAME[name].kind)
    return rows.assign(kind=kind, is_ranking=rows["metric"] == ranking_metric)


def every_table(found: Found) -> dict[str, str]:
    found = {name: _described(rows) for name, rows in found.items()}
    tables = (
        *(counts, pilot_size, classes, number_and_survival, whole_transcriptomes, by_assurance),
        *(noise, depth, by_kind_of_pilot, by_method, by_metric),
    )
    return {make.__name__.replace("_", "-"): make(found) for make in tables}
