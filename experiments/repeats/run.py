"""How often repeated people are noticed, and how often an ordinary cohort is stopped.

Every cohort in the data folder is examined whole and as random pilots, with its `patient` column
hidden. Sample ids play no part.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from experiments.common import data_folder, markdown_table
from lcurve.arrays import Indices, Matrix
from lcurve.cohort.groups import is_identifier, suggest_group
from lcurve.cohort.inspect.repeats import Repeats, find_repeats
from lcurve.cohort.inspect.screening import profiles

PILOTS = 10
SIZES = ("40", "100", "whole")
# A cohort's label is the first of these that it has. Those with none are examined without.
LABELS = (
    *("cancer", "class", "subgroup", "pam50", "cell_line", "cell_type", "tissue", "region"),
    *("habitat", "country", "condition", "diagnosis", "population", "cms", "over_45", "subtype"),
)


@dataclass(frozen=True)
class Cohort:
    name: str
    values: Matrix
    kind: str
    sheet: pd.DataFrame
    labels: pd.Series
    patients: pd.Series | None

    def repeats(self, rows: Indices) -> Repeats:
        strata = pd.factorize(self.labels.iloc[rows])[0]
        return find_repeats(profiles(self.values[rows], self.kind), strata)

    def independent(self, random: np.random.Generator) -> Indices:
        """One sample of each patient, in random order."""
        order = random.permutation(len(self.values))
        return order if self.patients is None else order[~self.patients.iloc[order].duplicated()]


def cohorts() -> Iterator[Cohort]:
    for matrix in sorted(data_folder().rglob("*.tsv.gz"), key=lambda path: path.parent.name):
        if not (listed := matrix.with_name("samples.tsv")).exists():
            continue
        table = pd.read_csv(matrix, sep="\t", index_col=0).T.sort_index()
        sheet = pd.read_csv(listed, sep="\t", index_col=0, dtype=object).fillna("").loc[table.index]
        label = next((x for x in LABELS if x in sheet and sheet[x].nunique() > 1), None)
        if matrix.parent.name == "tcga_brca_mirna":  # as the demo uses it
            table, sheet = table[sheet[label] != ""], sheet[sheet[label] != ""]
        values = table.to_numpy(np.float32)
        kind = "linear" if np.nanmin(values) >= 0 and np.nanmax(values) > 40 else "ready"
        yield Cohort(
            matrix.parent.name,
            values,
            "counts" if matrix.name.startswith("counts") else kind,
            sheet.drop(columns=["patient", "pair", label], errors="ignore"),
            sheet[label] if label else pd.Series("", sheet.index),
            sheet.get("patient"),
        )


def hits(cohort: Cohort, random: np.random.Generator) -> list[object]:
    patients = cohort.patients
    assert patients is not None
    found = cohort.repeats(np.arange(len(patients)))
    first, second = patients.to_numpy()[found.pairs].T
    repeated = patients[patients.duplicated()].unique()
    by_values = by_column = 0
    for _ in range(PILOTS):
        chosen = pd.Series(np.flatnonzero(patients.isin(random.permutation(repeated)[:30])))
        chosen = chosen.sample(frac=1, random_state=random)
        rows = np.sort(chosen.groupby(patients.to_numpy()[chosen]).head(3))
        by_values += cohort.repeats(rows).are_plain
        by_column += is_identifier(patients.iloc[rows].rename("x"))
    return [
        f"`{cohort.name}`",
        f"{len(patients):,} × {cohort.values.shape[1]:,}",
        f"{len(set(first[first == second]))} of {len(repeated)}",
        f"{(first != second).sum()} of {len(first):,}",
        "yes" if found.are_plain else "no",
        f"{by_values} of {PILOTS}",
        f"{by_column} of {PILOTS}",
    ]


def alarms(cohort: Cohort, random: np.random.Generator) -> Iterator[dict[str, object]]:
    for size, times in ((40, PILOTS), (100, PILOTS), (None, 1)):
        for _ in range(times):
            rows = cohort.independent(random)
            if size is None or len(rows) > size:
                rows = np.sort(rows[:size])
                found = cohort.repeats(rows)
                yield {
                    "cohort": cohort.name,
                    "size": str(size or "whole"),
                    "copies": bool(found.is_copy.any()),
                    "values": found.are_plain,
                    "column": suggest_group(cohort.sheet.iloc[rows]),
                }


def simulated(correlation: float, genes: int, random: np.random.Generator) -> int:
    """Of pilots of 40 patients with three samples each, those that are stopped."""
    stopped = 0
    for _ in range(PILOTS):
        values = np.sqrt(correlation) * random.normal(size=(40, genes)).repeat(3, axis=0)
        values += np.sqrt(1 - correlation) * random.normal(size=values.shape)
        stopped += find_repeats(profiles(values, "ready"), np.arange(120) // 60).are_plain
    return stopped


def main() -> None:
    random = np.random.default_rng(1)
    found, trials = [], []
    for cohort in cohorts():
        if cohort.patients is not None and not cohort.patients.is_unique:
            found.append(hits(cohort, random))
        trials += alarms(cohort, random)
    header = ["cohort", "samples × genes", "repeated patients found", "wrong pairs", "stopped"]
    print(markdown_table([*header, "pilots stopped by values", "by the column"], found), end="\n\n")

    table = pd.DataFrame(trials)
    rows = [
        [size, len(part), part["values"].sum(), part["copies"].sum(), part["column"].count()]
        for size, part in table.groupby(pd.Categorical(table["size"], SIZES), observed=True)
    ]
    header = ["samples", "trials", "stopped by values", "of those, by a copy", "by a column"]
    print(markdown_table(header, rows), end="\n\n")
    print(table[table["values"]].groupby(["cohort", "size"])["copies"].agg(["count", "sum"]))
    print(table.groupby(["cohort", "column"]).size(), end="\n\n")

    sizes = (60, 200, 1000)
    rows = [[r, *(simulated(r, genes, random) for genes in sizes)] for r in (0, 0.3, 0.5, 0.8)]
    print(markdown_table(["correlation", *(f"{genes:,} genes" for genes in sizes)], rows))


if __name__ == "__main__":
    main()
