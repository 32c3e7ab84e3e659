"""The pilot at work: a reading from the telemetry, a setpoint from the pilot, and that setpoint sent."""

import cmath
import math
from dataclasses import astuple, replace

from coverdrone.core.reading import Reading, Setpoint
from coverdrone.hardware.flying.copter import Copter
from coverdrone.hardware.flying.frames import TakeOffFrame, acting_heading_deg
from coverdrone.hardware.flying.orders import Ending
from coverdrone.hardware.flying.steadying import Steadying
from coverdrone.hardware.steering import Steering

_HEIGHT_GAIN, _MOST_CLIMB_MPS = 1.0, 0.3
_PROMPT_S, _HALVING_S = 0.05, 0.35


def speed_share(round_trip_s: float) -> float:
    """The shield allows for one tick of delay. Any more is made up for by flying slower."""
    return _HALVING_S / (_HALVING_S + max(round_trip_s - _PROMPT_S, 0))


class Helm:
    def __init__(self, copter: Copter, steering: Steering, frame: TakeOffFrame) -> None:
        self._copter, self.steering, self._frame = copter, steering, frame
        self._drone = steering.pilot.settings.drone
        self._steadying, self._heading_deg = Steadying(self._drone), 0.0
        self.thinking = False

    def think(self, time_s: float) -> tuple[Reading, Setpoint]:
        copter = self._copter
        reading = copter.telemetry.reading(copter.tick_s, self._frame, copter.servo.angle_deg, time_s)
        reading = self._steadying.steady(reading)
        if self._drone.has_luna and not copter.servo.has_arrived:
            reading = replace(reading, ranges_m=(*reading.ranges_m[:-1], math.nan))
        try:
            self.thinking = True
            setpoint = self.steering.act(reading)
            if not all(map(math.isfinite, astuple(setpoint))):
                raise ValueError(f"it asked for {setpoint}")
        except Exception as error:
            raise Ending("pilot error", f"the pilot failed: {type(error).__name__}: {error}") from error
        finally:
            self.thinking = False
        return reading, setpoint

    def send(self, reading: Reading, setpoint: Setpoint, too_high_m: float) -> None:
        copter, share = self._copter, speed_share(self._copter.parameters.slowest_round_trip_s)
        slowed = replace(setpoint, forward_mps=share * setpoint.forward_mps, left_mps=share * setpoint.left_mps)
        acting_deg = acting_heading_deg(self._heading_deg, reading.heading_deg, setpoint, self._drone)
        down_mps = min(max(_HEIGHT_GAIN * too_high_m, -_MOST_CLIMB_MPS), _MOST_CLIMB_MPS)
        copter.move(*self._frame.to_ned(slowed, acting_deg), down_mps)
        self._steadying.follow(complex(slowed.forward_mps, slowed.left_mps) * cmath.exp(1j * math.radians(acting_deg)))
        self._heading_deg = reading.heading_deg
        if self._drone.has_luna:
            copter.servo.point(setpoint.servo_deg)

    def hold(self) -> None:
        self._copter.move()
        self._steadying.follow(0j)
