"""One face of a straight wall, with axes of its own: `along` it from its anchor, and `out` into free space on its left.

A wall in the filter keeps the axes that it was found with, and lies where out = offset + slope × along.
So a hit's distance from it is linear in its two states.
"""

import math
from typing import Any, NamedTuple

from coverdrone.core.jit import inlined
from coverdrone.onboard.flight.estimation.state import FIRST_WALL


class Segment(NamedTuple):
    x_m: float  # the anchor
    y_m: float
    cos: float  # the direction
    sin: float
    start_m: float  # the ends, along it
    end_m: float


@inlined
def along_and_out(segment: Any, x_m: float, y_m: float) -> tuple[float, float]:
    x_m, y_m = x_m - segment.x_m, y_m - segment.y_m
    return x_m * segment.cos + y_m * segment.sin, y_m * segment.cos - x_m * segment.sin


@inlined
def head_on(segment: Any, hit: Any) -> float:
    """The cosine of a hit's angle of incidence. It is negative from behind."""
    return float(hit.ray_x * segment.sin - hit.ray_y * segment.cos)


@inlined
def adjusted(segment: Any, offset_m: float, slope: float, start_m: float, end_m: float) -> Segment:
    """The line out = offset + slope × along between two ends, anchored at its middle."""
    along_m, half_m = (start_m + end_m) / 2, (end_m - start_m) / 2
    out_m = offset_m + slope * along_m
    scale = 1 / math.sqrt(1 + slope * slope)
    return Segment(
        segment.x_m + along_m * segment.cos - out_m * segment.sin,
        segment.y_m + along_m * segment.sin + out_m * segment.cos,
        scale * (segment.cos - slope * segment.sin),
        scale * (segment.sin + slope * segment.cos),
        -half_m,
        half_m,
    )


@inlined
def copy_segment(source: Segment, target: Any) -> None:
    target.x_m, target.y_m = source.x_m, source.y_m
    target.cos, target.sin = source.cos, source.sin
    target.start_m, target.end_m = source.start_m, source.end_m


@inlined
def states_of(slot: int) -> tuple[int, int]:
    """The indices of a tracked wall's offset and slope."""
    return FIRST_WALL + 2 * slot, FIRST_WALL + 2 * slot + 1
