"""A close look at glass that is in the way.

A passing person or a door's jamb can leave a few cells of glass on the map, and only a look along one of the building's
axes can clear them. A drone that keeps away from them never gets that look. So it goes and hovers squarely in front of
each in turn, which is also where real glass is best seen.
"""

from typing import Any

from coverdrone.core.drone import FlightDrone
from coverdrone.core.grid import Grid, cell, mark
from coverdrone.core.jit import Records, per_drone
from coverdrone.core.plane import centre_of, length
from coverdrone.onboard.flight.glass import nearest_axis
from coverdrone.onboard.flight.mapping import FORBIDDEN, GLASS
from coverdrone.onboard.flight.records import one_row

_STAND_OFF_M = 0.25  # from the body's edge: outside the shield's margins, and within a close look
_IN_PLACE_M = 0.08
_TICKS, _IN_PLACE_WEIGHT = 36, 3  # to get there and look; a tick in place counts as several
_NEXT_CELLS = 3  # from a cell that has been cleared, to another of the same ghost
_PANE_CELLS = 4  # round a cell that has proved real, the rest are believed too

INSPECTION = one_row(ticks_left=0, column=0, row=0, x_m=0.0, y_m=0.0)  # the cell, and where to hover


def inspection_params(drone: FlightDrone, slowness: float) -> Records:
    return one_row(stand_off_m=drone.radius_m + _STAND_OFF_M, ticks=round(_TICKS * slowness))


@per_drone
def inspect_near(
    inspection: Any, params: Any, grid: Grid, place: Any, column: int, row: int, radius: int, unless: int
) -> bool:
    """Begin with the glass nearest to a cell, `unless` it has that flag. Returns whether any is within the radius."""
    nearest = radius**2 + 2
    for up in range(-radius, radius + 1):
        for across in range(-radius, radius + 1):
            flags = cell(grid, (row + up) * grid.stride + column + across)
            if flags & (GLASS | unless) == GLASS and up**2 + across**2 < nearest:
                nearest, inspection.column, inspection.row = up**2 + across**2, column + across, row + up
    if nearest == radius**2 + 2:
        return False
    x_m, y_m = centre_of(inspection.column), centre_of(inspection.row)
    x, y, _ = nearest_axis(place, place.x_m - x_m, place.y_m - y_m)
    inspection.x_m, inspection.y_m = x_m + params.stand_off_m * x, y_m + params.stand_off_m * y
    inspection.ticks_left = params.ticks
    return True


@per_drone
def go_on_inspecting(inspection: Any, params: Any, grid: Grid, place: Any) -> bool:
    """One tick of it. Returns whether the glass has just proved real, and is now forbidden."""
    at = inspection.row * grid.stride + inspection.column
    if not cell(grid, at) & GLASS:
        inspection.ticks_left = 0
        inspect_near(inspection, params, grid, place, inspection.column, inspection.row, _NEXT_CELLS, FORBIDDEN)
        return False
    is_in_place = length(place.x_m - inspection.x_m, place.y_m - inspection.y_m) < _IN_PLACE_M
    inspection.ticks_left = max(inspection.ticks_left - (_IN_PLACE_WEIGHT if is_in_place else 1), 0)
    if inspection.ticks_left:
        return False
    for up in range(-_PANE_CELLS, _PANE_CELLS + 1):
        for across in range(-_PANE_CELLS, _PANE_CELLS + 1):
            if cell(grid, at + up * grid.stride + across) & GLASS:
                mark(grid, at + up * grid.stride + across, FORBIDDEN, 0)
    return True
