"""The axes of a straight piece of wall: `along` it from its anchor, and `out` to the left, into free space."""

from typing import Any, NamedTuple

from coverdrone.core.jit import inlined
from coverdrone.onboard.flight.estimation.state import FIRST_WALL


class Segment(NamedTuple):
    x_m: float
    y_m: float
    cos: float
    sin: float
    start_m: float
    end_m: float


@inlined
def along_and_out(segment: Any, x_m: float, y_m: float) -> tuple[float, float]:
    x_m, y_m = x_m - segment.x_m, y_m - segment.y_m
    return x_m * segment.cos + y_m * segment.sin, y_m * segment.cos - x_m * segment.sin


@inlined
def head_on(segment: Any, ray_x: float, ray_y: float) -> float:
    """The cosine of a ray's angle of incidence. It is negative from behind."""
    return float(ray_x * segment.sin - ray_y * segment.cos)


@inlined
def span_m(segment: Any) -> float:
    return float(segment.end_m - segment.start_m)


@inlined
def copy_segment(source: Any, target: Any) -> None:
    target.x_m, target.y_m = source.x_m, source.y_m
    target.cos, target.sin = source.cos, source.sin
    target.start_m, target.end_m = source.start_m, source.end_m


@inlined
def states_of(slot: int) -> tuple[int, int]:
    """The indices of a tracked wall's offset and slope."""
    return FIRST_WALL + 2 * slot, FIRST_WALL + 2 * slot + 1


@inlined
def tracked_segment(ekf: Any, wall: Any, slot: int) -> Segment:
    """Where the filter now puts a wall, anchored at its middle."""
    offset, slope = states_of(slot)
    along_m = (wall.start_m + wall.end_m) / 2
    out_m = ekf.mean[offset] + ekf.mean[slope] * along_m
    scale = (1 + ekf.mean[slope] ** 2) ** -0.5
    return Segment(
        wall.x_m + along_m * wall.cos - out_m * wall.sin,
        wall.y_m + along_m * wall.sin + out_m * wall.cos,
        scale * (wall.cos - ekf.mean[slope] * wall.sin),
        scale * (wall.sin + ekf.mean[slope] * wall.cos),
        -span_m(wall) / 2,
        span_m(wall) / 2,
    )
