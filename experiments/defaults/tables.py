"""Print the README's tables from scores.csv. Every mean and interval is over cohorts."""

import numpy as np
import pandas as pd

from experiments.common import markdown_table
from experiments.defaults.measure import METRICS, SCORES, SIZES
from lcurve.arrays import Floats

RESAMPLES = 2000
SHORT_NAMES = {
    "ridge": "ridge",
    "elastic_net": "enet",
    "random_forest": "forest",
    "shrunken_centroids": "nsc",
    "xgboost": "boosted",
}
CANDIDATES = [
    ["ridge"],
    ["elastic_net"],
    ["ridge", "elastic_net"],
    ["ridge", "random_forest"],
    ["ridge", "elastic_net", "shrunken_centroids"],
    ["ridge", "elastic_net", "random_forest"],
]


def by_model(scores: pd.DataFrame, arm: str, metric: str) -> pd.DataFrame:
    """One outcome's values, with a row for each cohort and N, and a column for each model."""
    rows = scores[(scores["arm"] == arm) & (scores["metric"] == metric)]
    return rows.pivot_table("value", ["cohort", "N"], "model")


def best_curves(table: pd.DataFrame) -> Floats:
    """By (cohort, N): the curve of the model that is best in each cohort over all sizes."""
    curves = [rows[rows.mean().idxmax()] for _, rows in table.groupby("cohort")]
    return np.array(curves)


def share_of_samples(new: Floats, former: Floats) -> float:
    """The N at which the new mean curve reaches the former's last score, as a share of its N."""
    curve, goal = new.mean(axis=0), former.mean(axis=0)[-1]
    log_sizes = np.log(SIZES)
    # The straight piece that holds the goal, or the nearest one, carried on.
    piece = int(np.clip(np.searchsorted(curve, goal) - 1, 0, len(SIZES) - 2))
    slope = np.diff(curve)[piece] / np.diff(log_sizes)[piece]
    needed = log_sizes[piece] + (goal - curve[piece]) / slope
    return float(np.exp(needed) / SIZES[-1])


def resampled_cohorts(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(count, size=(RESAMPLES, count))


def with_interval(estimate: float, resampled: list[float] | Floats, style: str) -> str:
    lower, upper = np.quantile(resampled, [0.025, 0.975])
    return f"{estimate:{style}} ({lower:{style}} to {upper:{style}})"


def mean_gain(differences: Floats) -> str:
    """From differences by (cohort, N)."""
    gains = differences.mean(axis=1)
    return with_interval(gains.mean(), gains[resampled_cohorts(len(gains))].mean(axis=1), "+.3f")


def candidates_table(scores: pd.DataFrame) -> str:
    rows = []
    for outcome, own in scores.groupby("outcome"):
        former_seconds = by_model(own, "former", "seconds").to_numpy().sum()
        seconds = by_model(own, "present", "seconds").sum()
        for metric in METRICS[str(outcome)]:
            former = best_curves(by_model(own, "former", metric))
            present = by_model(own, "present", metric)
            for models in (each for each in CANDIDATES if set(each) <= set(present)):
                new = best_curves(present[models])
                draws = resampled_cohorts(len(new))
                shares = [share_of_samples(new[draw], former[draw]) for draw in draws]
                rows.append(
                    [
                        f"{metric} ({len(new)})",
                        ", ".join(SHORT_NAMES[model] for model in models),
                        mean_gain(new - former),
                        with_interval(share_of_samples(new, former), shares, ".2f"),
                        f"{seconds[models].sum() / former_seconds:.2f}",
                    ]
                )
    header = ["score (cohorts)", "models", "gain", "share of the samples", "share of the time"]
    return markdown_table(header, rows)


def models_table(scores: pd.DataFrame) -> str:
    """Each model's mean score over cohorts and sizes, and its milliseconds a fit."""
    rows = []
    for outcome, own in scores.groupby("outcome"):
        for metric in [*METRICS[str(outcome)], "seconds"]:
            means = by_model(own, "present", metric).mean()
            means = means.combine_first(by_model(own, "former", metric).mean())
            unit, style = (1000, ".0f") if metric == "seconds" else (1, ".3f")
            cells = [
                f"{unit * means[model]:{style}}" if model in means else ""
                for model in [*SHORT_NAMES, "shuffled"]
            ]
            rows.append([outcome, "ms a fit" if metric == "seconds" else metric, *cells])
    return markdown_table(["outcome", "", *SHORT_NAMES.values(), "shuffled ridge"], rows)


def clinical_table(scores: pd.DataFrame) -> str:
    table = by_model(scores, "clinical", "concordance")
    baseline = best_curves(table[["elastic_net"]])
    rows = [
        [model, f"{table[model].mean():.3f}", mean_gain(best_curves(table[[model]]) - baseline)]
        for model in table
    ]
    header = [f"age and stage ({len(baseline)} cohorts)", "concordance", "over the first"]
    return markdown_table(header, rows)


def preparation_table(scores: pd.DataFrame) -> str:
    """The elastic net before and after, in the cohorts whose values `init` prepares anew."""
    rows = []
    for outcome, own in scores.groupby("outcome"):
        metric = METRICS[str(outcome)][-1]
        former, present = (
            by_model(own, arm, metric)["elastic_net"].groupby("cohort").mean()
            for arm in ("former", "present")
        )
        for cohort in former.index[former != present]:
            rows.append([cohort, metric, f"{former[cohort]:.3f}", f"{present[cohort]:.3f}"])
    return markdown_table(["cohort", "score", "without", "with"], sorted(rows))


def main() -> None:
    scores = pd.read_csv(SCORES)
    for table in (candidates_table, models_table, preparation_table, clinical_table):
        print(table(scores), end="\n\n")


if __name__ == "__main__":
    main()
