"""The pilot interface. Every shipped pilot decides for a batch, and `act` is a batch of one."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.reading import HEADING_DEG, RANGES_M, X_M, Y_M, Reading
from coverdrone.onboard.flight.computer import FlightComputer, stage_params
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.flight.sight import sight_table
from coverdrone.onboard.rules import AnyComputer, AnySettings, build_computer

FlownWith = TypeVar("FlownWith", bound=AnySettings)
Decide = Callable[[NDArray[np.int64]], NDArray[np.int64]]
"""Given the drones that are still flying, returns an option for every drone of the batch."""

_FARTHEST_M = 1e7
_FIRST_ROOM_CELLS = 3900  # growing a map takes longer than a tick, and a page that is never touched costs nothing


class Pilot(ABC, Generic[FlownWith]):
    """Call `reset` before a flight, then `act` once a tick."""

    knows_map = False
    turns_for_free = False
    flies_batches = True
    label = ""  # what tables and plots call it, if not its name

    def __init__(self, name: str, settings: FlownWith) -> None:
        self.name = name
        self.settings = settings
        self._flight: tuple[AnyComputer, Decide] | None = None

    @abstractmethod
    def take_control(self, computer: Any, seeds: Sequence[int]) -> Decide:
        """Begin one flight for each seed."""

    def with_settings(self, changes: dict[str, Any]) -> Self:
        pilot = copy.copy(self)
        pilot.settings = cast(FlownWith, self.settings.changed(changes))
        pilot._flight = None
        if isinstance(settings := pilot.settings, FlightSettings):
            stage_params(settings, sight_table(settings.drone))  # which refuses a drone that cannot be flown safely
        return pilot

    def behind_shield(self) -> "Pilot[Any]":
        """This pilot as a vehicle flies it. Only a user's own, or a bare policy, is scored without the shield."""
        return self

    @property
    def own_actions(self) -> list[str]:
        """The names of the user's own actions that it chooses among."""
        return [part.name for part in self.settings.own("action")]

    @property
    def computer(self) -> AnyComputer:
        """The onboard computer of the flight that `act` is flying."""
        return self._under_way()[0]

    @property
    def pose(self) -> tuple[float, float, float]:
        """After `act`: its best estimate of x_m, y_m and heading_deg, in the frame of the odometry's first reading."""
        computer = self.computer
        if isinstance(computer, FlightComputer):
            return computer.pose
        x_m, y_m, heading_deg = computer.state.readings[0, [X_M, Y_M, HEADING_DEG]].tolist()
        return x_m, y_m, heading_deg

    def _under_way(self) -> tuple[AnyComputer, Decide]:
        if self._flight is None:
            self.reset()
        assert self._flight is not None
        return self._flight

    def reset(self, seed: int = 0) -> None:
        if self.knows_map:
            raise InputError(f"{self.name} needs the true map, so it can be scored and shown but not fed readings")
        computer = build_computer(self.settings, drones=1)
        computer.make_room(_FIRST_ROOM_CELLS * isinstance(computer, FlightComputer))
        computer.restart(0)
        self._flight = computer, self.take_control(computer, [seed])

    def act(self, reading: Reading) -> Any:
        """One of the eight actions under lab rules, or a `Move` of the user's own. A `Setpoint` under flight rules."""
        computer, decide = self._under_way()
        _check(reading, sensors=computer.state.readings.shape[1] - RANGES_M)
        computer.state.readings[0] = reading.as_row()
        computer.state.readings[0, HEADING_DEG] %= 360
        computer.make_room(computer.span_with(reading.x_m, reading.y_m))
        option = 0
        if computer.perceive(0):
            computer.make_room()
            option = decide(_FIRST)[0]
        return computer.command(0, option)


_FIRST = np.zeros(1, np.int64)


def _check(reading: Reading, sensors: int) -> None:
    if len(reading.ranges_m) != sensors:
        raise InputError(f"this pilot's drone has {sensors} ranges, and the reading has {len(reading.ranges_m)}")
    if not (abs(reading.x_m) < _FARTHEST_M and abs(reading.y_m) < _FARTHEST_M and math.isfinite(reading.heading_deg)):
        raise InputError(f"the pose ({reading.x_m} m, {reading.y_m} m, {reading.heading_deg}°) is not a place")
    if not math.isfinite(reading.time_s):
        raise InputError(f"the time {reading.time_s} s is not a moment")
