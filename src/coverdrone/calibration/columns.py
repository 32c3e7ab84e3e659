"""Which columns of a bench log hold ranges, whose they are, and where the true distances stand."""

import re
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from coverdrone.core.errors import InputError
from coverdrone.vehicles.sources.text import find_sensor, is_number, listed, number_in, words_and_unit

Row = Sequence[str | None]
"""`None` is a cell that its line does not mention, which is not the same as a blank one."""

_ROLES = {  # the earlier name wins, where a log has two
    "sensor": ("sensor", "sensorname", "sensorid"),
    "true": ("true", "truedistance", "truth", "actual", "actualdistance", "reference"),
    "measured": ("measured", "measureddistance", "measurement", "range", "reading", "distance", "dist", "d"),
}
_RANGE_WORDS = {*_ROLES["measured"], "sensor", "raw", "value"}
_NOT_RANGES = {"t", "s", "ms", "us", "time", "timestamp", "stamp", "clock", "date", "millis", "seconds", "elapsed"}
_NOT_RANGES |= {"n", "i", "index", "count", "status", "signal", "strength", "temp", "temperature"}


class Column(NamedTuple):
    place: int
    heading: str
    words: list[str]
    unit: str | None


class Series(NamedTuple):
    """A column of ranges. Its sensor is named by its heading, by a column beside it, or not at all."""

    measured: Column
    true: Column | None
    sensor: str | Column | None


def known_headings(headings: Sequence[str], names: Sequence[str]) -> int:
    """How much a line looks like a header: 0 unless it names a column of ranges."""
    columns = _columns(headings)
    roles = _roles(columns)
    sensors = _of_sensors(columns, names, "measured")
    return len(roles) + len(sensors) if sensors or "measured" in roles else 0


def find_series(headings: Sequence[str], sample: Sequence[Row], names: Sequence[str], notes: list[str]) -> list[Series]:
    """`sample` is the first rows, which tell ranges from a clock where the headings do not."""
    columns = _columns(headings)
    roles = {role: _only(found, role) for role, found in _roles(columns).items()}
    ranges = {} if "sensor" in roles else _of_sensors(columns, names, "measured")
    truths = {name: _only(found, "true") for name, found in _of_sensors(columns, names, "true").items()}
    for column in columns if "true" not in roles else ():
        if "".join(column.words).startswith("true") and column not in truths.values():
            raise InputError(f"name the column {column.heading!r} true_m, true_cm or true_mm")
    if ranges:
        _refuse_strange_sensors(columns, names)
        return [Series(_only(found, name), truths.get(name, roles.get("true")), name) for name, found in ranges.items()]
    others = [column for column in columns if column not in roles.values()]
    measured = roles.get("measured") or _the_one_series(others, sample, names, notes)
    return [Series(measured, roles.get("true"), roles.get("sensor"))]


def _columns(headings: Sequence[str]) -> list[Column]:
    return [Column(place, text.strip(), *words_and_unit(text)) for place, text in enumerate(headings)]


def _roles(columns: list[Column]) -> dict[str, list[Column]]:
    """The columns that could play each role."""
    roles = {}
    for role, spellings in _ROLES.items():
        for wanted in reversed(spellings):
            if found := [column for column in columns if "".join(column.words) == wanted]:
                roles[role] = found
    return roles


def _only(columns: list[Column], role: str) -> Column:
    if len(columns) > 1:
        raise InputError(f"both {columns[0].heading} and {columns[1].heading} could be the {role} column: keep one")
    return columns[0]


def _of_sensors(columns: list[Column], names: Sequence[str], role: str) -> dict[str, list[Column]]:
    """By sensor, its columns of that role: `tof0_range` is measured, `true_tof0` true, and `tof0_status` neither."""
    found: dict[str, list[Column]] = {}
    for column in columns:
        name, rest = _split_off_sensor(column.words, names)
        true_words = rest.intersection(_ROLES["true"])
        if name and rest - true_words <= _RANGE_WORDS and role == ("true" if true_words else "measured"):
            found.setdefault(name, []).append(column)
    return found


def _split_off_sensor(words: list[str], names: Sequence[str]) -> tuple[str | None, set[str]]:
    """The sensor that the longest run of these words names, and the other words."""
    most_words = 8  # any more is a sentence
    runs = combinations(range(len(words) + 1), 2) if len(words) <= most_words else ()
    for first, end in sorted(runs, key=lambda run: run[0] - run[1]):
        if name := find_sensor("_".join(words[first:end]), names):
            return name, {*words[:first], *words[end:]}
    return None, set(words)


def _refuse_strange_sensors(columns: list[Column], names: Sequence[str]) -> None:
    """Columns numbered from 1 would otherwise each calibrate their neighbour."""
    numbered = {re.sub(r"\d+$", "", name).replace("_", "") for name in names if name[-1].isdigit()}
    for column in columns:
        spelling = re.fullmatch(r"(.*\D)\d+", "".join(word for word in column.words if word not in _RANGE_WORDS))
        if spelling and spelling[1] in numbered and not _split_off_sensor(column.words, names)[0]:
            raise InputError(f"no sensor {column.heading!r}: this drone has {listed(names)}")


def _the_one_series(columns: list[Column], sample: Sequence[Row], names: Sequence[str], notes: list[str]) -> Column:
    """Each sign of a range narrows the choice, unless no column shows it."""

    def numbers(column: Column) -> list[float]:
        return [number_in(text, "m") for row in sample if (text := row[column.place]) and is_number(text)]

    signs: list[Callable[[Column], object]] = [
        lambda column: any(after < before for before, after in pairwise(numbers(column))),  # a clock never falls
        lambda column: column.unit,
        lambda column: set(column.words).intersection(_ROLES["measured"]),
    ]
    left = [each for each in columns if numbers(each) and (each.unit or _NOT_RANGES.isdisjoint(each.words))]
    for sign in signs:
        left = list(filter(sign, left)) or left
    if len(left) != 1:
        headings = listed([repr(column.heading[:40]) for column in left or columns])
        raise InputError(
            f"cannot tell which columns are ranges, of {headings}: head each with its sensor's name and its unit, "
            f"as in {names[0]}_mm. This drone has {listed(names)}"
        )
    if len(columns) > 1:
        notes.append(f"The ranges were taken from the column {left[0].heading!r}. If not, head theirs measured.")
    return left[0]
