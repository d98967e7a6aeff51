"""Invented values in the layouts that biomarker labs' instruments and programs write."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lcurve.errors import InputError
from tests.cohort.clean import by_sample, notes, read

CASES = Path(__file__).parent / "fixtures" / "cases"
RANDOM = np.random.default_rng(0)
SAMPLES = [f"P{n:02}" for n in range(1, 7)]
GENES = ["ACTB", "CRP", "IL6", "TNF"]
SHEET = pd.DataFrame({"sample": SAMPLES, "status": ["case", "control"] * 3})
NPX = pd.DataFrame(RANDOM.normal(3, 2, (6, 4)).round(3), SAMPLES, GENES)
CT = (NPX + 22).round(3)
INTENSITIES = (2 ** (NPX + 18)).round()


def case(name, matrix, sheet=None, **keys):
    return read(CASES / name / matrix, sheet and CASES / name / sheet, **keys)


def assert_values(dataset, expected, kind):
    expected = expected.sort_index().sort_index(axis=1)
    assert list(dataset["sample"].values) == list(expected.index)
    assert list(dataset["gene"].values) == list(expected.columns)
    np.testing.assert_allclose(dataset["expression"], expected.astype(float), rtol=1e-9)
    assert dataset.attrs["values"] == kind


def melted(matrix, sample, feature, value):
    return matrix.rename_axis(index=sample, columns=feature).stack().rename(value).reset_index()


def olink():
    table = melted(NPX, "SampleID", "Assay", "NPX")
    table.insert(1, "OlinkID", [f"OID0000{GENES.index(gene)}" for gene in table["Assay"]])
    return table.assign(PlateID=["plate1"] * 12 + ["plate2"] * 12, LOD=0.5)


def wells():
    table = melted(CT, "Sample Name", "Target Name", "CT")
    table.insert(0, "Well", range(1, len(table) + 1))
    return table.assign(Task="UNKNOWN")


def with_rows(table, rows):
    return pd.concat([table, rows], ignore_index=True)


@pytest.mark.parametrize(("sheet", "column"), [("s.csv", None), (None, "OlinkID"), (None, "Assay")])
def test_olinks_long_table(sheet, column):
    table = pd.read_csv(CASES / "olink-long/npx.csv", sep=";")
    expected = table.pivot(index="SampleID", columns=column or "OlinkID", values="NPX")
    dataset = case("olink-long", "npx.csv", sheet, gene_column=column)
    assert expected.shape == (6, 8)
    assert_values(dataset, expected, "ready")
    assert dataset["gene_name"].values[0] == "PROT0"


@pytest.mark.parametrize("form", ["csv", "parquet", "frame", "european"])
def test_olink_in_any_order_and_container(tmp_path, form):
    table = olink().sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    path = tmp_path / f"npx.{form}"
    if form == "parquet":
        table.to_parquet(path)
    elif form == "european":
        table.to_csv(path, sep=";", decimal=",", index=False)
    else:
        table.to_csv(path)
    dataset = read(table if form == "frame" else path, SHEET, gene_column="Assay")
    assert_values(dataset, NPX, "ready")
    assert list(dataset["PlateID"].values) == ["plate1"] * 3 + ["plate2"] * 3
    assert f"Kept {(NPX < 0.5).sum().sum()} values of 24 below the limit" in notes(dataset)


@pytest.mark.parametrize("control", ["CONTROL", "PLATE_CONTROL", "NEGATIVE_CONTROL"])
def test_olinks_controls_and_failures_are_left_out(control):
    table = olink().assign(SampleType="SAMPLE", AssayType="assay", SampleQC="PASS")
    first = table[table["SampleID"] == "P01"]
    for rows in (
        first.assign(SampleID="C1", SampleType=control),
        first.assign(SampleID="C1", SampleType=control, PlateID="plate2"),
        first.assign(SampleID="P99", SampleQC="FAIL"),
        table[table["Assay"] == "IL6"].assign(OlinkID="OID9", Assay="X", AssayType="ext_ctrl"),
    ):
        table = with_rows(table, rows)
    dataset = read(table, None, gene_column="Assay", exclude=["C1"])
    assert_values(dataset, NPX, "ready")
    assert "1 control sample, 1 control assay and 4 failed values" in notes(dataset)


def test_a_lone_sample_keeps_an_assay_without_a_value():
    table = olink()[:4].assign(NPX=[np.nan, 1, 2, 3])
    assert read(table, None)["expression"].shape == (1, 4)


def test_a_healthy_control_is_a_patient():
    table = olink().assign(SampleType=np.repeat(SHEET["status"], 4).to_numpy())
    dataset = read(table, None, label="SampleType")
    assert list(dataset["SampleType"].values) == list(SHEET["status"])


def test_an_assay_on_two_panels_is_two_features():
    table = olink().assign(Panel="Inflammation")
    again = table[table["Assay"] == "IL6"].assign(Panel="Oncology", OlinkID="OID7", PlateID="x")
    table = with_rows(table, again.assign(NPX=again["NPX"] + 1))
    assert list(read(table, SHEET, genes=["IL6"])["gene"].values) == ["OID00002", "OID7"]
    dataset = read(table.drop(columns="OlinkID"), SHEET)
    expected = NPX.rename(columns={"IL6": "IL6 (Inflammation)"})
    assert_values(dataset, expected.assign(**{"IL6 (Oncology)": NPX["IL6"] + 1}), "ready")
    assert by_sample(dataset, "PlateID")["P01"] == "plate1 + x"


def test_a_sample_measured_twice_is_asked_about_only_if_it_is_kept():
    table = olink().drop(columns="OlinkID")
    table = with_rows(table, table[:4].assign(NPX=table["NPX"][:4] + 1))
    with pytest.raises(InputError, match=r"row 25.*'P01' has a second value.*average_replicates"):
        read(table, SHEET)
    assert_values(read(table, SHEET[1:]), NPX[1:], "ready")
    assert_values(read(table, SHEET, exclude=["P01"]), NPX[1:], "ready")
    expected = NPX.add([0.5, 0, 0, 0, 0, 0], axis=0)
    assert_values(read(table, SHEET, average_replicates=True), expected, "ready")


def test_marks_beyond_an_assays_range_become_its_limits(save):
    table = melted(INTENSITIES, "Sample", "Analyte", "Concentration").assign(LOD=2, ULOQ=9e9)
    table["Concentration"] = ["< LOD", "<0.5", "> ULOQ", "NA", *table["Concentration"][4:]]
    expected = INTENSITIES.copy()
    expected.loc["P01"] = [2, 0.5, 9e9, np.nan]
    assert_values(read(save("m.csv", table.to_csv(index=False)), SHEET), expected, "linear")
    expected.loc["P01"] = [np.nan, 0.5, np.nan, np.nan]
    assert_values(read(table.iloc[:, :3], SHEET), expected, "linear")


def test_olinks_wide_export(save):
    lines = [
        "Study,NPX Signature,,,,,,,",
        "NPX data,,,,,,,,",
        "Panel" + ",Inflammation" * 8,
        f"Assay,{','.join(GENES)},Inc Ctrl 1,Plate ID,QC Warning,QC Deviation from median",
        "Uniprot ID,P1,P2,P3,P4,-,,,Inc Ctrl",
        "OlinkID,OID01,OID02,OID03,OID04,OID09,,,",
        ",,,,,,,,",
        *(f"{x},{','.join(map(str, NPX.loc[x]))},1,{x < 'P04'},Pass,0.1" for x in SAMPLES),
        "IPC 1,1,1,1,1,1,True,Pass,0.1",
        ",,,,,,,,",
        "LOD,0.5,0.5,0.5,0.5,,,,",
        "Missing Data freq.,1%,0%,0%,0%,,,,",
    ]
    dataset = read(save("npx.csv", "\n".join(lines) + "\n"), None, gene_column="Assay")
    assert_values(dataset, NPX, "ready")
    assert len(set(dataset["Plate ID"].values)) == 2


def test_biomarks_table():
    table = pd.read_csv(CASES / "qpcr-long-misread/ct.csv", skiprows=3)
    expected = table.pivot(index="Name", columns="Name.1", values="Value").replace(999, 40)
    assert expected.shape == (6, 8)
    assert_values(case("qpcr-long-misread", "ct.csv"), expected, "ready")


def test_a_qpcr_table_with_a_footer():
    table = pd.read_csv(CASES / "qpcr-export-with-footer/ct.txt", sep="\t", skiprows=2)[:48]
    expected = table.pivot(index="Sample", columns="Detector", values="Ct")
    assert_values(case("qpcr-export-with-footer", "ct.txt", "s.csv"), expected, "ready")


def test_quantstudios_sections_replicates_and_controls(save):
    table = wells().assign(Omit="false").astype({"CT": object})
    table = pd.concat([table.assign(CT=table["CT"] + step) for step in (-0.25, 0.25)])
    table = with_rows(table, table[:2].assign(CT="Undetermined"))
    table = with_rows(table, table[:2].assign(CT=11, Omit="true"))
    table = with_rows(table, table[:4].assign(Task="NTC", **{"Sample Name": "mix"}))
    table.loc[(table["Sample Name"] == "P06") & (table["Target Name"] == "TNF"), "CT"] = (
        "Undetermined"
    )
    text = "".join(f"* Setting {n} = a, b\n" for n in range(50))
    text += "\n[Amplification Data]\nWell\tCycle\tTarget Name\tRn\n" + "1\t1\tIL6\t0.5\n" * 99
    text += "\n[Results]\n" + table.to_csv(sep="\t", index=False) + "95\n96\t\t\n"
    text += "\nAnalysis Type = Singleplex\n\n[Melt Curve Raw Data]\n" + "1\t" * 12 + "1\n"
    expected = CT.copy()
    expected.loc["P06", "TNF"] = 40
    assert_values(read(save("run.txt", text), None), expected, "ready")


def test_a_quantstudio_workbook(tmp_path):
    pytest.importorskip("openpyxl")
    settings = pd.DataFrame({"key": ["Block Type", *map(str, range(45))], "value": "x"})
    with pd.ExcelWriter(tmp_path / "run.xlsx") as book:
        settings.to_excel(book, sheet_name="Results", header=False, index=False)
        wells().to_excel(book, sheet_name="Results", startrow=47, index=False)
    assert_values(read(tmp_path / "run.xlsx", SHEET, layer="Results"), CT, "ready")


@pytest.mark.parametrize("undetected", ["NaN", "N/A", "", "0.00", "45"])
def test_bio_rads_table(save, undetected):
    table = melted(CT, "Sample", "Target", "Cq").assign(Well="A01", Fluor="SYBR", Content="Unkn-1")
    table = with_rows(table, table[:4].assign(Sample="S1", Content="Std-01"))
    table["Cq"] = [undetected, *table["Cq"][1:]]
    table[""] = ""
    text = table[["", "Well", "Fluor", "Target", "Content", "Sample", "Cq"]].to_csv(index=False)
    expected = CT.copy()
    expected.iloc[0, 0] = 40
    assert_values(read(save("cq.csv", text), None), expected, "ready")


def test_wells_of_two_visits_are_not_replicates():
    table = with_rows(wells().assign(Visit=1), wells().assign(Visit=2))
    with pytest.raises(InputError, match="'P01' has a second value for 'ACTB'"):
        read(table, SHEET)
    assert_values(read(table.assign(Visit=1), SHEET), CT, "ready")


def test_a_matrix_of_cycles_with_999_is_not_taken_for_linear():
    with pytest.raises(InputError, match="qPCR cycles, with 999"):
        read(CT.mask(CT > 27, 999), SHEET)


def test_a_file_for_each_plate(save, tmp_path):
    for plate, rows in enumerate((wells()[:10], wells()[10:])):
        save(f"plate{plate}.csv", rows.to_csv(index=False))
    assert_values(read(tmp_path, SHEET.assign(plate=["plate0"] * 3 + ["plate1"] * 3)), CT, "ready")
    save("plate2.csv", SHEET.to_csv(index=False))
    with pytest.raises(InputError, match=r"plate2\.csv has other columns"):
        read(tmp_path, SHEET)


@pytest.mark.parametrize(
    ("headings", "matrix", "kind"),
    [
        (("sample", "feature", "value"), NPX, "ready"),
        (("Patient ID", "Biomarker", "pg/mL"), INTENSITIES, "linear"),
        (("sample_id", "gene", "count"), NPX.abs().round(), "counts"),
        (("Sample", "Protein", "Intensity"), INTENSITIES, "linear"),
        (("Sample", "Target", "Ct"), CT.round(), "ready"),
    ],
)
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0]])
def test_plain_long_tables(save, headings, matrix, kind, order):
    table = melted(matrix, *headings).iloc[:, order]
    text = table.sort_values(table.columns[0]).to_csv(index=False)
    assert_values(read(save("m.csv.gz", gzip.compress(text.encode())), SHEET), matrix, kind)


def test_a_long_table_with_several_values_asks_which():
    table = melted(NPX, "sample", "gene", "raw").assign(adjusted=1.5)
    with pytest.raises(InputError, match=r"long table.*data\.layer: 'raw', 'adjusted'"):
        read(table, SHEET)
    assert_values(read(table, SHEET, layer="raw"), NPX, "ready")


@pytest.mark.parametrize("keys", [{}, {"gene_column": "what"}])
def test_a_long_table_under_unknown_headings_is_named(save, keys):
    table = melted(NPX, "who", "what", "reading").assign(error=0.1, blank=0.2)
    with pytest.raises(InputError, match=r"is a long table.*'sample', 'feature' and 'value'"):
        read(save("m.csv", table.to_csv(index=False)), None, **keys)


def test_a_wide_table_with_a_label_called_target_is_not_long():
    table = NPX.assign(target=SHEET["status"].values).rename_axis("sample")
    for label in ("target", None):
        assert_values(read(table, None, label=label), NPX, "ready")


def test_an_outcome_in_a_long_table_is_no_feature():
    table = melted(NPX.assign(os_months=[7, 30, 12, 50, 3, 9]), "sample", "variable", "value")
    assert_values(dataset := read(table, SHEET), NPX, "ready")
    assert by_sample(dataset, "os_months")["P02"] == 30


def test_maxquants_decoys_and_contaminants():
    table = pd.read_csv(CASES / "maxquant-decoys/proteinGroups.txt", sep="\t", index_col=0)
    expected = table.iloc[:16, :6].set_axis(SAMPLES, axis=1).T.replace(0, np.nan)
    files = "maxquant-decoys", "proteinGroups.txt", "s.csv"
    assert_values(dataset := case(*files), expected, "linear")
    assert "Left out 4 rows of decoys" in notes(dataset)
    assert (whole := case(*files, annotations=False)).sizes["gene"] == 20
    assert read(whole, None).sizes["gene"] == 20
    trimmed = table.iloc[:, :6].set_axis(SAMPLES, axis=1).rename_axis("id")
    assert read(trimmed, SHEET, values="linear").sizes["gene"] == 16


def test_intensities_are_never_reads():
    dataset = case("intensities-taken-for-reads", "proteinGroups.txt", "s.csv")
    assert dataset.attrs["values"] == "linear"
    assert dataset["expression"].shape == (10, 8)
    for table in (
        INTENSITIES.T.add_prefix("Intensity_"),
        INTENSITIES.T.set_axis(["P01308", "Q9Y6K9", "O14763", "P05231"]),
    ):
        with pytest.raises(InputError, match=r"may not be reads.*data\.values"):
            read(table, SHEET)


def proteins(ids, *templates, **columns):
    """Intensities under the first template, and other numbers under the rest."""
    parts = [(INTENSITIES.T + at).rename(columns=x.format) for at, x in enumerate(templates)]
    return pd.concat(parts[::-1], axis=1).rename_axis(ids).assign(**columns)


PROTEIN_TABLES = {
    "MaxQuant": proteins("Protein IDs", "LFQ intensity {}", "Intensity {}", "iBAQ {}", Intensity=9),
    "through R": proteins("Majority.protein.IDs", "LFQ.intensity.{}", "Peptides.{}", Score=1.5),
    "FragPipe": proteins("Protein ID", "{} MaxLFQ Intensity", "{} Intensity", "{} Spectral Count"),
    "Spectronaut": proteins("PG.ProteinGroups", "[1] {}.raw.PG.Quantity", "[1] {}.raw.PG.IBAQ"),
    "DIA-NN": proteins("Protein.Group", "/runs/{}.mzML", **{"N.Sequences": 3, "Genes": "X"}),
    "timsTOF": proteins("Genes", r"D:\runs\{}_Slot1-1_1_77.d"),
}


@pytest.mark.parametrize("program", PROTEIN_TABLES)
def test_tables_of_proteins(save, program):
    path = save("m.tsv", PROTEIN_TABLES[program].to_csv(sep="\t"))
    assert_values(read(path, SHEET), INTENSITIES, "linear")
    assert read(path, None).sizes["sample"] == 6


def test_a_measure_of_maxquant_is_chosen_by_layer_or_by_the_sheet():
    table = PROTEIN_TABLES["MaxQuant"]
    assert_values(read(table, SHEET, layer="iBAQ"), INTENSITIES + 2, "linear")
    sheet = SHEET.assign(sample="Intensity " + SHEET["sample"])
    assert_values(read(table, sheet), (INTENSITIES + 1).add_prefix("Intensity ", axis=0), "linear")
    assert_values(read(np.log2(table), SHEET), np.log2(INTENSITIES), "ready")


def test_a_column_of_intensities_beside_the_sheets_samples_is_not_the_matrix():
    table = (INTENSITIES.T + 0.5).rename_axis("Protein").assign(**{"Pool Intensity": 7})
    assert_values(read(table, SHEET, values="linear"), INTENSITIES + 0.5, "linear")


def test_fragpipes_contaminants_and_spectronauts_gaps():
    table = PROTEIN_TABLES["FragPipe"].assign(Protein=["sp|A", "contam_sp|B", "sp|C", "rev_sp|D"])
    assert_values(read(table, SHEET), INTENSITIES[["ACTB", "IL6"]], "linear")
    table = PROTEIN_TABLES["Spectronaut"].astype(object)
    table.loc["CRP", "[1] P02.raw.PG.Quantity"] = "Filtered"
    assert np.argwhere(np.isnan(read(table, SHEET)["expression"].values)).tolist() == [[1, 1]]


def test_diann_runs_match_their_bare_names():
    table = pd.read_csv(CASES / "diann-run-paths/report.pg_matrix.tsv", sep="\t", index_col=0)
    names = pd.read_csv(CASES / "diann-run-paths/s.csv")["sample"]
    dataset = case("diann-run-paths", "report.pg_matrix.tsv", "s.csv")
    assert_values(dataset, table.T.set_axis(names), "linear")


@pytest.mark.parametrize("suffix", ["tsv", "parquet"])
def test_diann_long_report(tmp_path, suffix):
    table = melted(INTENSITIES, "Run", "Protein.Group", "PG.MaxLFQ")
    table = table.assign(Decoy=0, **{"Global.PG.Q.Value": 0.001, "Precursor.Quantity": 5.0})
    table = with_rows(table, table.assign(**{"Precursor.Quantity": 7.0}))
    for flag in ({"Decoy": 1}, {"Global.PG.Q.Value": 0.2}, {"Protein.Group": "Cont_P00761"}):
        table = with_rows(table, table[:1].assign(**{"Protein.Group": "X"} | flag))
    path = tmp_path / f"report.{suffix}"
    table.to_parquet(path) if suffix == "parquet" else table.to_csv(path, sep="\t", index=False)
    assert_values(read(path, SHEET), INTENSITIES, "linear")
    with pytest.raises(InputError, match=r"second value.*gene_column"):
        read(path, SHEET, layer="Precursor.Quantity")


def test_spectronauts_long_report():
    table = melted(INTENSITIES, "R.FileName", "PG.ProteinGroups", "PG.Quantity")
    assert_values(read(with_rows(table, table), SHEET), INTENSITIES, "linear")


def test_adat():
    path = CASES / "somascan-adat/x.adat"
    table = pd.read_csv(path, sep="\t", skiprows=66, header=None, index_col=1).iloc[:, 3:]
    expected = table.set_axis([f"9000{n}-1" for n in range(8)], axis=1)
    assert expected.shape == (6, 8)
    for sheet in ("s.csv", None):
        assert_values(case("somascan-adat", "x.adat", sheet), expected, "linear")


def adat(*more_rows):
    lines = ["!Checksum\tabc", "^HEADER", "!Version\t1.2", "^TABLE_BEGIN"]
    lines += ["\t\t\t\tSeqId\t1-1\t2-1\t3-1\t4-1\t5-1", "\t\t\t\tTarget\t" + "\t".join(GENES)]
    lines += ["\t\t\t\tType" + "\tProtein" * 4 + "\tSpuriomer"]
    lines += ["PlateId\tSampleId\tSampleType\tRowCheck" + "\t" * 6]
    for name, values in INTENSITIES.iterrows():
        lines.append(f"set1\t{name}\tSample\tFLAG\t\t" + "\t".join(map(str, [*values, 9])))
    return "\r\n".join([*lines, *more_rows]) + "\r\n"


def test_adat_controls_and_replicates(save):
    controls = [f"set1\t170\t{kind}\tPASS\t" + "\t5" * 5 for kind in ("QC", "Buffer", "Calibrator")]
    dataset = read(save("a.txt", adat(*controls)), None, gene_column="Target")
    assert_values(dataset, INTENSITIES, "linear")
    assert "Kept 6 samples that the column 'RowCheck' flags" in notes(dataset)
    path = save("b.adat", adat("set2\tP01\tSample\tPASS\t" + "\t0" * 5))
    with pytest.raises(InputError, match="duplicate sample ids: 'P01'"):
        read(path, SHEET)
    dataset = read(path, SHEET, gene_column="Target", average_replicates=True)
    assert_values(dataset, INTENSITIES.mul([0.5, 1, 1, 1, 1, 1], axis=0), "linear")


REFUSED = {
    "cut.adat": (adat()[:-30], "line 14: .* ADAT file is truncated"),
    "head.adat": (adat()[:40], "ADAT file, but has no table"),
    "cut.csv": (wells().to_csv(index=False)[:-16], "line 25: .* truncated"),
    "word.csv": (olink().assign(NPX="high").to_csv(), "line 2, column 'NPX': 'high' is not"),
    "no_targets.csv": (wells().drop(columns="Target Name").to_csv(), "qPCR.*names the targets"),
    "no_samples.csv": (wells().drop(columns="Sample Name").to_csv(), "qPCR.*names the samples"),
    "evidence.txt": ("Sequence\tRaw file\tIntensity\nAAK\tP01\t5\n", "Give proteinGroups.txt"),
    "heat.csv": ("Export Type,Heatmap Results\n\n,,1,2\n1,P01,20,21\n", "Table Results"),
    "run.eds": ("PK", "qPCR run"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_their_cause(save, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        read(save(name, content), SHEET)
