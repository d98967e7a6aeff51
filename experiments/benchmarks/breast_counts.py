"""The real transcriptomes on which whole runs are timed."""

from functools import cache
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from experiments.common import data_file, data_folder

COHORT = "atlas/tcga_brca_mrna"


def is_present() -> bool:
    return (data_folder() / COHORT).exists()


@cache
def tables() -> tuple[pd.DataFrame, pd.Series]:
    """The counts by (gene, sample), and each tumour's subtype."""
    sheet = pd.read_csv(data_file(f"{COHORT}/samples.tsv"), sep="\t", index_col=0)
    counts = pd.read_csv(data_file(f"{COHORT}/counts.tsv.gz"), sep="\t", index_col=0)
    return counts[sheet.index], sheet["pam50"].rename("label")


def write(folder: Path, n_samples: int | None = None) -> None:
    """counts.tsv and samples.tsv, of every tumour or of a stratified pilot."""
    counts, labels = tables()
    if n_samples is not None:
        labels = train_test_split(labels, train_size=n_samples, stratify=labels, random_state=0)[0]
    counts[labels.index].to_csv(folder / "counts.tsv", sep="\t")
    labels.to_csv(folder / "samples.tsv", sep="\t")
