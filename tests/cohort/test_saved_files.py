"""Files as people save them give the clean cohort, and broken ones a message."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcurve.cohort import size_limits as limits
from lcurve.cohort.read.formats import files, table
from lcurve.errors import InputError
from tests.cohort.clean import COUNTS, CSV, SHEET_CSV, TSV, assert_clean, by_sample, notes, read


def each_line(text, change):
    return "".join(f"{change(line)}\n" for line in text.splitlines())


SAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "excel_hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "unicode_text": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "title": lambda text: "Breast cohort, second batch\n\n" + text,
    "padded_title": lambda text: "Breast cohort,,,\nExported,2024-01-31,,\n,,,\n" + text,
    "blank_rows": lambda text: each_line(text, lambda line: f"{line}\n\n,,,") + " \n",
    "trailing_columns": lambda text: each_line(text, lambda line: f"{line},,"),
    "leading_column": lambda text: each_line(text, lambda line: f",{line}"),
    "comments": lambda text: each_line(text, lambda line: f'# a note, 5" wide\n{line}'),
    "commented_header": lambda text: "#" + text,
    "spaces": lambda text: text.replace(",", " , ").replace("\n", "\u00a0\n"),
    "quoted": lambda text: each_line(text, lambda line: '"' + line.replace(",", '","') + '"'),
    "no_last_line_break": str.rstrip,
}


@pytest.mark.parametrize("how", SAVED)
def test_saved_forms(save, how):
    dataset = read(save("m.csv", SAVED[how](CSV)), save("s.csv", SAVED[how](SHEET_CSV)))
    assert_clean(dataset)
    assert set(dataset.coords) == {"sample", "gene", "pam50"}


@pytest.mark.parametrize("delimiter", [";", "\t", ","])
def test_decimal_commas(save, delimiter):
    text = (COUNTS + 0.25).to_csv(sep=delimiter, decimal=",")
    assert_clean(read(save("m.csv", text)), expected=COUNTS + 0.25)


@pytest.mark.parametrize(("mark", "decimal"), [(",", "."), (".", ",")])
def test_thousands_that_could_be_decimals_are_asked_about(save, mark, decimal):
    matrix = save("m.tsv", COUNTS.map(lambda n: f"{n:,}".replace(",", mark)).to_csv(sep="\t"))
    with pytest.raises(InputError, match=r"m.tsv, line 3, column '3c': .* may be 12045 or 12.045"):
        read(matrix)
    assert_clean(read(matrix, decimal=decimal))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1,234,567\t1,234\t5", [1234567, 1234, 5]),
        ("1.234,5\t1.234\t0,5", [1234.5, 1234, 0.5]),
        ("1\u00a0234\t1'234\t1e3", [1234, 1234, 1000]),
        ("6.471\t7.572\t8.450", [6.471, 7.572, 8.45]),
        ("−1.5\tNA\t", [-1.5, np.nan, np.nan]),
    ],
)
def test_numbers(save, cells, values):
    dataset = read(save("m.tsv", f"gene\ta\tb\tc\nTP53\t{cells}\n"), None)
    np.testing.assert_array_equal(dataset["expression"][:, 0], values)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accents(save, encoding):
    sheet = save("s.csv", SHEET_CSV.replace("Basal", "Bénin"), encoding)
    assert by_sample(read(COUNTS, sheet), "pam50")["3c"] == "Bénin"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(3))
def test_a_character_may_lie_across_the_end_of_what_is_judged(save, encoding, shift):
    text = "x" * shift + "腫瘍腫瘍x\n" * 100_000 + "Bénin\n"
    with files.open_text(str(save("long.txt", text, encoding)), None) as (stream, _):
        is_same = stream.read() == text
    assert is_same


def test_one_spelling_for_each_label(save):
    labels = [
        "LumA",
        "luma",
        "LumA ",
        "Lum A",
        "LumA",
        "NA",
        "",
        "[Not Available]",
        "'--",
        "ER-",
        "ER+",
    ]
    names = [f"s{n:02}" for n in range(len(labels))]
    sheet = save("s.csv", pd.DataFrame({"id": names, "y": labels}).to_csv(index=False))
    matrix = pd.DataFrame(1, ["g"], names)
    dataset = read(matrix, sheet)
    assert list(dataset["y"].values) == ["LumA"] * 5 + [""] * 4 + ["ER-", "ER+"]
    assert "'luma'" in notes(dataset)
    assert "luma" in read(matrix, sheet, match_case=True)["y"].values


def test_cells_with_line_breaks_and_short_rows_in_a_sheet(save):
    text = 'sample,pam50,note\nS-1,LumA,"one,\n\n# two"\nS-2,LumB\n3c,Basal,5" tall\n'
    assert_clean(dataset := read(COUNTS, save("s.csv", text)))
    assert by_sample(dataset, "note") == {"3c": '5" tall', "S-1": "one, # two", "S-2": ""}


def test_dates_among_genes_are_reported(save):
    dataset = read(save("m.tsv", TSV.replace("ESR1", "2-Sep").replace("TP53", "44621")))
    assert "look like dates" in notes(dataset)
    assert "'2-Sep', '44621'" in notes(dataset)


BROKEN = {
    "empty.tsv": (b"", "is empty"),
    "blank.tsv": ("\n \n", "is empty"),
    "header.tsv": (TSV.splitlines()[0], "no rows"),
    "binary.tsv": (bytes(range(256)) * 9, "not a text file"),
    "renamed.tsv": (gzip.compress(TSV.encode()), "not a text file"),
    "cut.tsv": (TSV[:-5], "line 5: .* has 2 cells, .* truncated"),
    "cut.tsv.gz": (gzip.compress(TSV.encode())[:-12], "truncated"),
    "cut.gct": ("#1.2\n2\t1\nName\tDescription\tS-1\nA\tna\t1\n", "promises 2 rows"),
    "cut_geo.txt": ("!series_matrix_table_begin\n" + TSV, "truncated"),
    "long_row.tsv": (TSV.replace("640", "640\t1"), "line 4: .* has 5 cells"),
    "open_quote.tsv": (TSV.replace("ACTB", '"ACTB'), "line 4: a quotation mark"),
    "text.tsv": (TSV.replace("640", "high"), "line 4, column 'S-2': 'high' is not"),
    "all_text.tsv": (COUNTS.assign(**{"S-2": "#REF!"}).to_csv(), "sample 'S-2' holds '#REF!'"),
    "infinity.tsv": (TSV.replace("640", "Inf"), "line 4, column 'S-2': 'Inf' is not a finite"),
    "overflow.tsv": (TSV.replace("640", "1e999"), "not a finite"),
    "negative.tsv": (TSV.replace("640", "-6"), "line 4, gene 'ACTB' of sample 'S-2': -6 is neg"),
    "gap.tsv": (TSV.replace("640", ""), "line 4, .* count is missing"),
    "no_ids.tsv": (COUNTS.to_csv(index=False), "has no column of gene ids"),
    "shifted.csv": (CSV.replace("gene,S-1,S-2,3c", "S-1,S-2,3c,"), "line 2: .* has 4 cells"),
    "old.xls": (b"\xd0\xcf", "Save it as .xlsx"),
    "junk.xlsx": (b"junk", "Cannot read"),
    "junk.parquet": (b"junk", "Cannot read"),
    "junk.h5ad": (b"junk", "Cannot read"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_files(save, cli, tmp_path, name):
    content, message = BROKEN[name]
    matrix, sheet = save(name, content), save("s.csv", SHEET_CSV)
    with pytest.raises(InputError, match=message) as refusal:
        read(matrix, sheet)
    assert name in str(refusal.value)
    assert cli("ingest", matrix, "--samples", sheet, "-o", tmp_path / "c.zarr").status == 2
    assert {path.name for path in tmp_path.iterdir()} == {name, "s.csv"}


def test_a_matrix_past_the_limit_is_refused_before_its_end(save, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELLS", 1000)
    monkeypatch.setattr(table, "_BLOCK_CHARACTERS", 100)
    text = "gene,a,b\n" + "".join(f"g{n},1,2\n" for n in range(5000)) + "last,never,read\n"
    with pytest.raises(InputError, match="The limits are"):
        read(save("m.csv", text), None)


@given(
    st.integers(1, 90),
    st.integers(2, 6),
    st.sampled_from("\t;,"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    st.booleans(),
    st.booleans(),
)
def test_any_order_and_dialect_gives_the_same_cohort(
    tmp_path_factory, n_genes, n_samples, delimiter, quoting, is_transposed, has_decimals
):
    random = np.random.default_rng(n_genes)
    frame = pd.DataFrame(
        random.integers(0, 5000, (n_genes, n_samples)),
        [f"g{n:02}, {n};b" for n in range(n_genes)],
        [f"00{n}" for n in range(n_samples)],
    )
    kind = "linear" if has_decimals else None
    if has_decimals:  # only in the last block, after whole numbers
        frame = frame.astype(float)
        frame.iloc[-1] += 0.5
    sheet = pd.DataFrame({"sample": frame.columns, "y": random.permutation(n_samples)})
    mixed = frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    path = tmp_path_factory.mktemp("dialect") / "m.txt"
    (mixed.T if is_transposed else mixed).to_csv(path, sep=delimiter, quoting=quoting)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_BLOCK_CHARACTERS", 64)
        dataset = read(path, sheet.iloc[::-1].reset_index(drop=True), values=kind)
    np.testing.assert_array_equal(dataset["expression"], frame.T)
    assert dataset.equals(read(frame, sheet, values=kind))


@pytest.mark.parametrize("negative", ["(1)", "1-"])
def test_a_column_of_accountants_negatives_is_not_dropped_as_text(save, negative):
    text = f"gene\ta\tb\nTP53\t0\t{negative}\nESR1\t1\t{negative}\n"
    with pytest.raises(InputError, match=r"line 2, column 'b': .* is not a finite number"):
        read(save("m.tsv", text), None)
