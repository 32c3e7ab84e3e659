"""What the failure tests ask of a simulated vehicle and its building.

Each `*_rig.py` beside this file has `RIGS`: by name, a function that takes a floor plan and a seed and returns a `Rig`.
One that needs a firmware skips its test when that firmware's environment variable is not set.
"""

import os
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol

from coverdrone.core.drone_file import DroneFile

SEEDS = range(int(os.environ.get("COVERDRONE_REPEATS", "1")))


class Truth(NamedTuple):
    place: complex  # in metres, on the plan
    velocity: complex
    height_m: float
    motors_run: bool
    crash: str  # in words, or ""


class Rig(Protocol):
    """It is also the flight's clock. The world moves on while something sleeps on it, with or without a link."""

    url: str
    drone: DroneFile
    origin_deg: tuple[float, float] | None
    falls_when_abandoned: bool  # its firmware cuts the motors when the setpoints stop, and cannot land by itself

    def now_s(self) -> float: ...

    def sleep_until(self, moment_s: float) -> None: ...

    def truth(self) -> Truth: ...

    def orders_since(self, moment_s: float) -> list:
        """All that has reached the vehicle since then and could arm it, move it or change its settings."""

    def cut_uplink(self) -> None:
        """Nothing more from the flight reaches the vehicle, which is all that it can tell of kill -9."""

    def stop_ranges(self) -> None:
        """The level sensors fail, as this vehicle would show it."""

    def drain_battery(self) -> None:
        """For good, to under a reserve of 20%, but not so far that its own failsafe acts at once."""

    def lose_position(self) -> None: ...

    def take_over(self) -> None:
        """A human takes it, and holds it still."""

    def close(self) -> None: ...


def all_rigs():
    modules = (import_module(f"tests.vehicles.{path.stem}") for path in sorted(Path(__file__).parent.glob("*_rig.py")))
    return {name: make for module in modules for name, make in module.RIGS.items()}
