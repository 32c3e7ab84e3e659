"""What a flight is asked to do, and what it tells of itself on the way."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from coverdrone.core.drone import LEAST_ENDURANCE_S
from coverdrone.core.reading import Setpoint
from coverdrone.core.settings import Settings
from coverdrone.core.zones import Fence
from coverdrone.onboard.flight.computer import KnownMap
from coverdrone.vehicles.vehicle import USUAL_ALTITUDE_M, Check

LONGEST_FLIGHT_S = 7200


class Orders(Settings):
    log: Path | None = None
    arm: bool = False
    altitude_m: float = Field(default=USUAL_ALTITUDE_M, ge=0.3, le=10)
    fence: Fence = Fence()
    time_limit_s: float = Field(default=600, gt=0, le=LONGEST_FLIGHT_S)
    listen_s: float = Field(default=10, gt=0, le=LONGEST_FLIGHT_S)
    reserve_percent: float = Field(default=20, ge=0, le=90)
    origin_deg: tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]] | None = None
    seed: int = Field(default=0, ge=0, lt=2**64)
    range_delay_s: float = 0  # of the wiring, for the log
    changes: dict[str, Any] = Field(default_factory=dict)

    def usable_s(self, endurance_s: float) -> float:
        """Of a battery of this endurance, within the time limit."""
        return max(min(self.time_limit_s, self.above_reserve_s(endurance_s) or math.inf), LEAST_ENDURANCE_S)

    def above_reserve_s(self, endurance_s: float) -> float:
        """An endurance of 0 is unknown, and stays so."""
        return endurance_s and max(endurance_s * (1 - self.reserve_percent / 100), LEAST_ENDURANCE_S)


class Status(NamedTuple):
    """One tick of a flight. The pose is the pilot's estimate, and the time is the log's."""

    time_s: float
    doing: str
    x_m: float
    y_m: float
    height_m: float
    heading_deg: float
    battery_percent: float
    ranges_m: Sequence[float]
    setpoint: Setpoint
    drone: int | None = None  # in a team, counting from 1


class Watcher(NamedTuple):
    """What to call as a flight goes on. Each must return well within a tick."""

    on_checks: Callable[[list[Check]], None] = lambda checks: None
    on_event: Callable[[str], None] = lambda text: None
    on_status: Callable[[Status], None] = lambda status: None
    on_map: Callable[[KnownMap], None] | None = None  # once a second, in the frame of a `Status`
