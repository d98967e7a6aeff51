"""Small invented files that tempt a reader to guess wrong, each with its right result."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lcurve
from lcurve.errors import InputError
from lcurve.sweep.plan import make_plan
from tests.cohort.clean import by_sample, notes, read

CASES = Path(__file__).parent / "fixtures" / "cases"
TWELVE = [f"S{n:02}" for n in range(1, 13)]
SIX = ["GNA", "GNB", "GNC", "GND", "GNE", "GNF"]


@pytest.fixture
def case(monkeypatch, tmp_path):
    def enter(name):
        monkeypatch.chdir(shutil.copytree(CASES / name, tmp_path / name))

    return enter


def planned(**keys):
    sweep = lcurve.Sweep.from_file("sweep.toml")
    return make_plan(sweep.model_copy(update={"data": sweep.data.model_copy(update=keys)}))


def assert_axes(dataset, samples=TWELVE, genes=SIX, kind="counts"):
    assert list(dataset["sample"].values) == samples
    assert list(dataset["gene"].values) == genes
    assert dataset.attrs["values"] == kind


@pytest.mark.parametrize("ending", ["", "_offset"])
def test_two_id_columns_that_disagree(case, ending):
    case("wrong-id-column")
    files = f"counts{ending}.tsv", f"sheet{ending}.csv"
    with pytest.raises(InputError, match=r"(?=.*'Sample No')(?=.*'Patient ID').*sample_column"):
        read(*files)
    dataset = read(*files, sample_column="Patient ID")
    sheet = pd.read_csv(files[1], dtype=str).set_index("Patient ID")
    assert by_sample(dataset, "status") == sheet["status"].to_dict()
    assert "on its column 'Patient ID'" in notes(dataset)


def test_estimated_counts_are_counts(case):
    case("estimated-counts-not-normalised")
    dataset = read("salmon.merged.gene_counts.tsv", "sheet.csv")
    assert dataset.attrs["values"] == "counts"
    assert dataset["expression"].values[0, :2].tolist() == [1634, 15943]


@pytest.mark.parametrize("name", ["counts.csv", "category.tsv"])
def test_a_category_is_not_the_gene_ids(case, name):
    case("category-column-as-gene-ids")
    assert_axes(read(name, "sheet.csv"))


def test_clinical_columns_are_not_genes(case):
    case("clinical-columns-as-genes")
    for dataset in (planned().dataset, read("table.csv", None)):
        assert_axes(dataset, [f"S{n:02}" for n in range(1, 25)], kind="ready")
        assert dataset["os_months"].values[:2].tolist() == [7.3, 78]


def test_coverage_and_rounded_tpm_are_not_reads(case):
    case("coverage-or-tpm-as-reads")
    with pytest.raises(InputError, match=r"recount3.*bases covered.*data.values"):
        read("gene_sums.tsv", "sheet.csv")
    Path("bare.tsv").write_text(Path("gene_sums.tsv").read_text().split("\n", 2)[2])
    with pytest.raises(InputError, match="multiples of 100"):
        read("bare.tsv", "sheet.csv")
    assert_axes(read("gene_sums.tsv", "sheet.csv", values="linear"), kind="linear")
    assert_axes(dataset := read("tpm.tsv", "sheet.csv"), kind="linear")
    assert "a million in every sample" in notes(dataset)


@pytest.mark.parametrize("name", ["table.tsv", "table_inf.tsv"])
@pytest.mark.parametrize("sheet", ["sheet.csv", None])
def test_statistics_are_not_samples(case, name, sheet):
    case("statistics-columns-as-samples")
    assert_axes(read(name, sheet))


def test_statistics_get_no_class(case):
    case("statistics-columns-as-samples")
    assert list(lcurve.fit("sweep.toml").predict("table.tsv").index) == TWELVE


def test_a_null_genotype_is_a_class(case):
    case("null-genotype-is-missing")
    assert list(planned().cohort.classes) == ["het", "null", "wt"]
    assert list(planned(missing=["null"]).cohort.classes) == ["het", "wt"]


def test_equal_numbers_are_one_class(case):
    case("label-1-and-1.0")
    cohort = planned().cohort
    assert list(cohort.classes) == ["0.5", "1"]
    assert "'1.0' differed only in spelling from '1'" in " ".join(cohort.notes)


@pytest.mark.parametrize("column", ["Name", None])
def test_gct_with_row_numbers(case, column):
    case("gct-gene-column-ignored")
    genes = read("reads13.gct", "attr.txt", gene_column=column)["gene"].values
    assert list(genes) == [f"ENSG9{n}.1" for n in range(1, 7)]


def test_a_row_of_values_is_never_the_header(case):
    case("data-row-taken-for-header")
    for sheet in ("sheet.csv", None):
        assert_axes(read("fly.csv", sheet), genes=["Adh", "na", "nan", "otu", "run", "w"])
        assert_axes(read("expression.bed.tsv", sheet))
    assert_axes(dataset := read("htseq", None), ["A", "B"], SIX[:5])
    assert dataset["expression"].sum("gene").values.tolist() == [100, 100]


def test_a_read_count_column_does_not_make_one_sample(case):
    case("read-count-column")
    for sheet in ("sheet.csv", None):
        assert_axes(read("mirdeep.tsv", sheet), genes=[f"zzz-miR-{n}" for n in range(6)])
    plan = planned()
    assert_axes(plan.dataset)
    assert plan.cohort.library_size[0] == 2_000_000


def test_a_workbook_row_may_end_in_a_blank(case):
    pytest.importorskip("openpyxl")
    case("excel-blank-last-cell")
    assert read("counts.xlsx", "sheet.csv")["expression"].shape == (12, 6)
    values = read("betas.xlsx", "sheet.csv")["expression"].values
    assert np.argwhere(np.isnan(values)).tolist() == [[11, 2]]


@pytest.mark.parametrize("name", ["gene_count.xls", "gene_count.tsv"])
@pytest.mark.parametrize("sheet", ["sheet.csv", None])
def test_a_providers_table(case, name, sheet):
    case("provider-table-gene-chr")
    assert_axes(read(name, sheet))


def test_a_sheet_with_a_row_for_each_lane(case):
    case("one-row-per-lane")
    assert_axes(dataset := read("counts.tsv", "samplesheet.csv"))
    assert list(dataset["status"].values) == ["case", "control"] * 6
    assert set(dataset.coords) == {"sample", "gene", "status", "strandedness"}
    sheet = Path("samplesheet.csv")
    sheet.write_text(sheet.read_text().replace("case", "control", 1))
    with pytest.raises(InputError, match=r"'S01' on lines 2, 3.* differ in 'status'"):
        read("counts.tsv", sheet, label="status")


@pytest.mark.parametrize(("name", "first"), [("betas.tsv", 0.194), ("genomestudio.tsv", 0.1)])
@pytest.mark.parametrize("sheet", ["sheet.csv", None])
def test_detection_p_values_are_left_out(case, name, first, sheet):
    case("detection-p-columns")
    assert_axes(
        dataset := read(name, sheet), genes=[f"cg9000000{n}" for n in range(6)], kind="ready"
    )
    assert dataset["expression"].values[0, 0] == first
    assert "Detection Pval" in notes(dataset)


def test_geo_files_match_their_series(case):
    case("geo-ids-not-matched")
    dataset = read("raw", "series_matrix.txt")
    assert_axes(dataset, [f"GSM99000{n:02}" for n in range(12)])
    assert list(dataset["status"].values) == ["case", "control"] * 6
    for column in ("description", None):
        assert_axes(read("counts.tsv", "series_matrix.txt", sample_column=column))


def test_a_second_header_row(case):
    case("second-header-row")
    dataset = read("rsem.txt", "sheet.csv")
    assert dataset["expression"].shape == (12, 6)
    assert dataset["expression"].values[0, 0] == 210
    assert list(dataset["status"].values) == ["case", "control"] * 6


def test_other_formats_are_read_or_named(case):
    case("unsupported-form-called-truncated")
    for given in ("tenx", "tenx/matrix.mtx"):
        dataset = read(given, None)
        assert_axes(dataset, ["AAAC-1", "AAAG-1", "AAAT-1"], [f"ENSG9{n}" for n in range(4)])
        assert dataset["expression"].values[0].tolist() == [7, 3, 0, 0]
    with pytest.raises(InputError, match="NanoString RCC"):
        read("lane1.RCC", None)
    with pytest.raises(InputError, match="GEO SOFT"):
        read("set.soft", None)


def test_a_constant_matrix(case):
    case("constant-matrix")
    with pytest.raises(InputError, match="No gene varies"):
        planned()


def test_shallow_samples_are_listed(case):
    case("shallow-samples-not-listed")
    with pytest.raises(InputError, match=r"only 10 genes.*library_size.*whole_assay"):
        planned()
    note = "Depth 8k is not reached by 4 samples, used whole: 'S01', 'S02', 'S03', 'S04'."
    assert note in planned(whole_assay=True).notes


def test_ids_that_differ_in_case(case):
    case("ids-differ-in-case")
    assert_axes(dataset := read("counts.tsv", "sheet.csv"))
    assert "such as 's01' to 'S01'" in notes(dataset)


def test_the_gdcs_dotted_headings(case):
    case("gdc-clinical-headings")
    dataset = read("gdc", ["gdc_sheet.tsv", "clinical_new.tsv"])
    assert list(dataset["diagnoses.primary_diagnosis"].values) == [
        "Ductal",
        "",
        "Lobular",
        "Lobular",
    ]
    assert "normal tissue: 'TCGA-A1-A0S1-11A'" in notes(dataset)


def test_cls_class_names(case):
    case("cls-class-names")
    assert list(read("a.gct", "names.cls")["class"].values) == ["Tumour"] * 2 + ["Normal"] * 2
    with pytest.raises(InputError, match=r"GenePattern.*GSEA.*writing the names"):
        read("a.gct", "numbers.cls")


def test_htseq_with_additional_attributes(case):
    case("htseq-extra-columns")
    assert read("S1.txt", None)["expression"].shape == (1, 60)
    assert read("htm11.tsv", "sheet.tsv")["expression"].shape == (4, 60)


def test_taxa_with_clinical_words_are_taxa(case):
    case("taxa-dropped-as-clinical")
    table = pd.read_csv("m.tsv", sep="\t", index_col=0)
    assert_axes(read("m.tsv", None), list(table.columns), sorted(table.index))


@pytest.mark.parametrize("rows", ["samples", None])
def test_a_patient_with_a_rare_prefix_is_a_patient(case, rows):
    case("patient-dropped-as-annotation")
    table = pd.read_csv("t.csv", index_col=0)
    dataset = read("t.csv", None, label="status", rows=rows)
    assert_axes(dataset, sorted(table.index), list(table.columns[:4]), "ready")


def test_a_repeated_control_can_be_excluded(case):
    case("repeated-controls")
    with pytest.raises(InputError, match=r"duplicate sample ids: 'CONTROL_1'.*data\.exclude"):
        read("m.csv", "s.csv")
    twice = pd.read_csv("s.csv").iloc[[*range(7), 6]].assign(status=list("abababxy"))
    for sheet in ("s.csv", None, twice):
        dataset = read("m.csv", sheet, exclude=["CONTROL_1"])
        assert dataset["expression"].shape == (6, 8)
