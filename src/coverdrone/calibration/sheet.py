"""The rows of a bench log, as people save them: any delimiter, title rows, and headings in any spelling."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, TextIO

from coverdrone.core.errors import InputError

PER_METRE = {"mm": 1000, "cm": 100, "m": 1}
UNIT = "(mm|cm|m)"

_DELIMITERS = ",;\t| "
_MOST_TITLE_ROWS = 100
_ROLES = {  # the earlier name wins, where a log has two
    "sensor": ("sensor", "sensorname", "sensorid"),
    "true": ("true", "truedistance", "truth", "actual", "actualdistance", "reference"),
    "measured": ("measured", "measureddistance", "measurement", "range", "reading", "distance", "d"),
}
_NUMBER = re.compile(r'"?[-+]?\d+([.,]\d*)?"?[,;]*')
_NOT_A_ROW = re.compile(r"[\W_]*|#(?![A-Z/0]+[!?]|N/A).*")  # a spreadsheet's #REF! is no comment


class Column(NamedTuple):
    place: int
    heading: str
    unit: str | None


class Sheet(NamedTuple):
    columns: dict[str, Column]  # by role; only `measured` is always there
    rows: Iterator[tuple[int, list[str]]]  # with their line numbers


def read_sheet(file: TextIO) -> Sheet:
    top = list(islice(file, _MOST_TITLE_ROWS))
    if any("\0" in line for line in top):
        raise InputError("not UTF-8 text: save it as CSV UTF-8")
    skipped, delimiter, headings = _find_header(top)
    rows = _rows(chain(top[skipped:], file), skipped, delimiter, headings)
    return Sheet(_columns(headings) or {"measured": Column(0, headings[0], _heading(headings[0])[1])}, rows)


def _find_header(top: list[str]) -> tuple[int, str, list[str]]:
    """The number of lines before the first row, the delimiter and the headings."""
    splits = [
        (number + 1, delimiter, next(csv.reader([line.rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True)))
        for delimiter in _DELIMITERS
        for number, line in enumerate(top)
        if delimiter in line.strip(" \r\n")
    ]
    best = max(splits, key=lambda split: len(_roles(split[2])), default=(0, " ", []))
    if len(_roles(best[2])) > 1:
        return best
    if lone := _find_lone_column(top):
        return lone
    if _roles(best[2]) and best[1] != " ":
        return best
    raise InputError("found no header with the columns sensor, true_m and measured_m, nor a lone column of readings")


def _find_lone_column(top: list[str]) -> tuple[int, str, list[str]] | None:
    """Its heading may be any word, or missing."""
    lines = [line.strip() for line in top]
    first = next((number for number, line in enumerate(lines) if _NUMBER.fullmatch(line)), None)
    if first is None:
        return None
    above = [(number + 1, line) for number, line in enumerate(lines[:first]) if line.strip(",;")] or [(0, "")]
    skipped, heading = max(reversed(above), key=lambda each: bool(_heading(each[1])[1] or _roles([each[1]])))
    # Under no heading, or one with a comma, `1,75` may be two columns.
    if re.search("[,;\t]", heading.rstrip(",;")) or (not heading and "," in lines[first].rstrip(",")):
        return None
    return skipped, heading[-1] if heading.endswith((",", ";")) else "\t", [heading.strip('",;')]


def _heading(text: str) -> tuple[str, str | None]:
    """`True distance (mm)` is `truedistance` and `mm`."""
    words = re.findall("[a-z0-9]+", re.sub("([a-z])([A-Z])", r"\1 \2", text).lower())
    if words and words[-1] in PER_METRE:
        return "".join(words[:-1]), words[-1]
    return "".join(words), None


def _roles(headings: list[str]) -> dict[str, list[Column]]:
    """The columns that could play each role. With none for `measured`, it is not a header."""
    named = [(*_heading(text), place, text.strip()) for place, text in enumerate(headings)]
    roles = {}
    for role, names in _ROLES.items():
        for wanted in reversed(names):
            if found := [Column(place, text, unit) for name, unit, place, text in named if name == wanted]:
                roles[role] = found
    return roles if "measured" in roles else {}


def _columns(headings: list[str]) -> dict[str, Column]:
    roles = _roles(headings)
    for role, columns in roles.items():
        if len(columns) > 1:
            raise InputError(f"both {columns[0].heading} and {columns[1].heading} could be the {role} column: keep one")
    for text in headings if "true" not in roles else ():
        if _heading(text)[0].startswith("true"):
            raise InputError(f"name the column {text.strip()!r} true_m, true_cm or true_mm")
    return {role: columns[0] for role, columns in roles.items()}


def _rows(lines: Iterator[str], skipped: int, delimiter: str, headings: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each has a cell for every heading. Empty rows, rules, comments and the headers of joined logs are passed over."""
    reader, width = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), len(headings)
    for row in reader:
        if _NOT_A_ROW.fullmatch("".join(row)) or row == headings:
            continue
        if len(row) > width and "".join(row[width:]).strip():
            hint = "; with decimal commas, put semicolons between the cells" * (delimiter == ",")
            raise InputError(f"line {skipped + reader.line_num} has {len(row)} cells and the header has {width}{hint}")
        yield skipped + reader.line_num, row + [""] * (width - len(row))
