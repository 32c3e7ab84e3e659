"""Glass, which a sensor sees only head-on. Every slanted look passes through a pane, and would erase it.

So a head-on echo with open space behind it is kept as a *pane*: a stretch of line along one of the building's axes, in
the map's frame. Once slanted looks from close by have cleared it, it is no dark wall, and is written back into the
evidence window on every tick. It may run on past its echoes, until a head-on look gets through beside it. A head-on
look that gets through the pane itself shows that it was a person.
"""

import math
from typing import Any

from coverdrone.core.drone import TICK_S
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.plane import rotated
from coverdrone.onboard.flight.evidence import FINE_M, Window, evidence_near, hold_unclear, is_clear, is_seen_closely
from coverdrone.onboard.flight.motion import to_local, to_map
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.wedges import Aim, bands_of

PANES_KEPT = 48
_HEAD_ON_DEG = 6.5  # a sensor's own limit, less the error in the building's axes
_USUAL_WIDTH_M, _LEAST_WIDTH_M = 0.7, 0.6
_LEAST_RUN_ON_M = 0.35  # a spinning drone flies about so far between two looks along one axis
_SAME_LINE_M = 0.18  # a pane's thickness, and the error of a range
_SAME_PANE_M = 0.55  # between echoes
_SAME_RANGE_M = 0.12
_EDGE_M = 0.06  # how well the ends are known
_TRIM_M = 0.25
_ALL = False
_BEHIND_M = 0.2  # an echo, where a plain wall would hide the floor
_APART_M = 0.08  # from anything solid, which might have given the echo

PANE = one_row(
    echoes=0,  # 0 is an empty slot
    is_glass=False,
    is_bright=False,
    seen_s=0.0,
    # Points are measured along its unit normal, and across: along the pane, to the normal's left.
    x=0.0,
    y=0.0,
    offset_m=0.0,
    low_m=0.0,  # the stretch that has echoed
    high_m=0.0,
    low_end_m=-math.inf,  # where looks have got through
    high_end_m=math.inf,
)


def glass_params() -> Records:
    return one_row(
        usual_width_m=_USUAL_WIDTH_M,
        least_width_m=_LEAST_WIDTH_M,
        least_run_on_m=_LEAST_RUN_ON_M,
        head_on_cos=math.cos(math.radians(_HEAD_ON_DEG)),
        edge_m=_TRIM_M,
        all_lines=_ALL,
        apart_m=_APART_M,
        behind_m=_BEHIND_M,
    )


@inlined
def axis_along(params: Any, place: Any, x: float, y: float) -> tuple[float, float]:
    """The building's axis that a unit vector follows, or else zeros."""
    axis_x, axis_y = place.axis_x, place.axis_y
    for _ in range(4):
        if axis_x * x + axis_y * y > params.head_on_cos:
            return axis_x, axis_y
        axis_x, axis_y = -axis_y, axis_x
    return 0.0, 0.0


@inlined
def _crossing(pane: Any, look: Aim) -> tuple[float, float]:
    """How far along a look it meets the pane's line, and where across. A look at another angle never does."""
    facing = pane.x * look.x + pane.y * look.y
    if not pane.echoes or math.fabs(facing) < 0.9:
        return math.inf, 0.0
    distance_m = (pane.offset_m - pane.x * look.x_m - pane.y * look.y_m) / facing
    return distance_m, (look.y_m + distance_m * look.y) * pane.x - (look.x_m + distance_m * look.x) * pane.y


@inlined
def in_map(aim: Aim, motion: Any, place: Any) -> Aim:
    x_m, y_m = to_map(place, aim.x_m - motion.x_m, aim.y_m - motion.y_m)
    x, y = to_map(place, aim.x, aim.y)
    return Aim(place.x_m + x_m, place.y_m + y_m, x, y)


@inlined
def _look_through(panes: Records, params: Any, look: Aim, clear_m: float) -> None:
    for number in range(len(panes)):
        pane = panes[number]
        distance_m, across_m = _crossing(pane, look)
        if not 0 < distance_m < clear_m:
            continue
        if across_m < (pane.low_m + pane.high_m) / 2:
            pane.low_end_m = max(pane.low_end_m, across_m)
            pane.low_m = max(pane.low_m, across_m + params.edge_m)
        else:
            pane.high_end_m = min(pane.high_end_m, across_m)
            pane.high_m = min(pane.high_m, across_m - params.edge_m)
        if pane.high_m < pane.low_m or pane.high_end_m - pane.low_end_m < params.least_width_m:
            pane.echoes = 0


@inlined
def _worth_keeping(pane: Any) -> float:
    return float((pane.echoes > 0) * (pane.seen_s + 30 * pane.is_glass * min(pane.echoes, 10)))


@inlined
def _take_echo(
    panes: Records, look: Aim, axis_x: float, axis_y: float, range_m: float, time_s: float, is_bright: bool
) -> None:
    """Add it to the pane that it is from, or else make it one."""
    found, is_new = 0, True
    for number in range(len(panes)):
        pane = panes[number]
        distance_m, across_m = _crossing(pane, look)
        low_m = max(pane.low_m - _SAME_PANE_M, pane.low_end_m - 2 * _EDGE_M)
        high_m = min(pane.high_m + _SAME_PANE_M, pane.high_end_m + 2 * _EDGE_M)
        if low_m < across_m < high_m and math.fabs(distance_m - range_m) < _SAME_LINE_M:
            found, is_new = number, False
            break
        if _worth_keeping(pane) < _worth_keeping(panes[found]):
            found = number
    pane = panes[found]
    if is_new:
        pane.x, pane.y, pane.echoes, pane.is_glass = axis_x, axis_y, 0, False
        pane.is_bright = False
        pane.low_m = pane.high_end_m = math.inf
        pane.high_m = pane.low_end_m = -math.inf
    x_m, y_m = look.x_m + range_m * look.x, look.y_m + range_m * look.y
    pane.is_bright = is_bright
    pane.echoes, pane.seen_s = pane.echoes + 1, time_s
    pane.offset_m += (pane.x * x_m + pane.y * y_m - pane.offset_m) / min(pane.echoes, 4)
    pane.low_m = min(pane.low_m, y_m * pane.x - x_m * pane.y)
    pane.high_m = max(pane.high_m, y_m * pane.x - x_m * pane.y)


@per_drone
def look_for_glass(
    panes: Records, params: Any, window: Window, sensor: Any, health: Any, aim: Aim, motion: Any, place: Any
) -> None:
    """Take in a sensor's last range, which is usable."""
    range_m, look = health.last_m, in_map(aim, motion, place)
    axis_x, axis_y = axis_along(params, place, look.x, look.y)
    if axis_x or axis_y:
        _look_through(panes, params, look, min(bands_of(sensor, range_m).sure_m - FINE_M, sensor.close_m))
    if sensor.cone_deg:
        # A cone's echo may come from its edge. Three alike in a row, as it turns, come from the middle one's axis.
        if not math.fabs(health.step_m) + math.fabs(health.step_before_m) < _SAME_RANGE_M + 0.1 * range_m:
            return
        x, y = rotated(aim.x, aim.y, -motion.yaw_rate_dps * TICK_S)
        aim = Aim(aim.x_m - motion.x_mps * TICK_S, aim.y_m - motion.y_mps * TICK_S, x, y)
        range_m, look = range_m - health.step_m, in_map(aim, motion, place)
        axis_x, axis_y = axis_along(params, place, look.x, look.y)
    behind_m = range_m + params.behind_m
    if (axis_x or axis_y) and range_m < sensor.sight_m:
        is_open = is_clear(evidence_near(window, aim.x_m + behind_m * aim.x, aim.y_m + behind_m * aim.y))
        if is_open or params.all_lines:
            _take_echo(
                panes,
                look,
                axis_x,
                axis_y,
                range_m + FINE_M,
                motion.airborne_s,
                range_m > sensor.dark_reach_m + 0.1 and is_open,
            )


@inlined
def _is_seen_through(window: Window, params: Any, x_m: float, y_m: float, is_bright: bool) -> bool:
    """Whether a close look has cleared this point, and nothing solid is near it."""
    if not (is_bright or is_seen_closely(evidence_near(window, x_m, y_m))):
        return False
    for up in range(-2, 3):
        for across in range(-2, 3):
            if not is_clear(evidence_near(window, x_m + across * params.apart_m / 2, y_m + up * params.apart_m / 2)):
                return False
    return True


@per_drone
def draw_panes(panes: Records, params: Any, window: Window, motion: Any, place: Any) -> None:
    """After the ranges have voted: what has echoed is solid, and where a pane may run on is not clear."""
    reach_m = (window.side // 2 - 4) * FINE_M
    for number in range(len(panes)):
        pane = panes[number]
        ahead_m = pane.offset_m - pane.x * place.x_m - pane.y * place.y_m
        if not pane.echoes or math.fabs(ahead_m) > reach_m:
            continue
        x, y = to_local(place, pane.x, pane.y)
        beside_m, half_m = place.y_m * pane.x - place.x_m * pane.y, math.sqrt(reach_m**2 - ahead_m**2)
        run_on_m = max(params.usual_width_m - (pane.high_m - pane.low_m), params.least_run_on_m) * pane.is_glass
        across_m = max(pane.low_m - run_on_m, min(pane.low_end_m, pane.low_m), beside_m - half_m)
        end_m = min(pane.high_m + run_on_m, max(pane.high_end_m, pane.high_m), beside_m + half_m)
        while across_m <= end_m:
            left_m = across_m - beside_m
            x_m, y_m = motion.x_m + ahead_m * x - left_m * y, motion.y_m + ahead_m * y + left_m * x
            if not pane.is_glass:
                pane.is_glass = _is_seen_through(window, params, x_m, y_m, pane.is_bright)
            else:
                has_echoed = pane.low_m - FINE_M < across_m < pane.high_m + FINE_M
                for side in (-FINE_M / 2, FINE_M / 2):
                    hold_unclear(window, x_m + side * x, y_m + side * y, has_echoed)
            across_m += FINE_M * 0.7
