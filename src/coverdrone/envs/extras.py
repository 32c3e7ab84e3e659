"""What an environment adds to its observation on request. It all comes from the drone's own computer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from coverdrone.core.grid import FRACTION_BITS, VISITED
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, X_M, Y_M
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight import mapping
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.lab import cells
from coverdrone.onboard.lab.observation import INVALID
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.rules import AnyComputer, AnySettings

Drones = slice | NDArray[np.int64]

_FARTHEST_M = 10_000
_WINDOW_CELLS = 64


class OwnMap(NamedTuple):
    """All that a drone has mapped, in the frame of its pose. Masks are indexed [y, x], from `origin_m`."""

    origin_m: tuple[float, float]
    covered: NDArray[np.bool_]
    obstacles: NDArray[np.bool_]
    free: NDArray[np.bool_]


class Extra(NamedTuple):
    space: Callable[[AnySettings], Box]
    read: Callable[[AnyComputer, Drones], NDArray[Any]]


def own_map(computer: AnyComputer, i: int) -> OwnMap:
    box = computer.boxes[i]
    rows, columns = np.arange(box["south"] - 1, box["north"] + 2), np.arange(box["west"] - 1, box["east"] + 2)
    flags = computer.state.maps[i].take(rows[:, None] * computer.layout["stride"] + columns, mode="wrap")
    return OwnMap((float(columns[0] * CELL_M), float(rows[0] * CELL_M)), *(flags & _layer_flags(computer) > 0))


def _layer_flags(computer: AnyComputer) -> NDArray[Any]:
    flies = isinstance(computer, FlightComputer)
    flags = (VISITED, mapping.OBSTACLE, mapping.FREE) if flies else (VISITED, cells.OBSTACLE, cells.SEEN)
    return np.array(flags, computer.state.maps.dtype)[:, None, None]


def _reaches_m(settings: AnySettings) -> NDArray[np.float32]:
    if isinstance(settings, LabSettings):
        drone = settings.drone
        return np.array([drone.tof_reach_m] * len(drone.tof_angles_deg) + [drone.luna_reach_m], np.float32)
    return np.array([sensor.reach_m for sensor in settings.drone.sensor_list], np.float32)


def _ranges_space(settings: AnySettings) -> Box:
    reaches_m = _reaches_m(settings)
    return Box(np.full_like(reaches_m, INVALID), reaches_m)


def _ranges(computer: AnyComputer, drones: Drones) -> NDArray[np.float32]:
    ranges_m = np.minimum(computer.state.readings[drones, RANGES_M:], _reaches_m(computer.settings), dtype=np.float32)
    return np.where(ranges_m >= 0, ranges_m, INVALID)


def _pose_space(settings: AnySettings) -> Box:
    low, high = [-_FARTHEST_M, -_FARTHEST_M, 0, 0, 0], [_FARTHEST_M, _FARTHEST_M, 360, 180, 360]
    return Box(np.array(low, np.float32), np.array(high, np.float32))


def _pose(computer: AnyComputer, drones: Drones) -> NDArray[np.float32]:
    """x_m, y_m, heading_deg, servo_deg, and the course_deg that features and actions are counted from."""
    pose = computer.state.readings[drones][:, [X_M, Y_M, HEADING_DEG, SERVO_DEG, HEADING_DEG]]
    if isinstance(computer, FlightComputer):
        estimates = computer.state.estimator.estimates[drones]
        pose[:, 0], pose[:, 1], pose[:, 2] = estimates["x_m"], estimates["y_m"], estimates["heading_deg"] % 360
        pose[:, 4] = computer.state.stages["control"]["course"][drones] * (360 / COURSES)
    return pose.astype(np.float32)


def _window_space(settings: AnySettings) -> Box:
    return Box(0, 255, (3, _WINDOW_CELLS, _WINDOW_CELLS), np.uint8)


def _window(computer: AnyComputer, drones: Drones) -> NDArray[np.uint8]:
    """The layers of `OwnMap` round each drone, whose cell is at [32, 32]."""
    maps, boxes = computer.state.maps, computer.boxes[drones]
    if isinstance(computer, FlightComputer):
        place = computer.state.stages["place"][drones]
        middles = np.floor(np.array([place["y_m"], place["x_m"]]) / CELL_M).astype(np.int64)
    else:
        middles = np.array([boxes["y"], boxes["x"]]) >> FRACTION_BITS
    rows, columns = middles[..., None] + np.arange(-_WINDOW_CELLS // 2, _WINDOW_CELLS // 2)
    slots = (rows[:, :, None] * computer.layout["stride"] + columns[:, None]) & (maps.shape[1] - 1)
    flags = maps.ravel().take(slots + maps.shape[1] * np.arange(len(maps))[drones, None, None])
    # The map is a ring, so a cell far outside the box of known ones would show some other cell.
    flags *= ((boxes["south"][:, None] - 1 <= rows) & (rows <= boxes["north"][:, None] + 1))[:, :, None]
    flags *= ((boxes["west"][:, None] - 1 <= columns) & (columns <= boxes["east"][:, None] + 1))[:, None]
    return np.asarray((flags[:, None] & _layer_flags(computer) > 0) * np.uint8(255))


EXTRAS = {
    "ranges": Extra(_ranges_space, _ranges),
    "pose": Extra(_pose_space, _pose),
    "map": Extra(_window_space, _window),
}
