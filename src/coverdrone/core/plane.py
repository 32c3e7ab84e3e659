"""Vectors in metres, and the cells that they fall in."""

import math

import numpy as np

from coverdrone.core.grid import Grid
from coverdrone.core.jit import inlined
from coverdrone.core.units import CELL_M

_HALF_WIDTHS = np.array([[math.isqrt(max(radius**2 - up**2, 0)) for up in range(32)] for radius in range(32)], np.int8)


@inlined
def rotated(x: float, y: float, angle_deg: float) -> tuple[float, float]:
    return turned(x, y, math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg)))


@inlined
def turned(x: float, y: float, cos: float, sin: float) -> tuple[float, float]:
    """By an angle whose cosine and sine are at hand."""
    return x * cos - y * sin, x * sin + y * cos


@inlined
def wrapped_deg(angle_deg: float) -> float:
    """The same angle, from −180° to 180°."""
    return angle_deg - 360.0 * math.floor(angle_deg / 360 + 0.5)


@inlined
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inlined
def clipped(x: float, y: float, longest: float) -> tuple[float, float]:
    scale = longest / max(length(x, y), longest)
    return x * scale, y * scale


@inlined
def index_of(metres: float, cell_m: float) -> int:
    return int(math.floor(metres * (1 / cell_m)))  # noqa: RUF046 - on a GPU, floor gives a float


@inlined
def address_at(grid: Grid, x_m: float, y_m: float) -> int:
    return index_of(y_m, CELL_M) * grid.stride + index_of(x_m, CELL_M)


@inlined
def half_width(radius: int, up: int) -> int:
    """Of the row of a disc of cells that is `up` from its middle. The radius is under 32."""
    return int(np.int64(_HALF_WIDTHS[np.uint64(radius), np.uint64(abs(up))]))


@inlined
def centre_of(index: int) -> float:
    return (index + 0.5) * CELL_M
