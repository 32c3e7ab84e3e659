"""Dates and times of day, as text."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

import dateutil.parser

from coverdrone.core.errors import InputError

DAY_S = 86_400
SPREADSHEET_EPOCH_DAYS = 25_569  # a spreadsheet's number for 1 January 1970
ZONE = r"(?:UTC|GMT|Z)?\s?(?P<hours_east>[-+]\d\d?)(?::?(?P<minutes_east>\d\d))?(?!\d)|(?P<utc>UTC|GMT|Z)\b"
CLOCK = re.compile(  # a microcontroller may not pad its minutes and seconds
    r"(?<![\d:])(?P<hour>\d\d?):(?P<minute>\d\d|\d(?=:\d))(?::(?P<second>\d\d?)(?:[.,:](?P<fraction>\d+))?)?"
    rf"(?:\s?(?P<half>[AaPp])\.?\s?[Mm]\.?)?(?:\s?(?:{ZONE})(?:\s[A-Z]{{3,4}}\b)?|\s(?P<zone_name>[A-Z]{{3,4}})\b)?"
)
_COMPACT = re.compile(r"(20\d\d)(\d\d)(\d\d)[T_ -]?(\d\d)(\d\d)(\d\d)(?!\d)")
_DIGIT_DATE = re.compile(r"(?:[A-Za-z]+,? )?(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?|(20\d\d)(\d\d)(\d\d)")
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_EPOCH = date(1970, 1, 1)
_MOST_CHARACTERS = 80
_NEAR_DAYS = 1  # a time zone can move a date by so much

Order = Callable[[int, int, int], tuple[int, int, int]]
"""From a date's three numbers to its year, month and day."""
_ORDERS: list[Order] = [lambda a, b, c: (c, b, a), lambda a, b, c: (c, a, b), lambda a, b, c: (a, b, c)]


class Moment(NamedTuple):
    day: str  # as it was written, or ""
    seconds: float  # since midnight
    east_s: int | None  # of UTC, if it says so
    zone_name: str | None  # such as CET, which may mean several zones


def east_s(zone: re.Match[str]) -> int | None:
    """Of a match that holds `ZONE`."""
    if not zone["hours_east"]:
        return 0 if zone["utc"] else None
    seconds = abs(int(zone["hours_east"])) * 3600 + int(zone["minutes_east"] or 0) * 60
    return -seconds if zone["hours_east"].startswith("-") else seconds


def find_clock(text: str) -> re.Match[str] | None:
    text = " ".join(text[:_MOST_CHARACTERS].split())
    return CLOCK.search(text if ":" in text else _COMPACT.sub(r"\1-\2-\3 \4:\5:\6", text, count=1))


def parse_moment(text: str) -> Moment | None:
    """`None` unless it has a time of day, to the second."""
    if text[4:5] == "-" and text[16:17] == ":":  # most loggers write ISO 8601, which is ten times as quick to parse
        with suppress(ValueError):
            at = datetime.fromisoformat(text)
            east = at.utcoffset()
            seconds = at.hour * 3600 + at.minute * 60 + at.second + at.microsecond / 1e6
            return Moment(text[:10], seconds, None if east is None else round(east.total_seconds()), None)
    clock = find_clock(text)
    if not (clock and clock["second"]):
        return None
    hour, minute, second = map(int, clock.group("hour", "minute", "second"))
    if hour > 23 or minute > 59 or second > 60:
        return None
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] in "Pp")
    seconds = hour * 3600 + minute * 60 + second + float("0." + (clock["fraction"] or "0"))
    after = re.sub(r"[(\[].*", "", clock.string[clock.end() :])  # as in [Europe/Paris]
    day = f"{clock.string[: clock.start()].removesuffix('T')} {after}".strip(" ,_-@'[(])")
    return Moment(day, seconds, east_s(clock), clock["zone_name"])


def is_date(text: str) -> bool:
    return any(_read_date(text.strip(), order, _EPOCH) for order in _ORDERS)


def day_numbers(texts: Collection[str], flown: Sequence[date]) -> dict[str, int]:
    """Days since 1970, for those that are dates. Whether the day or the month comes first is settled by `flown`."""
    readings = [{text: day for text in texts if (day := _read_date(text, order, flown[0]))} for order in _ORDERS]
    most = max(map(len, readings))
    readings = [each for place, each in enumerate(readings) if len(each) == most and each not in readings[:place]]
    likely = [
        each for each in readings if any(abs((a - b).days) <= _NEAR_DAYS for a in each.values() for b in set(flown))
    ]
    first, *others = likely or readings
    if others:
        text = min(text for text in first if first[text] != others[0].get(text))
        raise InputError(
            f"the date {text} can be read in two ways, and the sorties' dates do not settle it: "
            f"write dates as {first[text]:%Y-%m-%d}, with the year first"
        )
    return {text: (day - _EPOCH).days for text, day in first.items()}


def _read_date(text: str, order: Order, flown: date) -> date | None:
    with suppress(ValueError, OverflowError):
        if digits := _DIGIT_DATE.fullmatch(text):
            parts = digits.group(1, 3, 4) if digits[1] else digits.group(5, 6, 7)
            year, month, day = map(int, parts) if len(parts[0]) == 4 else order(*map(int, parts))
            return date(year + 2000 * (year < 100), month, day)
        if re.fullmatch(r"[4-6]\d{4}", text):
            return _EPOCH + timedelta(days=int(text) - SPREADSHEET_EPOCH_DAYS)
        if len(text) < _MOST_CHARACTERS and _MONTH_NAME.search(text) and re.search(r"\d", text):
            return dateutil.parser.parse(text, default=datetime(flown.year, 1, 1), ignoretz=True).date()  # type: ignore[no-any-return]
    return None
