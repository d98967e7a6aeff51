"""What the usual names of columns and rows mean, however they are spelled.

A heading settles only the plain cases. The rest is judged from the values and the sheet.
"""

import re

_ID = r"(id|ids|name|names|identifier|no|number)?"
_SAMPLE = re.compile(
    rf"(sample|specimen|aliquot|library|run|array){_ID}|(bcr|tumou?r)?(sample|aliquot)?barcode"
    r"|samples|(sample)?geoaccession|samples?submitterid"
)
_GENE = re.compile(
    rf"(gene|feature|probe|probeset|transcript|target|tracking|mirna|otu){_ID}|genes|idref"
    r"|(hugo|hgnc|mgi|gene)?symbols?|(ensembl|entrez|ncbi)(gene)?(id)?(version)?"
    r"|externalgenename|hybridizationref|compositeelementref"
)
_GENE_NAME = re.compile(r"(external)?genename|(hugo|hgnc|mgi|gene)?symbol")
_GENE_TYPE = re.compile(r"gene(bio)?type|biotype|typeofgene")
_DETAIL = re.compile(
    r"(gene)?(chr|chrom|chromosome|strand)|chromosomename|seqnames?"
    r"|(gene)?(start|end|stop)(position|bp)?"
    r"|(gene|effective|transcript|exon)?length|width|gccontent|(gene)?description|cytoband"
    r"|locus(id)?|transcriptids|coverage|n(proteotypic)?sequences"
)
_TRAIT = re.compile(r"label|class|target|group|subtype|batch|patient(_?id)?|age|sex")
_TOTAL = re.compile(
    r"(grand|row|col|column)?_?(total|sum)s?|total_?(reads|counts)|lib(rary)?_?size"
)
_UNCOUNTED = re.compile(
    r"(n_|x?__)?(no_?feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique|unmapped"
    r"|multimapping)|unassigned_\w+"
)
_TALLY = re.compile(rf"{_UNCOUNTED.pattern}|x?__\w+|#.*|{_TOTAL.pattern}")
_STATISTIC = re.compile(
    r"p[\W_]?val|^p?adj|^fdr|^q[\W_]?val|fold[\W_]?change|log2?[\W_]?fc|^basemean"
)
_CLINICAL = frozenset(
    {"age", "sex", "gender", "bmi", "weight", "height", "stage", "grade", "score", "purity", "rin"}
    | {"os", "pfs", "dfs", "rfs", "dss", "pfi", "dmfs", "efs", "survival", "followup", "follow"}
    | {"time", "days", "weeks", "months", "years", "event", "status", "censored", "death", "dead"}
    | {
        "relapse",
        "recurrence",
        "response",
        "outcome",
        "diagnosis",
        "dose",
        "batch",
        "label",
        "surv",
    }
)
# These are ranks of taxa too, whose names are capitalised.
_CATEGORY = frozenset({"class", "group", "target", "subtype"})
_LINKS = frozenset({"", "at", "to", "of", "in", "up", "last", "free", "overall"})
# Search engines' prefixes for reversed sequences, and for keratins, trypsin and their like.
_DECOY = re.compile(r"REV__|CON__|(rev|contam|DECOY)_(sp|tr)\||(contam|Cont)_[A-Z]\d|cRAP-")

RAW_SPECTRA = "d|raw|wiff|dia|mzml|mzxml|htrms"
_INTENSITY = re.compile(
    rf"intensity|lfq|ibaq|peak.?area|(?<![a-z])(rfu|mfi)(?![a-z])|[/\\].*\.({RAW_SPECTRA})$", re.I
)
_PROTEIN_ID = re.compile(r"(sp\|)?[OPQ]\d[A-Z\d]{3}\d\b|seq\.\d+\.\d+$")


def plain(heading: str) -> str:
    """
    >>> plain("#Sample ID"), plain("transcript_id(s)")
    ('sampleid', 'transcriptids')
    """
    return re.sub(r"[\W_]", "", heading.casefold())


def names_samples(heading: str) -> bool:
    return _SAMPLE.fullmatch(plain(heading)) is not None


def names_genes(heading: str) -> bool:
    return _GENE.fullmatch(plain(heading)) is not None


def names_ids(heading: str) -> bool:
    general = plain(heading) in ("id", "name", "patient", "patientid", "caseid", "fileid")
    return general or names_samples(heading) or names_genes(heading)


def is_annotation(heading: str) -> bool:
    """Whether a column of a matrix describes its rows, even if it holds numbers."""
    return names_ids(heading) or any(
        pattern.fullmatch(plain(heading)) for pattern in (_DETAIL, _GENE_TYPE, _TRAIT, _TOTAL)
    )


def is_tally(gene: str) -> bool:
    """Whether what stands among the genes is a count of other reads, a total or a comment.

    >>> [is_tally(name) for name in ("__no_feature", "N_unmapped", "Total", "TP53", "SUMO1")]
    [True, True, True, False, False]
    """
    return _TALLY.fullmatch(gene.casefold().replace(" ", "_")) is not None


def is_trait(gene: str) -> bool:
    """Whether the name leaves no doubt that it describes the samples."""
    return _TRAIT.fullmatch(gene.casefold().replace(" ", "_")) is not None


def is_clinical(heading: str) -> bool:
    """Whether a third of its words are those of clinical tables. Some genes' are, too.

    >>> [is_clinical(name) for name in ("OS.time", "AgeAtSurgery", "risk_group", "BMI1")]
    [True, True, True, False]
    >>> is_clinical("Ruminococcus gnavus group"), is_clinical("Programmed cell death protein 1")
    (False, False)
    """
    words = _words(heading)
    known = _CLINICAL | _CATEGORY if heading.islower() else _CLINICAL
    count = sum(word in known for word in words)
    return count > 0 and 3 * count >= len(words) and not is_lineage(heading)


def is_lineage(name: str) -> bool:
    """Whether it is a taxon with its rank, as in g__Blautia, or with its ancestors."""
    return re.search(r"^[a-z]__|\w;\s?\w", name) is not None


def is_wholly_clinical(heading: str) -> bool:
    """Whether it is a phrase that no gene is called. One word, such as OS, may be a symbol.

    >>> [is_wholly_clinical(name) for name in ("days_to_death", "OS", "death receptor")]
    [True, False, False]
    """
    words = _words(heading)
    return is_trait(heading) or (len(words) > 1 and set(words) <= _CLINICAL | _CATEGORY)


def _words(heading: str) -> list[str]:
    words = re.split(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])", heading)
    return [word.casefold() for word in words if word.casefold() not in _LINKS]


def is_series(names: list[str]) -> bool:
    """
    >>> is_series(["S01", "S02"]), is_series(["gene", "S01"]), is_series(["S01"])
    (True, False, False)
    """
    forms = {re.sub(r"\d+", "0", name) for name in names}
    return len(names) > 1 and len(forms) == 1 and "0" in forms.pop()


def is_statistic(heading: str) -> bool:
    return _STATISTIC.search(heading.casefold()) is not None


def is_decoy(protein: str) -> bool:
    """
    >>> [is_decoy(name) for name in ("REV__Q1", "contam_sp|P00761|TRYP_PIG", "REV1", "CONT")]
    [True, True, False, False]
    """
    return _DECOY.match(protein) is not None


def names_intensity(heading: str) -> bool:
    return _INTENSITY.search(heading) is not None


def is_protein_id(name: str) -> bool:
    """Whether it is of UniProt's commonest form, or a SomaScan aptamer as R spells it."""
    return _PROTEIN_ID.match(name) is not None


def is_uncounted(gene: str) -> bool:
    """Whether it is a counter's tally of the reads that it gave to no gene."""
    return _UNCOUNTED.fullmatch(gene.casefold()) is not None


def gene_detail(heading: str) -> str | None:
    """The coordinate of a cohort that an annotation column becomes, if any."""
    for name, pattern in (("gene_name", _GENE_NAME), ("gene_type", _GENE_TYPE)):
        if pattern.fullmatch(plain(heading)):
            return name
    return None
