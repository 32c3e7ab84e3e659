"""The modes and the failsafes that a Crazyflie's firmware lacks: a take-off, a landing, and when to begin one."""

import math
from enum import Enum, auto

from coverdrone.core.numeric import clamped
from coverdrone.vehicles.crazyflie.dead_man import SHORTEST_LANDING_S
from coverdrone.vehicles.crazyflie.link import Link
from coverdrone.vehicles.crazyflie.takeover import STILL_DPS, WATCHED_S, Takeover
from coverdrone.vehicles.crazyflie.telemetry import Supervisor, Telemetry

ALOFT_M = 0.15
"""Higher than the downward range reads on the floor."""
_CLIMB_MPS = 0.5  # enough to lift a heavy drone off before the controller's integral has grown
_CLIMB_GAIN_PER_S = 2.0  # that of the firmware's own height loop
_RUNAWAY_MPS = 0.25  # of climb that the estimator does not see; cut then, it rises to under 0.2 m
_CLEARANCE_SHARE = 0.7  # of the altitude, so that a dive off furniture ends over half way up
_DUCKING_M = 0.4  # a ceiling so near matters more
_DESCENT_MPS = 0.3  # on average: the planner starts and ends gently
_FLOOR_M = -0.05  # the body lags the plan, and the motors stop when the plan ends
_HOVER = 0, 0, 0, STILL_DPS


class Mode(Enum):
    IDLE = auto()
    ARMED = auto()
    TAKE_OFF = auto()
    FLY = auto()
    LAND = auto()
    CUT = auto()
    """The motors are being stopped."""
    LET_GO = auto()
    """Somebody else has it."""


class Control:
    def __init__(self, link: Link, telemetry: Telemetry) -> None:
        self._link = link
        self._telemetry = telemetry
        self._takeover = Takeover()
        self._altitude_m = self._yaw_rate_dps = 0.0
        self._has_flown = False
        self._unproven = set(telemetry.proof.unproven)
        self.mode = Mode.IDLE
        self.proving_dps = 0.0
        """At which it turns on the spot, while a sensor has yet to prove itself with an echo."""
        self.lost_sense = ""
        self.messages: list[str] = []
        telemetry.on_yaw_rate_held = self._watch_for_takeover

    @property
    def is_armed(self) -> bool:
        """Most Crazyflies call themselves armed from the moment that they are switched on."""
        is_starting = self.mode in (Mode.ARMED, Mode.TAKE_OFF) and not self._has_flown
        return self._telemetry.is_flying or (is_starting and Supervisor.CAN_FLY in self._telemetry.supervisor)

    @property
    def _is_steering(self) -> bool:
        return self.mode in (Mode.TAKE_OFF, Mode.FLY)

    def arm(self) -> None:
        self.mode = Mode.ARMED
        self._link.set_armed(True)

    def take_off(self, altitude_m: float) -> None:
        self.mode = Mode.TAKE_OFF
        self._altitude_m = altitude_m

    def move(self, velocity: complex, climb_mps: float, yaw_rate_dps: float) -> None:
        """Off the far edge of furniture it dives by as much as that is high, so it sinks only so far toward it."""
        if not self._is_steering:
            return
        self.mode = Mode.FLY
        if climb_mps < 0 and not self._telemetry.up_m < _DUCKING_M:
            climb_mps = min(max(climb_mps, self._climb_to_mps(_CLEARANCE_SHARE * self._altitude_m)), 0)
        if self._telemetry.proof.must_look_round and (velocity or yaw_rate_dps):  # a hover stays one
            velocity = 0j
            yaw_rate_dps = math.copysign(self.proving_dps, self._yaw_rate_dps)
        self._yaw_rate_dps = yaw_rate_dps
        self._steer(velocity, climb_mps, yaw_rate_dps)

    def land(self) -> None:
        """By the firmware's planner, which anybody's setpoints overrule."""
        if self._is_steering or self.mode is Mode.ARMED:
            self.mode = Mode.LAND
            self._link.wire.land()

    def update(self) -> None:
        """Once a tick, after its telemetry."""
        telemetry = self._telemetry
        console = self._link.take_console_lines()
        if self.mode is not Mode.IDLE:  # before that it is the backlog from when the firmware started
            self.messages += console
        if self._is_steering:
            self._has_flown |= telemetry.is_flying
            self._watch()
        if self.mode is Mode.TAKE_OFF:
            self._steer(0j, self._climb_to_mps(self._altitude_m), self.proving_dps * bool(telemetry.proof.unproven))
        elif self.mode is Mode.CUT and telemetry.is_flying:
            self._link.stop_motors()

    def _watch(self) -> None:
        telemetry = self._telemetry
        is_running_away = not telemetry.has_flow_focus and telemetry.climb.unseen_mps > _RUNAWAY_MPS
        if self._link.wire.is_landing:
            self._change_to(Mode.LAND, "the setpoints stopped for too long, so it was landed")
        elif self._takeover.has_happened:
            self.mode = Mode.LET_GO
            self._link.wire.let_go()
        elif self._has_flown and not telemetry.is_flying:
            self._change_to(Mode.IDLE, f"its motors were cut at {telemetry.height_m:.1f} m")
            self._link.wire.let_go()
        elif self.mode is Mode.TAKE_OFF and is_running_away:
            # The controller would add thrust until it met the ceiling, and could not land either.
            self.lost_sense = "it is rising but its downward range is not: uncover that sensor"
            self._change_to(Mode.CUT, self.lost_sense)
        elif self._has_flown and telemetry.lost_sense:
            self.lost_sense = telemetry.lost_sense
            self.messages.append(self.lost_sense)
            self.land()
        unproven = set(telemetry.proof.unproven)
        for side in sorted(unproven - self._unproven):
            self.messages.append(f"range.{side} has no echo where the others do, so it is not believed")
        self._unproven = unproven

    def _change_to(self, mode: Mode, why: str) -> None:
        self.mode = mode
        self.messages.append(why)

    def _watch_for_takeover(self, held_dps: float) -> None:
        link = self._link
        is_ours = self._is_steering and self._telemetry.is_flying and not link.wire.is_landing
        self._takeover.note(held_dps, is_ours and link.has_been_heard_for(WATCHED_S))

    def _climb_to_mps(self, height_m: float) -> float:
        return clamped(_CLIMB_GAIN_PER_S * (height_m - self._telemetry.height_m), _CLIMB_MPS)

    def _steer(self, velocity: complex, climb_mps: float, yaw_rate_dps: float) -> None:
        setpoint = velocity.real, velocity.imag, climb_mps, self._takeover.signed(yaw_rate_dps)
        landing_s = max((self._telemetry.height_m - _FLOOR_M) / _DESCENT_MPS, SHORTEST_LANDING_S)
        self._link.wire.steer(self._link.steering(setpoint, _HOVER, _FLOOR_M, landing_s))
