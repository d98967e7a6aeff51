"""Which of a status column's values mean that the event was seen."""

import re

import pandas as pd

from lcurve.errors import InputError
from lcurve.text import data_key, listing, suggestion, words_of

# These are matched against a cell in lower case, with only its letters and digits left.
_DEATH = (
    r"dead|death|died|deceased|expired|tot|verstorben|gestorben|décédée?|decedee?|mort[oae]?"
    r"|fallecid[oa]|muert[oa]|decedut[oa]|overleden|óbito|死亡"
)
_RETURN = (
    r"relapsed?|recurred|recurrence|recurrent|progressed|progression|metastasis|rezidiv|rechute"
    r"|récidive|recidiva"
)
_HAPPENED = re.compile(rf"(event|failed|failure|{_DEATH}|{_RETURN})+")
_CENSORED = re.compile(
    r"alive|living|censored|lebt|lebend|vivante?|viv[oa]|levend|zensiert|censuré|生存|存活"
    rf"|(no|not|non|kein|sans|sin){_HAPPENED.pattern}"
    r"|(disease|event|progression|relapse|recurrence)free"
)
_FLAGS = {"1": True, "0": False} | {
    **dict.fromkeys(("true", "t", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "falsch", "faux", "falso"), False),
}
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "ja", "oui", "si", "sí", "sì", "sim"), True),
    **dict.fromkeys(("no", "n", "nein", "nee", "non", "não"), False),
}

# What 1 or "yes" means depends on the column's name. There is no end to the names under which it
# means that nothing happened (CNSR, NED, lebt), so it is trusted only under names that are known.
_NAMES_AN_EVENT = re.compile(
    rf"event|relaps|recur|progress|metasta|mortality|\b(evt|ev|fail|failed|failure|{_DEATH}"
    rf"|{_RETURN})s?\b"
)
_NAMES_A_STATUS = re.compile(
    r"(e|d|delta|fustat)|((vital|patient|fu|follow up) )?(status|stat)"
    r"|(.* )?(os|pfs|dfs|rfs|efs|dss|css|pfi|dfi|dmfs|drfs|mfs|bcr|ttp)( status| stat| ind)?"
)
_NAMES_THE_OPPOSITE = re.compile(
    r"cens|cnsr|zens|alive|living|surviv|free|frei|libre|absen|remission|negativ|less\b|prevent"
    r"|\b(no|not|non|never|without|kein|ohne|sans|sin|sem|senza)\b"
    r"|\bno[nt]?(event|relaps|recur|progress|metasta)"
)
_NAMES_AN_ENDPOINT = re.compile(r"(\w+ free|overall|\w+ specific) survival(?= event)")


def read_events(cells: pd.Series, event_value: list[str] | str | None = None) -> pd.Series:
    """Whether each cell stands for the event. Where that is unclear, the user is asked.

    >>> read_events(pd.Series(["1:DECEASED", "0:LIVING"], name="OS_STATUS")).tolist()
    [True, False]
    """
    if event_value is not None:
        return _as_told(cells, [event_value] if isinstance(event_value, str) else event_value)
    if (meanings := evident_meanings(cells)) is not None:
        return cells.map(meanings).astype(bool)
    is_cdisc = words_of(str(cells.name)) == "cnsr"
    hint = " In CDISC's files it is 0." if is_cdisc else ""
    raise InputError(
        f"Column {cells.name!r} holds {listing(sorted(set(cells)))}, and it is not clear which of "
        f"them is the event.{hint} Give that value in {data_key('event_value')}, or a list of "
        "them; the others then count as censored. If one means that the status is not known, add "
        f"'{cells.name}=VALUE' to {data_key('missing')}."
    )


def evident_meanings(cells: pd.Series) -> dict[str, bool | None] | None:
    """Whether each value is the event, if that is certain for all of them."""
    name, values = words_of(str(cells.name)), cells.unique()
    meanings = {value: _meaning(value, name) for value in values}
    # Beside relapses, a death may be an event too or the end of follow-up.
    deaths = {bool(re.search(_DEATH, _letters(value))) for value in values if meanings[value]}
    return None if None in meanings.values() or len(deaths) > 1 else meanings


def rests_on_convention(cells: pd.Series) -> bool:
    """Whether neither the values nor the column's name says what the event is."""
    is_named = _NAMES_AN_EVENT.search(words_of(str(cells.name))) is not None
    return not is_named and all(_by_words(value) is None for value in cells.unique())


def _as_told(cells: pd.Series, named: list[str]) -> pd.Series:
    spelling = {value.casefold(): value for value in cells.unique()}
    wanted = {value.casefold().removesuffix(".0"): value for value in named}
    others = [spelling[value] for value in sorted(spelling) if value not in wanted]
    absent = [wanted[value] for value in wanted if value not in spelling]
    for value in absent:
        # A second sheet need not hold every kind of event, but a near miss is a slip.
        advice = suggestion(value, others)
        if len(absent) == len(wanted) or advice.startswith("Did you mean"):
            raise InputError(
                f"{data_key('event_value')} is {value!r}, which column {cells.name!r} does not "
                f"hold. {advice}"
            )
    return cells.isin([spelling[value] for value in wanted if value in spelling])


def _meaning(cell: str, name: str) -> bool | None:
    """`name` is the column's, in words."""
    flag = cell.casefold().partition(":")[0].strip()
    by_flag = _FLAGS.get(flag, _ANSWERS.get(flag))
    if (by_words := _by_words(cell)) is not None:
        return by_words if by_flag in (None, by_words) else None
    if _NAMES_THE_OPPOSITE.search(_NAMES_AN_ENDPOINT.sub("", name)):
        return None
    if _NAMES_AN_EVENT.search(name):
        return by_flag
    # By convention 1 is the event. But "yes" under OS or vital_status may well mean alive.
    is_conventional = flag in _FLAGS or name == "status"
    return by_flag if is_conventional and _NAMES_A_STATUS.fullmatch(name) else None


def _by_words(cell: str) -> bool | None:
    letters = _letters(cell.rpartition(":")[2])
    if _HAPPENED.fullmatch(letters):
        return True
    return False if _CENSORED.fullmatch(letters) else None


def _letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())
