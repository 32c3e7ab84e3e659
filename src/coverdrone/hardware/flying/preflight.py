"""The checks before arming. Each that fails says what to change."""

import math
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from coverdrone.hardware.flying.copter import Copter

GUIDED_TIMEOUT_S = 0.2
"""The shield leaves room for the last setpoint to act about this long."""
SLOWEST_ROUND_TRIP_S = 0.6
_LISTENING_TICKS, _ASKING_TICKS, _MOST_ASKING_TICKS = 20, 30, 120
_LEAST_HZ = 5
_SLOWEST_LAG_S, _TILTING_S = 1.0, 0.15
_SPARE_PERCENT = 5
_KEEP_PILOT_CONTROL = 16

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


class Check(NamedTuple):
    name: str
    verdict: Literal["ok", "note", "fail"]
    text: str


def _check(name: str, passed: bool, found: str, advice: str, *, essential: bool = True) -> Check:
    return Check(name, "ok", found) if passed else Check(name, "fail" if essential else "note", f"{found}: {advice}")


def low_battery(copter: Copter, least_percent: float) -> bool:
    telemetry, least_volts = copter.telemetry, copter.parameters.values.get("BATT_LOW_VOLT", 0)
    return (
        telemetry.battery_alarm or telemetry.battery_percent <= least_percent or telemetry.battery_volts < least_volts
    )


def expected_lag_s(copter: Copter, described_s: float) -> float:
    """ArduPilot closes on a new velocity at a rate of jerk ÷ acceleration, and a body must tilt before it moves."""
    values = copter.parameters.values
    shaping_s = values.get("WPNAV_ACCEL", 0) / 100 / (values.get("PSC_JERK_XY") or math.inf)
    return round(max(described_s + _TILTING_S, shaping_s + _TILTING_S / 3), 2)


def run_checks(copter: Copter, least_percent: float, origin_deg: tuple[float, float] | None) -> list[Check]:
    """Ask for streams and parameters, over and over since packets get lost, and then count what comes."""
    parameters = copter.parameters
    for tick in range(_MOST_ASKING_TICKS):
        if tick >= _ASKING_TICKS and parameters.values.keys() >= {*_ESSENTIAL, "SYSID_MYGCS"}:
            break
        if tick % 5 == 0:
            copter.ask_for_streams()
            if origin_deg:
                copter.set_origin(*origin_deg)
        parameters.ask(parameters.unread(), most=3)
        copter.tick()
    before, start_s = _counts(copter), copter.tick_s
    for _ in range(_LISTENING_TICKS):
        parameters.ask(parameters.unread(), most=2)
        parameters.ping()
        copter.tick()
    rates_hz = {name: (count - before[name]) / copter.since(start_s) for name, count in _counts(copter).items()}
    return [*_inputs(copter, rates_hz), *_state(copter, least_percent), *_failsafes(copter), *_response(copter)]


def _counts(copter: Copter) -> dict[str, int]:
    telemetry = copter.telemetry
    ranges = {name: telemetry.ranging.counts[name] for name in copter.drone.sensor_names}
    return {"LOCAL_POSITION_NED": telemetry.position.count, "ATTITUDE": telemetry.yaw.count} | ranges


def _inputs(copter: Copter, rates_hz: dict[str, float]) -> Iterator[Check]:
    drone, telemetry = copter.drone, copter.telemetry
    too_slow = f"at least {_LEAST_HZ} Hz is needed; use a faster link, or set the stream's rate"
    no_origin = "the EKF needs optical flow or another source of position, and an origin, which --origin gives"
    for name in ("LOCAL_POSITION_NED", "ATTITUDE"):
        advice = too_slow if rates_hz[name] or name == "ATTITUDE" else no_origin
        yield _check(name, rates_hz[name] >= _LEAST_HZ, f"{rates_hz[name]:.0f} Hz", advice)
    if telemetry.filter_flags is not None:
        yield _check("EKF", telemetry.knows_position, f"flags {telemetry.filter_flags}", no_origin)
    for name, number in drone.sensor_ids.items():
        is_tof, reach_m = name != "luna", telemetry.stated_reach_m.get(name, math.inf)
        found, advice = f"{rates_hz[name]:.0f} Hz", ""
        if not rates_hz[name]:
            found = f"no level DISTANCE_SENSOR with id {number}" + " and no OBSTACLE_DISTANCE in frame 12" * is_tof
            advice = f"set wiring.ids.{name}; also heard: {', '.join(sorted(telemetry.strangers)) or 'nothing'}"
        elif rates_hz[name] < _LEAST_HZ:
            advice = too_slow
        elif 2 * telemetry.ranging.valid_counts[name] < telemetry.ranging.counts[name]:
            found, advice = "most readings are invalid", "check the sensor and its wires"
        elif is_tof and reach_m < drone.tof_reach_m - 0.015:
            found, advice = f"it states a reach of {reach_m:g} m", "raise its maximum, or lower tof_reach_m to that"
        yield _check(name, not advice, found, advice, essential=is_tof)


def _state(copter: Copter, least_percent: float) -> Iterator[Check]:
    telemetry = copter.telemetry
    yield _check("heartbeat", telemetry.mode >= 0, "heard" if telemetry.mode >= 0 else "lost", "check the link")
    found = "armed" if telemetry.armed else "disarmed"
    yield _check("motors", not telemetry.armed, found, "land and disarm; a flight starts from the floor")
    found = f"{telemetry.battery_percent:.0f}%, {telemetry.battery_volts:.1f} V".replace("nan", "?")
    if low_battery(copter, least_percent + _SPARE_PERCENT):
        yield Check("battery", "fail", f"{found}: charge it")
    else:
        advice = "set BATT_MONITOR and BATT_CAPACITY, or keep --time-limit well inside the battery's life"
        yield _check("battery", not math.isnan(telemetry.battery_percent), found, advice, essential=False)


def _failsafes(copter: Copter) -> Iterator[Check]:
    values, rules = copter.parameters.values, dict(_SAFE)
    if values.get("FENCE_ENABLE"):
        rules["FENCE_ACTION"] = lambda value: value in (0, 2), f"set it to 2, to land: {_CLIMBS}"
    if copter.drone.has_luna:
        servo = f"SERVO{copter.drone.wiring.servo_channel}_FUNCTION"
        rules[servo] = lambda value: value == 0, "set it to 0, or name the servo's own output in wiring.servo_channel"
    rules["GUID_TIMEOUT"] = lambda value: True, ""
    for name, (is_safe, advice) in rules.items():
        if name not in values:
            yield _check(name, False, "no answer", "it cannot be checked", essential=name in _ESSENTIAL)
        elif name == "GUID_TIMEOUT" and values[name] > GUIDED_TIMEOUT_S:
            yield Check(name, "note", f"{values[name]:g}: --arm sets it to {GUIDED_TIMEOUT_S:g} until the landing")
        else:
            yield _check(name, is_safe(values[name]), f"{values[name]:g}", advice)


def _response(copter: Copter) -> Iterator[Check]:
    parameters, drone = copter.parameters, copter.drone
    round_trip_s, lag_s = parameters.round_trip_s, expected_lag_s(copter, drone.lag_s)
    advice = f"at most {SLOWEST_ROUND_TRIP_S:g} s can be flown with; use a faster link"
    yield _check("round trip", round_trip_s <= SLOWEST_ROUND_TRIP_S, f"{round_trip_s:.2f} s", advice)
    advice = (
        f"at most {_SLOWEST_LAG_S:g} s can be flown with; raise {parameters.names.get('PSC_JERK_XY', 'PSC_JERK_XY')}"
    )
    yield _check("lag", lag_s <= max(_SLOWEST_LAG_S, drone.lag_s + _TILTING_S), f"{lag_s:g} s", advice)
    if slew_dps := parameters.values.get("ATC_SLEW_YAW", 0) / 100:
        advice = f"raise {parameters.names['ATC_SLEW_YAW']}, since the sensors sweep best at {drone.yaw_rate_dps:g}°/s"
        yield _check("yaw rate", slew_dps >= drone.yaw_rate_dps, f"{slew_dps:g}°/s", advice, essential=False)
