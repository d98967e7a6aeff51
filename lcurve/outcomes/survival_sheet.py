"""Times and events from a sheet, in each of the ways that clinics and portals record them."""

import re

import pandas as pd

from lcurve.errors import InputError
from lcurve.outcomes.base import Columns, Sheet
from lcurve.outcomes.gaps import are_uneven, differ_in_rank
from lcurve.outcomes.statuses import read_events, rests_on_convention
from lcurve.text import counted, data_key, listing, words_of

# Dates that are written as numbers (years, a spreadsheet's days, seconds since 1970) are all large,
# and close together. Among real times some are short.
_EARLIEST_YEAR = 1900
_UNIT = re.compile(r"\b(day|week|month|year)s?\b")
_LAST_CONTACT = re.compile(r"last (follow|contact|known|seen|visit)")
_OF_DEATH = re.compile(r"(day|month|year|time|date)s? (to|of) death|death (day|month|time|date)")


def read_survival(sheet: Sheet) -> Columns:
    """The columns `time` and `event`, as floats with NaN for a gap."""
    events = _events(sheet)
    times = _times(sheet, events)
    if (negative := times < 0).any():
        raise InputError(
            f"The time in column {times.name!r} is negative for {listing(times.index[negative])} "
            f"({times[negative].iloc[0]:g}), but follow-up starts at 0. Correct those times, "
            f"or list the samples in {data_key('exclude')}."
        )
    if (limit := sheet.setting("follow_up")) is not None:
        times, events = _cut_short(sheet, times, events, limit)
    return {"time": times, "event": events}


def refuse_informative_gaps(sheet: Sheet, columns: Columns) -> None:
    """Each of the two columns shows whether the other's gaps are at random."""
    times, events = columns["time"], columns["event"]
    has_status = events.notna()
    lacks_time, had_event = times[has_status].isna(), events[has_status] == 1
    if are_uneven(lacks_time, had_event):
        if sheet.setting("censored_time") is None:
            remedy = (
                f"If the times are in two columns, name that of the events in {data_key('time')} "
                f"and the other in {data_key('censored_time')}. Otherwise fill them in"
            )
        else:
            remedy = (
                f"Check that {data_key('time')} names the times of the events, and "
                f"{data_key('censored_time')} the others; or fill them in"
            )
        raise InputError(
            f"The gaps in the time follow the event: it is missing for "
            f"{_share(lacks_time[had_event])} with the event, and for "
            f"{_share(lacks_time[~had_event])} without. Leaving those out would distort every "
            f"score. {remedy}, or list the samples in {data_key('exclude')}."
        )
    has_time = times.notna()
    lacks_status = ~has_status[has_time]
    # A blank beside nothing but events most likely means that there was none.
    only_events = had_event.any() and had_event.all() and not has_status.all()
    if only_events or differ_in_rank(lacks_status, times[has_time]):
        how = "all the others had the event" if only_events else "their times are unlike the rest"
        raise InputError(
            f"The gaps in column {events.name!r} follow the outcome: there is no status for "
            f"{_share(~has_status)}, and {how}. Leaving those out would distort "
            "every score. Fill them in (a patient who was last seen without the event is "
            f"censored then), or list the samples in {data_key('exclude')}."
        )


def _events(sheet: Sheet) -> pd.Series:
    statuses = sheet.statuses(sheet.cells("event"))
    known, event_value = statuses.dropna(), sheet.setting("event_value")
    if known.empty:
        return statuses.astype(float)
    events = read_events(known, event_value)
    if event_value is None and events.any() and rests_on_convention(known):
        sheet.say(
            f"In column {known.name!r}, {known[events].iloc[0]!r} is read as the event, as is "
            "the convention."
        )
    return events.astype(float).reindex(statuses.index)


def _times(sheet: Sheet, events: pd.Series) -> pd.Series:
    parts = [sheet.cells("time")]
    if sheet.setting("censored_time") is None:
        _refuse_last_contact_of_the_dead(sheet, parts[0], events)
    else:
        parts = [parts[0][events == 1], sheet.cells("censored_time")[events == 0]]
    if sheet.setting("start_date") is None:
        _refuse_two_units([str(cells.name) for cells in parts])
        times = pd.concat([_durations(sheet, cells) for cells in parts])
    else:
        start, *ends = sheet.days(sheet.cells("start_date"), *parts)
        times = pd.concat(ends) - start
    return times.reindex(events.index).rename(parts[0].name)


def _durations(sheet: Sheet, cells: pd.Series) -> pd.Series:
    if not sheet.looks_like_dates(cells):
        numbers = sheet.numbers(cells)
        is_named_so = cells.name in sheet.date_columns()
        are_close = numbers.count() > 5 and numbers.max() < 2 * numbers.min()
        if not (numbers.min() >= _EARLIEST_YEAR and (is_named_so or are_close)):
            return numbers
    others = [name for name in sheet.date_columns() if name != cells.name]
    choices = f" (the sheet has {listing(others, 4)})" if others else ""
    raise InputError(
        f"Column {cells.name!r} seems to hold dates, such as {sheet.known(cells).iloc[0]!r}, but a "
        "time is how long a patient was followed. Name the column of starting dates in "
        f"{data_key('start_date')}{choices}, and lcurve subtracts them. If these are times after "
        "all, give them in a larger unit."
    )


def _refuse_two_units(names: list[str]) -> None:
    units = {found[1] for name in names if (found := _UNIT.search(words_of(name)))}
    if len(units) > 1:
        raise InputError(
            f"By their names, the columns {listing(names)} are in different units. Give both in "
            "one, and name them so."
        )


def _refuse_last_contact_of_the_dead(sheet: Sheet, cells: pd.Series, events: pd.Series) -> None:
    """Older GDC tables give the dead a last follow-up too, which is earlier than their death."""
    if not _LAST_CONTACT.search(words_of(str(cells.name))):
        return
    for name, other in sheet.sheet.items():
        if name == cells.name or not _OF_DEATH.search(words_of(str(name))):
            continue
        deaths, contacts = sheet.known(other), sheet.known(cells)
        both = deaths.index.intersection(contacts.index)
        if (events[deaths.index] == 1).all() and (deaths[both] != contacts[both]).any():
            raise InputError(
                f"For patients with the event, column {cells.name!r} differs from {name!r}, so it "
                f"may not be the time of the event. Name the column of the events' times in "
                f"{data_key('time')}, and {cells.name!r} in {data_key('censored_time')}. Both may "
                "name the same column."
            )


def _cut_short(
    sheet: Sheet, times: pd.Series, events: pd.Series, limit: float
) -> tuple[pd.Series, pd.Series]:
    is_later = times > limit
    had_event = (events == 1) & times.notna()
    if is_later.any():
        sheet.say(
            f"Follow-up is cut at {limit:g}, which leaves {(had_event & ~is_later).sum():,} of the "
            f"{counted(int(had_event.sum()), 'event')}."
        )
    else:
        sheet.say(
            f"Nobody was followed past {limit:g}, so follow_up changes nothing: the answer is for "
            "this cohort's own, shorter follow-up."
        )
    return times.clip(upper=limit), events.mask(is_later & had_event, 0)


def _share(is_gap: pd.Series) -> str:
    return f"{is_gap.sum():,} of the {counted(is_gap)}"
