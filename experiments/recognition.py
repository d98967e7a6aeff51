"""Does a locked model know its training samples, and no others? python -m experiments.recognition

Each cohort of the atlas is cut in half at random. One half gets digests, and both are looked up.
"""

import numpy as np
import pandas as pd

from experiments import common
from lcurve.locked.membership import Membership

MOST_SAMPLES, MOST_FEATURES = 1000, 2000
LARGEST_LOGARITHM = 40


def main() -> None:
    random, rows = np.random.default_rng(0), {}
    atlas = common.data_file("atlas")
    for path in sorted([*atlas.glob("*/counts.tsv.gz"), *atlas.glob("*/expression.tsv.gz")]):
        table = pd.read_csv(path, sep="\t", index_col=0, nrows=MOST_FEATURES)
        values = random.permutation(table.select_dtypes("number").T.to_numpy(float))[:MOST_SAMPLES]
        training, others = np.array_split(values, 2)
        is_logged = np.nanmin(values) < 0 or np.nanmax(values) < LARGEST_LOGARITHM
        features = np.arange(values.shape[1])
        kind = "ready" if is_logged else "linear"
        membership = Membership.of(kind, [training], selected=features >= 0, salt="")
        rows[path.parent.name] = {
            "training": len(training),
            "recognised": membership.recognise(training, features).sum(),
            "others": len(others),
            "mistaken": membership.recognise(others, features).sum(),
        }
    found = pd.DataFrame(rows).T
    found.loc[f"all {len(found)}"] = found.sum()
    print(found.to_string())


if __name__ == "__main__":
    main()
