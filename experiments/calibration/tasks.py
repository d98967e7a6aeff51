"""The prediction tasks that the prior is learnt from: real, permuted and simulated."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from experiments import common
from lcurve import seeds
from lcurve.cohort import bundled
from lcurve.cohort.read.reader import read_cohort
from lcurve.cohort.settings import Data
from lcurve.cohort.simulate import simulate

BUNDLED = bundled.FOLDER.parent
LARGEST_COHORT = 2000
# A class rarer than this would be all but absent from a pilot.
RAREST_SHARE = 0.045
# The cohorts of each set share patients. The pan-cancer proteins share some with all of them.
RELATED = (
    {"ovarian_15studies", "ovarian_relapse_4studies", "tcga_ov_mirna"},
    {"tcga_brca_mrna", "tcga_brca_mirna"},
)
PAN_CANCER = "tcga_pancancer_rppa"
WHOLE_TRANSCRIPTOMES = ("tcga_brca_mrna", "tcga_lusc_mrna", "platelets_gse68086")


@dataclass(frozen=True)
class Task:
    cohort: str
    column: str
    """That of the label, the response or the time."""
    outcome: str = "classes"
    over_depth: bool = False
    """Swept at `init`'s depths too."""
    permuted: bool = False
    population: dict[str, Any] | None = field(default=None, compare=False)
    """The arguments of `simulate`, for a cohort that is not real."""

    @property
    def name(self) -> str:
        name = f"{self.cohort}/{self.column}"
        return f"{name}-permuted" if self.permuted else name

    @property
    def kind(self) -> str:
        if self.population:
            return "simulated"
        return "permuted" if self.permuted else "real"

    @property
    def columns(self) -> dict[str, str]:
        """The outcome's keys in `[data]`."""
        if self.outcome != "survival":
            return {"label" if self.outcome == "classes" else "response": self.column}
        return {"time": self.column, "event": re.sub("days|years|time", "event", self.column)}

    @cached_property
    def dataset(self) -> xr.Dataset:
        """The samples that have the outcome, without rare classes."""
        if self.population:
            usual = {"n_samples": 1200, "n_genes": 200, "seed": 4, "outcome": self.outcome}
            whole = simulate(**usual | self.population)
        else:
            whole = _read(self.cohort)
        sheet = whole[list(self.columns.values())].to_dataframe()[list(self.columns.values())]
        is_known = ~sheet.fillna("").astype(str).isin(["", "NA"]).any(axis=1)
        if self.outcome == "classes":
            shares = sheet.loc[is_known, self.column].value_counts(normalize=True)
            is_known &= sheet[self.column].isin(shares.index[shares >= RAREST_SHARE])
        rows = seeds.generator(0, self.name).permutation(np.flatnonzero(is_known))
        return whole.isel(sample=np.sort(rows[:LARGEST_COHORT]))

    @property
    def strata(self) -> NDArray[np.str_]:
        """What a pilot must hold some of: each class, or events and their absence."""
        column = self.columns.get("label") or self.columns.get("event")
        values = self.dataset[column].values if column else np.zeros(self.dataset.sizes["sample"])
        return values.astype(str)

    @property
    def rarest_class(self) -> int:
        """Its position among the classes."""
        return int(np.unique(self.strata, return_counts=True)[1].argmin())

    @property
    def horizon(self) -> float:
        """The median time of an event."""
        times, events = (self.dataset[name].values.astype(float) for name in self.columns.values())
        return float(np.median(times[events == 1]))

    def data(self, dataset: xr.Dataset) -> dict[str, Any]:
        """The `[data]` table of a sweep of these samples."""
        keys = {"matrix": dataset, **self.columns}
        if "library_size" in dataset.coords:
            keys["library_size"] = "library_size"
        elif dataset.attrs["values"] == "counts":
            keys["whole_assay"] = True
        # The truth is that of the cohort as it is, whatever part its plates and sites play.
        return keys | {"group": "patient" if "patient" in dataset.coords else False, "batch": False}


def share_patients(cohort: str, other: str) -> bool:
    """If so, neither may teach the prior by which the other is judged."""
    pair = {cohort, other}
    if len(pair) == 1 or any(pair <= related for related in RELATED):
        return True
    return PAN_CANCER in pair and all(name.startswith(("tcga_", "ovarian_")) for name in pair)


def _file(cohort: str, name: str) -> Path:
    is_bundled = (BUNDLED / cohort).exists()
    return (BUNDLED / cohort if is_bundled else common.data_file(f"atlas/{cohort}")) / name


@lru_cache(maxsize=64)
def _read(cohort: str) -> xr.Dataset:
    """lcurve is left to tell the kind of values, as it would be by a user."""
    matrix = _file(cohort, "counts.tsv.gz")
    if not matrix.exists():
        matrix = _file(cohort, "expression.tsv.gz")
    return read_cohort(Data(matrix=str(matrix), samples=str(_file(cohort, "samples.tsv"))))


def _real(cohort: str, *columns: str, outcome: str = "classes") -> list[Task]:
    """A column that ends in * is swept over depth."""
    return [Task(cohort, name.rstrip("*"), outcome, name.endswith("*")) for name in columns]


def _simulated(
    name: str, outcome: str = "classes", over_depth: bool = False, **population: Any
) -> Task:
    column = {"classes": "label", "response": "response", "survival": "time"}[outcome]
    return Task(f"simulated_{name}", column, outcome, over_depth, population=population)


_response = partial(_real, outcome="response")
_survival = partial(_real, outcome="survival")

TASKS = [
    *_real("brain_methylation_age", "over_45"),
    *_real("breast_chemo_614", "drfs_event"),
    *_real("breast_gse7390", "er"),
    *_real("christensen", "tissue"),
    *_real("crc_metagenomes_5studies", "condition"),
    *_real("dlbcl_rosenwald", "event"),
    *_real("gdsc_drug_response", "tissue"),
    *_real("gtex_brain_counts", "basal_ganglion*"),
    *_real("hmp2_ibd_species", "dysbiosis_binary", "diagnosis"),
    *_real("hmp_16s", "plaque*"),
    *_real("medulloblastoma_gse85212", "subgroup"),
    *_real("ovarian_15studies", "subtype", "debulking"),
    *_real("ovarian_relapse_4studies", "residual_tumour"),
    *_real("pbmc_sorted_cells", "t_subset"),
    *_real("platelets_gse68086", "cancer*"),
    *_real("sc_mixology_10x", "cell_line"),
    *_real("scanb_400", "pam50", "pgr_status", "er_status"),
    *_real("tcga_blca_mirna", "late_stage*", "immune_subtype"),
    *_real("tcga_brca_mrna", "pam50*", "her2"),
    *_real("tcga_coadread_mirna", "subtype", "late_stage"),
    *_real("tcga_hnsc_mirna", "immune_subtype", "sex"),
    *_real("tcga_kidney_mirna", "cancer", "late_stage", "sex"),
    *_real("tcga_lgg_mirna", "grade*", "histology", "immune_subtype"),
    *_real("tcga_lihc_mirna", "sex"),
    *_real("tcga_lusc_mrna", "immune_subtype"),
    *_real("tcga_ov_mirna", "subtype*"),
    *_real("tcga_pancancer_rppa", "late_stage", "immune_subtype"),
    *_real("tcga_rare_cancers_mirna", "late_stage"),
    *_real("tcga_stomach_oesophagus_mirna", "cancer", "subtype"),
    *_real("tcga_ucec_mirna", "subtype", "grade"),
    *_real("yatsunenko_gut_16s", "sex*", "country"),
    Task("ovarian_15studies", "debulking", permuted=True),
    Task("tcga_kidney_mirna", "late_stage", permuted=True),
    Task("crc_metagenomes_5studies", "condition", permuted=True),
    Task("gtex_brain_counts", "basal_ganglion", permuted=True),
    _simulated("hard", effect=0.2),
    _simulated("few_markers", effect=0.5, informative=6, n_genes=600),
    _simulated("imbalanced", effect=0.35, classes=[0.7, 0.2, 0.1]),
    _simulated("repeats", effect=0.3, repeats=3),
    _simulated("shallow", over_depth=True, effect=0.35, depth=5e3),
    _simulated("small_panel", effect=0.8, informative=4, n_genes=8),
    *_response("brain_methylation_age", "adult_age"),
    *_response("crc_metagenomes_5studies", "age"),
    *_response("gdsc_drug_response", "ic50_Methotrexate", "ic50_RDEA119", "ic50_Nilotinib"),
    *_response("ovarian_15studies", "age"),
    *_response("platelets_gse68086", "age"),
    *_response("tcga_blca_mirna", "purity*"),
    *_response("tcga_brca_mrna", "age"),
    *_response("tcga_coadread_mirna", "purity"),
    *_response("tcga_hnsc_mirna", "purity", "age"),
    *_response("tcga_kidney_mirna", "purity"),
    *_response("tcga_lgg_mirna", "purity", "age*"),
    *_response("tcga_lihc_mirna", "purity*", "age"),
    *_response("tcga_lusc_mrna", "purity"),
    *_response("tcga_ov_mirna", "purity"),
    *_response("tcga_pancancer_rppa", "purity"),
    *_response("tcga_ucec_mirna", "purity", "age"),
    *_response("yatsunenko_gut_16s", "log_age"),
    Task("ovarian_15studies", "age", "response", permuted=True),
    Task("tcga_lgg_mirna", "age", "response", permuted=True),
    Task("gdsc_drug_response", "ic50_RDEA119", "response", permuted=True),
    _simulated("hard", "response", effect=0.2),
    *_survival("breast_chemo_614", "drfs_years"),
    *_survival("breast_gse7390", "dmfs_days"),
    *_survival("dlbcl_rosenwald", "years"),
    *_survival("nki70", "years"),
    *_survival("ovarian_15studies", "os_days"),
    *_survival("ovarian_relapse_4studies", "relapse_days"),
    *_survival("tcga_blca_mirna", "os_days*"),
    *_survival("tcga_brca_mrna", "os_days"),
    *_survival("tcga_coadread_mirna", "pfi_days"),
    *_survival("tcga_hnsc_mirna", "os_days"),
    *_survival("tcga_kidney_mirna", "os_days*", "pfi_days"),
    *_survival("tcga_lgg_mirna", "os_days*", "pfi_days"),
    *_survival("tcga_lihc_mirna", "os_days*"),
    *_survival("tcga_lusc_mrna", "pfi_days"),
    *_survival("tcga_ov_mirna", "os_days"),
    *_survival("tcga_pancancer_rppa", "os_days"),
    *_survival("tcga_rare_cancers_mirna", "os_days"),
    *_survival("tcga_stomach_oesophagus_mirna", "pfi_days"),
    Task("ovarian_relapse_4studies", "relapse_days", "survival", permuted=True),
    Task("tcga_kidney_mirna", "os_days", "survival", permuted=True),
    Task("breast_chemo_614", "drfs_years", "survival", permuted=True),
    _simulated("hard", "survival", effect=0.2),
]
BY_NAME = {task.name: task for task in TASKS}
