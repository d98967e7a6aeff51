"""Tables as tools and people write them: what the values are, and what is a gene or a sample."""

import numpy as np
import pandas as pd
import pytest

from lcurve.errors import InputError
from tests.cohort import clean
from tests.cohort.clean import by_sample, notes

RANDOM = np.random.default_rng(0)
NAMES = [f"P{n:02}" for n in range(12)]
SYMBOLS = [
    f"{a}{b}{c}" for a in "ABCDEF" for b in ("TK", "LN", "RX", "DH", "GF") for c in "123456789A"
]
DEPTHS = np.resize([1, 2.5, 1.4], 12)
COUNTS = pd.DataFrame(
    RANDOM.poisson(np.exp(RANDOM.normal(4, 3, (300, 1))).clip(max=1e6) * DEPTHS), SYMBOLS, NAMES
).rename_axis("gene")
LOGS = np.log2(COUNTS + RANDOM.uniform(1, 2, COUNTS.shape)).round(4)
TPM = (COUNTS / RANDOM.uniform(1, 5, (300, 1))).pipe(lambda rates: rates / rates.sum() * 1e6)
SHEET = pd.DataFrame({"sample": NAMES, "arm": ["a", "b"] * 6})
DAYS = RANDOM.integers(100, 3000, 12)


def read(matrix, samples=SHEET, **keys):
    return clean.read(matrix, samples, **keys)


def assert_values(dataset, expected):
    found = dataset["expression"].to_pandas().T
    pd.testing.assert_frame_equal(
        found, expected.sort_index(), check_dtype=False, check_names=False,
        check_index_type=False, check_column_type=False,
    )  # fmt: skip


@pytest.mark.parametrize(
    ("matrix", "kind"),
    [
        (COUNTS + (RANDOM.random((300, 1)) < 0.7) * RANDOM.random(COUNTS.shape).round(3), "counts"),
        (TPM.round(2), "linear"),
        (TPM.round(), "linear"),
        (TPM.round().iloc[:, :1], "linear"),
        (TPM.astype(int)[TPM.mean(axis=1) > 1], "linear"),
        ((TPM / 3).round(1), "linear"),
        ((COUNTS / DEPTHS / np.r_[1, RANDOM.uniform(0.9, 1.1, 11)]).round(3), "linear"),
        ((2**LOGS).clip(20, 16000).round(2), "linear"),
        ((2**LOGS * 50).map(lambda value: float(f"{value:.4g}")), "linear"),
        (np.log2(COUNTS + 1), "ready"),
        (COUNTS.apply(lambda x: RANDOM.multinomial(5000, x / x.sum())), "counts"),
    ],
    ids=[
        "estimated", "tpm", "rounded tpm", "one rounded tpm", "cut and filtered tpm", "fpkm",
        "normalised", "intensities with a floor", "four digits", "logs", "rarefied",
    ],
)  # fmt: skip
def test_kinds_of_values(matrix, kind):
    assert read(matrix, None).attrs["values"] == kind


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (COUNTS * 100 + (COUNTS > 0) * RANDOM.integers(0, 50, COUNTS.shape), "base coverage"),
        (COUNTS * 10**4 + 7, "intensities"),
        (COUNTS * RANDOM.uniform(1, 2, COUNTS.shape) * np.where(COUNTS > 99, 9, 1), "tximport"),
    ],
)
def test_values_with_two_readings(matrix, cause):
    matrix = pd.concat([matrix, matrix.rename(index=lambda gene: f"Z{gene}")])
    with pytest.raises(InputError, match=rf"{cause}.*data\.values"):
        read(matrix)
    assert read(matrix, values="counts").attrs["values"] == "counts"


@pytest.mark.parametrize("sheet", [SHEET, None])
@pytest.mark.parametrize(
    ("counts", "other"),
    [("{}_count", "{}_FPKM"), ("count.{}", "TPM.{}"), ("{}", "{}(norm)"), ("{} raw", "{} cpm")],
)
def test_counts_are_chosen_among_a_samples_columns(sheet, counts, other):
    table = COUNTS.rename(columns=counts.format).join(TPM.rename(columns=other.format))
    assert_values(read(table, sheet), COUNTS)


@pytest.mark.parametrize("sheet", [SHEET, None])
def test_measures_of_equal_standing_are_asked_about(sheet):
    table = TPM.add_suffix(".TPM").join((TPM / 3).add_suffix(".FPKM"))
    with pytest.raises(InputError, match=r"'TPM', 'FPKM'.*data\.layer"):
        read(table, sheet)
    assert_values(read(table, sheet, layer="FPKM"), TPM / 3)


def test_paired_tissues_are_samples_not_measures():
    table = COUNTS.add_suffix("_tumour").join(COUNTS.add_suffix("_normal"))
    assert read(table, None).sizes["sample"] == 24
    with pytest.raises(InputError, match="several columns for each sample"):
        read(table, SHEET)


def test_numbered_samples_of_two_classes_are_not_measures():
    table = COUNTS.set_axis([f"{kind}_{n}" for kind in ("ALL", "AML") for n in range(6)], axis=1)
    table[["ALL_0", "AML_0"]] = TPM.iloc[:, :2]
    assert read(table, None, values="linear").sizes["sample"] == 12


def test_three_columns_for_each_sample_under_two_headers(save):
    parts = {
        "raw_count": COUNTS,
        "scaled_estimate": TPM / 1e6,
        "transcript_id": COUNTS.map(lambda _: "uc1"),
    }
    table = pd.concat(parts, axis=1).swaplevel(axis=1).sort_index(axis=1)
    assert_values(read(save("m.tsv", table.to_csv(sep="\t")), SHEET), COUNTS)


@pytest.mark.parametrize("order", [1, -1])
def test_a_row_of_groups_beside_the_header(save, order):
    head = [",".join(["x", *NAMES]), ",".join(["arm", *SHEET["arm"]])][::order]
    matrix = save("m.csv", "\n".join([*head, COUNTS.to_csv(header=False)]))
    assert_values(dataset := read(matrix, None, label="arm"), COUNTS)
    assert list(dataset["arm"].values) == list(SHEET["arm"])


@pytest.mark.parametrize("matrix", [COUNTS, LOGS, TPM])
def test_statistics_under_any_heading(matrix):
    table = matrix.assign(
        avg=matrix.mean(axis=1),
        first_half=matrix.iloc[:, :6].mean(axis=1),
        t=RANDOM.normal(0, 3, 300),
        sig=RANDOM.random(300),
        top=matrix.max(axis=1),
    )
    assert_values(read(table, None), matrix)


def test_an_unnumbered_column_is_a_sample_if_it_looks_like_one():
    assert "pool" in read(COUNTS.assign(pool=RANDOM.poisson(COUNTS["P01"])), None)["sample"]
    table = COUNTS.assign(bp=RANDOM.integers(300, 9000, 300))
    with pytest.raises(InputError, match=r"'bp' may describe the genes.*data\.annotations"):
        read(table, None)
    assert_values(read(table, None, annotations=["bp"]), COUNTS)
    assert "bp" in read(table, None, annotations=False)["sample"]


@pytest.mark.parametrize("matrix", [COUNTS, LOGS, TPM])
@pytest.mark.parametrize("turn", [lambda table: table, lambda table: table.T])
def test_a_survival_time_is_never_a_gene(matrix, turn):
    dataset = read(turn(matrix.T.assign(days_to_death=DAYS)), SHEET)
    assert_values(dataset, matrix)
    assert list(dataset["days_to_death"].values) == list(DAYS)


@pytest.mark.parametrize(("matrix", "name"), [(COUNTS, "OS"), (COUNTS, "ttp_d"), (LOGS, "TTP")])
def test_one_sign_of_a_trait_is_asked_about(matrix, name):
    table = matrix.T.assign(**{name: DAYS})
    with pytest.raises(InputError, match=rf"'{name}' may describe the samples.*data\.annotations"):
        read(table, SHEET)
    assert_values(read(table, SHEET, annotations=[name]), matrix)
    assert name in read(table, SHEET, annotations=False)["gene"]


@pytest.mark.parametrize("matrix", [COUNTS, LOGS, TPM])
def test_odd_genes_at_the_ends_are_genes(matrix):
    ids = ["5S_rRNA", "7SK", *SYMBOLS[2:-3], "Y_RNA", "ERCC-00002", "tdTomato"]
    ordered = matrix.loc[matrix.mean(axis=1).sort_values(ascending=False).index]
    for table in (matrix.set_axis(ids), ordered, ordered.T):
        assert read(table, SHEET).sizes["gene"] == 300


def test_genes_named_like_headings_among_the_columns():
    table = COUNTS.rename(index={"CTK1": "otu", "DTK1": "run"})
    assert_values(read(table.T, SHEET), table)


def test_many_repeats_of_gene_ids_are_the_users_choice(save):
    table = COUNTS.set_axis(pd.Index(np.repeat(SYMBOLS[:100], 3), name="gene_id"))
    table.insert(0, "transcript_id", [f"t{n}" for n in range(300)])
    with pytest.raises(
        InputError, match=r"100 different ids.*gene_column, such as 'transcript_id'"
    ):
        read(table)
    assert read(table, gene_column="gene_id").sizes["gene"] == 100
    assert read(table, gene_column="transcript_id").sizes["gene"] == 300


def test_rows_without_a_symbol_are_not_added_up():
    dataset = read(COUNTS.set_axis(["NA"] * 5 + SYMBOLS[5:]))
    assert_values(dataset, COUNTS.iloc[5:])
    assert "5 genes with no id" in notes(dataset)


def test_a_header_below_numbers_is_refused(save):
    head, first, *rest = COUNTS.to_csv().splitlines(keepends=True)
    for sheet in (SHEET, None):
        with pytest.raises(InputError, match="line 1: this looks like a row of values"):
            read(save("m.csv", "".join([first, head, *rest])), sheet)


def test_a_sample_is_never_the_gene_ids(save):
    with pytest.raises(InputError, match="first column, 'P00', holds values"):
        read(save("m.csv", (COUNTS.iloc[:5] + np.c_[1:6] * 1000).to_csv(index=False)), None)


def test_a_faulty_first_count_does_not_make_its_row_a_header(save):
    with pytest.raises(InputError, match="line 1, column 'count': 'low' is not"):
        read(save("a.txt", "ENSG01\tA\tlow\nENSG02\tB\t5\nENSG03\tC\t7\n"), None)


@pytest.mark.parametrize("turn", [lambda table: table, lambda table: table.T])
def test_a_total_under_any_name_is_not_a_gene(turn):
    assert_values(read(turn(COUNTS.T.assign(NREADS=COUNTS.sum()))), COUNTS)


def test_a_stray_scale_in_the_middle_of_logarithms_is_asked_about():
    table = LOGS.T
    table.insert(150, "TTP", DAYS + 0.5)
    with pytest.raises(InputError, match="'TTP' may describe the samples"):
        read(table)


def test_a_sheets_title_may_hold_numbers(save):
    sheet = save("s.csv", "Samples in all,12\n" + SHEET.to_csv(index=False))
    assert list(read(COUNTS, sheet)["arm"].values) == list(SHEET["arm"])


def test_columns_that_differ_as_genes_do_are_not_taken_for_samples():
    with pytest.raises(InputError, match=r"data\.rows"):
        read(COUNTS.T.rename_axis(columns=None), None)


def test_a_footnote_is_not_a_gene(save):
    text = COUNTS.to_csv() + "Counted with STAR 2.7" + "," * 12 + "\n"
    assert_values(read(save("m.csv", text)), COUNTS)


def test_the_rows_are_asked_about_where_nothing_shows_them():
    table = COUNTS.iloc[:5].T.rename_axis(index="sample", columns=None)
    with pytest.raises(InputError, match=r"data\.rows"):
        read(table, None)


def test_a_delimiter_can_be_named(save):
    matrix = save("m.txt", COUNTS.to_csv(sep=":"))
    with pytest.raises(InputError, match=r"data\.delimiter"):
        read(matrix)
    assert_values(read(matrix, delimiter=":"), COUNTS)


def test_numbered_ids_in_any_column_of_the_sheet():
    ids = [str(n) for n in RANDOM.permutation(12) + 1]
    sheet = pd.DataFrame({"No": range(1, 13), "biobank": ids, "arm": SHEET["arm"]})
    dataset = read(COUNTS.set_axis(ids, axis=1), sheet)
    assert by_sample(dataset, "arm") == dict(zip(ids, SHEET["arm"], strict=True))


@pytest.mark.parametrize("spelled", ["{}_S4_L001_R1_001.bam", "SRR12_{}.txt", "RNA_{}", "{}.x"])
def test_ids_with_text_around_them(spelled):
    assert_values(read(COUNTS.rename(columns=spelled.format)), COUNTS)


def test_null_as_a_label_is_asked_about_unless_the_sheet_shows_its_meaning():
    sheet = SHEET.assign(arm=["a", "b", "null"] * 4)
    with pytest.raises(InputError, match=r"'null' may be a class.*data\.missing"):
        read(COUNTS, sheet, label="arm")
    kept = read(COUNTS, sheet, label="arm", missing=["NA"])
    assert "null" in read(kept, None, label="arm")["arm"]
    dataset = read(COUNTS, sheet.assign(age=["50", "null"] * 6), label="arm")
    assert set(dataset["arm"].values) == {"a", "b", ""}
    assert "'null' stands for a missing value" in notes(dataset)


def test_two_versions_of_the_label_are_refused():
    other = SHEET.assign(arm=["b", "a"] * 6)
    for sheets in ([SHEET, other], pd.concat([SHEET, other["arm"]], axis=1)):
        with pytest.raises(InputError, match="Rename or remove one"):
            read(COUNTS, sheets, label="arm")


@pytest.mark.parametrize("turn", [lambda table: table, lambda table: table.T])
@pytest.mark.parametrize("at", [0, 150, 299])
@pytest.mark.parametrize(
    "name", ["[Eubacterium] hallii group", "g__uncultured_group", "g__Blastocystis_sp_subtype_1"]
)
def test_a_taxon_is_a_feature(name, at, turn):
    taxa = [f"Genus{gene.lower()}" for gene in SYMBOLS]
    taxa[at] = name
    table = COUNTS.set_axis(taxa)
    assert_values(read(turn(table), SHEET), table)


def test_a_lone_phrase_where_clinical_columns_go_is_asked_about():
    table = COUNTS.rename(index={SYMBOLS[-1]: "NK4A136 group"})
    assert_values(read(table), table)
    with pytest.raises(InputError, match="'NK4A136 group' may describe the samples"):
        read(table.T)


def test_a_marker_in_another_unit_is_never_dropped():
    table = LOGS.T.assign(Ferritin=DAYS + 0.5)
    with pytest.raises(InputError, match="'Ferritin' may describe the samples"):
        read(table)


@pytest.mark.parametrize("name", ["Smith", "ctrl7", "X-0007"])
@pytest.mark.parametrize("values", [[0.2, 0.5, 0.7, 0.1], [1.5, 2.5, 0.5, 3.1], [1, 2, 0, 1]])
def test_a_patient_among_few_centred_markers_is_kept(name, values):
    table = pd.DataFrame(np.resize([-1.5, 0.3, 2.2, -0.4, 0.9], (12, 4)), NAMES, SYMBOLS[:4])
    table.loc[name] = values
    assert name in read(table, None, rows="samples")["sample"]


def test_signs_of_the_axes_that_disagree_are_a_question():
    table = COUNTS[:12].set_axis([f"GSM{n}" for n in range(12)]).add_suffix(".bam")
    with pytest.raises(InputError, match=r"genes by the form of the columns' ids, but samples by"):
        read(table, None)
