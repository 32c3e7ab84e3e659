"""The header and the rows of a bench log, which is CSV or a serial monitor's text."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, TextIO

from coverdrone.calibration.columns import Row, known_headings
from coverdrone.calibration.serial_text import serial_labels, serial_rows
from coverdrone.core.csv_file import DELIMITERS, NOT_A_ROW, Header, cells_of, lines_of, rows_under, top_lines
from coverdrone.core.errors import InputError
from coverdrone.vehicles.sources.text import PER_METRE, is_number, words_and_unit

_LABELLED_NUMBER = re.compile(r"[:=]\s*[-+]?\d")
_BARE_NUMBER = re.compile(r'"?[-+]?\d+([.,]\d*)?"?[,;]*')


class Sheet(NamedTuple):
    headings: list[str]
    rows: Iterator[tuple[int, Row]]  # with their line numbers


def read_sheet(file: TextIO, names: Sequence[str]) -> Sheet:
    """`names` are the drone's sensors, which may be headings."""
    top = top_lines(file)
    if header := _find_header(top, names) or _find_lone_column(top, names):
        units = _units_below(header, top)
        headings = [
            f"{heading} {unit}" if unit and unit != words_and_unit(heading)[1] else heading
            for heading, unit in zip_longest(header.headings, units, fillvalue="")
        ]
        header = header._replace(line=header.line + bool(units))
        return Sheet(headings, rows_under(header, file))
    if serial_labels(top, names) and (labels := serial_labels(lines_of(file), names)):
        return Sheet(list(labels.values()), serial_rows(lines_of(file), list(labels), names))
    raise InputError(
        f"found no header, such as sensor,true_m,measured_m or true_mm,{names[0]}_mm, nor a series of readings"
    )


def _units_below(header: Header, top: list[str]) -> list[str]:
    """A row of units under the headings, if there is one. Only lengths are kept."""
    cells = cells_of("".join(top[header.line : header.line + 1]), header.delimiter)[: len(header.headings)]
    units = [unit if (unit := cell.strip(" ()[]").lower()) in PER_METRE else "" for cell in cells]
    return units if any(units) and not any(map(is_number, cells)) else []


def _find_header(top: list[str], names: Sequence[str]) -> Header | None:
    """Of several columns. The line with the most known headings wins, and else the first that stands over numbers."""
    best, most_known = None, -1
    for delimiter in DELIMITERS:
        for number, line in enumerate(top, 1):
            headings = cells_of(line, delimiter)
            if len(headings) < 2 or not re.search(r"[^\W\d_]", line):
                continue
            known = known_headings(headings, names)
            is_certain = known > 1 and delimiter != " " and not is_number("".join(headings[1:2]))
            is_words = not any(map(is_number, headings)) and not _LABELLED_NUMBER.search(line)
            stands_over = _stands_over_numbers(top[number:], delimiter, len(headings), among_text=known > 0)
            if known > most_known and (is_certain or (is_words and stands_over)):
                best, most_known = Header(number, delimiter, headings), known
    return best


def _stands_over_numbers(below: list[str], delimiter: str, width: int, among_text: bool) -> bool:
    """Whether the next row with a number in it is as wide as the header. Only known headings may have text between."""
    for line in below:
        cells = cells_of(line, delimiter)
        if any(map(is_number, cells)):
            is_prose = delimiter == " " and not all(cell[:1].isdigit() for cell in cells[among_text:])
            return len(cells) == width and (not is_prose or (among_text and not _LABELLED_NUMBER.search(line)))
        is_units = any(cell.strip(" ()[]") in PER_METRE for cell in cells)
        if not (among_text or is_units or NOT_A_ROW.fullmatch("".join(cells))):
            return False
    return False


def _find_lone_column(top: list[str], names: Sequence[str]) -> Header | None:
    """Its heading may be any word, or missing."""
    lines = [line.strip() for line in top]
    bare = [number for number, line in enumerate(lines) if _BARE_NUMBER.fullmatch(line)]
    if not bare or 2 * len(bare) < sum(bool(re.search(r"\d", line)) for line in lines):
        return None
    above = [(number, line) for number, line in enumerate(lines[: bare[0]], 1) if line.strip(",;")] or [(0, "")]
    line, heading = max(reversed(above), key=lambda each: _heads_ranges(each[1], names))
    # Under no heading, or one with a comma, `1,75` may be two columns.
    if "," in lines[bare[0]].rstrip(",") and (not heading or re.search("[,;\t]", heading.rstrip(",;"))):
        return None
    return Header(line, heading[-1] if heading.endswith((",", ";")) else "\t", [heading.strip('",;')])


def _heads_ranges(text: str, names: Sequence[str]) -> bool:
    return bool(words_and_unit(text)[1] or known_headings([text], names))
