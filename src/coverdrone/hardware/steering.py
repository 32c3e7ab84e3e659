"""From a reading to a setpoint. A flight and its replay both go through this, and through nothing else."""

from typing import Any

from coverdrone.core.reading import Reading, Setpoint
from coverdrone.hardware.fence import Fence
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.pilots.pilot import Pilot


class Steering:
    """One flight of a pilot, behind the shield and inside the fence."""

    def __init__(self, pilot: Pilot[Any], fence: Fence, seed: int) -> None:
        self.pilot, self.fence = pilot.behind_shield(), fence
        self.pilot.reset(seed)

    @property
    def computer(self) -> FlightComputer:
        """What the drone believes. Its map has the fence in it as walls."""
        return self.pilot._flight[0]  # type: ignore[index, return-value]

    def act(self, reading: Reading) -> Setpoint:
        setpoint: Setpoint = self.pilot.act(self.fence.as_walls(reading, self.pilot.settings.drone))
        return setpoint
