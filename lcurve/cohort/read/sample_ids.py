"""Matching the matrix's sample ids to a column of the sheet, through the respellings of tools."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.grid import is_counting
from lcurve.cohort.read.formats.numbers import are_numbers
from lcurve.cohort.read.formats.sheets import Sheet
from lcurve.errors import InputError
from lcurve.text import data_key, suggestion

_EXTENSION = re.compile(
    r"([._-]?(aligned|sortedbycoord|totranscriptome|readspergene)|[._](sorted|sort|markdup|dedup"
    r"|rna_seq|augmented_star_gene_counts|htseq|counts?|featurecounts)"
    r"|\.(out|bam|sam|cram|cel|tab|txt|tsv|csv|gz|genes|isoforms|results|sf"
    rf"|{headings.RAW_SPECTRA}))+$",
    re.IGNORECASE,
)
_BARCODE = re.compile(
    r"TCGA[-._](\w{2})[-._](\w{4})(?:[-._](\d\d)([A-Z])?((?:[-._][A-Z0-9]{2,4}){0,3}))?",
    re.IGNORECASE,
)
_LAST_TUMOUR_CODE = "09"
_ACCESSION = re.compile(r"(GSM\d+|[SED]R[RXS]\d+)[._-](.+)")
_ILLUMINA = re.compile(r"_S\d+(_L00\d)?(_R[12])?(_001)?$")
# A timsTOF adds the vial's place and the run's number.
_BRUKER = re.compile(r"_(Slot\d+-\d+|S\d-[A-H]\d+)_\d+_\d+$")
_ROW_NUMBER = re.compile(r"|unnamed0|x|v1|index|row(no|number|names?)?|n|no|nr|number")
# Every column of a sheet is tried against the same ids.
_REMEMBERED = 2**14
_MOST_LANES = 9
_RIVAL_SHARE = 0.75


@dataclass
class Matches:
    pairs: dict[str, str] = field(default_factory=dict)
    """From an id of the matrix to one of the sheet."""
    respelled: dict[str, list[str]] = field(default_factory=dict)
    """For each respelling, the ids of the matrix that needed it."""
    ambiguous: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Link:
    """How a sheet's column matches some ids."""

    column: int
    matches: Matches

    def __len__(self) -> int:
        return len(self.matches.pairs)


def best_link(ids: Sequence[str], sheet: Sheet, wanted: str | None) -> Link:
    """The column that matches most ids; of equals, the one that is most like a column of ids."""
    return max(_links(ids, sheet, wanted), key=len)


def only_link(ids: Sequence[str], sheet: Sheet, wanted: str | None) -> Link:
    """`best_link`, unless another column matches about as well and gives samples other rows."""
    links = _links(ids, sheet, wanted)
    best = max(links, key=len)
    rows = _rows_of(best, sheet)
    for rival in links:
        if rival is best or len(rival) < max(2, _RIVAL_SHARE * len(best)):
            continue
        other = _rows_of(rival, sheet)
        if name := min((x for x in rows if x in other and not rows[x] & other[x]), default=None):
            first, second = (sheet.cells.columns[link.column] for link in (best, rival))
            remedy = f"Name the column that the matrix uses in {data_key('sample_column')}."
            raise InputError(
                f"Two columns of {sheet.source} match the matrix's ids, and pair them differently: "
                f"{name!r} is on line {min(rows[name])} by {first!r}, and on line "
                f"{min(other[name])} by {second!r}. {remedy}"
            )
    return best


def id_columns(sheet: Sheet, wanted: str | None) -> list[int]:
    """The columns that may hold ids, likeliest first. An age or a row number matches by chance."""
    names = list(sheet.cells.columns)
    if wanted is not None:
        if wanted not in names:
            raise InputError(
                f"{sheet.source} has no column {wanted!r}. {suggestion(wanted, names)}"
            )
        return [names.index(wanted)]
    ranks = {}
    for at, name in enumerate(names):
        cells = [cell for cell in sheet.cells.iloc[:, at] if cell]
        if headings.names_samples(name):
            ranks[at] = 0
        elif _ROW_NUMBER.fullmatch(headings.plain(name)) and is_counting(cells):
            continue
        elif at == 0:
            ranks[at] = 1
        elif headings.names_ids(name):
            ranks[at] = 2
        elif len(set(cells)) > len(sheet.cells) / _MOST_LANES and not are_numbers(cells).all():
            ranks[at] = 3
        elif len(set(cells)) == len(sheet.cells) and all(map(str.isdecimal, cells)):
            ranks[at] = 4
    return sorted(ranks, key=ranks.__getitem__) or [0]


def _links(ids: Sequence[str], sheet: Sheet, wanted: str | None) -> list[Link]:
    links = [Link(at, match_ids(ids, sheet.cells.iloc[:, at])) for at in id_columns(sheet, wanted)]

    def is_chance(link: Link) -> bool:
        """Numbers under a heading that says nothing of ids must match nearly throughout."""
        name, cells = sheet.cells.columns[link.column], sheet.cells.iloc[:, link.column]
        is_unnamed = link.column > 0 and not headings.names_ids(name) and name != wanted
        return is_unnamed and all(map(str.isdecimal, cells)) and len(link) < 0.9 * len(ids)

    return [Link(link.column, Matches()) if is_chance(link) else link for link in links]


def _rows_of(link: Link, sheet: Sheet) -> dict[str, set[int]]:
    lines = defaultdict(set)
    for line, cell in sheet.cells.iloc[:, link.column].items():
        lines[cell].add(line)
    return {ours: lines[theirs] for ours, theirs in link.matches.pairs.items()}


def r_name(name: str) -> str:
    """
    >>> r_name("1-A"), r_name("TCGA-A1")
    ('X1.A', 'TCGA.A1')
    """
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")


@lru_cache(_REMEMBERED)
def is_file(name: str) -> bool:
    return _EXTENSION.search(name) is not None and "." in name


@lru_cache(_REMEMBERED)
def stem(path: str) -> str:
    r"""
    >>> stem("/data/S1_Aligned.sortedByCoord.out.bam"), stem(r"C:\runs\S2.sorted.bam"), stem("a/b")
    ('S1', 'S2', 'a/b')
    """
    return _EXTENSION.sub("", _parts(path)[-1]) if is_file(path) else path


def short_names(ids: Sequence[str]) -> list[str]:
    """Paths cut to the file or folder that tells them apart; other ids as they are."""
    if all(map(is_file, ids)):
        for shorten in (stem, _folder):
            names = [shorten(name) for name in ids]
            if len(set(names)) == len(ids) and not {"", "quant", "abundance"} & set(names):
                return names
    return list(ids)


def barcode(name: str) -> tuple[str, ...]:
    """The fields of a TCGA barcode, of which a shorter form of it is a prefix.

    >>> barcode("TCGA.A1.A0SB.01A.11R"), barcode("S1")
    (('A1', 'A0SB', '01', 'A', '11R'), ())
    """
    if (found := _BARCODE.fullmatch(name.upper())) is None:
        return ()
    return tuple(filter(None, (*found.groups()[:4], *re.split("[-._]", found[5] or ""))))


def is_normal_tissue(name: str) -> bool:
    return barcode(name)[2:3] > (_LAST_TUMOUR_CODE,)


def match_ids(in_matrix: Iterable[str], in_sheet: Iterable[str]) -> Matches:
    """Pair equal ids, then those left over that a respelling pairs one-to-one."""
    ours, theirs = set(in_matrix) - {""}, set(in_sheet) - {""}
    matches = Matches({name: name for name in ours & theirs})
    for how, links in _RESPELLINGS:
        ours, theirs = ours - matches.pairs.keys(), theirs - {*matches.pairs.values()}
        if not ours or not theirs:
            break
        forward, backward = defaultdict(set), defaultdict(set)
        for name, other in links(ours, theirs):
            forward[name].add(other)
            backward[other].add(name)
        for name, (other, *more) in forward.items():
            if more or len(backward[other]) > 1:
                matches.ambiguous.add(name)
            else:
                matches.pairs[name] = other
                matches.respelled.setdefault(how, []).append(name)
    matches.ambiguous -= matches.pairs.keys()
    return matches


def shared_name(in_matrix: str, in_sheet: str) -> str:
    """The sheet's spelling, unless the matrix has more of the barcode."""
    if len(barcode(in_matrix)) > len(barcode(in_sheet)) > 0:
        return re.sub("[._]", "-", in_matrix.upper())
    return in_sheet


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]", path)


def _folder(path: str) -> str:
    return _parts(path)[-2] if is_file(path) and len(_parts(path)) > 1 else ""


def _end_of_dotted_path(name: str) -> str:
    """R turns a path's slashes into dots."""
    return stem(name).rpartition(".")[2] if is_file(name) and "/" not in name else ""


def _part_of_deposit(group: int) -> Callable[[str], str]:
    """GEO and the SRA put the accession before a file's own name: GSM1_liver.txt."""
    return lambda name: found[group] if (found := _ACCESSION.fullmatch(stem(name))) else ""


def _whole(name: str) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", name)


def _folded(name: str) -> str:
    return re.sub(r"[\s._-]+", "-", stem(name).casefold())


Links = Callable[[set[str], set[str]], Iterable[tuple[str, str]]]


def _by(our_key: Callable[[str], str], their_key: Callable[[str], str] = str) -> Links:
    def links(ours: set[str], theirs: set[str]) -> Iterable[tuple[str, str]]:
        by_key = defaultdict(list)
        for other in theirs:
            by_key[their_key(other)].append(other)
        by_key.pop("", None)
        return ((name, other) for name in ours for other in by_key.get(our_key(name), ()))

    return links


def _by_barcode(ours: set[str], theirs: set[str]) -> Iterable[tuple[str, str]]:
    by_patient = defaultdict(list)
    for other in theirs:
        if fields := barcode(other):
            by_patient[fields[:2]].append((other, fields))
    for name in ours if by_patient else ():
        own = barcode(stem(name))
        for other, fields in by_patient.get(own[:2], ()):
            short, long = sorted((own, fields), key=len)
            # What is recorded for a patient describes the tumour.
            is_normal = len(short) == 2 and long[2:3] > (_LAST_TUMOUR_CODE,)
            if long[: len(short)] == short and not is_normal:
                yield name, other


_R, _PATHS = "R's dots and X prefix", "file names and paths"
_RESPELLINGS: tuple[tuple[str, Links], ...] = (
    (_R, _by(str, r_name)),
    (_R, _by(r_name)),
    (_PATHS, _by(lambda name: _parts(name)[-1] if is_file(name) else "")),
    (_PATHS, _by(stem, stem)),
    (_PATHS, _by(_folder)),
    (_PATHS, _by(stem, r_name)),
    (_PATHS, _by(_end_of_dotted_path)),
    ("TCGA barcodes of different lengths", _by_barcode),
    ("accessions in file names", _by(_part_of_deposit(1))),
    ("accessions in file names", _by(_part_of_deposit(2))),
    ("Illumina's endings", _by(lambda name: _ILLUMINA.sub("", stem(name)))),
    ("Bruker's endings", _by(lambda name: _BRUKER.sub("", stem(name)))),
    ("numbers written with decimals", _by(_whole, _whole)),
    ("other case or separators", _by(_folded, _folded)),
)
