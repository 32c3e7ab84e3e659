"""What a part is shown of some drones: only what each knows from its own readings."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coverdrone.core.numeric import Floats
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.core.units import CELL_M
from coverdrone.onboard.lookup import Ints, measure_room
from coverdrone.parts.bridges import Bridge

NOTES = 16
MOST_ROOM_CELLS = 64


class Drones:
    """Each array has a row for each drone, and is a copy, made when it is asked for."""

    __slots__ = ("_all_notes", "_blocks", "_bridge", "_notes", "_rows")

    def __init__(self, bridge: Bridge, rows: Ints, blocks: dict[str, slice], all_notes: Floats) -> None:
        self._bridge = bridge
        self._rows = rows
        self._blocks = blocks
        self._all_notes = all_notes
        self._notes: Floats | None = None

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def ranges_m(self) -> Floats:
        """(drones, sensors), as in a `Reading`: `inf` is nothing within reach, and `nan` no valid reading."""
        return self._readings[self._rows, RANGES_M:]

    @property
    def servo_deg(self) -> Floats:
        return self._readings[:, SERVO_DEG][self._rows]

    @property
    def x_m(self) -> Floats:
        return self._bridge.pose()[0][self._rows]

    @property
    def y_m(self) -> Floats:
        return self._bridge.pose()[1][self._rows]

    @property
    def heading_deg(self) -> Floats:
        return self._bridge.pose()[2][self._rows] % 360

    @property
    def course_deg(self) -> Floats:
        """Which way is ahead. Under the lab rules that is the heading. In flight the body spins, and this does not."""
        return self._bridge.course_deg(self._rows)

    @property
    def ticks(self) -> Ints:
        """Since take-off."""
        return self._bridge.computer.boxes["ticks"][self._rows] - 1  # type: ignore[no-any-return]

    @property
    def idle_ticks(self) -> Ints:
        """Since it last covered new floor."""
        return self._bridge.idle_ticks()[self._rows]

    @property
    def notes(self) -> Floats:
        """(drones, `NOTES`). They are 0 at take-off, and what a part writes into them is kept."""
        if self._notes is None:
            self._notes = self._all_notes[self._rows]
        return self._notes

    def block(self, name: str) -> NDArray[np.float32]:
        """A shipped block of the observation that is switched on, as (drones, numbers)."""
        if name not in self._blocks:
            raise ValueError(f"no block {name!r} is switched on: there are {', '.join(self._blocks) or 'none'}")
        return self._bridge.computer.state.observations[self._rows, self._blocks[name]]  # type: ignore[no-any-return]

    def cells(self, ahead: ArrayLike, left: ArrayLike = 0) -> NDArray[np.int8]:
        """What its map holds this many cells ahead and to the left, as (drones, *the shape of those two)."""
        offsets = np.empty((2, *np.broadcast(ahead, left).shape))
        offsets[0], offsets[1] = ahead, left
        kinds = self._bridge.look_up(self._rows, self._poses(), offsets.reshape(2, 1, offsets[0].size))
        return kinds.reshape(len(self), *offsets.shape[1:])

    def cells_at(self, x_m: ArrayLike, y_m: ArrayLike) -> NDArray[np.int8]:
        """What its map holds at these points, whose first axis is the drones."""
        points = np.array(np.broadcast_arrays(x_m, y_m), float, order="C") / CELL_M
        if points.shape[1:2] != (len(self),):
            raise ValueError(f"cells_at takes a row for each of the {len(self)} drones, not {points.shape[1:]}")
        kinds = self._bridge.look_up(self._rows, np.zeros((3, len(self))), points.reshape(2, len(self), -1))
        return kinds.reshape(points.shape[1:])

    def room(self, bearing_deg: ArrayLike = 0) -> Ints:
        """How many cells it could fly on each bearing, to the left of ahead, as (drones, *the bearings' shape).

        Only known walls stop the count, and `MOST_ROOM_CELLS`.
        """
        computer = self._bridge.computer
        bearings_deg = np.array(bearing_deg, float, order="C")
        if not np.isfinite(bearings_deg).all():
            raise ValueError("room takes finite bearings")
        out = np.empty((len(self), bearings_deg.size), np.int64)
        layout = computer.state.maps, computer.layout["stride"][0]
        measure_room(*layout, self._rows, self._poses(), bearings_deg.reshape(-1), MOST_ROOM_CELLS, out)
        return out.reshape(len(self), *bearings_deg.shape)

    @property
    def _readings(self) -> Floats:
        return self._bridge.computer.state.readings  # type: ignore[no-any-return]

    def _poses(self) -> Floats:
        x_m, y_m, _ = self._bridge.pose()
        return np.array([x_m[self._rows], y_m[self._rows], self.course_deg])


class ActingDrones(Drones):
    """The drones that began an action together. All stay in view until it is over for the last of them."""

    __slots__ = ("_going",)

    def __init__(self, bridge: Bridge, rows: Ints, blocks: dict[str, slice], all_notes: Floats) -> None:
        super().__init__(bridge, rows, blocks, all_notes)
        self._going = np.ones(len(rows), bool)

    def stop(self, where: ArrayLike) -> None:
        """End the action for these drones: they carry out none of the commands that follow."""
        where = np.asarray(where)
        if where.dtype != bool or where.shape not in ((), (len(self),)):
            raise ValueError(f"stop takes True or False for each of the {len(self)} drones")
        self._going &= ~where


def keep_notes(drones: Drones, picked: Any = slice(None)) -> None:
    if drones._notes is not None:
        drones._all_notes[drones._rows[picked]] = drones._notes[picked]
