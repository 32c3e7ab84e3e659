"""What an environment adds to its observation on request. It all comes from the drone's own computer."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from coverdrone.core.numeric import Floats
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.core.units import CELL_M
from coverdrone.onboard.lab.observation import INVALID
from coverdrone.onboard.lookup import Ints
from coverdrone.onboard.rules import AnyComputer, AnySettings
from coverdrone.parts.bridges import BRIDGES, FREE, VISITED, WALL, Bridge

_FARTHEST_M = 10_000
_WINDOW_CELLS = 64
_WINDOW = np.arange(-_WINDOW_CELLS // 2, _WINDOW_CELLS // 2)


class OwnMap(NamedTuple):
    """All that a drone has mapped, in the frame of its pose. Masks are indexed [y, x], from `origin_m`."""

    origin_m: tuple[float, float]
    covered: NDArray[np.bool_]
    obstacles: NDArray[np.bool_]
    free: NDArray[np.bool_]


class Extra(NamedTuple):
    space: Callable[[AnySettings], Box]
    read: Callable[[Bridge, Ints], NDArray[Any]]


def read_extras(names: Sequence[str], computer: AnyComputer, drones: slice) -> dict[str, NDArray[Any]]:
    return {name: EXTRAS[name].read(_bridge(computer), np.arange(len(computer.boxes))[drones]) for name in names}


def own_map(computer: AnyComputer, i: int) -> OwnMap:
    box = computer.boxes[i]
    rows, columns = np.arange(box["south"] - 1, box["north"] + 2), np.arange(box["west"] - 1, box["east"] + 2)
    (layers,) = _layers(_bridge(computer), np.array([i]), np.full((2, 1), CELL_M / 2), rows, columns)
    return OwnMap((float(columns[0] * CELL_M), float(rows[0] * CELL_M)), *layers)


def _bridge(computer: AnyComputer) -> Bridge:
    return BRIDGES[computer.settings.rules](computer)


def _layers(bridge: Bridge, drones: Ints, places_m: Floats, rows: Ints, columns: Ints) -> NDArray[np.bool_]:
    """Those of `OwnMap`, for these rows and columns of cells from each drone's place in `places_m`, which is (2, n)."""
    poses = np.vstack([places_m, np.zeros(len(drones))])
    offsets = np.array(np.meshgrid(columns, rows), float).reshape(2, 1, -1)
    kinds = bridge.look_up(drones, poses, offsets).reshape(len(drones), len(rows), len(columns))
    return np.stack([kinds == VISITED, kinds == WALL, (kinds == VISITED) | (kinds == FREE)], axis=1)


def _ranges_space(settings: AnySettings) -> Box:
    reaches_m = np.array(settings.drone.reaches_m, np.float32)
    return Box(np.full_like(reaches_m, INVALID), reaches_m)


def _ranges(bridge: Bridge, drones: Ints) -> NDArray[np.float32]:
    computer = bridge.computer
    ranges_m = np.minimum(
        computer.state.readings[drones, RANGES_M:], computer.settings.drone.reaches_m, dtype=np.float32
    )
    return np.where(ranges_m >= 0, ranges_m, INVALID)


def _pose_space(settings: AnySettings) -> Box:
    low, high = [-_FARTHEST_M, -_FARTHEST_M, 0, 0, 0], [_FARTHEST_M, _FARTHEST_M, 360, 180, 360]
    return Box(np.array(low, np.float32), np.array(high, np.float32))


def _pose(bridge: Bridge, drones: Ints) -> NDArray[np.float32]:
    x_m, y_m, heading_deg = (each[drones] for each in bridge.pose())
    servo_deg = bridge.computer.state.readings[drones, SERVO_DEG]
    return np.stack([x_m, y_m, heading_deg % 360, servo_deg, bridge.course_deg(drones)], axis=1, dtype=np.float32)


def _window_space(settings: AnySettings) -> Box:
    return Box(0, 255, (3, _WINDOW_CELLS, _WINDOW_CELLS), np.uint8)


def _window(bridge: Bridge, drones: Ints) -> NDArray[np.uint8]:
    places_m = np.array([each[drones] for each in bridge.pose()[:2]])
    return _layers(bridge, drones, places_m, _WINDOW, _WINDOW).view(np.uint8) * np.uint8(255)


EXTRAS = {
    "ranges": Extra(_ranges_space, _ranges),
    "pose": Extra(_pose_space, _pose),
    "map": Extra(_window_space, _window),
}
