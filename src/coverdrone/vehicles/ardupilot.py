"""ArduPilot Copter in GUIDED mode."""

import math
from collections.abc import Callable, Iterator

from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles.mavlink.codec import enum_name, mavlink
from coverdrone.vehicles.mavlink.copter import Copter
from coverdrone.vehicles.mavlink.link import Link
from coverdrone.vehicles.mavlink.parameters import Alias, Parameters
from coverdrone.vehicles.mavlink.servo import ServoCommand
from coverdrone.vehicles.vehicle import Check, Step, check

GUIDED = mavlink.COPTER_MODE_GUIDED
LAND = mavlink.COPTER_MODE_LAND

_GUIDED_TIMEOUT_S = 0.2  # the shield leaves room for the last setpoint to act about this long
_TILTING_S = 0.15  # a body must tilt before it moves
_SLOWEST_LAG_S = 1.0  # beyond which the shield leaves too little room to get through a door
_ALOFT_M = 0.1  # higher than the estimate wanders on the floor
_GROUND_STATION = 255  # the default of SYSID_MYGCS
_KEEP_PILOT_CONTROL = 16  # a bit of FS_OPTIONS

_CLIMBS = "returning to launch would climb into the ceiling"
_SAFE: dict[str, tuple[Callable[[float], bool], str]] = {
    "FS_GCS_ENABLE": (lambda value: value == 5, "set it to 5, so that the drone lands if this program dies"),
    "FS_GCS_TIMEOUT": (lambda value: 2 <= value <= 10, "set it to between 2 and 10"),
    "FS_OPTIONS": (
        lambda value: int(value) & _KEEP_PILOT_CONTROL > 0,
        "add 16, so that a human who takes over keeps control",
    ),
    "FS_THR_ENABLE": (lambda value: value in (0, 3), f"set it to 3, to land: {_CLIMBS}"),
    "FS_EKF_ACTION": (lambda value: value in (1, 3), "set it to 1, to land"),
    "BATT_FS_LOW_ACT": (lambda value: value in (0, 1), f"set it to 1, to land: {_CLIMBS}"),
    "BATT_FS_CRT_ACT": (lambda value: value in (0, 1), f"set it to 1, to land: {_CLIMBS}"),
}
_ESSENTIAL = ("GUID_TIMEOUT", "FS_GCS_ENABLE")
_ALSO_READ = "GUID_TIMEOUT SYSID_MYGCS BATT_LOW_VOLT FENCE_ENABLE FENCE_ACTION WPNAV_ACCEL PSC_JERK_XY ATC_SLEW_YAW"
_LATER_NAMES = {  # than those of Copter 4.5
    "MAV_GCS_SYSID": Alias("SYSID_MYGCS"),
    "PSC_NE_JERK": Alias("PSC_JERK_XY"),
    "WP_ACC": Alias("WPNAV_ACCEL", 100),
    "ATC_RATE_WPY_MAX": Alias("ATC_SLEW_YAW", 100),
}


class ArduPilot(Copter):
    essential_parameters = frozenset({*_ESSENTIAL, "SYSID_MYGCS"})
    landing_mode = LAND
    estimator_message = "EKF_STATUS_REPORT"
    position_advice = "the EKF needs optical flow or another source of position, and an origin, which --origin gives"

    def __init__(self, link: Link, drone: DroneFile) -> None:
        self._servo_function = f"SERVO{drone.wiring.servo_channel}_FUNCTION"
        names = [*_SAFE, *_ALSO_READ.split(), self._servo_function]
        super().__init__(link, drone, Parameters(link, names, _LATER_NAMES))
        self._values = self.parameters.values
        self._found_timeout_s = 0.0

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
        self.link.send.set_gps_global_origin_send(self.link.system, latitude_e7, longitude_e7, 0)

    def least_volts(self) -> float:
        return self._values.get("BATT_LOW_VOLT", 0)

    def expected_lag_s(self) -> float:
        """It closes on a new velocity at a rate of jerk ÷ acceleration."""
        shaping_s = self._values.get("WPNAV_ACCEL", 0) / 100 / (self._values.get("PSC_JERK_XY") or math.inf)
        return round(max(self.drone.lag_s + _TILTING_S, shaping_s + _TILTING_S / 3), 2)

    def agile_speed_mps(self) -> float:
        """Through the two lags, a step of v asks for an acceleration of v ÷ lag, and that within the time of a tilt."""
        most_mps2 = (self._values.get("WPNAV_ACCEL") or math.inf) / 100
        most_mps3 = self._values.get("PSC_JERK_XY") or math.inf
        return self.expected_lag_s() * min(most_mps2, most_mps3 * _TILTING_S)

    def check_parameters(self) -> Iterator[Check]:
        yield from self._check_failsafes()
        yield from self._check_response()

    def _check_failsafes(self) -> Iterator[Check]:
        values = self._values
        rules = dict(_SAFE)
        if values.get("FENCE_ENABLE"):
            rules["FENCE_ACTION"] = lambda value: value in (0, 2), f"set it to 2, to land: {_CLIMBS}"
        if self.has_servo:
            advice = "set it to 0, or name the servo's own output in wiring.servo_channel"
            rules[self._servo_function] = lambda value: value == 0, advice
        rules["GUID_TIMEOUT"] = lambda value: True, ""
        for name, (is_safe, advice) in rules.items():
            if name not in values:
                yield check(name, False, "no answer", "it cannot be checked", essential=name in _ESSENTIAL)
            elif name == "GUID_TIMEOUT" and values[name] > _GUIDED_TIMEOUT_S:
                yield Check(name, "note", f"{values[name]:g}: --arm sets it to {_GUIDED_TIMEOUT_S:g} until the landing")
            else:
                yield check(name, is_safe(values[name]), f"{values[name]:g}", advice)

    def _check_response(self) -> Iterator[Check]:
        drone, names = self.drone, self.parameters.names
        lag_s = self.expected_lag_s()
        advice = f"at most {_SLOWEST_LAG_S:g} s can be flown with; raise {names.get('PSC_JERK_XY', 'PSC_JERK_XY')}"
        yield check("lag", lag_s <= max(_SLOWEST_LAG_S, drone.lag_s + _TILTING_S), f"{lag_s:g} s", advice)
        speed_mps = min(self.agile_speed_mps(), drone.speed_mps)
        limits = " and ".join(names.get(name, name) for name in ("PSC_JERK_XY", "WPNAV_ACCEL"))
        advice = f"{limits} allow no more, so it will not fly at {drone.speed_mps:g} m/s"
        yield check("speed", speed_mps == drone.speed_mps, f"{speed_mps:.2g} m/s", advice, essential=False)
        if slew_dps := self._values.get("ATC_SLEW_YAW", 0) / 100:
            advice = f"raise {names['ATC_SLEW_YAW']}, since the sensors sweep best at {drone.yaw_rate_dps:g}°/s"
            yield check("yaw rate", slew_dps >= drone.yaw_rate_dps, f"{slew_dps:g}°/s", advice, essential=False)

    def take_control(self) -> Iterator[Step]:
        self.link.send.srcSystem = int(self._values.get("SYSID_MYGCS", _GROUND_STATION)) % 256
        self._found_timeout_s = self._values["GUID_TIMEOUT"]
        yield Step(
            f"setting GUID_TIMEOUT to {_GUIDED_TIMEOUT_S:g}",
            lambda: self.parameters.set("GUID_TIMEOUT", _GUIDED_TIMEOUT_S),
            lambda: self._values["GUID_TIMEOUT"] <= _GUIDED_TIMEOUT_S,
        )
        yield Step("entering GUIDED", lambda: self.set_mode(GUIDED), lambda: self.telemetry.modes[-1] == GUIDED)
        self.watch_the_mode()

    def take_off(self, altitude_m: float) -> Iterator[Step]:
        command = mavlink.MAV_CMD_NAV_TAKEOFF
        yield Step(
            "taking off",
            lambda: self.link.command(command, 0, 0, 0, 0, 0, 0, altitude_m),
            lambda: self.telemetry.acks.get(command) == mavlink.MAV_RESULT_ACCEPTED or self.state.height_m > _ALOFT_M,
        )

    def land(self) -> None:
        self.set_mode(LAND)

    def hand_back(self) -> Iterator[Step]:
        found_s = self._found_timeout_s
        if found_s > _GUIDED_TIMEOUT_S:
            yield Step(
                f"setting GUID_TIMEOUT back to {found_s:g}",
                lambda: self.parameters.set("GUID_TIMEOUT", found_s),
                lambda: self._values["GUID_TIMEOUT"] == found_s,
            )
