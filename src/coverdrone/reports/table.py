"""A table of results, and its forms as text, CSV and JSON."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from coverdrone.core.notices import printable
from coverdrone.evaluation.statistics import Estimate
from coverdrone.pilots.pilot import Pilot

Cell = str | float | Estimate | None
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Table:
    """`columns` maps each heading to the format of its numbers, or to "" for text."""

    name: str
    title: str
    columns: dict[str, str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def texts(self) -> list[list[str]]:
        return [[_text(cell, spec) for cell, spec in zip(row, self.columns.values(), strict=True)] for row in self.rows]

    def records(self) -> list[dict[str, Any]]:
        """Unrounded and flat: an estimate's bounds get columns of their own. What is not finite is `None`."""
        records = []
        for row in self.rows:
            record: dict[str, Any] = {}
            for heading, cell in zip(self.columns, row, strict=True):
                if isinstance(cell, Estimate):
                    record[heading] = plain(cell.value)
                    record[f"{heading} low"], record[f"{heading} high"] = plain(cell.low), plain(cell.high)
                else:
                    record[heading] = plain(cell)
            records.append(record)
        return records

    def csv(self) -> str:
        records = self.records()
        headings = list({heading: None for record in records for heading in record})
        return csv_text([headings, *([record.get(heading) for heading in headings] for record in records)])


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Safe to open in a spreadsheet."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(value) for value in row] for row in rows)
    return text.getvalue()


def plain(cell: str | float | None) -> str | float | None:
    if cell is None or isinstance(cell, str | int):
        return cell
    return float(cell) if math.isfinite(cell) else None


def pilot_label(pilot: Pilot[Any]) -> str:
    marks = ["known map"] * pilot.knows_map + ["exempt from turning"] * pilot.turns_for_free
    return (pilot.label or pilot.name) + f" ({', '.join(marks)})" * bool(marks)


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if not isinstance(value, str):
        return value
    return "'" + printable(value) if value.lstrip().startswith(_FORMULA_STARTS) else printable(value)


def _text(cell: Cell, spec: str) -> str:
    if isinstance(cell, str):
        return printable(cell)
    if not isinstance(cell, Estimate):
        return "–" if cell is None or math.isnan(cell) else "∞" if math.isinf(cell) else format(cell, spec)
    value, low, high = cell
    if math.isnan(low) or math.isinf(value):
        return _text(value, spec)
    if math.isclose(value - low, high - value, abs_tol=1e-9):
        return f"{_text(value, spec)} ± {_text(high - value, spec.lstrip('+'))}"
    return f"{_text(value, spec)} ({_text(low, spec)}–{_text(high, spec)})"
