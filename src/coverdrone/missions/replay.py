"""Fly a log's readings again, and work out what the flight saw and covered. Points are from the take-off point."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.reading import HEADING_DEG, X_M, Y_M, Setpoint
from coverdrone.missions.closest_approach import Approach, closest_approach
from coverdrone.missions.flight_log import FlightLog, logged_pilot
from coverdrone.missions.sensed_floor import SensedFloor, sensed_floor
from coverdrone.missions.shielded_pilot import ShieldedPilot
from coverdrone.pilots.flight import FlightFrontier

_WIDEST_M = 700  # the widest fence, with room for the odometry's drift
_ROUNDING = 1e-6  # another processor's sines may differ in their last bits
_SERVO_TICKS = 15  # a flight blanks a sensor while its servo turns, which is no fault
_SUSPECT_TICKS = 100  # a sensor may lie for a while before it is caught


class Difference(NamedTuple):
    tick: int  # from 0
    logged: Setpoint
    replayed: Setpoint


class Outage(NamedTuple):
    """A time for which the drone had set a sensor aside."""

    sensor: str
    first_tick: int
    last_tick: int
    cause: str


@dataclass(frozen=True)
class Debrief:
    log: FlightLog
    readings: NDArray[np.float64]  # a row for each tick
    poses: NDArray[np.float64]  # and the estimate of x_m, y_m and heading_deg, in the map's frame
    difference: Difference | None  # the first, if the log is from this onboard code
    floor: SensedFloor
    outages: list[Outage]
    closest: Approach | None


def readings_of(log: FlightLog) -> NDArray[np.float64]:
    """A row for each tick. A log that cannot be flown again is refused."""
    if not log.ticks:
        last_words = f"; its last event is: {log.events[-1].text}" if log.events else ""
        raise InputError(f"{log.path}: it ends before the pilot's first tick{last_words}")
    readings = np.array([tick.reading.as_row() for tick in log.ticks])
    if np.ptp(readings[:, [X_M, Y_M]], axis=0).max() > _WIDEST_M:
        raise InputError(f"{log.path}: its path spans more than {_WIDEST_M} m, which no fence allows")
    return readings


def mapper_for(log: FlightLog, changes: dict[str, Any]) -> ShieldedPilot:
    """It gives the map and the path, and needs neither the log's pilot nor the code that flew."""
    settings = log.header.settings.changed({"drone.endurance_s": 0} | changes)
    return ShieldedPilot(FlightFrontier("mapper", settings), None, 0)


def debrief(log: FlightLog, pilot: Any = None) -> Debrief:
    """`pilot` stands in for the log's own."""
    readings = readings_of(log)
    header = log.header
    is_checked = not header.why_unrepeatable
    flier = ShieldedPilot(logged_pilot(log, pilot), header.fence, header.seed) if is_checked else mapper_for(log, {})
    difference = None
    poses = []
    causes = []
    for number, (reading, logged, _, time_left_s, _) in enumerate(log.ticks):
        try:
            replayed = flier.act(reading, time_left_s)
        except InputError as error:
            raise InputError(f"{log.path}: at {reading.time_s:.1f} s, {error}") from None
        if (
            is_checked
            and not difference
            and not np.allclose(logged.as_row(), replayed.as_row(), rtol=0, atol=_ROUNDING)
        ):
            difference = Difference(number, logged, replayed)
        poses.append(flier.pose)
        causes.append(flier.computer.why_set_aside())
    landing = next((number for number, tick in enumerate(log.ticks) if tick.setpoint.land), len(log.ticks))
    drone = header.settings.drone
    path_m = np.array(poses)[:, :2]
    floor = sensed_floor(flier.computer.known_map(), drone, path_m, landing * header.armed, header.fence)
    outages = _outages(causes, drone)
    placed = readings.copy()
    placed[:, [X_M, Y_M, HEADING_DEG]] = poses
    closest = closest_approach(placed, _trusted(len(readings), outages, drone), drone)
    return Debrief(log, readings, np.array(poses), difference, floor, outages, closest)


def _outages(causes: list[list[str]], drone: FlightDrone) -> list[Outage]:
    """Each has the cause that began it."""
    outages = []
    for sensor, own in zip(drone.sensor_list, zip(*causes, strict=True), strict=True):
        for aside, run in groupby(enumerate(own), key=lambda each: bool(each[1])):
            ticks = [tick for tick, _ in run]
            if aside and (not sensor.on_servo or len(ticks) > _SERVO_TICKS):
                outages.append(Outage(sensor.name, ticks[0], ticks[-1], own[ticks[0]]))
    return sorted(outages, key=lambda outage: outage.first_tick)


def _trusted(ticks: int, outages: list[Outage], drone: FlightDrone) -> NDArray[np.bool_]:
    """(ticks, sensors)"""
    names = drone.sensor_names
    trusted = np.ones((ticks, len(names)), bool)
    for outage in outages:
        trusted[max(outage.first_tick - _SUSPECT_TICKS, 0) : outage.last_tick + 1, names.index(outage.sensor)] = False
    return trusted
