import gzip

import pandas as pd
import pytest

from lcurve.errors import InputError
from tests.cohort.clean import COUNTS, SHEET, SHEET_CSV, assert_clean, by_sample, notes, read

TALLIES = "".join(
    f"N_{name}\t900\t900\t900\n" for name in ("unmapped", "multimapping", "noFeature", "ambiguous")
)


def lines(sample, row):
    return "".join(f"{row(gene, count)}\n" for gene, count in COUNTS[sample].items())


def htseq(sample):
    return lines(sample, lambda gene, n: f"{gene}\t{n}") + "__no_feature\t900\n__ambiguous\t5\n"


def star(save, shares):
    for sample, (both, forward, reverse) in zip(COUNTS, shares, strict=True):
        text = "".join(
            f"{gene}\t{n * both:.0f}\t{n * forward:.0f}\t{n * reverse:.0f}\n"
            for gene, n in COUNTS[sample].items()
        )
        path = save(f"star/{sample}_ReadsPerGene.out.tab", TALLIES + text)
    return path.parent


def test_htseq_from_a_folder_glob_or_list(save, tmp_path):
    files = [save(f"{name}.txt.gz", gzip.compress(htseq(name).encode())) for name in COUNTS]
    sheet = save("samples.csv", SHEET_CSV)
    save(".DS_Store", b"\0\0")
    for matrix in (tmp_path, tmp_path / "*.gz", files):
        assert_clean(read(matrix, sheet))


def test_files_may_order_their_genes_differently(save, tmp_path):
    for shift, name in enumerate(COUNTS):
        rows = htseq(name).splitlines(keepends=True)
        save(f"{name}.counts", "".join(rows[shift:] + rows[:shift]))
    assert_clean(read(tmp_path))


def test_different_gene_lists_name_the_file(save, tmp_path):
    for name in COUNTS:
        save(f"{name}.counts", htseq(name).replace("ESR1", "ESR2" if name == "S-2" else "ESR1"))
    with pytest.raises(InputError, match=r"S-2.counts lists other .* lacks 'ESR1' and adds 'ESR2'"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("strand", "shares"),
    [("unstranded", (1, 0.52, 0.5)), ("forward", (2, 1, 0.03)), ("reverse", (2, 0.03, 1))],
)
def test_star_strand_is_inferred(save, strand, shares):
    assert_clean(dataset := read(star(save, [shares] * 3)))
    assert f"Read the {strand} column" in notes(dataset)


@pytest.mark.parametrize("shares", [[(2, 0.4, 1)] * 3, [(2, 0, 1), (2, 0, 1), (2, 1, 1)]])
def test_star_strand_is_asked_for_when_unclear_or_mixed(save, shares):
    folder = star(save, shares)
    with pytest.raises(InputError, match=r"data\.strand"):
        read(folder)
    assert_clean(read(folder, strand="reverse"))


def test_gdc_download(save, tmp_path):
    head = (
        "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\t"
        "stranded_second\ttpm_unstranded\nN_unmapped\t\t\t900\t900\t900\t\n"
    )
    sheet = "File ID\tFile Name\tCase ID\tSample ID\tSample Type\n"
    for number, name in enumerate(COUNTS):
        file = f"f{number}.rna_seq.augmented_star_gene_counts.tsv"
        body = lines(name, lambda gene, n: f"{gene}\t{gene}\tprotein_coding\t{n}\t1\t2\t0.5")
        save(f"gdc/id{number}/{file}", head + body + "XIST\tXIST\tlncRNA\t70\t1\t2\t0.5\n")
        tissue = "Solid Tissue Normal" if name == "S-2" else "Primary Tumor"
        sheet += f"id{number}\t{file}\tcase{number // 2}\t{name}\t{tissue}\n"
    save("gdc/MANIFEST.txt", "id\tfilename\n")
    clinical = "case_id\tcase_submitter_id\tstage\ttreatment_type\n" + "".join(
        f"u{n}\tcase{n}\tStage {n}\t{how}\n" for n in (0, 1) for how in ("Drug", "Radiation")
    )
    sheets = [save("sheet.tsv", sheet), SHEET, save("clinical.tsv", clinical)]
    assert_clean(dataset := read(tmp_path / "gdc", sheets, genes="protein_coding"))
    assert by_sample(dataset, "stage") == {"3c": "Stage 1", "S-1": "Stage 0", "S-2": ""}
    assert "XIST" in read(tmp_path / "gdc", sheets)["gene"]


def test_rsem_expected_counts_are_rounded(save, tmp_path):
    for name in COUNTS:
        body = lines(name, lambda gene, n: f"{gene}\tt1,t2\t900.00\t{n + 0.32:.2f}\t2.58")
        save(
            f"{name}.genes.results",
            "gene_id\ttranscript_id(s)\tlength\texpected_count\tTPM\n" + body,
        )
    assert_clean(read(tmp_path))


@pytest.mark.parametrize("header", ["", "TXNAME,GENEID\n"])
def test_salmon_transcripts_are_added_before_rounding(save, tmp_path, header):
    for name in COUNTS:
        body = "".join(
            f"{gene}_{part}\t900\t1.5\t{n / 3:.3f}\n"
            for part in "abc"
            for gene, n in COUNTS[name].items()
        )
        save(f"q/{name}/quant.sf", "Name\tLength\tTPM\tNumReads\n" + body + "novel\t9\t1\t4\n")
    with pytest.raises(InputError, match=r"data\.transcripts"):
        read(tmp_path / "q")
    table = header + "".join(f"{gene}_{part},{gene}\n" for gene in COUNTS.index for part in "abc")
    assert_clean(dataset := read(tmp_path / "q", transcripts=save("tx2gene.csv", table)))
    assert "'novel'" in notes(dataset)
    with pytest.raises(InputError, match="no gene for most transcripts"):
        read(tmp_path / "q", transcripts=pd.DataFrame({"tx": ["t"], "gene": ["g"]}))


def test_a_folder_of_several_pipelines_or_none_is_refused(save, tmp_path):
    with pytest.raises(InputError, match="holds no count files"):
        read(tmp_path)
    with pytest.raises(InputError, match="matches no file"):
        read(tmp_path / "*.counts")
    save("a.counts", htseq("3c"))
    save("a.genes.results", "")
    with pytest.raises(InputError, match="several kinds"):
        read(tmp_path)


def test_only_the_sheets_files_are_read(save, tmp_path):
    for name in COUNTS:
        save(f"{name}.txt", htseq(name))
    for name in ("0", "zz"):
        save(f"{name}.txt", b"\0 not readable")
    assert_clean(dataset := read(tmp_path, exclude=["zz"]))
    assert dataset.attrs["matrix_only"] == ["0.txt", "zz.txt"]
