"""Whether ArduPilot's parameters are fit to fly with. One that has not been read counts as unsafe."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path

from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles.mavlink.parameters import Alias
from coverdrone.vehicles.mavlink.ranges import DOWN, UP
from coverdrone.vehicles.parameter_rules import Rule, Values, between, check_rules, fail_unread, one_of
from coverdrone.vehicles.vehicle import Check, check

PARAMETER_FILE = Path(__file__).with_name("indoor.param")
KEEP_PILOT_CONTROL = 16  # a bit of FS_OPTIONS

_NO_VELOCITY_CONTROL = 32  # a bit of GUID_OPTIONS
_NO_SOURCE, _GPS, _OPTICAL_FLOW = 0, 3, 5  # values of EK3_SRC1_
_BY_MAVLINK = 10  # a value of RNGFNDn_TYPE
_VL53 = (16, 28)  # likewise: the VL53L0X or L1X, and the L1X in its short mode
_RANGEFINDERS = [f"RNGFND{slot}" for slot in "123456789A"]
_FOR_THE_EKF = _RANGEFINDERS[:2]  # it reads no others
_CLIMBS = "returning to launch would climb into the ceiling"

_LANDS = f"to land: {_CLIMBS}"
_ALWAYS = {
    "FS_GCS_ENABLE": one_of(5, why="so that the drone lands if this program dies"),
    "FS_GCS_TIMEOUT": Rule(lambda value: 2 <= value <= 10, "set it to between 2 and 10"),
    "FS_OPTIONS": Rule(
        lambda value: int(value) & KEEP_PILOT_CONTROL > 0, "add 16, so that a human who takes over keeps control"
    ),
    "FS_THR_ENABLE": one_of(3, 0, why=_LANDS),
    "FS_EKF_ACTION": one_of(1, 3, why="to land when the position is lost"),
    "FS_EKF_THRESH": Rule(lambda value: value > 0, "set it to 0.8, since 0 turns the EKF failsafe off"),
    "FS_DR_ENABLE": one_of(1, 0, why=_LANDS),
    "BATT_FS_LOW_ACT": one_of(1, 0, why=_LANDS),
    "BATT_FS_CRT_ACT": one_of(1, 0, why=_LANDS),
    "WPNAV_RFND_USE": one_of(0, why="or losing the downward range in the climb would return to launch"),
    "AVOID_ENABLE": one_of(0, why="or it would fight the pilot near every wall"),
    "PSC_VELXY_IMAX": between(0, 50, best=50, why="or a change of mode keeps the tilt that it had, and brakes late"),
    "GUID_OPTIONS": Rule(
        lambda value: not int(value) & _NO_VELOCITY_CONTROL, "take 32 off, or it would not follow a velocity"
    ),
}
_WITH_A_FENCE = {"FENCE_ACTION": one_of(2, 0, why=_LANDS)}
_WITH_A_SECOND_BATTERY = dict.fromkeys(("BATT2_FS_LOW_ACT", "BATT2_FS_CRT_ACT"), one_of(1, 0, why=_LANDS))
_ON_FLOW = {
    "FLOW_TYPE": Rule(lambda value: value > 0, "set it to your flow sensor's type, and restart"),
    "EK3_SRC1_POSXY": Rule(lambda value: value != _GPS, "set it to 0, since there is no GPS indoors"),
    "EK3_SRC1_VELZ": Rule(lambda value: value != _GPS, "set it to 0, since there is no GPS indoors"),
    "EK3_SRC1_POSZ": Rule(lambda value: value not in (_NO_SOURCE, _GPS), "set it to 1, the barometer"),
    "EK3_SRC1_YAW": Rule(lambda value: value != _NO_SOURCE, "set it to 1, the compass, or the EKF resets on the floor"),
}
_SWITCHES = ["FENCE_ENABLE", "FENCE_AUTOENABLE", "EK3_SRC1_VELXY", "GUID_TIMEOUT", "SYSID_MYGCS"]
_RESPONSE = ["WPNAV_ACCEL", "PSC_JERK_XY", "ATC_SLEW_YAW"]

ESSENTIAL = frozenset(
    {
        *_ALWAYS,
        *_WITH_A_FENCE,
        *_ON_FLOW,
        *_SWITCHES,
        *_RESPONSE,
        *(f"{slot}_{part}" for slot in _FOR_THE_EKF for part in ("TYPE", "ORIENT")),
    }
)
"""Every build that can fly on optical flow has these."""
NAMES = [
    *sorted(ESSENTIAL),
    *(f"{slot}_{part}" for slot in _RANGEFINDERS[2:] for part in ("TYPE", "ORIENT")),
    *_WITH_A_SECOND_BATTERY,
    *("BATT2_MONITOR", "BATT_LOW_VOLT", "ATC_RATE_Y_MAX", "BARO_FIELD_ELV"),
]
LATER_NAMES = {  # than those of Copter 4.5
    "MAV_GCS_SYSID": Alias("SYSID_MYGCS"),
    "PSC_NE_JERK": Alias("PSC_JERK_XY"),
    "PSC_NE_VEL_IMAX": Alias("PSC_VELXY_IMAX", 100),
    "WP_ACC": Alias("WPNAV_ACCEL", 100),
    "WP_RFND_USE": Alias("WPNAV_RFND_USE"),
    "ATC_RATE_WPY_MAX": Alias("ATC_SLEW_YAW", 100),
}


def shipped_parameters() -> dict[str, float]:
    settings = (line.split(",") for line in PARAMETER_FILE.read_text().splitlines() if line and line[0] != "#")
    return {name: float(value) for name, value in settings}


def servo_function(drone: DroneFile) -> str:
    return f"SERVO{drone.wiring.servo_channel}_FUNCTION"


def flies_on_flow(values: Values) -> bool:
    return values.get("EK3_SRC1_VELXY") == _OPTICAL_FLOW


def check_setup(values: Values, names: Mapping[str, str], drone: DroneFile) -> Iterator[Check]:
    """`names` has what this release calls each of the `values`."""
    rules = dict(_ALWAYS)
    if values.get("FENCE_ENABLE") or values.get("FENCE_AUTOENABLE"):
        rules |= _WITH_A_FENCE
    if values.get("BATT2_MONITOR"):
        rules |= _WITH_A_SECOND_BATTERY
    if flies_on_flow(values):
        rules |= _ON_FLOW
    if drone.has_servo:
        rules[servo_function(drone)] = one_of(0, why="or name the servo's own output in wiring.servo_channel")
    yield from check_rules(rules, values, names)
    yield from fail_unread([*rules, *sorted(ESSENTIAL)], values, "check the link, and that the build has this feature")
    if "EK3_SRC1_VELXY" in values:
        advice = f"indoors, set it to 5 for optical flow, and load {PARAMETER_FILE}"
        yield check("EK3_SRC1_VELXY", flies_on_flow(values), f"{values['EK3_SRC1_VELXY']:g}", advice, essential=False)
    yield from _check_rangefinders(values)


def _check_rangefinders(values: Values) -> Iterator[Check]:
    fitted = {slot: values.get(f"{slot}_ORIENT") for slot in _RANGEFINDERS if values.get(f"{slot}_TYPE")}
    downward = [slot for slot in _FOR_THE_EKF if fitted.get(slot) == DOWN]
    advice = "the EKF reads no other; put the downward rangefinder in RNGFND1, with RNGFND1_ORIENT 25"
    found = downward[0] if downward else "neither RNGFND1 nor RNGFND2 looks down"
    yield check("downward range", bool(downward), found, advice, essential=flies_on_flow(values))
    by_mavlink = [slot for slot in fitted if values[f"{slot}_TYPE"] == _BY_MAVLINK]
    for slot, other in combinations(by_mavlink, 2):
        if fitted[slot] == fitted[other]:
            advice = f"both would read the same sensor. Set {other}_TYPE to 0: a companion's ranges need no slot"
            yield Check(f"{other}_ORIENT", "fail", f"the same as {slot}_ORIENT: {advice}")
            break
    for slot, orientation in fitted.items():
        if values[f"{slot}_TYPE"] in _VL53 and orientation not in (DOWN, UP):
            advice = "set it to 0 and use --ranges, since this driver falls silent in open space"
            yield Check(f"{slot}_TYPE", "fail", f"{values[f'{slot}_TYPE']:g}: {advice}")
