"""ArduPilot Copter in GUIDED mode."""

import math
from collections import deque
from collections.abc import Iterator
from typing import ClassVar

from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles.ardupilot import checks
from coverdrone.vehicles.ardupilot.modes import GUIDED, LAND
from coverdrone.vehicles.mavlink.codec import Message, enum_name, mavlink
from coverdrone.vehicles.mavlink.copter import Copter
from coverdrone.vehicles.mavlink.link import Link
from coverdrone.vehicles.mavlink.parameters import Parameters
from coverdrone.vehicles.mavlink.ranges import is_level
from coverdrone.vehicles.mavlink.servo import ServoCommand
from coverdrone.vehicles.setpoints import FRESH_S
from coverdrone.vehicles.vehicle import Check, Step, check

_TILTING_S = 0.15  # a body must tilt before it moves
_SLOWEST_LAG_S = 1.0  # beyond which the shield leaves too little room to get through a door
_GROUND_STATION = 255  # the default of SYSID_MYGCS
_FIRST_SECTOR_ID = 10  # from here on, its DISTANCE_SENSORs are the 45° sectors of a proximity sensor

_STARTING_S = 45  # from power-on, by which a sound EKF has a position
_PREARM_S = 30  # its checks want the sensors to agree for 10 s
_ORIGIN_ALTITUDE_MM = 100_000  # any but 0, at which it zeroes the barometer again each second
_SLEWING_S = 40  # at the most, in which the heading turns to the declination
_STEADY_S = 3.0
_STEADY_RAD = math.radians(0.3)
_BLIND_FLOW_MESSAGES = 3  # in a row, which take 0.4 s; the EKF itself waits for 1 s
_NO_FLOOR_S = 1.0  # with no downward range; the EKF goes on for 5 s, and then cannot brake
_FLOW = mavlink.MAV_SYS_STATUS_SENSOR_OPTICAL_FLOW
_PREARM = mavlink.MAV_SYS_STATUS_PREARM_CHECK


class ArduPilot(Copter):
    essential_parameters = checks.ESSENTIAL
    landing_mode = LAND
    estimator_message = "EKF_STATUS_REPORT"
    position_advice = "the EKF has no position; see to the flow sensor and the downward rangefinder, or give --origin"
    own_rates_hz: ClassVar[dict[str, float]] = {"SYS_STATUS": 5, "OPTICAL_FLOW": 5, "GPS_GLOBAL_ORIGIN": 1}
    range_age_s = 0.04  # it reads its rangefinders at 20 Hz, and stamps them as it sends them

    def __init__(self, link: Link, drone: DroneFile) -> None:
        names = [*checks.NAMES, checks.servo_function(drone)]
        super().__init__(link, drone, Parameters(link, names, checks.LATER_NAMES))
        self._values = self.parameters.values
        self._found_timeout_s = 0.0
        self._uptime_s = 0.0
        self._origin: Message = None
        self._origin_s = -math.inf
        self._steady_yaw_rad = 0.0
        self._steady_since_s = 0.0
        self._ailing_sensors = 0
        self._flow_qualities = deque([1], maxlen=_BLIND_FLOW_MESSAGES)

    def poll(self) -> list[Message]:
        return [message for message in super().poll() if not self._is_a_sector(message)]

    def _is_a_sector(self, message: Message) -> bool:
        is_own_range = message.get_type() == "DISTANCE_SENSOR" and message.get_srcComponent() == self.link.component
        return is_own_range and is_level(message) and message.id >= _FIRST_SECTOR_ID

    def take(self, message: Message, now_s: float) -> None:
        super().take(message, now_s)
        if message.get_srcComponent() != self.link.component:
            return
        match message.get_type():
            case "ATTITUDE":
                self._uptime_s = message.time_boot_ms / 1000
                if abs(math.remainder(message.yaw - self._steady_yaw_rad, math.tau)) > _STEADY_RAD:
                    self._steady_yaw_rad, self._steady_since_s = message.yaw, now_s
            case "GPS_GLOBAL_ORIGIN":
                if not self._origin:  # which brings in the magnetic declination
                    self._origin_s = self._steady_since_s = now_s
                self._origin = message
            case "SYS_STATUS":
                enabled = message.onboard_control_sensors_enabled
                self._ailing_sensors = enabled & ~message.onboard_control_sensors_health
            case "OPTICAL_FLOW":
                self._flow_qualities.append(message.quality)

    def knows_position(self) -> bool:
        """The loss of the flow or of its scale shows before the EKF admits it, while LAND can still brake the drone."""
        sees_no_floor = not any(self._flow_qualities) or self.clock.now_s() - self.telemetry.down_heard_s > _NO_FLOOR_S
        is_blind = self._ailing_sensors & _FLOW or (sees_no_floor and not self.telemetry.on_ground)
        return super().knows_position() and not (is_blind and checks.flies_on_flow(self._values))

    def is_starting(self) -> bool:
        now_s = self.clock.now_s()
        has_position = self.telemetry.filter_flags is not None and self.telemetry.knows_position
        is_slewing = now_s - self._origin_s < _SLEWING_S and now_s - self._steady_since_s < _STEADY_S
        return is_slewing or (self._uptime_s < _STARTING_S and not has_position)

    def mode_name(self, mode: int) -> str:
        return enum_name("COPTER_MODE", mode)

    def servo_command(self) -> ServoCommand:
        wiring = self.drone.wiring
        span_us = wiring.servo_180_deg_us - wiring.servo_0_deg_us
        return ServoCommand(
            mavlink.MAV_CMD_DO_SET_SERVO,
            lambda share: (wiring.servo_channel, round(wiring.servo_0_deg_us + share * span_us)),
        )

    def offer_origin(self, origin_deg: tuple[float, float]) -> None:
        """It ignores any after the first."""
        latitude_e7, longitude_e7 = (round(degrees * 1e7) for degrees in origin_deg)
        self.link.send.set_gps_global_origin_send(self.link.system, latitude_e7, longitude_e7, _ORIGIN_ALTITUDE_MM)

    def least_volts(self) -> float:
        return self._values.get("BATT_LOW_VOLT", 0)

    def expected_lag_s(self) -> float:
        """It closes on a new velocity at a rate of jerk ÷ acceleration. The pilot allows for the tilt by itself."""
        shaping_s = self._values.get("WPNAV_ACCEL", 0) / 100 / (self._values.get("PSC_JERK_XY") or math.inf)
        return round(max(self.drone.lag_s, shaping_s), 2)

    def agile_speed_mps(self) -> float:
        """Through the two lags, a step of v asks for an acceleration of v ÷ lag, and that within the time of a tilt."""
        most_mps2 = (self._values.get("WPNAV_ACCEL") or math.inf) / 100
        most_mps3 = self._values.get("PSC_JERK_XY") or math.inf
        lag_s = self.expected_lag_s()
        return min(lag_s * most_mps2, (lag_s + _TILTING_S) * _TILTING_S * most_mps3)

    def check_parameters(self) -> Iterator[Check]:
        yield from checks.check_setup(self._values, self.parameters.names, self.drone)
        if (timeout_s := self._values.get("GUID_TIMEOUT", 0)) > FRESH_S:
            yield Check("GUID_TIMEOUT", "note", f"{timeout_s:g}: --arm sets it to {FRESH_S:g} until the landing")
        yield self._check_origin()
        yield from self._check_response()

    def _check_origin(self) -> Check:
        if not self._origin:
            return Check("origin", "fail", "none: give --origin with the building's latitude and longitude")
        has_altitude = bool(self._origin.altitude or self._values.get("BARO_FIELD_ELV"))
        advice = "the height would wander on the floor. Restart the autopilot, and let --origin set it"
        return check("origin", has_altitude, f"at an altitude of {self._origin.altitude / 1000:g} m", advice)

    def _check_response(self) -> Iterator[Check]:
        drone = self.drone
        names = self.parameters.names
        lag_s = self.expected_lag_s()
        advice = f"at most {_SLOWEST_LAG_S:g} s can be flown with; raise {names.get('PSC_JERK_XY', 'PSC_JERK_XY')}"
        yield check("lag", lag_s <= max(_SLOWEST_LAG_S, drone.lag_s), f"{lag_s:g} s", advice)
        speed_mps = min(self.agile_speed_mps(), drone.speed_mps)
        limits = " and ".join(names.get(name, name) for name in ("PSC_JERK_XY", "WPNAV_ACCEL"))
        advice = f"{limits} allow no more, so it will not fly at {drone.speed_mps:g} m/s"
        yield check("speed", speed_mps == drone.speed_mps, f"{speed_mps:.2g} m/s", advice, essential=False)
        most_dps = {"ATC_SLEW_YAW": self._values.get("ATC_SLEW_YAW", 0) / 100}
        most_dps["ATC_RATE_Y_MAX"] = self._values.get("ATC_RATE_Y_MAX") or math.inf
        limit = min(most_dps, key=most_dps.__getitem__)
        if slew_dps := most_dps[limit]:
            advice = f"raise {names[limit]}, since the sensors sweep best at {drone.yaw_rate_dps:g}°/s"
            yield check("yaw rate", slew_dps >= drone.yaw_rate_dps, f"{slew_dps:g}°/s", advice, essential=False)

    def take_control(self) -> Iterator[Step]:
        self.link.send.srcSystem = int(self._values.get("SYSID_MYGCS", _GROUND_STATION)) % 256
        self._found_timeout_s = self._values["GUID_TIMEOUT"]
        yield Step(
            f"setting GUID_TIMEOUT to {FRESH_S:g}",
            lambda: self.parameters.set("GUID_TIMEOUT", FRESH_S),
            lambda: self._values["GUID_TIMEOUT"] <= FRESH_S,
        )
        yield Step("entering GUIDED", lambda: self.set_mode(GUIDED), lambda: self.telemetry.modes[-1] == GUIDED)
        self.watch_the_mode()
        yield Step(
            "its pre-arm checks",
            lambda: self.link.command(mavlink.MAV_CMD_RUN_PREARM_CHECKS),
            lambda: not self._ailing_sensors & _PREARM,
            _PREARM_S,
        )

    def take_off(self, altitude_m: float) -> Iterator[Step]:
        command = mavlink.MAV_CMD_NAV_TAKEOFF
        yield Step(
            "taking off",
            lambda: self.link.command(command, 0, 0, 0, 0, 0, 0, altitude_m),
            lambda: self.telemetry.acks.get(command) == mavlink.MAV_RESULT_ACCEPTED or not self.telemetry.on_ground,
        )

    def land(self) -> None:
        self.set_mode(LAND)

    def hand_back(self) -> Iterator[Step]:
        found_s = self._found_timeout_s
        if found_s > FRESH_S:
            yield Step(
                f"setting GUID_TIMEOUT back to {found_s:g}",
                lambda: self.parameters.set("GUID_TIMEOUT", found_s),
                lambda: self._values["GUID_TIMEOUT"] == found_s,
            )
