"""What happened to the test samples: the pooled confusion table, and those always called wrong."""

import numpy as np
import pandas as pd
import xarray as xr

from lcurve.analysis.cube_access import (
    SURFACE,
    fold_counts,
    in_blocks,
    is_done,
    require_classes,
    with_all_axes,
)
from lcurve.analysis.families import candidates
from lcurve.analysis.findings import batches
from lcurve.analysis.scores.estimates import folds_of
from lcurve.analysis.selection import furthest, narrow
from lcurve.errors import InputError
from lcurve.outcomes.predictions import balancing_weights


def confusion(cube: xr.Dataset) -> xr.Dataset:
    """`count` and `share` of each class's test calls, over (model, N, depth, label, predicted).

    The finished folds are added up, so a sample that several folds test counts several times.
    If the sweep names batches, `share` is taken within them, as a class's recall is.

    Examples
    --------
    >>> cube.lcurve.confusion(model="enet", N="max", depth="full")["count"].squeeze().dims
    ('label', 'predicted')
    """
    require_classes(cube, "A confusion table")
    count = (cube["confusion"] * is_done(cube)).sum("fold")
    weighted = count if batches(cube) is None else _calls_within_batches(cube, count)
    calls = weighted.sum("predicted")
    share = weighted / calls.where(calls > 0)
    return xr.Dataset({"count": count, "share": share, **fold_counts(cube)})


def _calls_within_batches(cube: xr.Dataset, count: xr.DataArray) -> xr.DataArray:
    """As `count`, with each class balanced over the batches against all the others."""
    whole = with_all_axes(cube)
    folds = folds_of(whole)
    classes = folds.outcome.classes
    tables = []
    for tests in folds.predictions():
        called = tests.read("prediction")
        table = np.zeros((len(called), len(classes), len(classes)))
        for truth in range(len(classes)):
            is_case = tests.y == truth
            weights = balancing_weights(
                is_case.astype(np.intp), tests.batch, tests.done.astype(float)
            )
            for call in range(len(classes)):
                table[:, truth, call] = (weights * is_case * (called == call)).sum(axis=1)
        tables.append(table)
    labels = {axis: whole[axis].values for axis in SURFACE}
    labels |= {"label": classes, "predicted": classes}
    values = np.concatenate(tables).reshape([len(each) for each in labels.values()])
    everywhere = xr.DataArray(values, labels, list(labels))
    return everywhere.sel({axis: count[axis].values for axis in labels}).transpose(*count.dims)


def misclassified(
    cube: xr.Dataset,
    *,
    model: str | None = None,
    N: int | str | None = None,
    depth: float | str | None = None,
    min_share: float = 1.0,
) -> pd.DataFrame:
    """The samples that are wrong in at least `min_share` of their calls, most tested first.

    By default the calls are those of every model but the controls, at the largest size and depth.
    `tested_in` counts the finished folds that tested the sample; `called` is its usual wrong call.

    Parameters
    ----------
    model
        Only this model's calls.
    N, depth
        Where to look. By default, at the largest size and depth.
    min_share
        The least share of a sample's calls that are wrong.

    Examples
    --------
    >>> table = cube.lcurve.misclassified(model="enet", min_share=0.5)
    """
    require_classes(cube, "Misclassification")
    if not 0 < min_share <= 1:
        raise InputError(f"min_share is {min_share}; give a share above 0 and at most 1.")
    cube = cube.sel(model=candidates(cube)) if model is None else narrow(cube, model=model)
    cube = furthest(cube, depth=depth, N=N)
    classes, truth = np.unique(cube["truth"].values, return_inverse=True)
    votes = np.zeros((len(truth), len(classes)), dtype=int)
    tested = np.zeros((cube.sizes["fold"], len(truth)), dtype=bool)
    for _, folds, block in in_blocks(cube, "prediction"):
        called = block[0, 0]
        tested[folds] |= called >= 0
        np.add.at(votes, (np.nonzero(called >= 0)[1], called[called >= 0]), 1)
    wrong_votes = votes * (truth[:, None] != np.arange(len(classes)))
    calls, wrong = votes.sum(axis=1), wrong_votes.sum(axis=1)
    table = pd.DataFrame(
        {
            "sample": cube["sample"].values,
            "group": cube["group"].values,
            "label": classes[truth],
            "called": classes[wrong_votes.argmax(axis=1)],
            "wrong": wrong,
            "calls": calls,
            "tested_in": tested.sum(axis=0),
            "folds": int(is_done(cube).any("model").sum()),
            "folds_planned": cube.sizes["fold"],
            "N": cube["N"].item(),
            "depth": cube["depth"].item(),
        }
    )
    table = table[wrong / np.maximum(calls, 1) >= min_share]
    return table.sort_values(["wrong", "sample"], ascending=[False, True], ignore_index=True)
