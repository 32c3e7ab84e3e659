"""The pilot at work on a vehicle: a reading from the one, a setpoint from the other, and that setpoint sent."""

import math

from coverdrone.core.numeric import clamped
from coverdrone.core.reading import Setpoint
from coverdrone.missions.endings import Ending
from coverdrone.missions.flight_log import Tick
from coverdrone.missions.shielded_pilot import VehiclePilot
from coverdrone.vehicles.vehicle import Vehicle

_HEIGHT_GAIN_PER_S = 1.0  # well below the vehicle's own vertical loop
_MOST_CLIMB_MPS = 0.3
_PROMPT_S = 0.05  # a round trip that the shield's tick of delay already allows for
_HALVING_S = 0.35  # about the body's lag: that much more delay doubles the distance in which it stops


class ControlLoop:
    def __init__(self, vehicle: Vehicle, pilot: VehiclePilot) -> None:
        self._vehicle = vehicle
        # Asked for more than it can follow, a body answers late, and the shield would swing it ever wider.
        self._agile_share = min(vehicle.agile_speed_mps() / pilot.settings.drone.speed_mps, 1.0)
        self.sent_velocity = 0j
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
            if not all(map(math.isfinite, setpoint.as_row())):
                raise ValueError(f"it asked for {setpoint}")
        except Exception as error:
            raise Ending("pilot error", f"the pilot failed: {type(error).__name__}: {error}") from error
        finally:
            self.in_pilot = False
        return Tick(reading, setpoint, self.pilot.pose, time_left_s)

    def hover(self) -> None:
        self.sent_velocity = 0j
        self._vehicle.move()

    def send(self, setpoint: Setpoint, climb_m: float) -> None:
        """`climb_m` is how much higher the drone should be."""
        velocity = self.pilot.velocity_of(setpoint) * self._speed_share(self._vehicle.state.slowest_round_trip_s)
        climb_mps = clamped(_HEIGHT_GAIN_PER_S * climb_m, _MOST_CLIMB_MPS)
        self._vehicle.move(velocity.real, velocity.imag, climb_mps, setpoint.yaw_rate_dps)
        self._vehicle.point_servo(setpoint.servo_deg)
        self.sent_velocity = velocity
