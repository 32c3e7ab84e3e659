"""MovingAI `.map` files: one character is one cell, and the first row is north."""

import re
from pathlib import Path

import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.maps.limits import check_size
from coverdrone.maps.raster import Raster

_FREE = ".GS"
_NOT_TERRAIN = re.compile(r"[^.GS@OTW]")  # water cannot be entered from the ground, so it is blocked


def is_movingai(path: Path) -> bool:
    """Tells a grid from the linker and source maps that share its suffix."""
    with path.open("rb") as file:
        return re.search(rb"(?im)^\W*(type\s+octile|height\s+\d)", file.read(1000)) is not None


def read_movingai(path: Path) -> Raster:
    with path.open(encoding="utf-8-sig") as file:
        lines = ((number, text) for number, line in enumerate(file, 1) if (text := line.strip()))
        header: dict[str, str] = {}
        for _, text in lines:
            key, *value = text.lower().split()
            if key == "map":
                break
            if key in ("height", "width"):
                header[key] = " ".join(value)
        else:
            raise InputError("not a MovingAI map, which starts with 'type', 'height', 'width' and 'map' lines")
        height, width = _side(header, "height"), _side(header, "width")
        check_size(width, height)
        rows: list[str] = []
        for number, text in lines:
            if stray := _NOT_TERRAIN.search(text):
                raise InputError(f"line {number} has {stray[0]!r}; free is . G or S, blocked is @ O T or W")
            if len(text) != width:
                raise InputError(f"line {number} has {len(text)} cells, but the header says width {width}")
            if len(rows) == height:
                raise InputError(f"line {number} is a row too many: the header says height {height}")
            rows.append(text)
    if len(rows) < height:
        raise InputError(f"cut short: it has {len(rows)} rows, but the header says height {height}")
    terrain = np.frombuffer("".join(reversed(rows)).encode(), np.uint8).reshape(height, width)
    return Raster(np.isin(terrain, list(_FREE.encode()), kind="sort"))


def _side(header: dict[str, str], key: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,17}", header.get(key, "")):
        raise InputError(f"the header needs a whole number above 0 in a line such as '{key} 64'")
    return int(header[key])
