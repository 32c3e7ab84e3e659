"""What a Crazyflie has told us, in its estimator's frame."""

import math
from collections.abc import Callable
from enum import IntFlag
from typing import NamedTuple

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.vehicles.crazyflie.climb import Climb
from coverdrone.vehicles.crazyflie.multiranger import SENSORS, SIDES_DEG, Proof, Sweep, Sweeps, range_m
from coverdrone.vehicles.ranging import Ranging
from coverdrone.vehicles.timing import ClockOffset, pose_tracks


class Block(NamedTuple):
    """Log variables that come in one packet, which holds 26 bytes."""

    period_ms: int
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()


_PLACE = "stateEstimate.x", "stateEstimate.y"
_VELOCITY = "stateEstimateZ.vx", "stateEstimateZ.vy"
_CLIMB = "stateEstimateZ.vz", "stateEstimateZ.az"
POSE = Block(50, (*_PLACE, *_VELOCITY, "stateEstimate.z", "stateEstimate.yaw", "stateEstimateZ.rateYaw"))
RANGES = Block(20, (*(f"range.{name}" for name in SENSORS), "range.zrange", *_CLIMB, "ctrltarget.yaw"))
STATUS = Block(
    100,
    ("supervisor.info", "kalman.varX", "kalman.varZ"),
    ("pm.vbat", "pm.state", "pm.batteryLevel", "kalman_pred.predNX", "motion.squal", "motion.shutter"),
)


class Supervisor(IntFlag):
    """The bits of `supervisor.info`."""

    ARMED = 0x02
    ARMS_ITSELF = 0x04
    CAN_FLY = 0x08
    FLYING = 0x10
    TUMBLED = 0x20
    LOCKED = 0x40
    CRASHED = 0x80
    DECK_FAULT = 0x800


_STAMP_WRAPS_MS = 2**24
_SWEEP_AGE_S = 0.04  # about half of the time from a measurement to its log packet. The pilot learns the rest.
_FRESH_S = 0.3
FLOW_FOCUS_M = 0.08
_FLOW_FROM_M = 0.2  # by when it is surely in focus
_LOADED_VOLTS = 3.0, 3.9  # of an empty cell and a full one, in flight
_NO_FLOW_S = 0.45
_DIM_QUALITY, _LONGEST_SHUTTER = 25, 0x1F00  # together, they are the sensor's sign that it cannot see the floor
_FIXED_M2 = 0.05**2  # a variance of position that flow alone never gives: some system of beacons is at work
_LOST_HEIGHT_M2 = 0.02**2  # the variance grows to this within a second of the last downward range
_STUCK_M = 0.15  # by which the upward range may change while the downward one does not


def sensor_names(drone: DroneFile) -> dict[str, str]:
    """The drone's name for each level sensor of the deck."""
    by_angle = {sensor.angle_deg % 360: sensor.name for sensor in drone.sensor_list if not sensor.on_servo}
    if not by_angle.keys() >= set(SIDES_DEG.values()):
        raise InputError("a Multi-ranger looks four ways, 90° apart, and this drone does not: add --drone crazyflie")
    return {side: by_angle[angle_deg] for side, angle_deg in SIDES_DEG.items()}


class Telemetry:
    def __init__(self, drone: DroneFile, now_s: Callable[[], float]) -> None:
        self._now_s = now_s
        self.names = sensor_names(drone)
        self._reach_m = {sensor.name: sensor.reach_m for sensor in drone.sensor_list}
        self.offset = ClockOffset()
        self.ranging = Ranging(drone)
        self.sweeps = Sweeps()
        self.climb = Climb()
        self.values: dict[str, float] = {}
        """The newest of each log variable."""
        self.on_sweep: Callable[[Sweep], None] = lambda sweep: None
        self.on_yaw_rate_held: Callable[[float], None] = lambda rate_dps: None
        self.heard_s = self.status_s = self._swept_s = self._down_changed_s = -math.inf
        self._stamp_ms = 0
        self._up_m = self._up_then_m = math.nan  # now, and when the downward range last changed
        self._flow_s = self._now_s()
        self.position, self.yaw = pose_tracks()  # without the height, which jumps at the edge of any furniture
        self.proof = Proof()

    def _stamp_s(self, stamp_ms: int) -> float:
        """Of a packet that has come just now."""
        self._stamp_ms += round(math.remainder(stamp_ms - self._stamp_ms, _STAMP_WRAPS_MS))
        self.heard_s = self._now_s()
        self.offset.note(self._stamp_ms / 1000, self.heard_s)
        return self._stamp_ms / 1000

    def take_pose(self, stamp_ms: int, values: dict[str, float]) -> None:
        stamp_s = self._stamp_s(stamp_ms)
        if not all(map(math.isfinite, values.values())):
            return
        self.values |= values
        velocity = [values[name] / 1000 for name in _VELOCITY]
        self.position.add(stamp_s, [values[name] for name in _PLACE], velocity, self.heard_s)
        yaw_rad = math.radians(values["stateEstimate.yaw"])
        self.yaw.add(stamp_s, [yaw_rad], [values["stateEstimateZ.rateYaw"] / 1000], self.heard_s)

    def take_ranges(self, stamp_ms: int, values: dict[str, float]) -> None:
        stamp_s = self._stamp_s(stamp_ms)
        if values["range.zrange"] != self.values.get("range.zrange"):
            self._down_changed_s = self.heard_s
            self._up_then_m = self._up_m
        self.values |= values
        self.climb.take(stamp_s, *(values[name] / 1000 for name in _CLIMB))
        self.on_yaw_rate_held(values["ctrltarget.yaw"])
        millimetres = {name: values[f"range.{name}"] for name in SENSORS}
        if sweep := self.sweeps.take(stamp_s, millimetres, at_rest=not self.is_flying):
            self.on_sweep(sweep)
            self._take_sweep(sweep)

    def _take_sweep(self, sweep: Sweep) -> None:
        self._swept_s = self.heard_s
        self._up_m = sweep.ranges_m["up"]
        if not (self.position.count and self.yaw.count):
            return
        moment_s = sweep.stamp_s - _SWEEP_AGE_S
        place = complex(*self.position.at(moment_s))
        for side, believed_m in self.proof.believed(sweep.ranges_m, place, float(self.yaw.at(moment_s)[0])).items():
            name = self.names[side]
            # In dim light it hears from beyond its stated reach, which the pilot would take for a fault.
            self.ranging.add(
                name, moment_s, math.inf if believed_m > self._reach_m[name] else believed_m, self.heard_s, 0
            )

    def take_status(self, stamp_ms: int, values: dict[str, float]) -> None:
        self._stamp_s(stamp_ms)
        self.status_s = self.heard_s
        is_fused = values.get("kalman_pred.predNX") != self.values.get("kalman_pred.predNX")
        self.values |= values
        is_dim = (
            values.get("motion.squal", math.inf) < _DIM_QUALITY and values.get("motion.shutter", 0) >= _LONGEST_SHUTTER
        )
        if (is_fused and not is_dim) or self.height_m < _FLOW_FROM_M or values["kalman.varX"] < _FIXED_M2:
            self._flow_s = self.heard_s

    @property
    def supervisor(self) -> Supervisor:
        return Supervisor(int(self.values.get("supervisor.info", 0)))

    @property
    def is_flying(self) -> bool:
        """Until 2 s after the motors have stopped, unless it is locked or has tumbled."""
        return Supervisor.FLYING in self.supervisor

    @property
    def battery_percent(self) -> float:
        """The firmware's own figure is for a cell at rest, and falls to nearly nothing under the motors' load."""
        if not self.is_flying:
            return self.values.get("pm.batteryLevel", math.nan)
        empty, full = _LOADED_VOLTS
        return min(max(100 * (self.values.get("pm.vbat", math.nan) - empty) / (full - empty), 0), 100)

    @property
    def has_flow_focus(self) -> bool:
        return self.height_m > FLOW_FOCUS_M

    @property
    def height_m(self) -> float:
        """Over whatever is below."""
        return self.values.get("stateEstimate.z", 0.0)

    @property
    def lost_sense(self) -> str:
        """The estimator carries on by dead reckoning, and raises no flag of its own."""
        is_stuck = (
            self.heard_s - self._down_changed_s > _FRESH_S and _STUCK_M < abs(self._up_m - self._up_then_m) < math.inf
        )
        if (is_stuck and self.is_flying) or not self.values.get("kalman.varZ", 0) < _LOST_HEIGHT_M2:
            return "the downward range has stopped"
        return "the Flow deck does not see the floor" * (self.status_s - self._flow_s > _NO_FLOW_S)

    @property
    def down_m(self) -> float:
        down_m = range_m(self.values.get("range.zrange", 0))
        return down_m if down_m < math.inf and self._now_s() - self._down_changed_s < _FRESH_S else math.nan

    @property
    def up_m(self) -> float:
        return self._up_m if self._now_s() - self._swept_s < _FRESH_S else math.nan
