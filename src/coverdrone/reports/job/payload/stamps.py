"""Which columns of a payload's file say when each row was measured, and what they say."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Floats
from coverdrone.reports.job.payload.moments import (
    DAY_S,
    SPREADSHEET_EPOCH_DAYS,
    ZONE,
    day_numbers,
    east_s,
    find_clock,
    is_date,
    parse_moment,
)
from coverdrone.reports.job.payload.numbers import number_parts
from coverdrone.vehicles.sources.text import words_and_unit

Columns = dict[str, Sequence[str]]
"""The cells under each heading."""

_TIME_WORD = re.compile(
    r".*(time|stamp|epoch|unix|zeit).*|t|ts|utc|date|datum|clock|elapsed|heure|temps|hora|fecha|tijd|tid"
    r"|millis|micros|seconds|secs?"
)
_PARTS = "year", "month", "day", "hour", "min(ute)?", "sec(ond)?"
_UNITS_S = {"ms|msec|millis.*": 1e-3, "us|micros.*": 1e-6, "ns|nanos.*": 1e-9, "min.*": 60, "h|hours?": 3600}
_EPOCH_S = 1e9, 4e9  # the years 2001 to 2096
_SAMPLE_CELLS = 50
_COARSEST_S = 10  # between one stamp and the next that differs, where rows share stamps


@dataclass(frozen=True)
class Stamps:
    """`seconds` is `nan` for a row whose stamp cannot be read."""

    headings: tuple[str, ...]
    since: Literal["1970", "midnight", "start"]
    seconds: Floats
    is_local: NDArray[np.bool_]  # by a wall clock whose zone the file does not give
    zone_names: frozenset[str] = frozenset()

    @property
    def source(self) -> str:
        return " and ".join(self.headings)


def names_time(heading: str) -> bool:
    return any(map(_TIME_WORD.fullmatch, words_and_unit(heading)[0]))


def find_stamps(columns: Columns, numbers: dict[str, Floats], flown: Sequence[date]) -> Stamps:
    """The columns that tell the most are taken. `numbers` are those that are numeric, and `flown` the sorties' days."""
    clocks = [heading for heading, cells in columns.items() if _mostly(cells, _is_clock)]
    dated = [heading for heading in clocks if _mostly(columns[heading], _has_date)]
    dates = [
        heading
        for heading, cells in columns.items()
        if (heading not in numbers or re.search("dat[eu]|day", heading.lower())) and _mostly(cells, is_date)
    ]
    counts = sorted(numbers, key=lambda heading: not names_time(heading))
    counts = [heading for heading in counts if names_time(heading) or heading == next(iter(columns))]
    parts = [next((each for each in numbers if re.fullmatch(f"{part}s?", each.lower())), None) for part in _PARTS]

    zoned = [heading for heading in dated if _mostly(columns[heading], _has_zone)]
    if zoned:
        return _from_text(columns, zoned[:1], flown)
    for heading in counts:
        if heading not in dated and (stamps := _from_epoch(heading, columns[heading], numbers[heading])):
            return stamps
    if dates and (times := [heading for heading in clocks if heading not in dated]):
        return _from_text(columns, [dates[0], times[0]], flown)
    if clocks:
        return _from_text(columns, (dated or clocks)[:1], flown)
    if all(parts):
        rows = zip(*(numbers[heading or ""] for heading in parts), strict=True)
        texts = ["{:.0f}-{:.0f}-{:.0f} {:.0f}:{:02.0f}:{:09.6f}".format(*row) for row in rows]
        return replace(_from_text({"": texts}, [""], flown), headings=tuple(filter(None, parts)))
    if elapsed := [heading for heading in counts if names_time(heading) and heading not in dates]:
        return _from_start(elapsed[0], numbers[elapsed[0]])
    raise InputError("found no column of time stamps, such as 2025-03-14T09:30:05.2+01:00 or 1741941005.2")


def _mostly(cells: Sequence[str], test: Callable[[str], object]) -> bool:
    sample = [text for text in cells[:: len(cells) // _SAMPLE_CELLS + 1] if text.strip()]
    return 2 * sum(bool(test(text)) for text in sample) > len(sample)


def _is_clock(text: str) -> bool:
    """A network address is none."""
    return bool(find_clock(text)) and not re.fullmatch(r"(\w\w:){5}\w\w", text.strip())


def _has_date(text: str) -> bool:
    return bool((moment := parse_moment(text)) and moment.day)


def _has_zone(text: str) -> bool:
    return bool((moment := parse_moment(text)) and moment.east_s is not None)


def _from_text(columns: Columns, headings: list[str], flown: Sequence[date]) -> Stamps:
    texts = list(map(" ".join, zip(*(columns[heading] for heading in headings), strict=True)))
    moments = list(map(parse_moment, texts))
    found = [moment for moment in moments if moment]
    if 2 * len(found) <= sum(bool(text.strip()) for text in texts):
        example = next(text for text, moment in zip(texts, moments, strict=True) if text.strip() and not moment)
        raise InputError(
            f"a stamp such as {example.strip()[:40]!r} does not give the hour, the minute and the second: "
            "in a spreadsheet, format the column as yyyy-mm-dd hh:mm:ss.000 before saving it"
        )
    is_dated = 2 * sum(bool(moment.day) for moment in found) > len(found)
    days = day_numbers({moment.day for moment in found}, flown) if is_dated else {"": 0}
    if not days:
        raise InputError(f"cannot read the date {found[0].day!r}: write dates as {flown[0]:%Y-%m-%d}")
    usual_east_s = _east_of_heading_s(" ".join(headings))
    seconds = np.array([DAY_S * days.get(each.day, np.nan) + each.seconds if each else np.nan for each in moments])
    easts_s = np.array([each.east_s if each and each.east_s is not None else usual_east_s for each in moments])
    names = frozenset(moment.zone_name for moment in found if moment.zone_name)
    since: Literal["1970", "midnight"] = "1970" if is_dated else "midnight"
    return Stamps(tuple(headings), since, seconds - np.nan_to_num(easts_s), np.isnan(easts_s), names)


def _east_of_heading_s(heading: str) -> float:
    """As in `Date Time, GMT+01:00` or `time_utc`, and else `nan`."""
    zone = re.search(rf"(?<![A-Z])(?=UTC|GMT)(?:{ZONE})", heading.upper().replace("_", " "))
    return float(east_s(zone) or 0) if zone else np.nan


def _from_epoch(heading: str, cells: Sequence[str], values: Floats) -> Stamps | None:
    """Seconds since 1970 or a fraction of them, or a spreadsheet's days."""
    known = values[~np.isnan(values)]
    typical = np.median(known) if len(known) else 0
    for per_second in 1, 1e3, 1e6, 1e9:
        if _EPOCH_S[0] < typical / per_second < _EPOCH_S[1]:
            stamps = Stamps((heading,), "1970", values / per_second, np.zeros(len(values), bool))
            break
    else:
        seconds = (values - SPREADSHEET_EPOCH_DAYS) * DAY_S
        is_days = _EPOCH_S[0] < (typical - SPREADSHEET_EPOCH_DAYS) * DAY_S < _EPOCH_S[1]
        # Rows of days are a small fraction apart, which rows of seconds are not.
        steps = np.diff(np.unique(known))
        if not (is_days and len(steps) and np.median(steps) < 0.001):
            return None
        east = _east_of_heading_s(heading)
        stamps = Stamps((heading,), "1970", seconds - np.nan_to_num(east), np.full(len(values), np.isnan(east)))
    different = np.unique(stamps.seconds[~np.isnan(values)])
    is_shared = 2 * len(different) < len(known)
    if is_shared and (np.diff(different) >= _COARSEST_S).all():
        example = next(text for text in cells if number_parts(text))
        raise InputError(f"a stamp such as {example} has lost its last digits: save the column {heading!r} in full")
    return stamps


def _from_start(heading: str, values: Floats) -> Stamps:
    words = words_and_unit(re.sub("[µμ]", "u", heading))[0]
    unit_s = next((each for unit, each in _UNITS_S.items() if any(re.fullmatch(unit, word) for word in words)), 1)
    return Stamps((heading,), "start", values * unit_s, np.zeros(len(values), bool))
