"""One tick's ranges: each is examined by health, and the trusted ones vote in the evidence window."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.range_sensor import axis_of
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.onboard.flight.evidence import FINE_M, Window, weigh_cells, weigh_hit
from coverdrone.onboard.flight.health import (
    SEEN_THROUGH_CELLS,
    judge_cone,
    may_erase,
    take_range,
    usual_doubt,
)
from coverdrone.onboard.flight.watchdog import note_agreement, note_echo, note_excess, note_hit, shelters_walls
from coverdrone.onboard.flight.wedges import Aim, bands_of, excess_m, list_cells, survey

_WIDEST_HOLE_DEG = 45.0  # to each side of a fan's ray


class Ranging(NamedTuple):
    """One drone's sensors, and what examining them needs."""

    sensors: Records
    healths: Records
    usable: NDArray[np.bool_]  # whether each of this tick's ranges can be believed
    hits: NDArray[np.float64]  # the watchdog's
    cells: NDArray[np.uint32]  # scratch
    transitions: NDArray[np.int8]


@inlined
def aim_of(sensor: Any, motion: Any, servo_deg: float) -> Aim:
    x, y = axis_of(sensor, motion.sensed_cos, motion.sensed_sin, servo_deg)
    return Aim(motion.sensed_x_m + sensor.mount_m * x, motion.sensed_y_m + sensor.mount_m * y, x, y)


@inlined
def _range_across_hole(ranging: Ranging, ranges_m: NDArray[np.float64], number: int) -> float:
    """A fan has holes where a far wall is dark. A hole is taken to be as deep as its nearer side, or else 0."""
    depth_m, spread_deg = ranging.sensors[number].dark_reach_m, ranging.sensors[number].spread_deg
    for leftward in range(2):
        side = number
        width_deg = 0.0
        while not ranging.usable[side] and width_deg < _WIDEST_HOLE_DEG:
            side = ranging.sensors[side].left if leftward else ranging.sensors[side].right
            width_deg += spread_deg
        depth_m = min(depth_m, ranges_m[side] if ranging.usable[side] else 0.0)
    return float(depth_m)


@per_drone
def screen_ranges(ranging: Ranging, watchdog: Any, reading: NDArray[np.float64]) -> None:
    """Mark the ranges that are valid, fresh and from a trusted sensor as `usable`."""
    has_echo = False
    for number in range(len(ranging.sensors)):
        sensor, health, range_m = ranging.sensors[number], ranging.healths[number], reading[RANGES_M + number]
        is_aimed = not sensor.on_servo or 0 <= reading[SERVO_DEG] <= 180
        health.is_live = take_range(health, sensor, range_m) and is_aimed
        ranging.usable[number] = health.is_live and health.trusted and not health.repeats
        if ranging.usable[number] and sensor.spread_deg and range_m < math.inf:
            has_echo = True
            note_echo(watchdog, health, sensor, range_m)
    watchdog.no_echo_ticks = 0 if has_echo else watchdog.no_echo_ticks + 1


@inlined
def _weigh_wedges(ranging: Ranging, watchdog: Any, window: Window, motion: Any, reading: NDArray[np.float64]) -> None:
    usual = usual_doubt(ranging.healths)
    contradicted = False
    confirmed = False
    for number in range(len(ranging.sensors)):
        sensor, health, range_m = ranging.sensors[number], ranging.healths[number], reading[RANGES_M + number]
        is_usable = ranging.usable[number]
        if not sensor.spread_deg or (sensor.cone_deg and not health.is_live):
            continue
        if not (sensor.cone_deg or is_usable):
            range_m = _range_across_hole(ranging, reading[RANGES_M:], number)
            health.invalid_ticks *= not range_m  # a hole with good rays on both sides is no fault
        aim = aim_of(sensor, motion, reading[SERVO_DEG])
        cells = ranging.cells[: list_cells(window, sensor, aim, bands_of(sensor, range_m), ranging.cells)]
        found = survey(window, cells)
        if sensor.cone_deg:
            beyond_m = excess_m(window, sensor, aim, range_m)
            if not (watchdog.no_echo_ticks and beyond_m > 0):  # that is the whole ring's case
                judge_cone(health, sensor, found, range_m, beyond_m, usual)
            if not is_usable:
                continue
            note_excess(watchdog, beyond_m)
            sees_through = found.seen_through >= SEEN_THROUGH_CELLS
            contradicted |= sees_through
            confirmed |= found.solid_on_arc > 0 and not sees_through
        if not found.seen_through or (is_usable and may_erase(health, usual) and not shelters_walls(watchdog)):
            weigh_cells(window, cells, ranging.transitions[int(found.solid_on_arc > 0)])
    note_agreement(watchdog, contradicted, confirmed)


@inlined
def _note_nearest_echo(ranging: Ranging, watchdog: Any, motion: Any, reading: NDArray[np.float64]) -> None:
    """With no probe, only the ring's own last echoes can tell the watchdog that a wall is near."""
    nearest_m = x_m = y_m = math.inf
    for number in range(len(ranging.sensors)):
        if ranging.usable[number] and reading[RANGES_M + number] < nearest_m:
            nearest_m = reading[RANGES_M + number]
            aim = aim_of(ranging.sensors[number], motion, reading[SERVO_DEG])
            x_m, y_m = aim.x_m + nearest_m * aim.x, aim.y_m + nearest_m * aim.y
    note_hit(watchdog, ranging.hits, x_m, y_m)


@inlined
def _weigh_hits(
    ranging: Ranging, watchdog: Any, window: Window, evidence: Any, motion: Any, reading: NDArray[np.float64]
) -> None:
    has_probe = False
    for number in range(len(ranging.sensors)):
        sensor, range_m = ranging.sensors[number], reading[RANGES_M + number]
        is_probe = not sensor.spread_deg
        has_probe |= is_probe
        x_m = y_m = math.inf
        if not sensor.cone_deg and ranging.usable[number] and range_m <= sensor.reach_m:
            aim = aim_of(sensor, motion, reading[SERVO_DEG])
            x_m, y_m = aim.x_m + (range_m + FINE_M / 2) * aim.x, aim.y_m + (range_m + FINE_M / 2) * aim.y
            if is_probe or range_m < sensor.sight_m:
                weigh_hit(window, evidence, x_m, y_m, is_probe or range_m < sensor.close_m)
        if is_probe:
            note_hit(watchdog, ranging.hits, x_m, y_m)
    if not has_probe:
        _note_nearest_echo(ranging, watchdog, motion, reading)


@per_drone
def take_ranges(
    ranging: Ranging, watchdog: Any, window: Window, evidence: Any, motion: Any, reading: NDArray[np.float64]
) -> None:
    """After `screen_ranges`. The rays' hits come last, so that no wedge of this tick erases them."""
    _weigh_wedges(ranging, watchdog, window, motion, reading)
    _weigh_hits(ranging, watchdog, window, evidence, motion, reading)
