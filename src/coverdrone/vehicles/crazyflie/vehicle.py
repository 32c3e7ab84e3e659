"""A Crazyflie as a `Vehicle`."""

import cmath
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from coverdrone.core.drone import TICK_S
from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.core.reading import Reading
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.vehicles.clock import Clock
from coverdrone.vehicles.crazyflie import checks
from coverdrone.vehicles.crazyflie.dead_man import SHORTEST_LANDING_S
from coverdrone.vehicles.crazyflie.link import Link
from coverdrone.vehicles.crazyflie.multiranger import Proof, Sweep
from coverdrone.vehicles.crazyflie.takeover import STILL_DPS, WATCHED_S, Takeover
from coverdrone.vehicles.crazyflie.telemetry import POSE, RANGES, STATUS, Supervisor, Telemetry
from coverdrone.vehicles.crazyflie.wire import Wire
from coverdrone.vehicles.vehicle import Check, Step, Vehicle, VehicleState

_POLL_S = 0.01
_STARTING_TICKS = 40  # for the gyro to calibrate, if it was switched on just now
_COUNTING_TICKS = 15
_BEHIND_S = 0.05  # between two poses, so that none is extrapolated
_SWEEP_BEHIND_S = 0.13  # a whole sweep has come by then
_RESET = "kalman.resetEstimation"
_SETTLING_POSES = 20  # a second's, after a reset
_MPS2_PER_DEG = math.radians(9.81)
_USUAL_GAIN = 25.0  # °/(m/s)
_MOST_TILT_DEG = 20.0
_CLIMB_MPS = 0.5
_CLIMB_GAIN_PER_S = 2.0
_AT_HEIGHT_M = 0.1
_ALOFT_M = 0.15
_FLOW_FOCUS_M = 0.08  # any lower the estimate drifts, so the place where it lands is the last one above that
_CLEARANCE_SHARE = 0.7  # of the altitude, so that the dive ends over half way up
_TABLE_M = 0.7
_DUCKING_M = 0.4  # a ceiling so near matters more
_RUNAWAY_MPS = 0.25
_LIFT_OFF_S = 2.5
_PROVING_TURNS = 1.5
_DESCENT_MPS = 0.3  # on average: the planner starts and ends gently
_FLOOR_M = -0.05  # the body lags the plan, and the motors stop when the plan ends
_LOADED_VOLTS = 3.0, 3.9  # of an empty cell and a full one, in flight
_LOW_VOLTS = 3.2  # the firmware's default
_LANDING = "LAND"


@contextmanager
def open_crazyflie(url: str, wire: Wire, drone: DroneFile, clock: Clock) -> Iterator[Vehicle]:
    with closing(wire):
        telemetry = Telemetry(drone, clock.now_s)
        link = Link(wire, clock)
        link.open(url)
        yield Crazyflie(link, telemetry, drone)


class Crazyflie(Vehicle):
    def __init__(self, link: Link, telemetry: Telemetry, drone: DroneFile) -> None:
        self._link = link
        self._telemetry = telemetry
        self._drone = drone
        self.clock = link.clock
        self.state = VehicleState(self.clock.now_s(), pose_age_s=math.inf)
        self._takeover = Takeover()
        self._origin = 0j
        self._axis_rad = self._clearance_m = 0.0
        self._is_armed = self._has_flown = self._is_steering = self._is_landing = self._is_proving = False
        self._take_off_m: float | None = None
        self._lost_sense = ""
        self._slowed_s = -math.inf
        self._unproven = telemetry.proof.unproven
        self._must_stop = False
        self._messages: list[str] = []
        telemetry.on_yaw_rate_asked = self._watch_for_takeover
        self._start_logging()

    def _start_logging(self) -> None:
        link = self._link
        telemetry = self._telemetry
        blocks = (POSE, telemetry.take_pose), (RANGES, telemetry.take_ranges), (STATUS, telemetry.take_status)
        if missing := [name for block, _ in blocks for name in block.needed if not link.can_log(name)]:
            raise InputError(f"the Crazyflie's firmware cannot log {', '.join(missing)}: flash a release of Bitcraze's")
        for block, take in blocks:
            link.start_logging([*block.needed, *block.optional], block.period_ms, take)

    def _listen_until(self, due_s: float) -> None:
        while True:
            self.clock.sleep_until(min(self.clock.now_s() + _POLL_S, due_s))
            self._link.poll()
            if self.clock.now_s() >= due_s - _POLL_S / 4:
                return

    def tick(self) -> None:
        """After a late tick the beat starts afresh, and does not hurry to catch up."""
        due_s = max(self.state.time_s + TICK_S, self.clock.now_s())
        self._link.ping()
        self._listen_until(due_s)
        if self._telemetry.heard_s > -math.inf and self._telemetry.offset.settle():
            self._slowed_s = due_s
        self._follow_the_flight()
        if self._must_stop and Supervisor.FLYING in self._telemetry.supervisor:
            self._link.stop_motors()
        self.state = self._state_at(due_s)
        self._messages = []
        if self._take_off_m is not None:
            climb_mps = _CLIMB_GAIN_PER_S * (self._take_off_m - self.state.height_m)
            yaw_rate_dps = self._drone.yaw_rate_dps * (self._is_proving and bool(self._telemetry.proof.unproven))
            self._steer(0j, min(max(climb_mps, -_CLIMB_MPS), _CLIMB_MPS), yaw_rate_dps)

    def _follow_the_flight(self) -> None:
        """The firmware has no failsafe that lands, so this is one."""
        telemetry = self._telemetry
        is_flying = Supervisor.FLYING in telemetry.supervisor
        console = self._link.take_console_lines()
        if self._is_armed:  # before that it is the backlog from when the firmware started
            self._messages += console
        if self._is_steering and (self._takeover.has_happened or (self._has_flown and not is_flying)):
            self._is_steering = False
            self._link.wire.let_go()
            if not is_flying and telemetry.height_m > _ALOFT_M:
                self._messages.append(f"its motors were cut at {telemetry.height_m:.1f} m")
        self._has_flown |= self._is_steering and is_flying
        if not (self._is_steering and is_flying) or self._is_landing:
            return
        if self._link.wire.is_landing:
            self._messages.append("the setpoints stopped for too long, so it is landing")
            self._is_landing = True
        elif self._take_off_m and telemetry.height_m < _FLOW_FOCUS_M and telemetry.climb.unseen_mps > _RUNAWAY_MPS:
            # The controller would add thrust until it met the ceiling, and could not land either.
            self._lost_sense = "it is rising but its downward range is not: uncover that sensor"
            self._messages.append(self._lost_sense)
            self._is_landing = self._must_stop = True
        elif telemetry.lost_sense:
            self._lost_sense = telemetry.lost_sense
            self._messages.append(self._lost_sense)
            self.land()
        else:
            self._tell_of(set(telemetry.proof.unproven) - set(self._unproven))
            self._unproven = telemetry.proof.unproven

    def _tell_of(self, silent: set[str]) -> None:
        self._messages += [f"range.{side} has no echo: it is dead, or no wall is in reach" for side in sorted(silent)]

    def _watch_for_takeover(self, held_dps: float) -> None:
        is_ours = self._is_steering and not self._is_landing and Supervisor.FLYING in self._telemetry.supervisor
        self._takeover.note(
            held_dps, is_ours and self._link.has_been_heard_for(WATCHED_S) and not self._link.wire.is_landing
        )

    def _battery_percent(self) -> float:
        """The firmware's own figure is for a cell at rest, and falls to nearly nothing under the motors' load."""
        values = self._telemetry.values
        if Supervisor.FLYING not in self._telemetry.supervisor:
            return values.get("pm.batteryLevel", math.nan)
        empty, full = _LOADED_VOLTS
        return min(max(100 * (values.get("pm.vbat", math.nan) - empty) / (full - empty), 0), 100)

    def _state_at(self, tick_s: float) -> VehicleState:
        telemetry = self._telemetry
        position = telemetry.position
        now_s = self.clock.now_s()
        is_flying = Supervisor.FLYING in telemetry.supervisor
        is_ready = self._is_armed and not self._has_flown and Supervisor.CAN_FLY in telemetry.supervisor
        volts = telemetry.values.get("pm.vbat", math.nan)
        state = VehicleState(
            time_s=tick_s,
            height_m=telemetry.height_m,
            climb_mps=telemetry.climb.rate_mps,
            ranges_m=tuple(telemetry.ranging.latest_m.values()),
            down_m=telemetry.down_m,
            up_m=telemetry.up_m,
            on_ground=not is_flying,
            armed=is_flying or is_ready,  # most Crazyflies call themselves armed from the moment they are switched on
            mode_change="another sender's setpoints" if self._takeover.has_happened else _LANDING * self._is_landing,
            taken_over=self._takeover.has_happened,
            knows_position=not self._lost_sense,
            pose_jumps=position.jumps + telemetry.yaw.jumps,
            battery_percent=self._battery_percent(),
            battery_volts=volts,
            battery_alarm=volts < self._link.parameters.get("pm.lowVoltage", _LOW_VOLTS),
            pose_age_s=now_s - min(position.heard_s, telemetry.yaw.heard_s),
            ranges_age_s=now_s - telemetry.ranging.heard_s,
            status_age_s=now_s - telemetry.status_s,
            silence_s=now_s - telemetry.heard_s,
            round_trip_s=self._link.round_trip_s,
            slowest_round_trip_s=self._link.slowest_round_trip_s,
            since_link_slowed_s=now_s - self._slowed_s,
            messages=self._messages,
        )
        if math.isinf(state.pose_age_s):
            return state
        if self._has_flown and not (is_flying and telemetry.height_m > _FLOW_FOCUS_M) and self._is_landing:
            return state._replace(x_m=self.state.x_m, y_m=self.state.y_m, heading_deg=self.state.heading_deg)
        place = self._from_home(complex(*position.latest))
        heading_deg = self._heading_deg(telemetry.yaw.latest[0])
        return state._replace(
            x_m=place.real, y_m=place.imag, heading_deg=heading_deg, speed_mps=math.hypot(*position.rate)
        )

    def _from_home(self, place: complex) -> complex:
        return (place - self._origin) * cmath.rect(1, -self._axis_rad)

    def _heading_deg(self, yaw_rad: float) -> float:
        return round(math.degrees(yaw_rad - self._axis_rad), 3) % 360

    def run_checks(self, origin_deg: tuple[float, float] | None) -> list[Check]:
        telemetry = self._telemetry
        self._link.read_parameters(checks.PARAMETERS)
        for _ in range(_STARTING_TICKS):
            self.tick()
            if telemetry.supervisor:
                break
        before = telemetry.position.count
        for _ in range(_COUNTING_TICKS):
            self.tick()
        pose_hz = (telemetry.position.count - before) / (_COUNTING_TICKS * TICK_S)
        return [*checks.check_parameters(self._link.parameters), *checks.check_telemetry(telemetry, pose_hz)]

    def _velocity_gain(self) -> float:
        return min(self._link.parameters.get(name) or _USUAL_GAIN for name in checks.VELOCITY_GAINS)

    def expected_lag_s(self) -> float:
        """It tilts in proportion to the error in its velocity."""
        return round(max(self._drone.lag_s, 1 / (_MPS2_PER_DEG * self._velocity_gain())), 2)

    def agile_speed_mps(self) -> float:
        return _MOST_TILT_DEG / self._velocity_gain()

    def set_home(self) -> None:
        self._origin = complex(*self._telemetry.position.latest)
        self._axis_rad = float(self._telemetry.yaw.latest[0])
        self.state = self._state_at(self.state.time_s)

    def reading(self, time_s: float) -> Reading:
        """The place is that of an even beat. The heading is that of the ranges, since the body spins."""
        telemetry = self._telemetry
        moment_s = self.state.time_s - telemetry.offset.lead_s
        measured_s, ranges_m = telemetry.ranging.take(moment_s - _SWEEP_BEHIND_S)
        place = self._from_home(complex(*telemetry.position.at(moment_s - _BEHIND_S)))
        pose = round(place.real, 4), round(place.imag, 4), self._heading_deg(telemetry.yaw.at(measured_s)[0])
        return Reading(tuple(ranges_m), SERVO_AHEAD_DEG, *pose, round(time_s, 3))

    def hear_range(self, name: str, range_m: float) -> None:
        now_s = self.clock.now_s()
        self._telemetry.ranging.add_from_outside(name, now_s - self._telemetry.offset.lead_s, range_m, now_s)

    def listen_to_ranges(self, seconds: float) -> Iterator[tuple[str, float]]:
        self._link.poll()  # what came before is of some other distance
        sweeps: list[Sweep] = []
        self._telemetry.on_sweep = sweeps.append
        self._listen_until(self.clock.now_s() + seconds)
        for sweep in sweeps:
            yield from ((name, sweep.ranges_m[side]) for side, name in self._telemetry.names.items())

    def take_control(self) -> Iterator[Step]:
        """On the floor the flow sensor is out of focus, so the estimate has been drifting since it was switched on."""
        link = self._link
        telemetry = self._telemetry
        yield Step("resetting its estimator", lambda: link.write_parameter(_RESET, 1), lambda: _RESET in link.written)
        poses = telemetry.position.count + _SETTLING_POSES
        yield Step("settling", lambda: None, lambda: telemetry.position.count >= poses)
        telemetry.proof = Proof()  # its echoes were placed by the old estimate
        self.set_home()

    def arm(self) -> None:
        self._is_armed = True
        self._link.set_armed(True)

    def take_off(self, altitude_m: float) -> Iterator[Step]:
        telemetry = self._telemetry
        self._take_off_m = altitude_m
        self._clearance_m = _CLEARANCE_SHARE * altitude_m
        self._is_steering = True
        if altitude_m > _TABLE_M:
            self._messages.append("at this height the edge of a table can upset its estimator, and crash it")
        yield Step("lifting off", lambda: None, lambda: telemetry.height_m > _ALOFT_M, _LIFT_OFF_S)
        climb_s = _LIFT_OFF_S + 2 * altitude_m / _CLIMB_MPS
        yield Step("climbing", lambda: None, lambda: telemetry.height_m > altitude_m - _AT_HEIGHT_M, climb_s)
        self._is_proving = True
        turning_s = _PROVING_TURNS * 360 / self._drone.yaw_rate_dps
        for side in telemetry.proof.unproven:
            doing = f"proving range.{side} with an echo"
            yield Step(doing, lambda: None, partial(telemetry.proof.is_proven, side), turning_s)

    def _steer(self, velocity: complex, climb_mps: float, yaw_rate_dps: float) -> None:
        if self._is_steering and not self._is_landing:
            velocity *= cmath.rect(1, self._axis_rad)
            setpoint = velocity.real, velocity.imag, climb_mps, self._takeover.signed(yaw_rate_dps)
            landing_s = max((self._telemetry.height_m - _FLOOR_M) / _DESCENT_MPS, SHORTEST_LANDING_S)
            self._link.wire.steer(self._link.steering(setpoint, (0, 0, 0, STILL_DPS), _FLOOR_M, landing_s))

    def move(self, x_mps: float = 0, y_mps: float = 0, climb_mps: float = 0, yaw_rate_dps: float = 0) -> None:
        """Off the far edge of furniture it dives by more than that is high, so it sinks only so far toward it."""
        self._take_off_m = None
        if climb_mps < 0 and not self.state.up_m < _DUCKING_M:
            climb_mps = min(max(climb_mps, _CLIMB_GAIN_PER_S * (self._clearance_m - self.state.height_m)), 0)
        self._steer(complex(x_mps, y_mps), climb_mps, yaw_rate_dps)

    def point_servo(self, angle_deg: float) -> None:
        pass

    def land(self) -> None:
        """By the firmware's planner, which anybody's setpoints overrule."""
        self._is_armed &= self._is_steering
        self._is_landing = True
        self._link.wire.land()

    def invite_failsafe(self, wanted: bool) -> None:
        if wanted:
            self.land()

    def hand_back(self) -> Iterator[Step]:
        telemetry = self._telemetry
        if Supervisor.ARMS_ITSELF not in telemetry.supervisor:
            yield Step(
                "disarming", lambda: self._link.set_armed(False), lambda: Supervisor.ARMED not in telemetry.supervisor
            )
