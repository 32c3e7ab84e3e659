"""The rows of a CSV file as people save it: any delimiter, title rows, comments, or a serial monitor's text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from coverdrone.core.errors import InputError, errors_from

DELIMITERS = ",;\t| "
NOT_A_ROW = re.compile(r"[\W_]*|#(?![A-Z/0]+[!?]|N/A).*")  # a spreadsheet's #REF! is no comment
_MOST_TITLE_ROWS = 100
_MONITOR_STAMP = re.compile(r"\d\d:\d\d:\d\d[.:]\d+ -> ?")  # the Arduino IDE puts it before every line


class Header(NamedTuple):
    line: int  # after which the rows begin; 0 if they do at once
    delimiter: str
    headings: list[str]


@contextmanager
def open_csv(path: Path, kind: str, most_bytes: int) -> Iterator[TextIO]:
    """A complaint about its content is given the file's name."""
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path}: too large for a {kind}, which may be {most_bytes >> 20} MiB")
    # Held in memory, because it is read more than once and may be a pipe.
    content = io.BytesIO(path.read_bytes())
    with errors_from(path), io.TextIOWrapper(content, "utf-8-sig", errors="replace", newline="") as text:
        try:
            yield text
        except csv.Error as error:
            raise InputError(f"not valid CSV: {error}") from None


def lines_of(file: TextIO) -> Iterator[str]:
    """From the start of the file."""
    file.seek(0)
    return (line[stamp.end() :] if (stamp := _MONITOR_STAMP.match(line)) else line for line in file)


def top_lines(file: TextIO) -> list[str]:
    """Those among which the header must be."""
    top = list(islice(lines_of(file), _MOST_TITLE_ROWS))
    if any("\0" in line for line in top):
        raise InputError("not UTF-8 text: save it as CSV UTF-8")
    return top


def cells_of(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.strip(" \r\n")], delimiter=delimiter, skipinitialspace=True), [])


def rows_under(header: Header, file: TextIO) -> Iterator[tuple[int, list[str]]]:
    """Each with its line number, and a cell for every heading.

    Empty rows, rules, comments and the headers of joined logs are passed over.
    """
    lines = islice(lines_of(file), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = len(header.headings)
    for row in reader:
        if NOT_A_ROW.fullmatch("".join(row)) or row == header.headings:
            continue
        line = header.line + reader.line_num
        if len(row) > width and "".join(row[width:]).strip():
            hint = "; with decimal commas, put semicolons between the cells" * (header.delimiter == ",")
            raise InputError(f"line {line} has {len(row)} cells and the header has {width}{hint}")
        yield line, row + [""] * (width - len(row))
