"""The pilot at work on a vehicle: a reading from the one, a setpoint from the other, and that setpoint sent."""

import cmath
import math
from dataclasses import astuple

from coverdrone.core.drone import TICK_S, FlightDrone, lag_gain
from coverdrone.core.reading import Reading, Setpoint
from coverdrone.missions.endings import Ending
from coverdrone.missions.flight_log import Tick
from coverdrone.missions.shielded_pilot import ShieldedPilot
from coverdrone.vehicles.vehicle import Vehicle

_HEIGHT_GAIN_PER_S = 1.0  # well below the vehicle's own vertical loop
_MOST_CLIMB_MPS = 0.3
_PROMPT_S = 0.05  # a round trip that the shield's tick of delay already allows for
_HALVING_S = 0.35  # about the body's lag: that much more delay doubles the distance in which it stops


def acting_heading_deg(last_deg: float, now_deg: float, setpoint: Setpoint, drone: FlightDrone) -> float:
    """A pilot means its setpoint for the heading of the next tick, which the flight rules put here."""
    rate_dps = math.remainder(now_deg - last_deg, 360) / TICK_S
    return now_deg + (rate_dps + lag_gain(drone.lag_s) * (setpoint.yaw_rate_dps - rate_dps)) * TICK_S


class ControlLoop:
    def __init__(self, vehicle: Vehicle, pilot: ShieldedPilot, altitude_m: float) -> None:
        self._vehicle = vehicle
        self._altitude_m = altitude_m
        # Asked for more than it can follow, a body answers late, and the shield would swing it ever wider.
        self._agile_share = min(vehicle.agile_speed_mps() / pilot.settings.drone.speed_mps, 1.0)
        self._heading_deg = 0.0
        self.pilot = pilot
        self.in_pilot = False

    def _speed_share(self, round_trip_s: float) -> float:
        """The shield allows for one tick of delay. Any more is made up for by flying slower."""
        return self._agile_share * _HALVING_S / (_HALVING_S + max(round_trip_s - _PROMPT_S, 0))

    def ask_pilot(self, time_s: float, time_left_s: float = math.inf) -> Tick:
        """A pilot that is flown slowly is told that it has so much the less time."""
        reading = self._vehicle.reading(time_s)
        time_left_s = round(time_left_s * self._speed_share(self._vehicle.state.round_trip_s), 1)
        try:
            self.in_pilot = True
            setpoint = self.pilot.act(reading, time_left_s)
            if not all(map(math.isfinite, astuple(setpoint))):
                raise ValueError(f"it asked for {setpoint}")
        except Exception as error:
            raise Ending("pilot error", f"the pilot failed: {type(error).__name__}: {error}") from error
        finally:
            self.in_pilot = False
        return Tick(reading, setpoint, self.pilot.pose, time_left_s)

    def send(self, reading: Reading, setpoint: Setpoint) -> None:
        state = self._vehicle.state
        acting_deg = acting_heading_deg(self._heading_deg, reading.heading_deg, setpoint, self.pilot.settings.drone)
        velocity = complex(setpoint.forward_mps, setpoint.left_mps) * cmath.exp(1j * math.radians(acting_deg))
        velocity *= self._speed_share(state.slowest_round_trip_s)
        climb_mps = _HEIGHT_GAIN_PER_S * (self._altitude_m - state.height_m)
        climb_mps = min(max(climb_mps, -_MOST_CLIMB_MPS), _MOST_CLIMB_MPS)
        self._vehicle.move(velocity.real, velocity.imag, climb_mps, setpoint.yaw_rate_dps)
        self._vehicle.point_servo(setpoint.servo_deg)
        self._heading_deg = reading.heading_deg
