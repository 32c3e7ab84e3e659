"""What every picture shares."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.notices import printable
from coverdrone.maps.plan import Backdrop

INK = "#2b3440"
GRID_COLOUR = "#e6e9ed"
SIGNATURE = "drawn by coverdrone"
_MOST_BACKDROP_PIXELS = 2100  # along a side

Draw = TypeVar("Draw")


@contextmanager
def house_style() -> Iterator[None]:
    """Among other things, a `$` in a user's name for a map or a run stays a `$`."""
    style = {
        "text.parse_math": False,
        "text.usetex": False,
        "font.size": 9,
        "figure.dpi": 110,
        "figure.constrained_layout.use": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def caption(name: str, most_characters: int = 44) -> str:
    """A name that fits a picture. The end of a path says the most, so that is what stays."""
    return printable(name if len(name) <= most_characters else "…" + name[1 - most_characters :])


def rgba_bytes(colours: Sequence[str]) -> NDArray[np.uint8]:
    return np.asarray(to_rgba_array(colours) * 255, np.uint8)


def draw_backdrop(axes: Axes, drawing: Backdrop, colour: str) -> None:
    """The drawing in pale ink, and what was taken as wall in full."""
    step = math.ceil(max(drawing.grey.shape) / _MOST_BACKDROP_PIXELS)
    grey, walls = drawing.grey[::step, ::step], drawing.walls[::step, ::step]
    ink = np.empty((*grey.shape, 4), np.uint8)
    ink[:] = rgba_bytes([colour])
    ink[..., 3] = np.where(walls, 255, ~grey // 2)
    (west_m, south_m) = drawing.origin_m
    (width_m, height_m) = drawing.size_m
    axes.imshow(ink, origin="lower", extent=(west_m, west_m + width_m, south_m, south_m + height_m))


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": SIGNATURE})
    return file.getvalue()


def gif_or_png(out: Path, as_gif: Draw, as_png: Draw) -> Draw:
    """Whichever suits the file's name, if that file may be written."""
    if out.suffix.lower() not in (".gif", ".png"):
        raise InputError(f"--out {out}: the name must end in .gif or .png")
    require_replaceable(out)
    return as_gif if out.suffix.lower() == ".gif" else as_png


def require_replaceable(path: Path) -> None:
    """A picture may replace an earlier one, but not some other image, which could be the map itself."""
    if path.exists() and SIGNATURE.encode() not in path.read_bytes():
        raise InputError(f"--out {path}: that file is there already, and coverdrone did not draw it")
