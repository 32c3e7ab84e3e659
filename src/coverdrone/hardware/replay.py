"""Fly a log's readings again, and work out what the flight saw and covered. Points are from the take-off point."""

from dataclasses import astuple, dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.reading import RANGES_M, X_M, Y_M, Setpoint
from coverdrone.core.zones import Fence
from coverdrone.hardware.flight_log import FlightLog, logged_steering
from coverdrone.hardware.sensed_floor import SensedFloor, sensed_floor
from coverdrone.hardware.steering import Steering
from coverdrone.onboard.flight.health import is_working
from coverdrone.pilots.flight import FlightFrontier

_NO_FENCE = Fence(radius_m=300)
_WIDEST_M = 200
_ROUNDING = 1e-6  # another processor's sines may differ in their last bits
_SERVO_TICKS = 15  # `fly` blanks the TF-Luna while its servo turns, which is no fault
_SUSPECT_TICKS = 100  # a sensor may lie for a while before it is caught


class Difference(NamedTuple):
    tick: int  # from 0
    logged: Setpoint
    replayed: Setpoint


class Spell(NamedTuple):
    """A time for which the drone had set a sensor aside."""

    sensor: str
    first_tick: int
    last_tick: int
    cause: str


class Approach(NamedTuple):
    gap_m: float  # from the body's edge
    tick: int
    sensor: str


@dataclass(frozen=True)
class Debrief:
    log: FlightLog
    readings: NDArray[np.float64]  # a row for each tick
    difference: Difference | None  # the first
    floor: SensedFloor
    spells: list[Spell]
    closest: Approach | None


def debrief(log: FlightLog, pilot: str | None = None) -> Debrief:
    """`pilot` stands in for the log's own."""
    if not log.ticks:
        last_words = f"; its last event is: {log.events[-1].text}" if log.events else ""
        raise InputError(f"{log.path}: it ends before the pilot's first tick{last_words}")
    readings, settings = np.array([tick.reading.as_row() for tick in log.ticks]), log.header.settings
    path_m = readings[:, [X_M, Y_M]]
    if np.ptp(path_m, axis=0).max() > _WIDEST_M:
        raise InputError(f"{log.path}: its path spans more than {_WIDEST_M} m, the most that is replayed")
    # The pilot's map has the fence in it as walls, so a second computer draws one from the real ranges alone.
    steering, surveyor = logged_steering(log, pilot), Steering(FlightFrontier("survey", settings), _NO_FENCE, 0)
    difference, causes = None, []
    for number, (reading, logged) in enumerate(log.ticks):
        try:
            replayed = steering.act(reading)
            surveyor.act(reading)
        except InputError as error:
            raise InputError(f"{log.path}: at {reading.time_s:.1f} s, {error}") from None
        if not difference and not np.allclose(astuple(logged), astuple(replayed), rtol=0, atol=_ROUNDING):
            difference = Difference(number, logged, replayed)
        causes.append([_why_set_aside(health) for health in steering.computer.state.health[0]])
    landing = next((number for number, tick in enumerate(log.ticks) if tick.setpoint.land), len(log.ticks))
    floor = sensed_floor(surveyor.computer, path_m, landing * log.header.armed, log.header.fence)
    spells = _spells(causes, settings.drone)
    return Debrief(log, readings, difference, floor, spells, _closest(readings, spells, settings.drone))


def _why_set_aside(health: Any) -> str:
    if is_working(health):
        return ""
    if health["silent_ticks"] > health["repeats"] and (health["trusted"] or health["silent_ticks"] > 1):
        return "no valid readings"
    return "frozen" if health["trusted"] else "contradicted the other sensors"


def _spells(causes: list[list[str]], drone: FlightDrone) -> list[Spell]:
    """Each has the cause that began it."""
    spells = []
    for name, own in zip(drone.sensor_names, zip(*causes, strict=True), strict=True):
        for aside, run in groupby(enumerate(own), key=lambda each: bool(each[1])):
            ticks = [tick for tick, _ in run]
            if aside and (name != "luna" or len(ticks) > _SERVO_TICKS):
                spells.append(Spell(name, ticks[0], ticks[-1], own[ticks[0]]))
    return sorted(spells, key=lambda spell: spell.first_tick)


def _closest(readings: NDArray[np.float64], spells: list[Spell], drone: FlightDrone) -> Approach | None:
    """By the ToF, each as the median of three ticks, so that one wild reading is no approach."""
    ranges_m = readings[:, RANGES_M : RANGES_M + len(drone.tof_angles_deg)].copy()
    for spell in spells:
        if spell.sensor != "luna":
            suspect = slice(max(spell.first_tick - _SUSPECT_TICKS, 0), spell.last_tick + 1)
            ranges_m[suspect, drone.sensor_names.index(spell.sensor)] = np.inf
    ranges_m = ndimage.median_filter(np.where(ranges_m > 0, ranges_m, np.inf), size=(3, 1), mode="mirror")
    tick, number = np.unravel_index(ranges_m.argmin(), ranges_m.shape)
    gap_m = float(ranges_m[tick, number] + drone.tof_mount_m - drone.radius_m)
    return Approach(gap_m, int(tick), drone.sensor_names[number]) if np.isfinite(gap_m) else None
