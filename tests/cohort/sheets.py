"""Thirty patients, twelve of whom died, and sheets about them with a matrix of noise."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import lcurve
from lcurve.cohort.inspect.settling import settle
from lcurve.cohort.labelled import load_cohort
from lcurve.cohort.read.reader import read_cohort
from lcurve.sweep.plan import make_plan

FILES = Path(__file__).parent / "fixtures/sheets"

_CLEAN = pd.read_csv(FILES / "cnsr-flips-events.csv", index_col="sample")
DAYS, DEAD = _CLEAN["AVAL"], _CLEAN["CNSR"] == 0
SURVIVAL = {"time": "days", "event": "dead"}


def patients(**columns):
    return pd.DataFrame({"days": DAYS, "dead": DEAD.astype(int)}).assign(**columns)


def coded(dead, alive):
    return DEAD.map({True: dead, False: alive})


def data_of(sheet, **keys):
    """`sheet` is a table, or the name of a file."""
    if isinstance(sheet, str):
        sheet = FILES / f"{sheet}.csv"
        ids = [re.split("[,;]", line)[0] for line in sheet.read_text().splitlines()[1:]]
    else:
        ids = sheet.index
    values = np.random.default_rng(list(ids[0].encode())).normal(size=(len(ids), 8))
    matrix = pd.DataFrame(values, pd.Index(ids, name="sample")).add_prefix("gene")
    return lcurve.Data(matrix=matrix, samples=sheet, **keys)


def loaded(sheet, **keys):
    return load_cohort(data_of(sheet, **keys))


def planned(sheet, split=None, **keys):
    models = {"enet": {"method": "elastic_net"}}
    sweep = lcurve.Sweep(N=["max"], data=data_of(sheet, **keys), split=split or {}, models=models)
    return make_plan(sweep)


def settled(sheet, folder, **keys):
    """The settings that `lcurve init` would write."""
    data = data_of(sheet, **keys)
    return settle(read_cohort(data), data, folder / "groups.tsv").data


def assert_the_thirty(cohort):
    assert cohort.y["time"].tolist() == DAYS.tolist()
    assert cohort.y["event"].tolist() == DEAD.tolist()
