"""The study's five figures, drawn with lcurve's own plots."""

import json

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.breast.tables import RECEPTORS, Cubes
from lcurve.report.figures.curves import same_scale
from lcurve.report.figures.style import tidy

GENE_SETS = {"pam50": "PAM50 panel", "top25": "Most variable quarter"}
STUDY_MODELS = {"enet": "Elastic net", "forest": "Random forest", "nsc": "Shrunken centroids"}
WIDTH, ROW_HEIGHT = 10.5, 4.2


def all_figures(cubes: Cubes) -> dict[str, Figure]:
    return {
        "models": _by_gene_set(cubes["subtypes"]),
        "subtypes": _by_subtype(cubes["subtypes"]),
        "receptors": _by_receptor(cubes),
        "depth": _by_depth(cubes["depth"]),
        "unsupervised": _by_gene_set(cubes["unsupervised"]),
    }


def _by_gene_set(cube: xr.Dataset) -> Figure:
    figure, panels = _panels(len(GENE_SETS))
    for ax, (genes, title) in zip(panels, GENE_SETS.items(), strict=True):
        _of_gene_set(cube, genes).lcurve.plot(ax=ax)
        tidy(ax, title=title)
    same_scale(panels)
    return figure


def _of_gene_set(cube: xr.Dataset, genes: str) -> xr.Dataset:
    """Its models, named without the gene set so that a method looks alike in both panels."""
    records = json.loads(cube.attrs["models"])
    names = {name: name.removesuffix(f"_{genes}") for name in records if name.endswith(genes)}
    kept = json.dumps({short: records[name] for name, short in names.items()})
    renamed = cube.sel(model=list(names)).assign_coords(model=list(names.values()))
    return renamed.assign_attrs(models=kept)


def _by_subtype(cube: xr.Dataset) -> Figure:
    figure, panels = _panels(len(STUDY_MODELS))
    for ax, (model, title) in zip(panels, STUDY_MODELS.items(), strict=True):
        cube.lcurve.plot_classes(model=f"{model}_pam50", ax=ax)
        tidy(ax, title=title)
    same_scale(panels)
    return figure


def _by_receptor(cubes: Cubes) -> Figure:
    figure, panels = _panels(len(RECEPTORS))
    for ax, name in zip(panels, RECEPTORS, strict=True):
        cubes[name].lcurve.plot(ax=ax)
        tidy(ax, title=name.upper())
    same_scale(panels)
    return figure


def _by_depth(cube: xr.Dataset) -> Figure:
    figure, panels = _panels(len(GENE_SETS), rows=2)
    curves, maps = panels[: len(GENE_SETS)], panels[len(GENE_SETS) :]
    for above, below, (genes, title) in zip(curves, maps, GENE_SETS.items(), strict=True):
        cube.lcurve.plot_depths(model=f"enet_{genes}", ax=above)
        tidy(above, title=f"{title}, elastic net")
        cube.lcurve.plot_heatmap(model=f"enet_{genes}", ax=below)
        tidy(below, title=f"{title}, accuracy", grid=False)
        below.spines["bottom"].set_visible(False)
    same_scale(curves)
    return figure


def _panels(columns: int, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, ROW_HEIGHT * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, gridspec_kw={"wspace": 0.06}).ravel())
