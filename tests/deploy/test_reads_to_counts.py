"""The Snakemake workflow, on reads drawn from a made-up genome."""

import gzip
import importlib.util
import os
import shutil
import subprocess

import numpy as np
import pytest

import lcurve
from tests.deploy.tools import DEPLOY, PATH, require

WORKFLOW = DEPLOY / "reads-to-counts"
ADAPTERS = ("AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC", "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGTA")
LENGTH = 75
# Reads in each gene, for each row of the sheet. Every row also has 10 reads between the genes,
# 5 of another organism and 5 of nothing but adapter.
LANES = [("paired", [30, 0, 12]), ("paired", [5, 8, 0]), ("single", [3, 40, 17])]

# Before the real STAR aligns, this notes how many samples are unpacked.
WATCHED_STAR = """\
#!/bin/sh
case "$*" in
    *readFilesIn*) find . -name '*.fastq' -printf '%h\\n' | sort -u | wc -l >> {notes} ;;
esac
exec {star} "$@"
"""

_spec = importlib.util.spec_from_file_location("tables", WORKFLOW / "tables.py")
tables = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(tables)


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def write_inputs(folder):
    random = np.random.default_rng(0)

    def bases(count):
        return "".join(random.choice(list("ACGT"), count))

    genome, gtf, transcripts = "", [], []
    for number, kind in enumerate(["protein_coding", "protein_coding", "lncRNA"]):
        genome += bases(3000)
        exons = bases(300), bases(300)
        tags = f'gene_id "G{number}"; transcript_id "T{number}"; gene_biotype "{kind}";'
        for exon, after in zip(exons, (f"GT{bases(200)}AG", ""), strict=True):
            gtf.append(f"1\t.\texon\t{len(genome) + 1}\t{len(genome) + 300}\t.\t+\t.\t{tags}\n")
            genome += exon + after
        transcripts.append("".join(exons))
    (folder / "genome.fa.gz").write_bytes(gzip.compress(f">1\n{genome}\n".encode()))
    (folder / "genes.gtf").write_text("".join(gtf))

    def fragment(source):
        # Some are shorter than a read, which then runs into the adapter.
        size = random.choice([45, 200])
        start = random.integers(len(source) - size)
        piece = source[start : start + size]
        return piece if random.random() < 0.5 else reverse_complement(piece)

    rows = ["Sample,FASTQ 1,fastq_2,status"]
    for lane, (sample, counts) in enumerate(LANES):
        sources = [x for x, n in zip(transcripts, counts, strict=True) for _ in range(n)]
        pieces = [*map(fragment, [*sources, *[genome[:2500]] * 10, *[bases(900)] * 5]), *[""] * 5]
        names = [f"lane {lane}_R{mate}.fastq.gz" for mate in (1, 2)][: 1 + (sample == "paired")]
        for mate, name in enumerate(names):
            reads = (
                ((reverse_complement(piece) if mate else piece) + ADAPTERS[mate] + bases(LENGTH))
                for piece in pieces
            )
            # K is Q42. Only the second mates have a quality too low for Phred+64.
            quality = ("AA,FF" if mate else "AAFFF").ljust(LENGTH, "K")
            text = "".join(
                f"@{lane}.{n}\n{x[:LENGTH]}\n+\n{quality}\n" for n, x in enumerate(reads)
            )
            (folder / name).write_bytes(gzip.compress(text.encode()))
        rows.append(",".join([sample, *[*names, ""][:2], f"is {sample}"]))
    (folder / "samples.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")


def test_reads_become_a_cohort_with_the_true_counts(tmp_path):
    require("snakemake", "skewer", "STAR", "htseq-count")
    (given := tmp_path / "my reads").mkdir()
    write_inputs(given)
    notes, star = tmp_path / "unpacked", tmp_path / "STAR"
    star.write_text(WATCHED_STAR.format(notes=notes, star=shutil.which("STAR")))
    star.chmod(0o755)
    files = {"sheet": "samples.csv", "genome": "genome.fa.gz", "gtf": "genes.gtf"}
    command = ["snakemake", "-s", WORKFLOW / "Snakefile", "--cores", "8", "-d", tmp_path / "out"]
    done = subprocess.run(
        [*command, "--config", *(f"{key}={given / name}" for key, name in files.items())],
        env={"PATH": f"{tmp_path}{os.pathsep}{PATH}", "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert notes.read_text().split() == ["1", "1"]

    cohort = lcurve.ingest(tmp_path / "out/cohort.zarr")
    assert cohort["expression"].values.tolist() == [[35, 8, 12], [3, 40, 17]]
    assert cohort["status"].values.tolist() == ["is paired", "is single"]
    assert cohort["sequenced_reads"].values.tolist() == [95, 80]
    assert cohort["aligned_share"].values == pytest.approx([75 / 95, 70 / 80], abs=1e-4)
    assert cohort["counted_share"].values == pytest.approx([55 / 95, 60 / 80], abs=1e-4)
    coding = lcurve.ingest(tmp_path / "out/cohort.zarr", genes="protein_coding")
    assert coding["counted_share"].values == pytest.approx([43 / 95, 43 / 80], abs=1e-3)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("id\tfastq_1\ns\ta.fq", "needs the columns sample and fastq_1"),
        ("sample\tfastq_1\ns;rm\ta.fq", "cannot name a file"),
        ("sample\tfastq_1\ns\tabsent.fq", "is not a file"),
        ("sample\tfastq_1\ns\ta.fq\nt\ta.fq", "is listed twice"),
        ("sample\tfastq_1\tfastq_2\ns\ta.fq\tb.fq\ns\tc.fq", "only some rows"),
        ("sample\tfastq_1\n", "lists no samples"),
    ],
)
def test_a_faulty_sheet_is_refused_before_any_work(tmp_path, rows, message):
    for name in "abc":
        (tmp_path / f"{name}.fq").touch()
    (tmp_path / "sheet.tsv").write_text(rows)
    with pytest.raises(ValueError, match=message):
        tables.libraries(str(tmp_path / "sheet.tsv"))
