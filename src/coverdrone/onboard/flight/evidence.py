"""What is clear around the drone right now: votes in a small window of 5 cm cells that moves with it.

Whatever leaves the window is forgotten, so safety never rests on a sighting that drift has made stale.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import inlined
from coverdrone.core.plane import index_of, rotated

FINE_M = 0.05
CLEAR_AT, SOLID_AT, _FIRM_AT = -4, 4, 12

# A wall outlasts one pass of a faulty sensor, while a new obstacle shows within two readings.
_MOST_CLEAR, _MOST_SOLID = -9, 28
_SURE_VOTE, _PROBABLE_VOTE, _EXPLAINED_VOTE, _ARC_VOTE, _SURPRISE_VOTE, _LUNA_VOTE = -4, -3, 1, 4, 6, 18
_SURE_SHARE, _WELL_SHORT_SHARE = 0.6, 0.9  # of a range

_PLACE_BITS = 16
_PLACE, _SURE, _INSIDE, _ON_ARC = (1 << _PLACE_BITS) - 1, *(bit << _PLACE_BITS for bit in (1, 2, 4))
_BANDS = np.arange(8) << _PLACE_BITS
_ON_THE_ARC = np.array([[_ARC_VOTE, _SURPRISE_VOTE], [_ARC_VOTE, _EXPLAINED_VOTE]])[..., None]
_VOTES = np.where(_BANDS & _SURE, _SURE_VOTE, np.where(_BANDS & _ON_ARC, _ON_THE_ARC, _PROBABLE_VOTE))
"""By whether the reading is explained, whether the cell was clear, and its bands."""


class Window(NamedTuple):
    votes: NDArray[np.int8]
    side: int  # a power of two


class Cone(NamedTuple):
    x_m: float
    y_m: float
    right_x: float
    right_y: float
    left_x: float
    left_y: float


class Survey(NamedTuple):
    """What the window held where a reading says something."""

    solid_inside: int  # well short of the range
    unclear_on_arc: int
    solid_on_arc: int


@inlined
def _place(window: Window, column: int, row: int) -> Any:
    return np.uint64((row & (window.side - 1)) * window.side + (column & (window.side - 1)))


@inlined
def votes_at(window: Window, column: int, row: int) -> int:
    return np.int64(window.votes[_place(window, column, row)])  # type: ignore[return-value]


@inlined
def vote(window: Window, column: int, row: int, votes: int) -> None:
    window.votes[_place(window, column, row)] = min(
        max(votes_at(window, column, row) + votes, _MOST_CLEAR), _MOST_SOLID
    )


@inlined
def follow(window: Window, drone: Any) -> None:
    """Centre the window on the drone, and forget the rows and columns that now stand for other places."""
    column, row, half = index_of(drone.x_m, FINE_M), index_of(drone.y_m, FINE_M), window.side // 2
    west, south = min(column, drone.window_column) + half, min(row, drone.window_row) + half
    for across in range(window.side):
        for count in range(min(abs(column - drone.window_column), window.side)):
            window.votes[_place(window, west + count, across)] = 0
        for count in range(min(abs(row - drone.window_row), window.side)):
            window.votes[_place(window, across, south + count)] = 0
    drone.window_column, drone.window_row = column, row


@inlined
def clear_under(window: Window, drone: Any, radius_m: float) -> None:
    """The body is there, so nothing else is."""
    for row in range(index_of(drone.y_m - radius_m, FINE_M), index_of(drone.y_m + radius_m, FINE_M) + 1):
        for column in range(index_of(drone.x_m - radius_m, FINE_M), index_of(drone.x_m + radius_m, FINE_M) + 1):
            if ((column + 0.5) * FINE_M - drone.x_m) ** 2 + ((row + 0.5) * FINE_M - drone.y_m) ** 2 < radius_m**2:
                vote(window, column, row, CLEAR_AT)


@inlined
def cone_of(drone: Any, params: Any, angle_deg: float) -> Cone:
    x, y = rotated(1.0, 0.0, drone.heading_deg + angle_deg)
    cos, sin, mount_m = params.cone_cos, params.cone_sin, params.tof_mount_m
    return Cone(
        drone.x_m + mount_m * x,
        drone.y_m + mount_m * y,
        x * cos + y * sin,
        y * cos - x * sin,
        x * cos - y * sin,
        y * cos + x * sin,
    )


@inlined
def _rows(cone: Cone, reach_m: float) -> tuple[int, int]:
    top = 1.0 if cone.right_x > 0 > cone.left_x else max(cone.right_y, cone.left_y, 0.0)
    bottom = -1.0 if cone.right_x < 0 < cone.left_x else min(cone.right_y, cone.left_y, 0.0)
    return index_of(cone.y_m + bottom * reach_m, FINE_M), index_of(cone.y_m + top * reach_m, FINE_M) + 1


@inlined
def _columns(cone: Cone, north_m: float, reach_m: float) -> tuple[int, int]:
    """The cells of one row whose centres are in the cone."""
    east_m = math.sqrt(max(reach_m**2 - north_m**2, 0.0))
    west_m = -east_m
    for x, y in ((cone.right_x, cone.right_y), (-cone.left_x, -cone.left_y)):
        edge_m = north_m * (x / (y + math.copysign(1e-9, y)))
        east_m, west_m = (min(east_m, edge_m), west_m) if math.copysign(1.0, y) > 0 else (east_m, max(west_m, edge_m))
    west_m = min(west_m, reach_m)
    return index_of(cone.x_m + west_m + FINE_M / 2, FINE_M), index_of(
        cone.x_m + max(east_m, west_m) + FINE_M / 2, FINE_M
    )


@inlined
def _bands(range_m: float, params: Any) -> tuple[float, float, float]:
    """Up to where a cone is surely clear, probably clear, and holds what was hit.

    A range is a mean over the cone, so a thin leg in front of a wall can be much nearer than it says.
    """
    if range_m > params.sight_m:
        reach_m = params.sight_m - FINE_M
        return min(_SURE_SHARE * range_m, reach_m), reach_m, reach_m
    blur_m = FINE_M * 0.75 + 0.035 * range_m
    return min(_SURE_SHARE * range_m, range_m - blur_m), range_m - blur_m * 0.6, range_m + blur_m


@inlined
def list_cells(window: Window, cone: Cone, range_m: float, params: Any, cells: NDArray[np.uint32]) -> int:
    """Each cell that a reading says something of, as its place in the window and its bands. Returns their number."""
    sure_m, arc_m, reach_m = _bands(range_m, params)
    sure_m, arc_m, count = max(sure_m, 0.0), max(arc_m, 0.0), 0
    inside_m = max(min(arc_m, min(range_m, params.sight_m) * _WELL_SHORT_SHARE - FINE_M), 0.0)
    first_row, end_row = _rows(cone, reach_m)
    for row in range(first_row, end_row):
        north_m = (row + 0.5) * FINE_M - cone.y_m
        column, end = _columns(cone, north_m, reach_m)
        while column < end:
            squared = ((column + 0.5) * FINE_M - cone.x_m) ** 2 + north_m**2
            bands = _SURE * (squared < sure_m**2) + _INSIDE * (squared < inside_m**2) + _ON_ARC * (squared >= arc_m**2)
            cells[np.uint64(count)] = _place(window, column, row) + np.uint64(bands)
            column, count = column + 1, count + 1
    return count


@inlined
def survey(window: Window, cells: NDArray[np.uint32]) -> Survey:
    solid_inside = unclear_on_arc = solid_on_arc = 0
    for each in cells:
        votes, on_arc = window.votes[each & _PLACE], each & _ON_ARC != 0
        solid_inside += (each & _INSIDE != 0) & (votes >= _FIRM_AT)
        unclear_on_arc += on_arc & (votes > CLEAR_AT)
        solid_on_arc += on_arc & (votes >= SOLID_AT)
    return Survey(solid_inside, unclear_on_arc, solid_on_arc)


@inlined
def weigh_cone(window: Window, cells: NDArray[np.uint32], explained: bool) -> None:
    """Vote with one reading. If something on its arc `explained` it, the clear cells there are hardly blamed."""
    for each in cells:
        votes = window.votes[each & _PLACE]
        change = _VOTES[np.uint64(explained), np.uint64(votes <= CLEAR_AT), each >> _PLACE_BITS]
        window.votes[each & _PLACE] = min(max(votes + change, _MOST_CLEAR), _MOST_SOLID)


@inlined
def weigh_hit(window: Window, drone: Any, angle_deg: float, range_m: float) -> None:
    """Vote with the TF-Luna, whose one ray places a thin obstacle better than any cone."""
    if range_m < (window.side // 2 - 2) * FINE_M:
        x_m, y_m = rotated(range_m + FINE_M / 2, 0.0, drone.heading_deg + angle_deg)
        vote(window, index_of(drone.x_m + x_m, FINE_M), index_of(drone.y_m + y_m, FINE_M), _LUNA_VOTE)
