"""A report: one HTML page that needs nothing else, with its tables beside it as JSON and CSV."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from coverdrone.core.files import write_atomically
from coverdrone.reports.table import Table


@dataclass(frozen=True)
class Plot:
    title: str
    png: bytes


@dataclass(frozen=True)
class Report:
    """`details` are tables too long for a terminal, which the page keeps folded."""

    title: str
    summary: Sequence[str]
    parts: Sequence[Table | Plot]
    details: Sequence[Table] = ()
    failures: int = 0

    @property
    def tables(self) -> list[Table]:
        return [part for part in self.parts if isinstance(part, Table)]

    def to_json(self) -> dict[str, Any]:
        return {"summary": list(self.summary)} | {
            table.name: table.records() for table in [*self.tables, *self.details]
        }

    def write(self, out: Path) -> Path:
        results = json.dumps(self.to_json(), indent=1)
        write_atomically(out / "results.json", results)
        for table in [*self.tables, *self.details]:
            write_atomically(out / f"{table.name}.csv", table.csv().encode("utf-8-sig"))
        templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
        write_atomically(out / "report.html", templates.get_template("page.html").render(report=self, results=results))
        return out / "report.html"
