"""From a reading to a setpoint. A flight and its replay both go through this, and through nothing else."""

import cmath
import math
from dataclasses import replace
from typing import Any, NamedTuple, cast

from coverdrone.core.reading import Reading, Setpoint
from coverdrone.core.rigid import Rigid
from coverdrone.core.zones import Fence
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.control import acting_heading_deg
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.pilots.flight import FlightFrontier
from coverdrone.pilots.own import OwnPilot
from coverdrone.pilots.pilot import Pilot

_WARM_UP_TICKS = 60  # past the first turn of the body, and into planning


class Pose(NamedTuple):
    x_m: float
    y_m: float
    heading_deg: float


class VehiclePilot:
    """One flight of a pilot, as a vehicle needs it. Its clock starts at its first reading."""

    def __init__(self, pilot: Any, home: Pose) -> None:
        self.pilot = pilot
        self.settings: FlightSettings = pilot.settings
        self.home = self.pose = home
        """`pose` is its estimate, at the last reading."""
        self._odometry = Pose(0, 0, 0)
        self._first_s: float | None = None

    @property
    def computer(self) -> FlightComputer:
        return cast(FlightComputer, self.pilot.computer)

    def act(self, reading: Reading, time_left_s: float = math.inf) -> Setpoint:
        """`time_left_s` is how soon it must be down."""
        self._first_s = reading.time_s if self._first_s is None else self._first_s
        reading = replace(reading, time_s=round(reading.time_s - self._first_s, 3))
        self.computer.tell_time_left(time_left_s)
        setpoint: Setpoint = self.pilot.act(reading)
        self._odometry = Pose(reading.x_m, reading.y_m, reading.heading_deg)
        self.pose = self._estimate()
        return setpoint

    def _estimate(self) -> Pose:
        return Pose(*self.pilot.pose)

    def velocity_of(self, setpoint: Setpoint) -> complex:
        """In the odometry's frame. A setpoint is meant for the heading of the tick after the last reading."""
        state = self.computer.state
        motion = state.stages["motion"][0]
        acting_deg = acting_heading_deg(state.params["control"][0], motion, float(setpoint.yaw_rate_dps))
        heading_deg = self._odometry.heading_deg + acting_deg - float(motion["heading_deg"])
        return complex(setpoint.forward_mps, setpoint.left_mps) * cmath.exp(1j * math.radians(heading_deg))

    def corrected(self, odometry: Pose) -> Pose:
        """Its estimate, carried on by however the odometry has moved since the last reading."""
        correction = Rigid.of_pose(*self.pose) @ Rigid.of_pose(*self._odometry).inverse
        return Pose(*(correction @ Rigid.of_pose(*odometry)).pose)


class ShieldedPilot(VehiclePilot):
    """A lone pilot, behind the shield and inside the fence."""

    def __init__(self, pilot: Pilot[Any], fence: Fence | None, seed: int) -> None:
        super().__init__(pilot.with_settings({"fence": fence}).behind_shield(), Pose(0, 0, 0))
        self.pilot.reset(seed)


def warm_up(pilot: Pilot[Any], fence: Fence) -> None:
    """Compile on the floor whatever a flight will need."""
    feed_made_up_readings(ShieldedPilot(stand_in_for(pilot), fence, 0))


def stand_in_for(pilot: Pilot[Any]) -> Pilot[Any]:
    """A user's own pilot is never shown a made-up reading."""
    settings: FlightSettings = pilot.settings
    return FlightFrontier("warm-up", settings) if isinstance(pilot, OwnPilot) else pilot


def feed_made_up_readings(pilot: VehiclePilot) -> None:
    sensors = len(pilot.settings.drone.sensor_names)
    for tick in range(_WARM_UP_TICKS):
        reading = Reading((1.0 + tick / 1000,) * sensors, 90.0, 0.0, 0.0, 9.0 * tick, tick / 10)
        pilot.velocity_of(pilot.act(reading))
