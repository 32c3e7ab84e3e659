"""From a reading to a setpoint. A flight and its replay both go through this, and through nothing else."""

from typing import Any, cast

from coverdrone.core.reading import Reading, Setpoint
from coverdrone.core.zones import Fence
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.health import is_blind
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.pilots.flight import FlightFrontier
from coverdrone.pilots.own import OwnPilot
from coverdrone.pilots.pilot import Pilot

_WARM_UP_TICKS = 60


class Steering:
    """One flight of a pilot, behind the shield and inside the fence."""

    def __init__(self, pilot: Pilot[Any], fence: Fence, seed: int) -> None:
        self.pilot, self.fence = pilot.behind_shield(), fence
        self.pilot.reset(seed)

    @property
    def computer(self) -> FlightComputer:
        """What the drone believes. Its map has the fence in it as walls."""
        return cast(FlightComputer, self.pilot.computer)

    @property
    def is_blind(self) -> bool:
        return is_blind(self.computer.state, 0)

    def act(self, reading: Reading) -> Setpoint:
        setpoint: Setpoint = self.pilot.act(self.fence.as_walls(reading, self.pilot.settings.drone))
        return setpoint


def warm_up(pilot: Pilot[Any], fence: Fence) -> None:
    """Compile on the floor whatever a flight will need. A user's own pilot is never shown a made-up reading."""
    settings: FlightSettings = pilot.settings
    stand_in = FlightFrontier("warm-up", settings) if isinstance(pilot, OwnPilot) else pilot
    steering, sensors = Steering(stand_in, fence, 0), len(settings.drone.sensor_names)
    for tick in range(_WARM_UP_TICKS):
        steering.act(Reading((1.0 + tick / 1000,) * sensors, 90.0, 0.0, 0.0, 9.0 * tick, tick / 10))
    is_blind(steering.computer.state, 0)
