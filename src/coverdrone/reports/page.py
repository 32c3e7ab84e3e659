"""A report: one HTML page that needs nothing else, with its tables beside it as JSON and CSV."""

import base64
import json
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

import jinja2

from coverdrone.core.errors import InputError
from coverdrone.core.files import LOCK_NAME, locked, require_folder, write_atomically
from coverdrone.core.notices import notify, printable
from coverdrone.reports.charts import Chart
from coverdrone.reports.table import Table

_PAGE = "report.html"
_RESULTS = "results.json"
_BESIDE = _RESULTS, "*.csv", "*.yaml", "*.pgm", "*.mcap", "*.svg", "*.pdf", "*.png"
_SIGNATURE = b'<p class="note">All the numbers: <a download="results.json"'  # in every page since the first release
_DOWNLOAD = re.compile(rb'<a download="[^"]*" href="data:[a-z/]+;base64,([A-Za-z0-9+/=]*)">')
_EARLIER_FILE = re.compile(rb'<meta name="earlier-file" content="([0-9a-f]+)">')


@dataclass(frozen=True)
class Plot:
    title: str
    png: bytes
    note: str = ""


@dataclass(frozen=True)
class Report:
    """`details` are tables too long for a terminal, which the page keeps folded. `files` go beside the page."""

    title: str
    summary: Sequence[str]
    parts: Sequence[Table | Plot | Chart]
    details: Sequence[Table] = ()
    failures: int = 0
    facts: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def tables(self) -> list[Table]:
        return [part for part in self.parts if isinstance(part, Table)]

    def to_json(self) -> dict[str, Any]:
        return {"summary": list(self.summary)} | {
            table.name: table.records() for table in [*self.tables, *self.details]
        }

    def write(self, out: Path, plots: str | None = None) -> Path:
        """To a folder, or the page alone to an HTML file. An earlier report is replaced, and no other file is.

        `plots` is svg, pdf or png, to write each chart beside the page too.
        """
        results = json.dumps(self.to_json(), indent=1)
        if is_lone_page(out):
            require_report_folder(out)
            write_atomically(out, self._page(results, _earlier_files(out).values() if out.name == _PAGE else []))
            return out
        files = {_RESULTS: results.encode()}
        files |= {f"{table.name}.csv": table.csv().encode("utf-8-sig") for table in [*self.tables, *self.details]}
        charts = [part for part in self.parts if plots and isinstance(part, Chart)]
        unlinked = {f"{chart.name}.{plots}": chart.render(str(plots)) for chart in charts} | dict(self.files)
        with locked(out):
            require_report_folder(out)
            earlier = _earlier_files(out / _PAGE)
            _refuse_strangers([out / name for name in self.files], earlier)
            digests = [*earlier.values(), *(sha256(content).hexdigest() for content in unlinked.values())]
            # The page goes first, so that it vouches for every file beside it wherever the writing is cut off.
            write_atomically(out / _PAGE, self._page(results, digests))
            for name, content in (files | unlinked).items():
                if (out / name).exists() and name not in earlier:
                    remedy = "The page links to the new table." if name in files else "Move it to get the new one."
                    notify(f"Kept {out / name}, which is not as coverdrone wrote it. {remedy}")
                else:
                    write_atomically(out / name, content)
        return out / _PAGE

    def _page(self, results: str, earlier_digests: Iterable[str]) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True, finalize=_without_control_characters
        )
        templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
        return templates.get_template("page.html").render(report=self, results=results, earlier=earlier_digests)


def _without_control_characters(value: object) -> object:
    """A macro's output is a subclass of `str`, whose line breaks are the template's own."""
    return printable(value) if type(value) is str else value


def is_lone_page(out: Path) -> bool:
    return out.suffix.lower() in (".html", ".htm") and not out.is_dir()


def page_of(out: Path) -> Path:
    return out if is_lone_page(out) else out / _PAGE


def require_report_folder(out: str | Path, adds_files: str = "") -> None:
    """Refuse, before the work begins, a place that `Report.write` would refuse. This makes nothing.

    `adds_files` is an option that was given, if its files would need a folder.
    """
    out = Path(out)
    if adds_files and is_lone_page(out):
        raise InputError(f"{adds_files} writes files beside the page, so --out must be a folder, and not {out}")
    page = page_of(out)
    require_folder(page.parent)
    _refuse_strangers([page], [page.name] * bool(_earlier_page(page)))
    if not is_lone_page(out):
        with locked(out) if (out / LOCK_NAME).exists() else nullcontext():
            _refuse_strangers([out / _RESULTS], _earlier_files(page))


def _refuse_strangers(paths: Iterable[Path], ours: Container[str]) -> None:
    for path in paths:
        if path.exists() and path.name not in ours:
            raise InputError(f"{path} is not as coverdrone wrote it: move it, or choose another --out")


def _earlier_page(path: Path) -> bytes:
    """Nothing, unless coverdrone wrote it."""
    page = path.read_bytes() if path.is_file() else b""
    return page if _SIGNATURE in page else b""


def _earlier_files(page_path: Path) -> dict[str, str]:
    """The digest of each file that is still as a report left it. A page holds its own tables, and lists other files."""
    page = _earlier_page(page_path)
    known = {sha256(base64.b64decode(content)).hexdigest() for content in _DOWNLOAD.findall(page)}
    known |= {digest.decode() for digest in _EARLIER_FILE.findall(page)}
    paths = [path for pattern in _BESIDE for path in page_path.parent.glob(pattern) if known and path.is_file()]
    return {path.name: digest for path in paths if (digest := _digest(path)) in known}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, sha256).hexdigest()
