"""Plots that are fit for a paper: as wide as a column or a page, and with their text kept as text."""

import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.rcsetup
from matplotlib.figure import Figure

from coverdrone.reports.drawing import SIGNATURE, caption, house_style

COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
COLUMN_CHARACTERS = 52
# Okabe and Ito's palette, which colour-blind readers can tell apart, without its yellow.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
MARKERS = "osD^vPX*"  # for print in grey. One more than the colours, so that pairs take long to repeat

_LONGEST_NAME = 120
_DOTS_PER_INCH = 300
_PAGE_DOTS_PER_INCH = 160
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "svg.fonttype": "none",
    "svg.hashsalt": SIGNATURE,  # in place of a random one, so that the same plot gives the same file
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
}
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": SIGNATURE},
    "svg": {"Creator": SIGNATURE, "Date": None},
    "pdf": {"Creator": SIGNATURE, "CreationDate": None},
}


@contextmanager
def paper_style() -> Iterator[None]:
    with house_style(), matplotlib.rc_context(_STYLE):
        yield


def wrapped(name: str, characters: int) -> str:
    return textwrap.fill(caption(name, _LONGEST_NAME), characters, break_on_hyphens=False)


def add_legend(figure: Figure, keys: dict[str, Any]) -> None:
    """Under the plot, which keeps its size however many names there are."""
    room = int(COLUMN_CHARACTERS * figure.get_figwidth() / COLUMN_INCHES)
    names = [wrapped(name, room - 8) for name in keys]
    columns = max(1, min(len(names), room // (max(map(len, names)) + 8)))
    lines = sum(name.count("\n") + 1 for name in names)
    figure.set_figheight(figure.get_figheight() + 0.17 * -(-lines // columns))
    legend = figure.legend(keys.values(), ["?"] * len(names), loc="outside lower center", ncols=columns)
    for text, name in zip(legend.get_texts(), names, strict=True):  # Matplotlib may drop a name that begins with _
        text.set_text(name)


@dataclass(frozen=True)
class Chart:
    """A plot of a report that can also be written beside it, as `name`.svg, .pdf or .png."""

    name: str
    title: str
    figure: Figure
    note: str = ""

    @property
    def png(self) -> bytes:
        return self.render("png", _PAGE_DOTS_PER_INCH)

    def render(self, kind: str, dots_per_inch: int = _DOTS_PER_INCH) -> bytes:
        file = io.BytesIO()
        with paper_style():
            self.figure.savefig(file, format=kind, dpi=dots_per_inch, metadata=_METADATA[kind])
        return file.getvalue()
