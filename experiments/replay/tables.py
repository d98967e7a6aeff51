"""From the table of studies to those of docs/replay.md, and the record that a paragraph cites."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.calibration import rates
from experiments.calibration.sweeps import FIRST_OVER_DEPTH
from experiments.common import markdown_table
from experiments.replay.lab import FIRST_QUICK
from experiments.replay.studies import BAR, TARGET, UNLIMITED

HERE = Path(__file__).parent
STUDIES = HERE / "studies.csv.xz"
RELEASED = HERE / "released.csv"
PAGE = HERE.parents[1] / "docs" / "replay.md"
RECORD = HERE.parents[1] / "lcurve" / "analysis" / "design" / "record.json"

OUTCOMES = {"classes": "classes", "response": "a number", "survival": "survival"}
# The smallest study allowed is all but sure of a low bar, and would flatter the rate.
MOST_STATED = 0.85
LARGE_PILOT = 100
PILOT = ["task", "pilot"]

Cell = Callable[[pd.DataFrame], object]
"""From one outcome's rows."""


def read() -> pd.DataFrame:
    """Each row with its cohort, and with the study that 0.2.0 assured for the same bar, if any."""
    studies = pd.read_csv(STUDIES)
    released = pd.read_csv(RELEASED).assign(question=BAR, stage=1)
    keys = [*PILOT, "metric", "score", "question", "stage"]
    studies = studies.merge(released, "left", keys, suffixes=("", "_released"))
    return studies.assign(
        cohort=studies["task"].str.partition("/")[0],
        is_noise=studies["task"].str.endswith("-permuted"),
    )


def planned_at_80(rows: pd.DataFrame, question: str = BAR, stage: int = 1) -> pd.DataFrame:
    is_asked = (rows["question"] == question) & (rows["stage"] == stage)
    return rows[is_asked & (rows["stated"] <= MOST_STATED)]


def record(studies: pd.DataFrame) -> dict[str, dict[str, float]]:
    found = {}
    for outcome, rows in planned_at_80(studies).groupby("outcome"):
        rate = rates.ratio(rows, rows["succeeded"], pd.Series(1, rows.index))
        shares = zip(("succeeded", "lower", "upper"), np.round(rate, 2).tolist(), strict=True)
        found[str(outcome)] = {"cohorts": rows["cohort"].nunique(), **dict(shares)}
    return found


def every_table(studies: pd.DataFrame) -> dict[str, str]:
    signal, noise = studies[~studies["is_noise"]], studies[studies["is_noise"]]
    return {
        "success": _by_outcome(signal, _success()),
        "kinds": _by_outcome(signal, _kinds()),
        "stages": _by_outcome(signal, _stages()),
        "samples": _by_outcome(signal, _samples()),
        "noise": _by_outcome(noise, _noise()),
        "counts": _by_outcome(signal, _counts()),
    }


def _by_outcome(studies: pd.DataFrame, cells: dict[str, Cell]) -> str:
    columns = [studies[studies["outcome"] == outcome] for outcome in OUTCOMES]
    rows = [[name, *map(cell, columns)] for name, cell in cells.items()]
    return markdown_table(["", *OUTCOMES.values()], rows)


def _succeeded(question: str = BAR, stage: int = 1, where: str | None = None) -> Cell:
    def cell(rows: pd.DataFrame) -> str:
        rows = planned_at_80(rows, question, stage)
        return rates.counted_rate(rows if where is None else rows.query(where), "succeeded")

    return cell


def _success() -> dict[str, Cell]:
    def surer(rows: pd.DataFrame) -> str:
        rows = rows[(rows["question"] == BAR) & (rows["stated"] > MOST_STATED)]
        if rows.empty:
            return rates.NOTHING
        return f"{rates.counted_rate(rows, 'succeeded')}; said {rows['stated'].mean():.0%}"

    return {
        "**claims shown, designed from the pilot**": _succeeded(),
        "claims shown, designed after a next stage": _succeeded(stage=2),
        "targets met by the study's own model": _succeeded(TARGET),
        "claims shown, where the stated chance was over 85%": surer,
    }


def _kinds() -> dict[str, Cell]:
    is_quick = f"{FIRST_QUICK} <= pilot < {FIRST_OVER_DEPTH}"
    return {
        f"pilots of under {LARGE_PILOT}": _succeeded(where=f"samples < {LARGE_PILOT}"),
        f"pilots of {LARGE_PILOT} or more": _succeeded(where=f"samples >= {LARGE_PILOT}"),
        "pilots with both of `init`'s models": _succeeded(where=f"pilot < {FIRST_QUICK}"),
        "pilots with ridge alone": _succeeded(where=is_quick),
        "pilots over depth": _succeeded(where=f"pilot >= {FIRST_OVER_DEPTH}"),
        "enough patients remained for the validation": _succeeded(where="patients <= remaining"),
        "some had to be taken again": _succeeded(where="patients > remaining"),
        "patients left without a prediction": _refused,
        "claims shown if those are left out": lambda rows: rates.rate(
            planned_at_80(rows), "if_answered"
        ),
    }


def _refused(rows: pd.DataFrame) -> str:
    rows = planned_at_80(rows)
    return f"{(rows['refused'] / rows['remaining']).mean():.1%}"


def _stages() -> dict[str, Cell]:
    def settled(question: str, where: str) -> Cell:
        def cell(rows: pd.DataFrame) -> str:
            rows = rows[(rows["question"] == question) & (rows["stage"] == 2)].query(where)
            rows = rows.assign(settled=rows["verdict"] != "undecided")
            return f"{rates.counted_rate(rows, 'settled')}; said {rows['settles'].mean():.0%}"

        return cell

    return {
        "said to be likely to settle it": settled(BAR, "settles > 0.5"),
        "said not to be": settled(BAR, "settles <= 0.5"),
        "likely, with the default `max_N`": settled(UNLIMITED, "settles > 0.5"),
        "not likely, with the default `max_N`": settled(UNLIMITED, "settles <= 0.5"),
    }


def _samples() -> dict[str, Cell]:
    def of_both(rows: pd.DataFrame) -> pd.DataFrame:
        both = rows[(rows["question"] == BAR) & (rows["stage"] == 1)]
        both = both.dropna(subset=["N", "N_released"])
        # That release may train on fewer samples than the pilot has, but they are paid for.
        both = both.assign(N_released=np.maximum(both["N_released"], both["samples"]))
        return both.assign(
            total=both["N"] + both["patients"],
            total_released=both["N_released"] + both["patients_released"],
        )

    def medians(suffix: str) -> Cell:
        columns = [f"N{suffix}", f"patients{suffix}"]
        return lambda rows: "{:,.0f} + {:,.0f}".format(*of_both(rows)[columns].median())

    def share(*, with_pilot: bool) -> Cell:
        def cell(rows: pd.DataFrame) -> str:
            both = of_both(rows)
            paid = 0 if with_pilot else both["samples"]
            ratio = rates.ratio(both, both["total"] - paid, both["total_released"] - paid)
            return rates.percent(*ratio)

        return cell

    def only_now(rows: pd.DataFrame) -> int:
        assured = rows.query(f"question == '{BAR}' and stage == 1 and verdict == 'assured'")
        return int(assured.loc[assured["pilot"] < FIRST_QUICK, "N_released"].isna().sum())

    return {
        "bars that both assure": lambda rows: len(of_both(rows)),
        "median training + validation, for the bar alone": medians(""),
        "the same, for the bar and the target": medians("_released"),
        "**samples for the bar alone, as a share**": share(with_pilot=True),
        "the same, without the pilot's": share(with_pilot=False),
        "bars that are assured only without the target": only_now,
    }


def _noise() -> dict[str, Cell]:
    def given(leads: list[str]) -> Cell:
        def cell(rows: pd.DataFrame) -> str:
            by_pilot = rows.assign(given=rows["lead"].isin(leads)).groupby(PILOT)["given"].any()
            return f"{by_pilot.sum()} of {len(by_pilot)}"

        return cell

    return {
        "assured of the lowest bar": given(["protocol"]),
        "that, or led to a lesser claim": given(["protocol", "fallback"]),
    }


def _counts() -> dict[str, Cell]:
    def pilots(rows: pd.DataFrame) -> int:
        return rows.groupby(PILOT).ngroups

    return {
        "cohorts": lambda rows: rows["cohort"].nunique(),
        "tasks": lambda rows: rows["task"].nunique(),
        "pilots": pilots,
        "pilots that gave a design at 80%": lambda rows: pilots(planned_at_80(rows)),
        "their cohorts": lambda rows: planned_at_80(rows)["cohort"].nunique(),
    }


def with_tables(page: str, studies: pd.DataFrame) -> str:
    for name, text in every_table(studies).items():
        page = re.sub(f"(?s)(<!-- {name} -->\n).*?(<!-- /{name} -->)", rf"\g<1>{text}\n\2", page)
    return page


def main() -> None:
    studies = read()
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8"), studies), encoding="utf-8")
    RECORD.write_text(json.dumps(record(studies), indent=2) + "\n")


if __name__ == "__main__":
    main()
