"""A drawing, whatever its format, as something that can be rendered at any size."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from coverdrone.maps.drawing.morphology import Grey
from coverdrone.maps.image import opened_image

_DARK_PAPER = 100  # a blueprint, or a screenshot of a CAD program


class Box(NamedTuple):
    """A part of a sheet in the sheet's own units (pixels, points or a DXF's), with y running north."""

    west: float
    south: float
    east: float
    north: float

    @property
    def width(self) -> float:
        return self.east - self.west

    @property
    def height(self) -> float:
        return self.north - self.south

    def widened(self, x: float, y: float) -> "Box":
        return Box(self.west - x, self.south - y, self.east + x, self.north + y)


Render = Callable[[Box, tuple[int, int]], Image.Image]
"""Gives that part of a sheet as a grey image of so many columns and rows."""


@dataclass(frozen=True)
class Sheet:
    box: Box
    render: Render
    render_walls: Render | None = None  # where the file itself says which lines are walls
    unit_m: float | None = None  # where it says how long its unit is
    notes: tuple[str, ...] = ()
    swings: tuple[float, ...] = ()  # the radii of its quarter circles, where it says which they are


def rendered(render: Render, box: Box, pixel: float) -> Grey:
    """With pixels as near to this size as fit the box, and row 0 south."""
    return np.asarray(render(box, (max(1, round(box.width / pixel)), max(1, round(box.height / pixel)))))[::-1]


def image_sheet(path: Path) -> Sheet:
    with opened_image(path) as image:
        if image.mode.startswith("I"):  # 16 bits, which Pillow's conversions would clip
            grey = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        elif image.has_transparency_data:
            drawn = image.convert("RGBA")
            grey = Image.new("L", image.size, 255)
            grey.paste(drawn.convert("L"), mask=drawn.getchannel("A"))
        else:
            grey = image.convert("L")
    if np.searchsorted(np.cumsum(grey.histogram()), 0.6 * grey.width * grey.height) < _DARK_PAPER:
        grey = ImageOps.invert(grey)
    grey = ImageOps.autocontrast(grey, cutoff=(0.01, 0))  # pencil, or a CAD program's yellow and cyan

    def render(box: Box, size: tuple[int, int]) -> Image.Image:
        part = box.west, grey.height - box.north, box.east, grey.height - box.south
        return grey.resize(size, Image.Resampling.BICUBIC, part, reducing_gap=3)

    return Sheet(Box(0, 0, *grey.size), render)
