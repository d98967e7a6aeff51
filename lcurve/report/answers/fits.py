"""Answers about what the fitted models used, chose and got wrong."""

from types import SimpleNamespace

import pandas as pd
import xarray as xr

from lcurve.analysis.findings import batches
from lcurve.analysis.fits import gene_use, mistakes, probabilities, tuned_settings
from lcurve.errors import InputError
from lcurve.report.answers.presenting import presents, readable
from lcurve.report.tables import Answer, rows_of
from lcurve.report.wording import cell_phrase, failure_sentence
from lcurve.text import counted, option

_ACROSS_BATCHES = "These count all batches together. Scores, and the figure, are within batches."


@presents(gene_use.top_genes)
def top_genes(found: pd.DataFrame, asked: SimpleNamespace, *, top: int | None = None) -> Answer:
    if top is not None and top < 1:
        raise InputError(f"{option('top')} is {top}. Give 1 or more.")
    shown = found.groupby("model").head(top or 20)
    more = f"{len(found) - len(shown):,} more rows: raise {option('top')}."
    return Answer(
        "The genes used most",
        readable(shown, "model", "N", "depth", "gene", "share", "share_any_N"),
        [
            "Share is that of the folds in which the model uses the gene, at this N and at any.",
            more if len(shown) < len(found) else "",
        ],
        shown if top else found,
    )


@presents(gene_use.stability, largest=("depth",))
def stability(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    rows = rows_of(found)
    return Answer(
        "Stability of the genes used: 1 for the same set in every fold, 0 for random sets",
        readable(rows, "model", "N", "depth", "stability", "genes", "always", "overlap"),
        [
            "Genes is the mean number used, and always the number used in every fold. Overlap is "
            "the share of training samples that two folds have in common, which itself makes them "
            "agree."
        ],
        rows,
    )


@presents(mistakes.confusion, largest=("depth", "N"))
def confusion(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    counts = found["count"].squeeze(["N", "depth"]).transpose("model", "label", "predicted")
    square = counts.to_series().unstack(sort=False).add_prefix(" ")
    folds, planned = found["folds"].squeeze(["N", "depth"]).to_series(), asked.cube.sizes["fold"]
    captions = {name: f"{name}, in {done} of {planned} folds" for name, done in folds.items()}
    square = square.rename(captions, level="model").rename_axis(["model", "true \\ called"])
    heading = f"Test calls at {cell_phrase(asked.cube)}"
    notes = [] if batches(asked.cube) is None else [_ACROSS_BATCHES]
    return Answer(heading, square.reset_index(), notes, rows_of(found), ["model"])


@presents(mistakes.misclassified)
def misclassified(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    often = "every call" if asked.min_share == 1 else f"at least {asked.min_share:.0%} of calls"
    heading = f"{counted(found)} wrong in {often}"
    if len(found):
        cell = asked.cube.sel(N=found["N"][:1].to_numpy(), depth=found["depth"][:1].to_numpy())
        heading += f", at {cell_phrase(cell)}"
    note = "One that many folds tested may have a wrong label; one tested once may just be hard."
    if batches(asked.cube) is not None:
        note = "A model may have learnt the batches, so these may only be unusual for their batch."
    return Answer(
        heading,
        readable(found, "sample", "group", "label", "called", "wrong", "calls", "tested_in"),
        [note],
        found,
    )


@presents(probabilities.calibration, largest=("depth",))
def calibration(found: xr.Dataset, asked: SimpleNamespace, *, by_bin: bool = False) -> Answer:
    if by_bin:
        rows = rows_of(found[["stated", "observed", "calls", "folds", "folds_planned"]])
        rows = rows[rows["calls"] > 0]
    else:
        rows = rows_of(found.drop_dims("bin"))
    event = "the call" if asked.label is None else asked.label
    heading = f"The stated probability of {event} against how often it was right"
    return Answer(heading, readable(rows, *rows.columns.drop(["folds", "folds_planned"])), [], rows)


@presents(tuned_settings.settings, largest=("depth",))
def settings(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    return Answer(
        "The settings that tuning chose, over the folds",
        readable(found, *found.columns.drop(["folds", "folds_planned"])),
        ["At edge counts the fits with any setting at the edge of its grid."],
        found,
    )


@presents(tuned_settings.failures)
def failures(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    heading = "No cell has failed."
    if len(found):
        heading = f"{counted(int(found['cells'].sum()), 'cell')} failed."
    sentences = [failure_sentence(row) for row in found.to_dict("records")]
    return Answer(heading, found[:0], sentences, found)
