"""What the vehicle has told us, and the reading that it makes.

MAVLink's north, east and down, with a clockwise yaw, are kept as north, west and up, with an anticlockwise one.
"""

import math
from collections import defaultdict

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.reading import Reading
from coverdrone.vehicles.frames import TakeOffFrame
from coverdrone.vehicles.mavlink.codec import Message, mavlink
from coverdrone.vehicles.mavlink.ranges import DOWN, RANGE_MESSAGES, UP, RangeDecoder, is_level, vertical_metres
from coverdrone.vehicles.ranging import Ranging
from coverdrone.vehicles.timing import ClockOffset, Track, pose_tracks

_BEHIND_S = 0.05  # half a tick, which is the mean age of the newest range
_TURNING_RPS = 0.5  # fast enough for a range to a near wall to change on every tick
_OLDEST_VERTICAL_S = 0.3
_HAS_POSITION = mavlink.EKF_POS_HORIZ_REL | mavlink.EKF_POS_HORIZ_ABS
_WILL_HAVE_POSITION = mavlink.EKF_PRED_POS_HORIZ_REL | mavlink.EKF_PRED_POS_HORIZ_ABS
_LOW_CHARGE = range(mavlink.MAV_BATTERY_CHARGE_STATE_LOW, mavlink.MAV_BATTERY_CHARGE_STATE_CHARGING)


class Telemetry:
    def __init__(self, drone: DroneFile, autopilot: int, range_age_s: float = 0) -> None:
        """`range_age_s` is how much older than its stamp a range from the autopilot's own rangefinders is."""
        self._range_age_s = range_age_s
        self._autopilot = autopilot
        self.decoder = RangeDecoder(drone)
        self.position, self.yaw = pose_tracks()
        self.ranging = Ranging(drone)
        self._clocks = defaultdict[tuple[int, bool], ClockOffset](ClockOffset)  # by component, and whether in µs
        self.heard_s = self.heartbeat_s = self.slowed_s = -math.inf
        self.armed = self.on_ground = False
        self._vertical = dict.fromkeys((UP, DOWN), (-math.inf, math.nan))  # when it was heard, and the range
        self.modes: list[int] = []
        """The first mode and each change of it, so that even a flick of the switch is seen."""
        self.battery_percent = self.battery_volts = math.nan
        self.battery_alarm = False
        self.filter_flags: int | None = None
        self.acks: dict[int, int] = {}
        self._warnings: list[str] = []
        self.strangers: set[str] = set()
        """Range messages that fit none of the drone's sensors."""
        self.stated_reach_m: dict[str, float] = {}

    @property
    def knows_position(self) -> bool:
        """Optical flow gives none until the drone is off the ground."""
        wanted = _HAS_POSITION if self.armed else _HAS_POSITION | _WILL_HAVE_POSITION
        return self.filter_flags is None or bool(self.filter_flags & wanted)

    @property
    def down_heard_s(self) -> float:
        """When the downward range was last valid."""
        return self._vertical[DOWN][0]

    @property
    def _autopilots_lead_s(self) -> float:
        """`inf` until its first pose has come."""
        own = self._clocks.get((self._autopilot, False))
        return own.lead_s if own else math.inf

    def take(self, message: Message, now_s: float) -> None:
        kind = message.get_type()
        if kind == "DISTANCE_SENSOR" and message.orientation in self._vertical:
            self._take_vertical(message, now_s)
        elif kind in RANGE_MESSAGES:
            self._take_ranges(message, now_s)
        if message.get_srcComponent() != self._autopilot:
            return
        self.heard_s = now_s
        match kind:
            case "HEARTBEAT":
                if self.modes[-1:] != [message.custom_mode]:
                    self.modes.append(message.custom_mode)
                self.heartbeat_s = now_s
                self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
            case "LOCAL_POSITION_NED":
                place = [message.x, -message.y, -message.z]
                velocity = [message.vx, -message.vy, -message.vz]
                self._take_pose(self.position, message, place, velocity, now_s)
            case "ATTITUDE":
                self._take_pose(self.yaw, message, [-message.yaw], [-message.yawspeed], now_s)
                self.ranging.turning = abs(message.yawspeed) > _TURNING_RPS
            case "SYS_STATUS":
                self.battery_percent = message.battery_remaining if message.battery_remaining >= 0 else math.nan
                self.battery_volts = message.voltage_battery / 1000 if 0 < message.voltage_battery < 65535 else math.nan
            case "BATTERY_STATUS" if message.id == 0:
                self.battery_alarm = message.charge_state in _LOW_CHARGE
                if message.battery_remaining >= 0:
                    self.battery_percent = message.battery_remaining
            case "EKF_STATUS_REPORT" | "ESTIMATOR_STATUS":  # whose flags mean the same
                self.filter_flags = message.flags
            case "EXTENDED_SYS_STATE":
                self.on_ground = message.landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND
            case "COMMAND_ACK":
                self.acks[message.command] = message.result
            case "STATUSTEXT" if message.severity <= mavlink.MAV_SEVERITY_WARNING:
                self._warnings.append("".join(filter(str.isprintable, message.text)))

    def _take_pose(self, track: Track, message: Message, values: list[float], rates: list[float], now_s: float) -> None:
        if track.add(message.time_boot_ms / 1000, values, rates, now_s):
            self._clocks[self._autopilot, False].note(message.time_boot_ms / 1000, now_s)

    def _take_vertical(self, message: Message, now_s: float) -> None:
        """Of two that look the same way, one may be blind while the other sees."""
        range_m = vertical_metres(message)
        if math.isfinite(range_m) or (math.isinf(range_m) and message.orientation == UP):
            self._vertical[message.orientation] = now_s, range_m

    def up_and_down_m(self, now_s: float) -> list[float]:
        return [
            range_m if now_s - heard_s < _OLDEST_VERTICAL_S else math.nan
            for heard_s, range_m in self._vertical.values()
        ]

    def take_outside_range(self, name: str, range_m: float, now_s: float) -> None:
        self.ranging.add_from_outside(name, now_s - self._autopilots_lead_s, range_m, now_s)

    def _take_ranges(self, message: Message, now_s: float) -> None:
        ranges = self.decoder.ranges_in(message)
        is_ring = message.get_type() == "OBSTACLE_DISTANCE"
        if not ranges and (is_ring or is_level(message)):
            self.strangers.add(
                f"OBSTACLE_DISTANCE in frame {message.frame}" if is_ring else f"DISTANCE_SENSOR id {message.id}"
            )
        sender = message.get_srcComponent(), is_ring
        stamp_s = message.time_usec / 1e6 if is_ring else message.time_boot_ms / 1000
        if not stamp_s:  # a companion's script may not stamp its messages
            stamp_s = now_s - self._autopilots_lead_s
        elif sender == (self._autopilot, False):
            stamp_s -= self._range_age_s
        else:
            self._clocks[sender].note(stamp_s, now_s)
            stamp_s += self._clocks[sender].lead_s - self._autopilots_lead_s
        for name, range_m in ranges.items():
            self.stated_reach_m[name] = message.max_distance / 100 or math.inf
            self.ranging.add(name, stamp_s, range_m, now_s, message.time_usec if is_ring else message.time_boot_ms)

    def settle(self, now_s: float) -> None:
        """Once a tick, after its messages."""
        for offset in self._clocks.values():
            if offset.settle():
                self.slowed_s = now_s

    def take_warnings(self) -> list[str]:
        """Those since the last call."""
        warnings = self._warnings
        self._warnings = []
        return warnings

    def counts(self) -> dict[str, int]:
        """The messages so far, of each stream and from each sensor."""
        ranges = {name: self.ranging.counts[name] for name in self.ranging.latest_m}
        return {"LOCAL_POSITION_NED": self.position.count, "ATTITUDE": self.yaw.count} | ranges

    def reading(self, now_s: float, frame: TakeOffFrame, servo_deg: float, time_s: float) -> Reading:
        """The place is that of an even beat. The heading is that of the ranges, since the body spins."""
        moment_s = now_s - self._clocks[self._autopilot, False].lead_s - _BEHIND_S
        measured_s, ranges_m = self.ranging.take(moment_s)
        return frame.reading(ranges_m, servo_deg, self.position.at(moment_s), self.yaw.at(measured_s), time_s)
