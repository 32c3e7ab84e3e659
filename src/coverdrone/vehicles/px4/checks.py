"""The parameters that make PX4 fit to fly indoors: the file that sets them, and the values that a flight accepts."""

import math
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles.mavlink.parameters import Alias
from coverdrone.vehicles.parameter_rules import Rule, Values, between, check_rules, fail_unread, one_of, set_to
from coverdrone.vehicles.vehicle import Check

PARAMETER_FILE = Path(__file__).with_name("indoor.params")
ACTUATOR_SET_1 = 301  # an output's function: it follows MAV_CMD_DO_SET_ACTUATOR

_MAIN_OUTPUTS = 8  # then come the AUX ones
_NO_COMPASS = 5  # a value of EKF2_MAG_TYPE


@cache
def shipped_parameters() -> Mapping[str, float]:
    """QGroundControl's columns are the system, the component, the name, the value and its type."""
    rows = [line.split("\t") for line in PARAMETER_FILE.read_text("utf-8").splitlines() if not line.startswith("#")]
    return {name: float(value) for _, _, name, value, _ in rows}


_NO_RETURN = "the other actions would return through walls and ceiling, hover unattended or stop the motors"
_ALWAYS = {
    "MAV_FWDEXTSP": one_of(1, why="or PX4 ignores the setpoints"),
    "COM_OF_LOSS_T": between(0.25, 0.35, best=0.3, why="since the last velocity lasts so long if this program dies"),
    "COM_OBL_RC_ACT": one_of(4, why="so that the drone lands if this program dies"),
    "COM_FAIL_ACT_T": one_of(0, why="so that a failsafe lands at once"),
    "MPC_JERK_AUTO": between(15, math.inf, best=20, why="so that a landing brakes before it reaches a wall"),
    "MPC_LAND_SPEED": between(0.3, 0.8, best=0.6, why="to meet the floor softly"),
    "COM_DISARM_LAND": between(0.1, 10, best=2, why="so that the motors stop after the landing"),
    "COM_THROW_EN": one_of(0, why="or the motors wait for a throw"),
    "NAV_RCL_ACT": one_of(3, why=f"to land: {_NO_RETURN}"),
    "NAV_DLL_ACT": one_of(0, why="so that a human who takes over keeps control when this program exits"),
    "COM_LOW_BAT_ACT": one_of(2, 0, why=f"to land: {_NO_RETURN}"),
    "COM_FLTT_LOW_ACT": one_of(1, 0, why=f"to warn: {_NO_RETURN}"),
    "COM_WIND_MAX_ACT": one_of(0, 1, 5, why=f"or to 5, to land: {_NO_RETURN}"),
    "COM_IMB_PROP_ACT": one_of(0, -1, 2, why=f"to warn: {_NO_RETURN}"),
    "COM_ACT_FAIL_ACT": one_of(2, 0, why=f"to land: {_NO_RETURN}"),
    "GF_ACTION": one_of(5, 0, 1, why=f"to land: {_NO_RETURN}"),
    "COM_FLT_TIME_MAX": one_of(-1, 0, why="since this limit always ends in Return; use --time-limit"),
    "RTL_RETURN_ALT": between(0, 1, best=0, why="or a Return from the radio would climb into the ceiling"),
    "COM_RC_OVERRIDE": one_of(3, why="so that moving a stick takes over, in flight and in a landing"),
    "MPC_VEL_MANUAL": between(0, 1, best=1, why="or after a takeover Position mode would brake too softly for a room"),
    "EKF2_GPS_CTRL": one_of(0, why="since a GPS indoors makes the position jump"),
    "EKF2_RNG_CTRL": one_of(2, 1, why="since on the barometer alone it holds its height badly"),
    "EKF2_HGT_REF": one_of(0, 3, why="since with the rangefinder as its reference it rises over furniture"),
    "EKF2_RNG_NOISE": between(0.25, 0.5, best=0.3, why="or it takes the edge of a table for a fall, and climbs"),
    "EKF2_BARO_NOISE": between(0.1, 0.3, best=0.2, why="or errors in the flow bend its rate of climb"),
    "EKF2_NOAID_TOUT": between(3e6, math.inf, best=5e6, why="so that it can still brake once the flow is lost"),
    "COM_POS_FS_EPH": set_to(-1, "since on flow the position's error only grows", lambda value: not 0 <= value < 5),
}
_WITHOUT_A_COMPASS = {
    "EKF2_HEAD_NOISE": between(0, 0.05, best=0.01, why="or errors in the flow turn the heading, and so the map")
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


def _rules(values: Values, drone: DroneFile) -> dict[str, Rule]:
    rules = _ALWAYS | (_WITHOUT_A_COMPASS if values.get("EKF2_MAG_TYPE") == _NO_COMPASS else {})
    for name, needed in ("MPC_XY_VEL_MAX", drone.speed_mps), ("MC_YAWRATE_MAX", drone.yaw_rate_dps):
        rules[name] = between(needed, math.inf, best=2 * needed, why="or PX4 holds the pilot back")
    if drone.has_servo:
        function, *ends = ServoOutput.of(drone)
        why = "or name the servo's own output in wiring.servo_channel"
        rules[function] = one_of(ACTUATOR_SET_1, why=why)
        pulses_us = sorted((drone.wiring.servo_0_deg_us, drone.wiring.servo_180_deg_us))
        for name, pulse_us in zip(ends, pulses_us, strict=True):
            if name in values:  # the simulator's outputs have no pulses
                rules[name] = one_of(pulse_us, why="the drone file's pulse for that end of the servo")
    return rules


def check_setup(values: Values, names: Mapping[str, str], drone: DroneFile) -> Iterator[Check]:
    """`names` has what this autopilot calls each of the `values`. One that has not been read counts as unsafe."""
    rules = _rules(values, drone)
    yield from check_rules(rules, values, names)
    yield from fail_unread(sorted({*rules, *ESSENTIAL}), values, "PX4 1.15 has it")
