"""Repeat the breast study on TCGA's counts: save its figures and print its tables.

The exit status is 1 if a cell failed.
"""

import sys
from pathlib import Path

from experiments import common
from experiments.breast.figures import all_figures
from experiments.breast.tables import RECEPTORS, all_tables
from lcurve.report.figures.style import save_figure
from lcurve.store.schema import Status

HERE = Path(__file__).parent
SWEEPS = ("subtypes", *RECEPTORS, "depth", "unsupervised")


def main() -> int:
    options = common.parser(__doc__).parse_args()
    cubes = {name: common.run(HERE / f"{name}.toml", options.workers) for name in SWEEPS}
    for name, figure in all_figures(cubes).items():
        save_figure(figure, HERE / f"figures/{name}.png")
    for title, table in all_tables(cubes).items():
        print(f"\n{title}\n\n{table}")

    failed = [name for name, cube in cubes.items() if (cube["status"] != Status.DONE).any()]
    for name in failed:
        print(f"{name} has failed cells.", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
