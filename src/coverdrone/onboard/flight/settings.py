"""The settings that a pilot flies with under the flight rules."""

from typing import Literal

from pydantic import Field

from coverdrone.core.drone import FlightDrone
from coverdrone.core.settings import Settings
from coverdrone.core.zones import Fence

VERSIONS = {"flight memory": 1, "flight observation": 1, "flight controller": 1}
COURSES = 24
COURSE_FEATURES = ("near_new", "near_edges", "near_rim", "far_new", "length", "distant_new")
MOTION_FEATURES = 6


class Shield(Settings):
    margin_m: float = Field(default=0.09, ge=0.02, le=0.5)
    comfort_m: float = Field(default=0.14, ge=0, le=0.5)


class FlightSettings(Settings):
    rules: Literal["flight"] = "flight"
    drone: FlightDrone = FlightDrone()
    shield: Shield = Shield()
    fence: Fence | None = None
    decision_ticks: int = Field(default=4, ge=1, le=10)
    patience_ticks: int = Field(default=20, ge=1)

    def blocks(self) -> dict[str, slice]:
        """Where each group of features lies in the observation."""
        blocks = {name: slice(n * COURSES, (n + 1) * COURSES) for n, name in enumerate(COURSE_FEATURES)}
        return blocks | {"motion": slice(len(blocks) * COURSES, len(blocks) * COURSES + MOTION_FEATURES)}
