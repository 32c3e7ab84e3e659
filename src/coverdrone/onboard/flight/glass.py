"""Glass, which a sensor sees only head-on. Every slanted look passes through a pane, and erases it from the evidence.

Panes are taken to follow the building's axes. A layer of the map counts only the looks along those: which cells have
echoed, and which have been looked through. An echo that slanted looks have cleared, with nothing opaque beside it, is
glass. The shield is told of it, and of a stretch to each side that has not been looked through, where it may run on.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.bits import matches, pop_lowest
from coverdrone.core.grid import Grid, cell, slot
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import address_at, centre_of, index_of, length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.evidence import FINE_M, Window, evidence_near, is_clear, is_seen_closely
from coverdrone.onboard.flight.mapping import GLASS, Chart, set_flags
from coverdrone.onboard.flight.motion import to_local, to_map
from coverdrone.onboard.flight.shield import note_obstacle
from coverdrone.onboard.flight.wedges import Aim, bands_of

# A cell of the layer is its count of echoes, times `_ECHO`, plus these flags. Below 0 it has been looked through.
_CLOSE = 1  # the count rests on a close look
_FACES_SECOND_AXIS = 2
_OPAQUE = 4  # a ray that would have passed through glass has hit it
_ECHO = 8
_SIGN = 128
_LOOKED_THROUGH, _MOST_ECHOES = -3, 6  # a door's jamb echoes up to 3 times in one sweep of a cone
_FLOWN_THROUGH = -15
_MOST_RAY_ECHOES = 15  # a ray places its echo exactly, so a count above any cone's needs no further proof

_AXIS_ERROR_DEG = 1.5
_CENTRAL_DEG = 7.0  # a cone that points further off the axis more likely hears a side wall
_DEPTH_M, _SLACK_M = 0.06, 0.035  # round an echo's arc, which is enough to take in a cell's centre
_ARC_DEPTHS_M, _BEHIND_DEPTHS_M = (0.0, 0.08), (0.18, 0.26)  # past an echo's range
_ARC_STEP = 0.6  # of half a cone, between five samples that reach a little past its edges
_APART_M = 0.14  # from anything solid, which would explain the echo
_OPAQUE_CELLS = 2  # likewise from anything opaque
_OPAQUE_WITHIN_M = 2.5  # further off, a small error of heading puts a hit in the wrong place
_NARROWEST_M = 0.55  # of a pane, as the layer shows it, and as far as one may run on past its echoes
_MARGIN_M = 0.05  # since a pane's edge is placed less well than a wall's
_NEAR_CELLS = 12  # further from the drone, no pane can run on to where it limits the velocity


@inlined
def in_map(aim: Aim, motion: Any, place: Any) -> Aim:
    x_m, y_m = to_map(place, aim.x_m - motion.x_m, aim.y_m - motion.y_m)
    x, y = to_map(place, aim.x, aim.y)
    return Aim(place.x_m + x_m, place.y_m + y_m, x, y)


@inlined
def nearest_axis(place: Any, x: float, y: float) -> tuple[float, float, bool]:
    """The unit vector along an axis that is nearest to a direction, and whether that is the second axis."""
    along, across = x * place.axis_x + y * place.axis_y, y * place.axis_x - x * place.axis_y
    if math.fabs(along) >= math.fabs(across):
        return math.copysign(1.0, along) * place.axis_x, math.copysign(1.0, along) * place.axis_y, False
    return -math.copysign(1.0, across) * place.axis_y, math.copysign(1.0, across) * place.axis_x, True


@inlined
def is_looked_through(layer: Grid, at: int) -> bool:
    return cell(layer, at) < 0


@inlined
def is_surely_open(layer: Grid, at: int) -> bool:
    return (cell(layer, at) < 0) & (cell(layer, at) & (_CLOSE | _OPAQUE) == _CLOSE)


@inlined
def is_flown_through(layer: Grid, at: int) -> bool:
    return cell(layer, at) // _ECHO == _FLOWN_THROUGH


@inlined
def has_echoed(layer: Grid, at: int) -> bool:
    return cell(layer, at) >= _ECHO


@inlined
def _echoes_in_run(layer: Grid, at: int, count: int) -> int:
    """`has_echoed`, as bits: the count is neither negative nor 0."""
    return matches(layer, at, count, _SIGN, 0) & ~matches(layer, at, count, -_ECHO, 0)


def are_surely_open(cells: NDArray[np.int8]) -> NDArray[np.bool_]:
    """From Python: which cells of the layer a close look has passed through, and no ray has hit."""
    return np.asarray((cells < 0) & (cells & (_CLOSE | _OPAQUE) == _CLOSE))


LOOKED_THROUGH_FROM_AFAR = -_ECHO
"""A cell of the layer that has had just that. The first close echo overrules it."""


def one_close_echo(faces_second_axis: bool) -> int:
    """From Python: a cell of the layer that has had just that."""
    return _ECHO | _CLOSE | _FACES_SECOND_AXIS * faces_second_axis


@inlined
def is_opaque(layer: Grid, at: int) -> bool:
    return cell(layer, at) & _OPAQUE != 0


@inlined
def _note_echo(layer: Grid, at: int, is_close: bool, is_second: bool, most: int) -> None:
    before = cell(layer, at)
    echoes = before // _ECHO
    if is_close and not before & _CLOSE:  # a distant look may have missed dark glass
        echoes = max(echoes, 0)
    flags = before & (_CLOSE | _OPAQUE) | _CLOSE * is_close | _FACES_SECOND_AXIS * is_second
    layer.cells[slot(layer, at)] = min(echoes + 1, most) * _ECHO | flags


@inlined
def _note_gap(layer: Grid, chart: Chart, at: int, is_close: bool, count: int) -> None:
    if is_close or not cell(layer, at) & _CLOSE:
        layer.cells[slot(layer, at)] = min(cell(layer, at) // _ECHO, count) * _ECHO | _CLOSE * is_close
        if cell(chart.grid, at) & GLASS:
            set_flags(chart, at, 0, GLASS)


@inlined
def note_hit(layer: Grid, place: Any, sensor: Any, ray: Aim, range_m: float) -> None:
    """What a single ray hits is opaque, if glass at that angle would have let it through."""
    x, y, _ = nearest_axis(place, ray.x, ray.y)
    is_slanted = 0 < x * ray.x + y * ray.y < math.cos(math.radians(sensor.glass_deg + 2 * _AXIS_ERROR_DEG))
    if range_m > _OPAQUE_WITHIN_M or (sensor.glass_deg and not is_slanted):
        return
    at = address_at(layer, ray.x_m + (range_m + FINE_M) * ray.x, ray.y_m + (range_m + FINE_M) * ray.y)
    layer.cells[slot(layer, at)] |= _OPAQUE


@inlined
def _are_arcs_clear(window: Window, sensor: Any, aim: Aim, range_m: float, depths_m: tuple[float, float]) -> bool:
    for depth_m in depths_m:
        for step in range(-2, 3):
            left = step * _ARC_STEP * sensor.half_sin
            radius_m = range_m + depth_m
            x_m, y_m = aim.x_m + radius_m * (aim.x - left * aim.y), aim.y_m + radius_m * (aim.y + left * aim.x)
            if not is_clear(evidence_near(window, x_m, y_m)):
                return False
    return True


@inlined
def from_drone(place: Any, column: int, row: int) -> tuple[float, float]:
    """To a cell of the map, in the local frame."""
    return to_local(place, centre_of(column) - place.x_m, centre_of(row) - place.y_m)


@inlined
def _above_zero(slope: float, offset_m: float, first_m: float, last_m: float) -> tuple[float, float]:
    """Cut a stretch to where a line is above zero."""
    crossing_m = offset_m * (-1 / (slope + math.copysign(1e-9, slope)))
    if math.copysign(1.0, slope) > 0:
        return max(first_m, crossing_m), last_m
    return first_m, min(last_m, crossing_m)


@per_drone
def note_look(
    layer: Grid, chart: Chart, window: Window, motion: Any, place: Any, sensor: Any, aim: Aim, range_m: float
) -> None:
    """Take in the part of a reading that is head-on to one of the axes, if any is. It must not have voted yet."""
    look = in_map(aim, motion, place)
    x, y, is_second = nearest_axis(place, look.x, look.y)
    off_deg = math.degrees(math.asin(min(max(x * look.y - y * look.x, -1.0), 1.0)))
    right_deg = max(off_deg - sensor.spread_deg / 2, -sensor.glass_deg)
    left_deg = min(off_deg + sensor.spread_deg / 2, sensor.glass_deg)
    if right_deg >= left_deg or not (x or y):
        return
    right, left = math.tan(math.radians(right_deg)), math.tan(math.radians(left_deg))
    surely = math.tan(math.radians(sensor.glass_deg - _AXIS_ERROR_DEG))
    clear_m = bands_of(sensor, range_m).sure_m - FINE_M
    has_echo = range_m < sensor.sight_m
    # Slanted looks have cleared where it is from, or else what it would hide if it were opaque.
    is_from_open_space = has_echo and (
        _are_arcs_clear(window, sensor, aim, range_m, _ARC_DEPTHS_M)
        or _are_arcs_clear(window, sensor, aim, range_m, _BEHIND_DEPTHS_M)
    )
    echo_m = range_m + FINE_M if is_from_open_space or (has_echo and math.fabs(off_deg) < _CENTRAL_DEG) else -1.0

    most_echoes = _MOST_ECHOES if sensor.cone_deg else _MOST_RAY_ECHOES
    end_m = max(clear_m, echo_m + _DEPTH_M)
    end_x_m, end_y_m = look.x_m + end_m * x, look.y_m + end_m * y
    half_m = max(left, -right) * end_m + _SLACK_M
    west, east = index_of(min(look.x_m, end_x_m - half_m), CELL_M), index_of(max(look.x_m, end_x_m + half_m), CELL_M)
    south, north = index_of(min(look.y_m, end_y_m - half_m), CELL_M), index_of(max(look.y_m, end_y_m + half_m), CELL_M)
    for row in range(south, north + 1):
        # Only between the look's two edges, which is a small part of the box if the axes are slanted.
        north_m = centre_of(row) - look.y_m
        first_m, last_m = centre_of(west) - look.x_m, centre_of(east) - look.x_m
        first_m, last_m = _above_zero(-y - right * x, north_m * (x - right * y) + 2 * _SLACK_M, first_m, last_m)
        first_m, last_m = _above_zero(y + left * x, north_m * (left * y - x) + 2 * _SLACK_M, first_m, last_m)
        for column in range(index_of(look.x_m + first_m, CELL_M), index_of(look.x_m + last_m, CELL_M) + 1):
            east_m = centre_of(column) - look.x_m
            along_m, left_m = east_m * x + north_m * y, north_m * x - east_m * y
            is_in_look = (right * along_m - _SLACK_M < left_m) & (left_m < left * along_m + _SLACK_M)
            is_surely_in_look = (max(right, -surely) * along_m < left_m) & (left_m < min(left, surely) * along_m)
            if (math.fabs(along_m - echo_m) < _DEPTH_M) & is_in_look:
                x_m, y_m = from_drone(place, column, row)
                if is_from_open_space or not is_clear(evidence_near(window, motion.x_m + x_m, motion.y_m + y_m)):
                    _note_echo(layer, row * layer.stride + column, range_m < sensor.close_m, is_second, most_echoes)
            elif (along_m < clear_m) & is_surely_in_look:
                at = row * layer.stride + column
                # A look along a pane may pass just beside it.
                if not has_echoed(layer, at) or (cell(layer, at) & _FACES_SECOND_AXIS != 0) == is_second:
                    _note_gap(layer, chart, at, along_m < sensor.close_m, _LOOKED_THROUGH)


@inlined
def _is_clear_round(window: Window, x_m: float, y_m: float) -> bool:
    for up in range(-2, 3):
        for across in range(-2, 3):
            if not is_clear(evidence_near(window, x_m + across * _APART_M / 2, y_m + up * _APART_M / 2)):
                return False
    return True


@inlined
def _is_beside_opaque(layer: Grid, at: int) -> bool:
    opaque = 0
    for up in range(-_OPAQUE_CELLS, _OPAQUE_CELLS + 1):
        half = _OPAQUE_CELLS - (abs(up) == _OPAQUE_CELLS)  # a square, less its corners
        opaque |= matches(layer, at + up * layer.stride - half, 2 * half + 1, _OPAQUE, _OPAQUE)
    return opaque != 0


@inlined
def _unchecked_m(layer: Grid, start: Aim, is_close: bool) -> float:
    """How far a pane could run from a cell: to something opaque, or to a look that is as good as the echo's."""
    for step in range(1, int(_NARROWEST_M / FINE_M) + 1):
        x_m, y_m = start.x_m + step * FINE_M * start.x, start.y_m + step * FINE_M * start.y
        found = cell(layer, address_at(layer, x_m, y_m))
        if found & _OPAQUE or (found < 0 and (found & _CLOSE or not is_close)):
            return (step - 1) * FINE_M
    return _NARROWEST_M


@inlined
def _has_room(layer: Grid, place: Any, x_m: float, y_m: float, is_close: bool) -> bool:
    """For a pane along either axis, since an echo may be from its edge."""
    for x, y in ((place.axis_x, place.axis_y), (-place.axis_y, place.axis_x)):
        room_m = _unchecked_m(layer, Aim(x_m, y_m, x, y), is_close)
        room_m += _unchecked_m(layer, Aim(x_m, y_m, -x, -y), is_close)
        if room_m >= _NARROWEST_M:
            return True
    return False


@inlined
def _tell_shield(sectors: Records, place: Any, x_m: float, y_m: float) -> None:
    east_m, north_m = to_local(place, x_m - place.x_m, y_m - place.y_m)
    nearer = max(1 - _MARGIN_M / (length(east_m, north_m) + 1e-9), 0.5)
    note_obstacle(sectors, nearer * east_m, nearer * north_m)


@inlined
def _run_on(sectors: Records, layer: Grid, place: Any, x_m: float, y_m: float, found: int) -> None:
    """From a cell of glass, both ways along its pane."""
    x, y = (place.axis_x, place.axis_y) if found & _FACES_SECOND_AXIS else (-place.axis_y, place.axis_x)
    for way in (-1.0, 1.0):
        run_on_m = _unchecked_m(layer, Aim(x_m, y_m, way * x, way * y), found & _CLOSE != 0)
        for step in range(1, int(run_on_m / FINE_M + 0.5) + 1):
            _tell_shield(sectors, place, x_m + way * step * FINE_M * x, y_m + way * step * FINE_M * y)


@per_drone
def _judge_echo(
    sectors: Records, layer: Grid, chart: Chart, window: Window, motion: Any, place: Any, column: int, row: int
) -> None:
    """Whether a cell that has echoed is glass. Once it is seen through from close by, it is no dark wall."""
    at = row * layer.stride + column
    x_m, y_m = from_drone(place, column, row)
    found = cell(layer, at)
    is_mapped = cell(chart.grid, at) & GLASS != 0
    evidence = evidence_near(window, motion.x_m + x_m, motion.y_m + y_m)
    if not (is_mapped or is_clear(evidence)):
        return
    east_m, north_m = centre_of(column), centre_of(row)
    echoes = found // _ECHO
    is_close = found & _CLOSE != 0
    if _is_beside_opaque(layer, at) or not (
        echoes > _MOST_ECHOES or _has_room(layer, place, east_m, north_m, is_close)
    ):
        set_flags(chart, at, 0, GLASS)
    elif is_mapped or _is_clear_round(window, motion.x_m + x_m, motion.y_m + y_m):
        set_flags(chart, at, GLASS * is_seen_closely(evidence), 0)
        _tell_shield(sectors, place, east_m, north_m)
        _run_on(sectors, layer, place, east_m, north_m, found)
    elif echoes > 1:  # what is solid beside it may be its own arc, drawn too far off
        _tell_shield(sectors, place, east_m, north_m)


@per_drone
def look_for_glass(
    sectors: Records, layer: Grid, chart: Chart, radius_m: float, window: Window, motion: Any, place: Any
) -> None:
    """After the shield's own look round."""
    middle_column, middle_row = index_of(place.x_m, CELL_M), index_of(place.y_m, CELL_M)
    under = int(radius_m / CELL_M) + 1
    for row in range(middle_row - under, middle_row + under + 1):
        for column in range(middle_column - under, middle_column + under + 1):
            if (centre_of(column) - place.x_m) ** 2 + (centre_of(row) - place.y_m) ** 2 < radius_m**2:
                _note_gap(layer, chart, row * layer.stride + column, True, _FLOWN_THROUGH)
    for up in range(-_NEAR_CELLS, _NEAR_CELLS + 1):
        row, west = middle_row + up, middle_column - _NEAR_CELLS
        echoes = _echoes_in_run(layer, row * layer.stride + west, 2 * _NEAR_CELLS + 1)
        while echoes:
            east, echoes = pop_lowest(echoes)
            if up**2 + (east - _NEAR_CELLS) ** 2 <= _NEAR_CELLS**2:
                _judge_echo(sectors, layer, chart, window, motion, place, west + east, row)
