"""A Crazyflie as a `Vehicle`."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from coverdrone.core.drone import TICK_S
from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.core.reading import Reading
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.units import GRAVITY_MPS2
from coverdrone.vehicles.clock import Clock, poll_until
from coverdrone.vehicles.crazyflie import checks
from coverdrone.vehicles.crazyflie.control import ALOFT_M, Control, Mode
from coverdrone.vehicles.crazyflie.link import Link
from coverdrone.vehicles.crazyflie.multiranger import Proof, Sweep
from coverdrone.vehicles.crazyflie.telemetry import POSE, RANGES, STATUS, Supervisor, Telemetry
from coverdrone.vehicles.crazyflie.wire import Wire
from coverdrone.vehicles.frames import TakeOffFrame
from coverdrone.vehicles.vehicle import Check, Step, Vehicle, VehicleState

_POLL_S = 0.01
_HELD_UP_S = 0.25  # whatever held us up for so long may have held up the thread that reads the packets too
_BACKLOG_S = 0.05  # in which that catches up
_STARTING_TICKS = 40  # for the gyro to calibrate, if it was switched on just now
_COUNTING_TICKS = 15
_BEHIND_S = 0.05  # between two poses, so that none is extrapolated
_SWEEP_BEHIND_S = 0.13  # a whole sweep has come by then
_RESET = "kalman.resetEstimation"
_SETTLING_POSES = 20  # a second's, after a reset
_MPS2_PER_DEG = math.radians(GRAVITY_MPS2)
_USUAL_GAIN = 25.0  # degrees of tilt for each m/s of error
_MOST_TILT_DEG = 20.0  # the firmware's default
_AT_HEIGHT_M = 0.1
_TABLE_M = 0.7
_LIFT_OFF_S = 2.5  # a heavy drone takes 1 s
_SLOWEST_CLIMB_MPS = 0.25
_TRIMMING_POSES = 60  # 3 s. Until the controller has learnt its weight, a drone that is told to hover sinks.
_TRIMMING_S = 10.0  # for that many, over a poor link
_PROVING_TURNS = 1.5
_LOW_VOLTS = 3.2  # the firmware's default
_MODE_CHANGES = {Mode.LAND: "LAND", Mode.CUT: "motors off", Mode.LET_GO: "another sender's setpoints"}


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
        self._control = Control(link, telemetry)
        self._frame = TakeOffFrame()
        self._slowed_s = -math.inf
        self._start_logging()

    def _start_logging(self) -> None:
        link = self._link
        telemetry = self._telemetry
        blocks = (POSE, telemetry.take_pose), (RANGES, telemetry.take_ranges), (STATUS, telemetry.take_status)
        if missing := [name for block, _ in blocks for name in block.needed if not link.can_log(name)]:
            raise InputError(f"the Crazyflie's firmware cannot log {', '.join(missing)}: flash a release of Bitcraze's")
        for block, take in blocks:
            link.start_logging([*block.needed, *block.optional], block.period_ms, take)

    def tick(self) -> None:
        now_s = self.clock.now_s()
        due_s = self.state.next_tick_s(now_s)
        if now_s - self.state.time_s > _HELD_UP_S:
            due_s += _BACKLOG_S
        self._link.ping()
        poll_until(self.clock, due_s, _POLL_S, self._link.poll)
        if self._telemetry.heard_s > -math.inf and self._telemetry.offset.settle():
            self._slowed_s = due_s
        self._control.update()
        self.state = self._state_at(due_s)
        self._control.messages = []

    def _state_at(self, tick_s: float) -> VehicleState:
        telemetry = self._telemetry
        position = telemetry.position
        now_s = self.clock.now_s()
        control = self._control
        volts = telemetry.values.get("pm.vbat", math.nan)
        state = VehicleState(
            time_s=tick_s,
            height_m=telemetry.height_m,
            climb_mps=telemetry.climb.rate_mps,
            ranges_m=tuple(telemetry.ranging.latest_m.values()),
            down_m=telemetry.down_m,
            up_m=telemetry.up_m,
            on_ground=not telemetry.is_flying,
            armed=control.is_armed,
            mode_change=_MODE_CHANGES.get(control.mode, ""),
            taken_over=control.mode is Mode.LET_GO,
            knows_position=not control.lost_sense,
            pose_jumps=position.jumps + telemetry.yaw.jumps,
            battery_percent=telemetry.battery_percent,
            battery_volts=volts,
            battery_alarm=volts < self._link.parameters.get("pm.lowVoltage", _LOW_VOLTS),
            pose_age_s=now_s - min(position.heard_s, telemetry.yaw.heard_s),
            ranges_age_s=now_s - telemetry.ranging.heard_s,
            status_age_s=now_s - telemetry.status_s,
            silence_s=now_s - telemetry.heard_s,
            round_trip_s=self._link.round_trips.usual_s,
            slowest_round_trip_s=self._link.round_trips.slowest_s,
            since_link_slowed_s=now_s - self._slowed_s,
            messages=control.messages,
        )
        if math.isinf(state.pose_age_s):
            return state
        if control.mode is Mode.LAND and not telemetry.has_flow_focus:  # on the floor the estimate drifts
            return state._replace(x_m=self.state.x_m, y_m=self.state.y_m, heading_deg=self.state.heading_deg)
        return self._frame.with_pose(state, position, telemetry.yaw)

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
        self._frame = TakeOffFrame.here(self._telemetry.position, self._telemetry.yaw)
        self.state = self._state_at(self.state.time_s)

    def reading(self, time_s: float) -> Reading:
        """The place is that of an even beat. The heading is that of the ranges, since the body spins."""
        telemetry = self._telemetry
        moment_s = self.state.time_s - telemetry.offset.lead_s
        measured_s, ranges_m = telemetry.ranging.take(moment_s - _SWEEP_BEHIND_S)
        position = telemetry.position.at(moment_s - _BEHIND_S)
        return self._frame.reading(ranges_m, SERVO_AHEAD_DEG, position, telemetry.yaw.at(measured_s), time_s)

    def hear_range(self, name: str, range_m: float) -> None:
        now_s = self.clock.now_s()
        self._telemetry.ranging.add_from_outside(name, now_s - self._telemetry.offset.lead_s, range_m, now_s)

    def listen_to_ranges(self, seconds: float) -> Iterator[tuple[str, float]]:
        self._link.poll()  # what came before is of some other distance
        sweeps: list[Sweep] = []
        self._telemetry.on_sweep = sweeps.append
        poll_until(self.clock, self.clock.now_s() + seconds, _POLL_S, self._link.poll)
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
        self._control.arm()

    def take_off(self, altitude_m: float) -> Iterator[Step]:
        telemetry = self._telemetry
        control = self._control
        control.take_off(altitude_m)
        if altitude_m > _TABLE_M:
            control.messages.append("at this height the edge of a table can upset its estimator, and crash it")
        yield Step("lifting off", lambda: None, lambda: telemetry.height_m > ALOFT_M, _LIFT_OFF_S)
        poses = telemetry.position.count + _TRIMMING_POSES
        climb_s = _LIFT_OFF_S + altitude_m / _SLOWEST_CLIMB_MPS
        yield Step("climbing", lambda: None, lambda: telemetry.height_m > altitude_m - _AT_HEIGHT_M, climb_s)
        yield Step("finding its hover thrust", lambda: None, lambda: telemetry.position.count >= poses, _TRIMMING_S)
        control.proving_dps = self._drone.yaw_rate_dps
        turning_s = _PROVING_TURNS * 360 / control.proving_dps
        for side in telemetry.proof.unproven:
            is_proven = partial(telemetry.proof.is_proven, side)
            yield Step(f"proving range.{side} with an echo", lambda: None, is_proven, turning_s)

    def move(self, x_mps: float = 0, y_mps: float = 0, climb_mps: float = 0, yaw_rate_dps: float = 0) -> None:
        self._control.move(self._frame.estimators_velocity(x_mps, y_mps), climb_mps, yaw_rate_dps)

    def point_servo(self, angle_deg: float) -> None:
        pass

    def land(self) -> None:
        self._control.land()

    def invite_failsafe(self, wanted: bool) -> None:
        if wanted:
            self.land()

    def hand_back(self) -> Iterator[Step]:
        telemetry = self._telemetry
        if Supervisor.ARMS_ITSELF not in telemetry.supervisor:
            yield Step(
                "disarming", lambda: self._link.set_armed(False), lambda: Supervisor.ARMED not in telemetry.supervisor
            )
