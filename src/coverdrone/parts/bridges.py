"""Between a user's parts and the onboard computer of each family of rules: what they may read, and may command."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core import grid
from coverdrone.core.actions import SWEEP, Move
from coverdrone.core.numeric import Floats
from coverdrone.core.reading import HEADING_DEG, X_M, Y_M, Setpoint
from coverdrone.onboard.flight import control, mapping
from coverdrone.onboard.flight.mission import EXPLORING
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.lab import cells, options
from coverdrone.onboard.lab.controller import encode_moves
from coverdrone.onboard.lookup import Ints, look_up_cells

UNKNOWN, FREE, VISITED, WALL = range(4)
"""What a drone's own map says of a cell. A `FREE` cell has been seen, and is still to be covered."""
TRAVEL = options.TRAVEL
"""The command, under any rules, to go on along the route to the nearest floor that is still to be covered."""


class Course(NamedTuple):
    """In flight: hold a course for one decision's ticks, behind the shield, as the shipped options do."""

    turn_deg: Any = 0  # to the left of the present course


def _kinds(values: int, free: int, wall: int) -> NDArray[np.int8]:
    flags = np.arange(values)
    signs = [flags & wall > 0, flags & grid.VISITED > 0, flags & free > 0]
    return np.select(signs, [WALL, VISITED, FREE], UNKNOWN).astype(np.int8)


def _columns(fields: Any, members: int, picked: NDArray[np.bool_]) -> Floats:
    """A row for each field, which is a number or has one for each member, and a column for each that is picked."""
    values = np.empty((len(fields), members))
    for row, field in enumerate(fields):
        if field is None or np.shape(field) not in ((), (members,)):
            raise ValueError(f"a command takes one number, or one for each of the {members} drones, not {field!r:.40}")
        values[row] = field
    return values.compress(picked, axis=1)


class Bridge(ABC):
    """Every array has a row for each drone of the batch, and is the computer's own, so a part is given copies."""

    kinds: NDArray[np.int8]
    standstill: Any

    def __init__(self, computer: Any) -> None:
        self.computer = computer

    @abstractmethod
    def pose(self) -> tuple[Floats, Floats, Floats]:
        """x_m, y_m and heading_deg, in the map's frame."""

    @abstractmethod
    def course_deg(self, drones: Ints) -> Floats: ...

    @abstractmethod
    def idle_ticks(self) -> Ints: ...

    def look_up(self, drones: Ints, poses: Floats, offsets: Floats) -> NDArray[np.int8]:
        """(drones, offsets): the kind of cell at each offset from each pose, by the drone's own map."""
        computer = self.computer
        kinds = np.empty((len(drones), offsets.shape[2]), np.int8)
        layout = computer.state.maps, computer.layout["stride"][0], computer.boxes
        look_up_cells(*layout, drones, poses, offsets, self.kinds, kinds)
        return kinds

    def may_begin(self, drones: Ints) -> Any:
        """Which of them may choose one of the user's actions."""
        return True

    def may_go_on(self, drones: Ints) -> Any:
        return True

    @abstractmethod
    def options(self, command: Any, drones: Ints, picked: NDArray[np.bool_]) -> Any:
        """The kernel's option for each of the `drones` that is `picked`. A bad command raises an error."""


class LabBridge(Bridge):
    kinds = _kinds(2**8, cells.SEEN, grid.BLOCKED)
    standstill = Move()

    def pose(self) -> tuple[Floats, Floats, Floats]:
        readings = self.computer.state.readings
        return readings[:, X_M], readings[:, Y_M], readings[:, HEADING_DEG]

    def course_deg(self, drones: Ints) -> Floats:
        return self.pose()[2][drones]

    def idle_ticks(self) -> Ints:
        return self.computer.boxes["idle_ticks"]  # type: ignore[no-any-return]

    def options(self, command: Any, drones: Ints, picked: NDArray[np.bool_]) -> Any:
        if isinstance(command, Move):
            fields = _columns(command, len(drones), picked)
            codes = np.empty(fields.shape[1], np.int64)
            if not encode_moves(fields, self.computer.settings.lab.sweep_moves, codes):
                raise ValueError("a Move with nan in it, or an infinite angle")
            return codes
        if np.asarray(command).dtype.kind in "iu" and not isinstance(command, tuple | list):
            (numbers,) = _columns([command], len(drones), picked)
            if numbers.min() >= TRAVEL and numbers.max() <= SWEEP:
                return numbers
        raise ValueError(f"the lab rules take a Move, an action from 0 to 7 or TRAVEL, not {command!r:.60}")


class FlightBridge(Bridge):
    kinds = _kinds(2**16, mapping.FREE, mapping.OBSTACLE)
    standstill = Setpoint()

    def pose(self) -> tuple[Floats, Floats, Floats]:
        state = self.computer.state
        return state.stages["place"]["x_m"], state.stages["place"]["y_m"], state.estimator.estimates["heading_deg"]

    def course_deg(self, drones: Ints) -> Floats:
        return self.computer.state.stages["control"]["course"][drones] * (360 / COURSES)  # type: ignore[no-any-return]

    def idle_ticks(self) -> Ints:
        return self.computer.state.stages["mission"]["idle_ticks"]  # type: ignore[no-any-return]

    def may_begin(self, drones: Ints) -> Any:
        return self.computer.state.masks[drones, :COURSES].any(axis=1)

    def may_go_on(self, drones: Ints) -> Any:
        return self.computer.state.stages["mission"]["phase"][drones] == EXPLORING

    def options(self, command: Any, drones: Ints, picked: NDArray[np.bool_]) -> Any:
        if isinstance(command, int) and command == TRAVEL:
            return control.TRAVEL
        if not isinstance(command, Course | Setpoint):
            raise ValueError(f"the flight rules take a Course, a Setpoint or TRAVEL, not {command!r:.60}")
        fields = _columns(command if isinstance(command, Course) else command.as_row(), len(drones), picked)
        if not np.isfinite(fields).all():
            raise ValueError(f"a {type(command).__name__} with nan or inf in it")
        if isinstance(command, Course):
            return np.round(fields[0] % 360 * (COURSES / 360)) % COURSES
        self.computer.state.setpoints[drones[picked]] = fields.T
        return control.SHIELDED_SETPOINT


BRIDGES: dict[str, type[Bridge]] = {"lab": LabBridge, "flight": FlightBridge}
