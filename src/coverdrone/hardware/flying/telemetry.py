"""What the vehicle has told us, and the reading that it makes."""

import math
from collections import defaultdict

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.reading import Reading
from coverdrone.hardware.flying.frames import TakeOffFrame
from coverdrone.hardware.flying.ranging import Ranging
from coverdrone.hardware.flying.timing import Timeline, Track
from coverdrone.hardware.link.codec import Message, mavlink
from coverdrone.hardware.link.ranges import RANGE_MESSAGES, is_level, ranges_in

_BEHIND_S = 0.05  # half a tick, which is the mean age of the newest range
_LEAP_M, _LEAP_RAD = 0.15, math.radians(15)
_TURNING_RPS = 0.5
_HAS_POSITION = mavlink.EKF_POS_HORIZ_REL | mavlink.EKF_POS_HORIZ_ABS
_WILL_HAVE_POSITION = mavlink.EKF_PRED_POS_HORIZ_REL | mavlink.EKF_PRED_POS_HORIZ_ABS
_LOW_CHARGE = range(mavlink.MAV_BATTERY_CHARGE_STATE_LOW, mavlink.MAV_BATTERY_CHARGE_STATE_CHARGING)


class Telemetry:
    def __init__(self, drone: DroneFile, autopilot: int) -> None:
        self._drone, self._autopilot = drone, autopilot
        self.position, self.yaw, self.ranging = Track(_LEAP_M), Track(_LEAP_RAD, math.tau), Ranging(drone)
        self._timelines = defaultdict[tuple[int, bool], Timeline](Timeline)  # by component, and whether in µs
        self.heard_s = self.heartbeat_s = self.slipped_s = -math.inf
        self.mode, self.armed, self.was_armed = -1, False, False
        self.modes: list[int] = []
        """Each change of mode, so that even a flick of the switch is seen."""
        self.battery_percent = self.battery_volts = math.nan
        self.battery_alarm = False
        self.filter_flags: int | None = None
        self.acks: dict[int, int] = {}
        self.texts: list[str] = []
        self.strangers: set[str] = set()
        """Range messages that fit none of the drone's sensors."""
        self.stated_reach_m: dict[str, float] = {}

    @property
    def knows_position(self) -> bool:
        """Optical flow gives none until the drone is off the ground."""
        wanted = _HAS_POSITION if self.armed else _HAS_POSITION | _WILL_HAVE_POSITION
        return self.filter_flags is None or bool(self.filter_flags & wanted)

    def take(self, message: Message, now_s: float) -> None:
        kind = message.get_type()
        if kind in RANGE_MESSAGES:
            self._take_ranges(message, now_s)
        if message.get_srcComponent() != self._autopilot:
            return
        self.heard_s = now_s
        match kind:
            case "HEARTBEAT":
                self.modes += [message.custom_mode] * (message.custom_mode != self.mode)
                self.mode, self.heartbeat_s = message.custom_mode, now_s
                self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
                self.was_armed |= self.armed
            case "LOCAL_POSITION_NED":
                place, velocity = [message.x, message.y, message.z], [message.vx, message.vy, message.vz]
                self._take_pose(self.position, message, place, velocity, now_s)
            case "ATTITUDE":
                self._take_pose(self.yaw, message, [message.yaw], [message.yawspeed], now_s)
                self.ranging.turning = abs(message.yawspeed) > _TURNING_RPS
            case "SYS_STATUS":
                self.battery_percent = message.battery_remaining if message.battery_remaining >= 0 else math.nan
                self.battery_volts = message.voltage_battery / 1000 if 0 < message.voltage_battery < 65535 else math.nan
            case "BATTERY_STATUS" if message.id == 0:
                self.battery_alarm = message.charge_state in _LOW_CHARGE
                if message.battery_remaining >= 0:
                    self.battery_percent = message.battery_remaining
            case "EKF_STATUS_REPORT":
                self.filter_flags = message.flags
            case "COMMAND_ACK":
                self.acks[message.command] = message.result
            case "STATUSTEXT" if message.severity <= mavlink.MAV_SEVERITY_WARNING:
                self.texts.append("".join(filter(str.isprintable, message.text)))

    def _take_pose(self, track: Track, message: Message, values: list[float], rates: list[float], now_s: float) -> None:
        if track.add(message.time_boot_ms / 1000, values, rates, now_s):
            self._timelines[self._autopilot, False].note(message.time_boot_ms / 1000, now_s)

    def _take_ranges(self, message: Message, now_s: float) -> None:
        ranges, is_ring = ranges_in(message, self._drone), message.get_type() == "OBSTACLE_DISTANCE"
        if not ranges and (is_ring or is_level(message)):
            self.strangers.add(
                f"OBSTACLE_DISTANCE in frame {message.frame}" if is_ring else f"DISTANCE_SENSOR id {message.id}"
            )
        sender, stamp_s = (
            (message.get_srcComponent(), is_ring),
            message.time_usec / 1e6 if is_ring else message.time_boot_ms / 1000,
        )
        own = self._timelines.get((self._autopilot, False))
        if not stamp_s:  # a companion's script may not stamp its messages
            stamp_s = now_s - (own.lead_s if own else math.inf)
        elif sender != (self._autopilot, False):
            self._timelines[sender].note(stamp_s, now_s)
            stamp_s += self._timelines[sender].lead_s - (own.lead_s if own else math.inf)
        for name, range_m in ranges.items():
            self.stated_reach_m[name] = message.max_distance / 100 or math.inf
            self.ranging.add(name, stamp_s, range_m, now_s, message.time_usec if is_ring else message.time_boot_ms)

    def settle(self, now_s: float) -> None:
        """Once a tick, after its messages."""
        for timeline in self._timelines.values():
            if timeline.settle():
                self.slipped_s = now_s

    def frame_here(self) -> TakeOffFrame:
        north_m, east_m, down_m = self.position.latest.tolist()
        return TakeOffFrame(north_m, east_m, down_m, float(self.yaw.latest[0]))

    def reading(self, now_s: float, frame: TakeOffFrame, servo_deg: float, time_s: float) -> Reading:
        """The place is that of an even beat. The heading is that of the ranges, since the body spins."""
        moment_s = now_s - self._timelines[self._autopilot, False].lead_s - _BEHIND_S
        measured_s, ranges_m = self.ranging.take(moment_s)
        x_m, y_m = frame.place_m(*self.position.at(moment_s)[:2].tolist())
        heading_deg = round(frame.heading_deg(float(self.yaw.at(measured_s)[0])), 3) % 360
        return Reading(tuple(ranges_m), servo_deg, round(x_m, 4), round(y_m, 4), heading_deg, round(time_s, 3))
