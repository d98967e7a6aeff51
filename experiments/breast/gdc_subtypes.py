"""Print the PanCancer Atlas subtypes of TCGA-BRCA by the GDC's sample id, for gdc.toml."""

import sys

import pandas as pd

from lcurve.cohort.bundled import bundled_data


def subtypes() -> pd.Series:
    """The bundled cohort's labels. A barcode's first 16 characters name the sample.

    >>> subtypes()["TCGA-3C-AAAU-01A"]
    'LumA'
    """
    labels = pd.read_table(bundled_data().samples, index_col="sample")["pam50"].dropna()
    return labels.groupby(labels.index.str[:16]).first().rename_axis("Sample ID")


if __name__ == "__main__":
    subtypes().to_csv(sys.stdout, sep="\t")
