"""The parameters that make PX4 fit to fly indoors: the file that sets them, and the values that a flight accepts."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles.mavlink.parameters import Alias
from coverdrone.vehicles.vehicle import Check, check

PARAMETER_FILE = Path(__file__).with_name("indoor.params")
ACTUATOR_SET_1 = 301  # an output's function: it follows MAV_CMD_DO_SET_ACTUATOR

_MAIN_OUTPUTS = 8  # then come the AUX ones
_NO_COMPASS = 5  # a value of EKF2_MAG_TYPE


@cache
def shipped_parameters() -> Mapping[str, float]:
    """QGroundControl's columns are the system, the component, the name, the value and its type."""
    rows = [line.split("\t") for line in PARAMETER_FILE.read_text("utf-8").splitlines() if not line.startswith("#")]
    return {name: float(value) for _, _, name, value, _ in rows}


class Rule(NamedTuple):
    accepts: Callable[[float], bool]
    why: str
    value: float | None = None  # to set, unless it is the parameter file's


def _one_of(*values: float) -> Callable[[float], bool]:
    return lambda value: value in values


def _between(least: float, most: float) -> Callable[[float], bool]:
    return lambda value: least <= value <= most


_NO_RETURN = "the other actions would return through walls and ceiling, hover unattended or stop the motors"
_ALWAYS = {
    "MAV_FWDEXTSP": Rule(_one_of(1), "or PX4 ignores the setpoints"),
    "COM_OF_LOSS_T": Rule(_between(0.25, 0.35), "since the last velocity is flown for so long if this program dies"),
    "COM_OBL_RC_ACT": Rule(_one_of(4), "so that the drone lands if this program dies"),
    "COM_FAIL_ACT_T": Rule(_one_of(0), "so that a failsafe lands at once"),
    "MPC_JERK_AUTO": Rule(lambda value: value >= 15, "so that a landing brakes before it reaches a wall"),
    "MPC_LAND_SPEED": Rule(_between(0.3, 0.8), "to meet the floor softly"),
    "COM_DISARM_LAND": Rule(_between(0.1, 10), "so that the motors stop after the landing"),
    "COM_THROW_EN": Rule(_one_of(0), "or the motors wait for a throw"),
    "NAV_RCL_ACT": Rule(_one_of(3), f"to land: {_NO_RETURN}"),
    "NAV_DLL_ACT": Rule(_one_of(0), "so that a human who takes over keeps control when this program exits"),
    "COM_LOW_BAT_ACT": Rule(_one_of(0, 2), f"to land: {_NO_RETURN}"),
    "COM_FLTT_LOW_ACT": Rule(_one_of(0, 1), f"to warn: {_NO_RETURN}"),
    "COM_WIND_MAX_ACT": Rule(_one_of(0, 1, 5), f"or to 5, to land: {_NO_RETURN}"),
    "COM_IMB_PROP_ACT": Rule(_one_of(-1, 0, 2), f"to warn: {_NO_RETURN}"),
    "COM_ACT_FAIL_ACT": Rule(_one_of(0, 2), f"to land: {_NO_RETURN}"),
    "GF_ACTION": Rule(_one_of(0, 1, 5), f"to land: {_NO_RETURN}"),
    "COM_FLT_TIME_MAX": Rule(lambda value: value <= 0, "since this limit always ends in Return; use --time-limit"),
    "RTL_RETURN_ALT": Rule(_between(0, 1), "or a Return from the radio would climb into the ceiling"),
    "COM_RC_OVERRIDE": Rule(_one_of(3), "so that moving a stick takes over, in flight and in a landing"),
    "EKF2_GPS_CTRL": Rule(_one_of(0), "since a GPS indoors makes the position jump"),
    "EKF2_RNG_CTRL": Rule(_one_of(1, 2), "since on the barometer alone it cannot hold its height"),
    "EKF2_HGT_REF": Rule(_one_of(0, 3), "since with the rangefinder as its reference it rises over furniture"),
    "EKF2_NOAID_TOUT": Rule(lambda value: value >= 3e6, "so that it can still brake once the flow is lost"),
    "COM_POS_FS_EPH": Rule(lambda value: value < 0 or value >= 5, "since on flow the position's error only grows"),
}
_WITHOUT_A_COMPASS = {
    "EKF2_HEAD_NOISE": Rule(lambda value: value <= 0.05, "or errors in the flow turn the heading, and the map with it")
}
_ALSO_READ = "MPC_XY_VEL_P_ACC MPC_XY_VEL_D_ACC MPC_XY_VEL_MAX MC_YAWRATE_MAX EKF2_OF_CTRL EKF2_OF_QMIN EKF2_MAG_TYPE"

ESSENTIAL = frozenset({*_ALWAYS, *_WITHOUT_A_COMPASS, *_ALSO_READ.split()})


class ServoOutput(NamedTuple):
    """The names of its parameters."""

    function: str
    shortest_pulse: str
    longest_pulse: str

    @classmethod
    def of(cls, drone: DroneFile) -> "ServoOutput":
        channel = drone.wiring.servo_channel
        bank, number = ("AUX", channel - _MAIN_OUTPUTS) if channel > _MAIN_OUTPUTS else ("MAIN", channel)
        return cls(*(f"PWM_{bank}_{part}{number}" for part in ("FUNC", "MIN", "MAX")))


def other_names(drone: DroneFile) -> dict[str, Alias]:
    """On a board whose outputs are all MAIN ones."""
    return {f"PWM_MAIN_FUNC{drone.wiring.servo_channel}": Alias(ServoOutput.of(drone).function)}


def _rules(values: Mapping[str, float], drone: DroneFile) -> dict[str, Rule]:
    rules = _ALWAYS | (_WITHOUT_A_COMPASS if values.get("EKF2_MAG_TYPE") == _NO_COMPASS else {})
    for name, needed in ("MPC_XY_VEL_MAX", drone.speed_mps), ("MC_YAWRATE_MAX", drone.yaw_rate_dps):
        rules[name] = Rule(_between(needed, math.inf), "or PX4 holds the pilot back", 2 * needed)
    if any(sensor.on_servo for sensor in drone.sensor_list):
        function, *ends = ServoOutput.of(drone)
        why = "or name the servo's own output in wiring.servo_channel"
        rules[function] = Rule(_one_of(ACTUATOR_SET_1), why, ACTUATOR_SET_1)
        pulses_us = sorted((drone.wiring.servo_0_deg_us, drone.wiring.servo_180_deg_us))
        for name, pulse_us in zip(ends, pulses_us, strict=True):
            if name in values:  # the simulator's outputs have no pulses
                rules[name] = Rule(_one_of(pulse_us), "the drone file's pulse for that end of the servo", pulse_us)
    return rules


def check_setup(values: Mapping[str, float], names: Mapping[str, str], drone: DroneFile) -> Iterator[Check]:
    """`names` has what this autopilot calls each of the `values`. One that has not been read counts as unsafe."""
    rules = _rules(values, drone)
    for name, (accepts, why, value) in rules.items():
        if name in values:
            advice = f"set it to {shipped_parameters()[name] if value is None else value:.10g}, {why}"
            yield check(names[name], accepts(values[name]), f"{values[name]:.10g}", advice)
    for name in sorted({*rules, *ESSENTIAL} - values.keys()):
        yield Check(name, "fail", "no answer: what cannot be read counts as unsafe; PX4 1.15 has it")
