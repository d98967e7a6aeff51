"""Give locked models samples of the wrong unit or depth: python -m experiments.wrong_units

Each model learns PAM50 subtypes from 200 patients of the bundled cohort, and is given the others.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import lcurve
from lcurve.cohort.bundled import FOLDER
from lcurve.locked.migrations import range_from_probe
from lcurve.locked.training_range import TrainingRange

TRAINED_ON = 200


def as_format_1(model: lcurve.LockedModel, fewest_reads: float) -> lcurve.LockedModel:
    """The model with only what a file of format 1 recorded of its training samples."""
    known = model.frozen.training_range
    genes = TrainingRange(known.selected, known.lowest, known.highest)
    inferred = range_from_probe(genes, model.about.values, model.probe, fewest_reads)
    return replace(model, frozen=replace(model.frozen, training_range=inferred))


def main() -> None:
    rng = np.random.default_rng(0)
    sheet = pd.read_csv(FOLDER / "samples.tsv", sep="\t", index_col=0).dropna(subset="pam50")
    sheet = sheet[sheet["tissue"] == "primary"].drop_duplicates("patient")[["pam50"]]
    counts = pd.read_csv(FOLDER / "counts.tsv.gz", sep="\t", index_col=0)
    counts = counts[rng.permutation(sheet.index)]
    rpm = counts / counts.sum() * 1e6
    given = {"counts": counts, "RPM": rpm, "RPM / 3": rpm / 3, "RPM × 2": rpm * 2}
    given |= {"log2 RPM": np.log2(rpm + 1), "log2 counts": np.log2(counts + 1)}
    for reads in (1_000_000, 270_000, 100_000):
        kept = rng.binomial(counts, np.minimum(1, reads / counts.sum().to_numpy()))
        given[f"{reads:,} reads"] = pd.DataFrame(kept, counts.index, counts.columns)

    rows = []
    for method, values, units in (
        ("elastic_net", "counts", ["counts", "1,000,000 reads", "270,000 reads", "100,000 reads"]),
        ("shrunken_centroids", "linear", ["RPM", "counts", "RPM / 3", "RPM × 2"]),
        ("shrunken_centroids", "ready", ["log2 RPM", "log2 counts"]),
    ):
        training = given[units[0]].iloc[:, :TRAINED_ON]
        data = {"matrix": training, "samples": sheet, "label": "pam50", "values": values}
        table = {"method": method, "select": {"method": "variance", "fraction": 0.25}}
        model = lcurve.fit(lcurve.Sweep(N="max", data=data, models={"m": table}))
        older = as_format_1(model, training.sum().min())
        for unit in units:
            new = given[unit].iloc[:, TRAINED_ON:]
            calls = model.predict(new, extrapolate=True)["class"]
            is_right = calls == sheet["pam50"][calls.index]
            row = {
                "method": method,
                "fitted on": units[0],
                "given": unit,
                "unguarded": is_right.mean(),
            }
            for name, guarded in (("", model), (", format 1", older)):
                answered = guarded.predict(new)["reason"] == ""
                row |= {
                    f"classified{name}": answered.mean(),
                    f"right{name}": is_right[answered].mean(),
                }
            rows.append(row)
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
