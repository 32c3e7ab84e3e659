"""Read a payload's CSV file: when each row was measured, and what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import zip_longest
from pathlib import Path
from typing import TextIO

import numpy as np

from coverdrone.core.csv_file import DELIMITERS, NOT_A_ROW, Header, cells_of, open_csv, rows_under, top_lines
from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Floats
from coverdrone.reports.job.payload.moments import find_clock, is_date
from coverdrone.reports.job.payload.numbers import NumberColumn, number_parts
from coverdrone.reports.job.payload.stamps import Columns, Stamps, find_stamps, names_time

_MOST_BYTES = 64 * 2**20
_MOST_COLUMNS = 200
_MOST_SERIES = 40  # that one column is split into; the rarest are left out
_NEARLY_ALL = 0.95
_CARRIER = re.compile(r"drone|carrier", re.IGNORECASE)
_SERIES = re.compile(
    r"(sensor|device|channel|parameter|quantity|metric|measurement|variable|gas|network|b?ssid|mac|)"
    r"[ _]?(name|id|type)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class PayloadFile:
    """Each column has an entry for each row that has a stamp."""

    path: Path
    stamps: Stamps
    quantities: dict[str, Floats]  # `nan` where there is no reading
    texts: Columns
    carriers: Floats | None  # the drone, if the file names it
    notes: list[str]  # what was passed over


def read_payload(path: Path, flown: Sequence[date]) -> PayloadFile:
    """`flown` are the days of the sorties, which tell 01/02 from 02/01."""
    with open_csv(path, "payload", _MOST_BYTES) as file:
        return _interpret(path, *_read_columns(file), flown)


def _interpret(path: Path, delimiter: str, lines: list[int], columns: Columns, flown: Sequence[date]) -> PayloadFile:
    notes = ["It is not UTF-8, so some letters are lost: save it as CSV UTF-8."] * ("\ufffd" in "".join(columns))
    parsed = {heading: NumberColumn(heading, cells) for heading, cells in columns.items() if not _is_time(cells)}
    numeric = {heading: column for heading, column in parsed.items() if column.is_numeric}
    marks = set().union(*(column.decimal_marks for column in numeric.values()))
    numbers = {heading: column.read(marks, delimiter) for heading, column in numeric.items()}
    stamps = find_stamps(columns, numbers, flown)

    rows = np.flatnonzero(~np.isnan(stamps.seconds))
    if not len(rows):
        raise InputError(f"no row has a time stamp in {stamps.source}")
    if unstamped := np.delete(lines, rows).tolist():
        notes.append(f"Rows with no stamp that can be read: {len(unstamped):,}, the first on line {unstamped[0]}.")
    rows = rows[np.argsort(stamps.seconds[rows], kind="stable")]
    stamps = replace(stamps, seconds=stamps.seconds[rows], is_local=stamps.is_local[rows])

    quantities = {}
    texts: Columns = {}
    carriers = series = None
    for heading in (heading for heading in columns if heading not in stamps.headings):
        cells = [columns[heading][row] for row in rows.tolist()]
        values = numbers.get(heading)
        if values is not None and _CARRIER.fullmatch(heading):
            carriers = values[rows]
        elif series is None and _names_series(heading, cells, is_numeric=values is not None):
            series = texts[heading] = cells
        elif values is None:
            texts[heading] = cells
            notes += [parsed[heading].why_text] if heading in parsed else []
        elif not _only_counts(heading, values[rows]):
            unit = numeric[heading].unit
            quantities[heading if unit in heading else f"{heading} ({unit})"] = values[rows]
            notes += _text_among_numbers(heading, columns[heading], values, lines)
    if not quantities:
        raise InputError(f"it has no column of measurements beside its stamps in {stamps.source}. {' '.join(notes)}")
    if series:
        quantities = _split(quantities, series, notes)
    elif (np.diff(rows) > 0).all():
        stamps = replace(stamps, seconds=_spread(stamps.seconds, carriers))
    return PayloadFile(path, stamps, quantities, texts, carriers, notes)


def _read_columns(file: TextIO) -> tuple[str, list[int], Columns]:
    """The delimiter, each row's line number, and the cells."""
    top = top_lines(file)
    header = _find_header(top)
    if len(header.headings) > _MOST_COLUMNS:
        raise InputError(f"it has {len(header.headings):,} columns, and a payload may have {_MOST_COLUMNS}")
    below = cells_of("".join(top[header.line : header.line + 1]), header.delimiter)
    units = below[: len(header.headings)] if _are_words(below) and not NOT_A_ROW.fullmatch("".join(below)) else []
    lines, rows = zip(*rows_under(header._replace(line=header.line + bool(units)), file), strict=True)
    columns: Columns = {}
    every = zip_longest(header.headings, units, zip(*(row[: len(header.headings)] for row in rows), strict=True))
    for number, (heading, unit, cells) in enumerate(every, 1):
        name = " ".join(heading.lstrip("# ").split()) or f"column {number}"
        name += f" ({unit})" if (unit := (unit or "").strip(" ()[]-")) else ""
        if "".join(cells).strip():
            columns[f"{name}, column {number}" if name in columns else name] = cells
    return header.delimiter, list(lines), columns


def _find_header(top: list[str]) -> Header:
    """The line of words over rows of values. A title is one too, but is narrower or names no time."""
    candidates = []
    for delimiter in DELIMITERS:
        lines = [cells_of(line, delimiter) for line in top]
        is_row = [sum(map(_is_value, cells)) > 1 and not NOT_A_ROW.fullmatch("".join(cells)) for cells in lines]
        for number, cells in enumerate(lines, 1):
            if len(cells) > 1 and _are_words(cells) and any(is_row[number:]):
                width = len(lines[is_row.index(True, number)])
                fit = delimiter != " ", any(map(names_time, cells)), len(cells) == width, sum(map(bool, cells))
                candidates.append((fit, Header(number, delimiter, cells)))
    if not candidates:
        raise InputError("found no header, such as time,gas_ppm, over rows that each have a time stamp and a number")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _is_value(text: str) -> bool:
    is_joined = re.search("[;\t|]", text)  # by a delimiter other than the one that is being tried
    return not is_joined and bool(number_parts(text) or find_clock(text) or is_date(text))


def _are_words(cells: list[str]) -> bool:
    """`0.3um` is a heading, and so is `Time, GMT+01:00`."""
    values = [text for text in cells if _is_value(text) and not re.search("[A-Za-z]{2}[^ ]*$", text)]
    return not values and bool(re.search(r"[^\W\d_]|%", "".join(cells))) and not any(map(_is_stamp, cells))


def _is_stamp(text: str) -> bool:
    return bool((clock := find_clock(text)) and clock["second"])


def _is_time(cells: Sequence[str]) -> bool:
    """A quick way past the longest column to parse."""
    return ":" in cells[len(cells) // 2] and _is_stamp(cells[len(cells) // 2])


def _only_counts(heading: str, values: Floats) -> bool:
    """Whether it numbers the rows, or is another clock."""
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) > 2 and bool(np.mean(steps >= 0 if names_time(heading) else steps == 1) > _NEARLY_ALL)


def _text_among_numbers(heading: str, cells: Sequence[str], values: Floats, lines: list[int]) -> list[str]:
    rows = [row for row in np.flatnonzero(np.isnan(values)).tolist() if cells[row].strip()]
    if not rows:
        return []
    example = f"{cells[rows[0]][:20]!r} on line {lines[rows[0]]}"
    return [f"Cells of {heading} that are not numbers, and count as blank: {len(rows):,}, such as {example}."]


def _names_series(heading: str, cells: Sequence[str], is_numeric: bool) -> bool:
    """Whether it says what each row measures, as the network does in a Wi-Fi scan. Numbers must take turns to do so."""
    names = len(set(cells))
    if not (_SERIES.fullmatch(heading) and 1 < names <= len(cells) / 2):
        return False
    return not is_numeric or bool(np.mean(np.equal(cells[names:], cells[:-names])) > _NEARLY_ALL)


def _split(quantities: dict[str, Floats], cells: Sequence[str], notes: list[str]) -> dict[str, Floats]:
    names, codes, counts = np.unique([text.strip()[:80] for text in cells], return_inverse=True, return_counts=True)
    if len(names) > _MOST_SERIES:
        notes.append(f"It holds {len(names):,} series, of which the {_MOST_SERIES} with the most samples are kept.")
    return {
        f"{heading}: {names[code]}": np.where(codes == code, values, np.nan)
        for heading, values in quantities.items()
        for code in np.argsort(-counts, kind="stable")[:_MOST_SERIES]
    }


def _spread(seconds: Floats, carriers: Floats | None) -> Floats:
    """Rows that share a stamp of whole seconds were measured one after another within that second."""
    if (seconds % 1).any() or (carriers is not None and len(np.unique(carriers)) > 1):
        return seconds
    _, firsts, counts = np.unique(seconds, return_index=True, return_counts=True)
    return seconds + (np.arange(len(seconds)) - np.repeat(firsts, counts)) / np.repeat(counts, counts)
