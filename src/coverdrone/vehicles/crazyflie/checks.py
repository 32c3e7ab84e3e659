"""What must hold before a Crazyflie is flown."""

import math
from collections.abc import Iterator

from coverdrone.vehicles.crazyflie.control import ALOFT_M
from coverdrone.vehicles.crazyflie.multiranger import SENSORS, range_m
from coverdrone.vehicles.crazyflie.telemetry import Supervisor, Telemetry
from coverdrone.vehicles.parameter_rules import Rule, Values, between, check_rules, fail_unread, one_of
from coverdrone.vehicles.vehicle import Check, check

VELOCITY_GAINS = "velCtlPid.vxKp", "velCtlPid.vyKp"
_RULES = {
    "system.selftestPassed": Rule(bool, "its self-test failed; the client's console says why"),
    "deck.bcMultiranger": Rule(bool, "fit the Multi-ranger deck on top, facing forward, and restart"),
    "stabilizer.estimator": one_of(2, why="the Kalman filter"),
    "stabilizer.controller": one_of(1, why="the PID controller, which follows a velocity"),
    "multiranger.filterMask": one_of(1, why="or failed measurements pass for ranges"),
    "motion.disable": one_of(0, why="or the flow is ignored"),
    "colAv.enable": one_of(0, why="or the firmware alters the pilot's setpoints"),
    "motorPowerSet.enable": one_of(0, why="or the motors ignore the controller"),
    # In °/(m/s): lags of about 0.6 s and 0.2 s.
    **dict.fromkeys(VELOCITY_GAINS, between(12, 50, best=25, why="or anything from 12 to 50")),
}
_ESSENTIAL = "stabilizer.estimator", "stabilizer.controller"  # a firmware without another lacks its feature too
_FLOW_DECKS = "deck.bcFlow2", "deck.bcFlow"
PARAMETERS = (*_RULES, *_FLOW_DECKS, "pm.lowVoltage")

_STATES = {
    Supervisor.LOCKED: "restart it; an emergency stop, or setpoints that stopped in flight, lock it",
    Supervisor.CRASHED: "look it over, and restart it",
    Supervisor.TUMBLED: "stand it upright on the floor",
    Supervisor.DECK_FAULT: "the client's console says which deck",
}
_ON_THE_CHARGER = 1, 2  # of `pm.state`
_LEAST_POSE_HZ = 10


def check_parameters(values: Values) -> Iterator[Check]:
    yield from check_rules(_RULES, values, names={})
    yield from fail_unread(_ESSENTIAL, values, "flash a release of Bitcraze's")
    if found := [name for name in _FLOW_DECKS if name in values]:
        is_fitted = any(values[name] for name in found)
        yield check(found[0], is_fitted, f"{is_fitted:d}", "fit the Flow deck underneath, and restart")


def check_telemetry(telemetry: Telemetry, pose_hz: float) -> Iterator[Check]:
    advice = "stand it still until it has calibrated its gyro, and bring the radio nearer"
    yield check("pose", pose_hz >= _LEAST_POSE_HZ, f"{pose_hz:.0f} Hz", advice)
    yield _check_supervisor(telemetry)
    if telemetry.values.get("pm.state") in _ON_THE_CHARGER:
        yield Check("cable", "fail", "it is on the charger: pull out the USB cable")
    down_m = range_m(telemetry.values.get("range.zrange", 0))
    if telemetry.lost_sense or down_m > ALOFT_M:
        found = telemetry.lost_sense or f"{down_m:.2f} m"
        yield Check("range.zrange", "fail", f"{found}: stand it on the floor, clean the Flow deck, and restart")
    yield from _check_deck(telemetry)


def _check_supervisor(telemetry: Telemetry) -> Check:
    for state, advice in _STATES.items():
        if state in telemetry.supervisor:
            return Check("supervisor", "fail", f"{str(state.name).lower().replace('_', ' ')}: {advice}")
    advice = "stand it still on the floor, and restart it"
    return check("supervisor", bool(telemetry.supervisor), "ready" if telemetry.supervisor else "not running", advice)


def _check_deck(telemetry: Telemetry) -> Iterator[Check]:
    """On the floor a sensor may well have no echo. Those are proved in the air, before the pilot is let fly."""
    ranges_m = {side: range_m(telemetry.values.get(f"range.{side}", 0)) for side in SENSORS}
    for side, reads_m in ranges_m.items():
        name = f"range.{side}"
        if math.isnan(reads_m):
            yield Check(name, "fail", "no measurement: uncover the sensor, seat the Multi-ranger deck, and restart")
        elif reads_m < math.inf:
            yield Check(name, "ok", f"{reads_m:.2f} m")
        elif side == "up":
            yield Check(name, "note", "clear, or dead: hold a hand over it; without it a low ceiling goes unseen")
        else:
            yield Check(name, "note", "clear, or dead: after the climb it turns on the spot until this has an echo")
    if any(map(math.isfinite, ranges_m.values())) and not telemetry.sweeps.count:
        yield Check("Multi-ranger", "note", "no range changes: if the deck has hung, it lands after the climb")
    for name in telemetry.ranging.latest_m:
        if name not in telemetry.names.values():
            advice = "the Multi-ranger has no such sensor; give it with --ranges, or take it out of the drone file"
            count = telemetry.ranging.valid_counts[name]
            yield check(name, count > 0, f"{count} ranges", advice)
