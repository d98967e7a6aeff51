"""What a sheet column is about: the handling of samples, or the patient.

Only handling can be a batch. A clinical column follows the outcome because it is part of the
disease, and comparing patients within its values would remove the very signal that is sought.
"""

import re

import pandas as pd

from lcurve.cohort.dates import DATE
from lcurve.text import words_of

# All of these are searched for in `words_of(name)`.
_ONLY_HANDLING = re.compile(
    r"batch|(?<!tem)plate(?!let)|flow ?cell|sequenc(er|ed|ing)|sentrix|hybridi[sz]"
    r"|\b(lane|seq|[rd]n ?aseq|hyb|plating|library prep|[rd]na extraction)s?\b"
    # The last word says what a column is: a cancer centre is a centre, and a tumour's run a run.
    r"|(?<!\bin )(?<!tumor )(?<!tumour )\b(cent(er|re)|hospital|institution|lab|laboratory)$"
    r"|(enrol|recruit|trial)\w* site$|\w\w (run|kit|lot)$"
    r"|(?<!data )\b(run|library|extraction) (date|complet)"
)
_HANDLING = re.compile(
    r"platform|instrument|machine|scanner|protocol|operator|technician|hospital|institut|facility"
    r"|biobank|extract|chemistry|shipment"
    r"|\b(run|chip|array|slide|kit|lot|lab|laboratory|site|cent(er|re)|clinic|study|cohort"
    r"|dataset|series|project|tss|rin|library|prep|pool|box|rack|cage|freezer|vendor|supplier"
    r"|processing|technology|experiment|round|wave|storage|preservation|reads|depth)s?\b"
)
# A date is about handling if it says what was done to the sample on that day.
_DONE_TO_THE_SAMPLE = re.compile(
    r"extract|isolat|process|prep|librar|scan|assay|array|experiment|acqui|inject|analy[sz]|measur"
    r"|ship|receiv|receipt|freez|froz|thaw|stor(ed|age)|collect|sampl|specimen|aliquot|harvest"
    r"|sequen|\b(run|lab|chip|draw|drawn|taken|[rd]na|pcr|qc|ms|ngs|lib)\b"
)
_COURSE_OF_DISEASE = re.compile(
    r"birth|death|deceased|surviv|follow|contact|relaps|recur|progress|remission|censor|diagnos"
    r"|surg|operation|resect|ectomy|transplant|treat|therap|chemo|radiat|regimen|medicat|vaccin"
    r"|enrol|consent|randomi[sz]|recruit|inclusion|admi(ss|t)|discharg|hospitali[sz]|onset|symptom"
    r"|complet|withdraw|assess|respon|outcome|updat|patholog|histolog|morpholog|physician|oncologist"
    r"|\b(dead|died|alive|vital|event|last|seen|visit|exam|stay|baseline|entry|exit|form|dose|drug"
    r"|doctor|icd|snomed|zip|postcode|dob|dod|dx|fu|lfu|os|pfs|dfs|rfs|efs|dss|pfi)s?\b"
    r"|\b(on|off) study|study (group|arm|condition|day|week|start|end)"
    r"|in hospital|hospital (day|los|length)|mortality|registr|present|referral|infusion|deliver"
    r"|\bdata (collect|extract)|cut ?off|\b(report|review|record|op|rt|index)( \w+)? dat"
    r"|geburt|sterbe|\btod|kontakt|naissance|d[eé]c[eè]s|nacimiento"
    r"|^(dth|rand|trt[se]|lstalv|start|a)dt$"  # as CDISC names them
)
_THE_BODY = re.compile(
    r"tumou?r|cancer|metasta|lesion|biops|anatom|invasion|breslow|disease|infection|mutat|site of"
    r"|expression|tissue site|^lab (?!id|name|site|code|number|no\b|nr|date)"
    r"|\b(primary|body|organ|skin|wound|distant|clark|c kit|ct|mri|pet|status|result|value)s?\b"
)
_NAMES_A_DATE = re.compile(r"(?<!candi)(?<!vali)(?<!up)date|datum|fecha|\bdt\b")
_NAMES_A_NUMBERING = re.compile(r"(hospital|clinic|study|biobank|lab) (id|number|no|nr|code)")
_NAMES_ITS_BATCH = re.compile(r"(?i)(batch|plate|run|lane|flowcell|site|cent(er|re)|lab)[ _.-]?\d+")

# Samples are processed several to a day, and patients are seen one at a time.
_FEWEST_TO_A_DAY = 4


def is_technical(column: pd.Series) -> bool:
    """Whether a column is about the handling of samples, by its name or its values.

    >>> is_technical(pd.Series(["A1"], name="seqPlate"))
    True
    >>> is_technical(pd.Series(["colon"], name="tumour_site"))
    False
    """
    words = words_of(str(column.name))
    if words.endswith(" id") and column.is_unique:
        return False
    if _ONLY_HANDLING.search(words):
        return True
    if is_clinical(column):
        return False
    if holds_dates(column):
        is_unnamed = len(_NAMES_A_DATE.sub("", words).strip()) <= 1
        is_of_runs = is_unnamed and _samples_each(column) >= _FEWEST_TO_A_DAY
        return is_of_runs or bool(_DONE_TO_THE_SAMPLE.search(words))
    if _NAMES_A_NUMBERING.fullmatch(words) and _samples_each(column) < 2:
        return False  # a number for each patient, and not for each hospital
    return bool(_HANDLING.search(words)) or mostly_match(column, _NAMES_ITS_BATCH)


def is_clinical(column: pd.Series) -> bool:
    """Whether a column's name is about the patient, the disease or its care."""
    words = words_of(str(column.name))
    return is_about_the_course(words) or bool(_THE_BODY.search(words))


def is_about_the_course(words: str) -> bool:
    return bool(_COURSE_OF_DISEASE.search(words))


def is_unexplained_date(column: pd.Series) -> bool:
    """Whether a column holds dates, and nothing says of what."""
    return holds_dates(column) and not is_clinical(column) and not is_technical(column)


def holds_dates(column: pd.Series) -> bool:
    """A spreadsheet may have left only its numbers for the days, so the name counts too."""
    is_named_so = _NAMES_A_DATE.search(words_of(str(column.name))) is not None
    return is_named_so or mostly_match(column, DATE)


def mostly_match(column: pd.Series, pattern: re.Pattern[str]) -> bool:
    """Whether nine in ten of a column's different values have this form."""
    values = column[column != ""].unique()[:200]
    return sum(bool(pattern.fullmatch(x)) for x in values) >= max(0.9 * len(values), 1)


def _samples_each(column: pd.Series) -> float:
    """The median number of samples that share a value. One common day does not raise it."""
    counts = column[column != ""].value_counts()
    return float(counts.median()) if len(counts) else 0.0
