"""The health of each sensor, from readings alone.

As the drone turns, each cone looks where its neighbours just did. A reading that contradicts the evidence from close
by adds to the doubt in its sensor, and one that agrees takes some away. Glass and people make every sensor contradict
it now and then, so only one that stands out from the rest is set aside. That is still examined, and can come back.
"""

import math
from typing import Any

from coverdrone.core.jit import Records, inlined
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.wedges import Findings

_FROZEN_REPEATS = 7  # a healthy VL53L0X can repeat itself 5 times
_INVALID_TICKS = 4
_INVALID_ON_DARK_TICKS = 40  # for a sensor that has no valid reading of a far, dark wall either

# Doubt is counted in readings that see through a wall.
_SUSPECT_AT, _DISTRUST_AT, _MOST_DOUBT = 3.5, 10.0, 30.0
_IMAGINING, _CONFIRMING, _FORGETTING = 0.6, 0.4, 0.05
_PASSING = 0.7  # a wall from further off, which may be dark
_PEER_WEIGHT = 2.0  # the bar rises by so many times the usual doubt
SEEN_THROUGH_CELLS = 3
AGREES_M = 0.17  # between a range and a wall of the evidence, whose near side is drawn too thick

# Near walls are smooth, so a sensor whose near ranges keep jumping is not seeing walls. A jump counts 1.
_NEAR_M, _JUMP_M, _JUMP_SHARE = 1.25, 0.15, 0.2
_STEADYING, _RANDOM_AT = 0.6, 6.0

HEALTH = one_row(
    is_live=False,  # on this tick
    trusted=True,
    doubt=0.0,
    jumps=0.0,
    invalid_ticks=0,
    repeats=0,
    last_m=math.inf,  # the last valid range, and the two steps that led to it
    step_m=0.0,
    step_before_m=0.0,
    overreach=0.0,  # see `watchdog`
)


@inlined
def take_range(health: Any, sensor: Any, range_m: float) -> bool:
    """Keep count of invalid, impossible and repeated readings. Returns whether this one is worth examining."""
    if not range_m >= sensor.least_m:
        is_excused = sensor.invalid_on_dark and math.isnan(range_m)
        health.invalid_ticks += 1 if is_excused else _INVALID_ON_DARK_TICKS // _INVALID_TICKS
        return False
    is_noisy = sensor.noise_m + sensor.noise_share > 0
    health.repeats = health.repeats + 1 if is_noisy and range_m == health.last_m and range_m < math.inf else 0
    health.step_before_m, health.step_m = health.step_m, range_m - health.last_m
    nearer_m = min(range_m, health.last_m)
    has_jumped = max(range_m, health.last_m) < _NEAR_M and math.fabs(health.step_m) > _JUMP_M + _JUMP_SHARE * nearer_m
    health.jumps = min(max(health.jumps + (1.0 if has_jumped else -_STEADYING), 0.0), _MOST_DOUBT)
    health.trusted = health.jumps < _RANDOM_AT if health.trusted else not health.doubt + health.jumps
    health.last_m = range_m
    health.invalid_ticks = 0
    return bool(health.repeats < _FROZEN_REPEATS)


@inlined
def usual_doubt(healths: Records) -> float:
    """The mean over the sensors, less the most doubted."""
    total = most = 0.0
    for number in range(len(healths)):
        doubt = healths[number].doubt * healths[number].trusted
        total += doubt
        most = max(most, doubt)
    return (total - most) / max(len(healths) - 1, 1)


@inlined
def _add_doubt(health: Any, change: float, usual: float) -> None:
    health.doubt = min(max(health.doubt + change, 0.0), _MOST_DOUBT)
    health.trusted &= health.doubt < _DISTRUST_AT + _PEER_WEIGHT * usual


@inlined
def set_aside(health: Any) -> None:
    health.trusted = False
    health.doubt = _MOST_DOUBT


@inlined
def judge_cone(health: Any, sensor: Any, found: Findings, range_m: float, excess_m: float, usual: float) -> None:
    if found.seen_through >= SEEN_THROUGH_CELLS:
        _add_doubt(health, sensor.doubt_weight, usual)
    elif excess_m > AGREES_M:
        _add_doubt(health, _PASSING * sensor.doubt_weight, usual)
    elif range_m <= sensor.sight_m and not found.unverified_on_arc:
        _add_doubt(health, _IMAGINING * sensor.doubt_weight, usual)
    else:
        _add_doubt(health, -_CONFIRMING if found.solid_on_arc else -_FORGETTING * health.trusted, usual)


@inlined
def may_erase(health: Any, usual: float) -> bool:
    return bool(health.doubt < _SUSPECT_AT + _PEER_WEIGHT * usual)


@inlined
def is_working(health: Any) -> bool:
    return bool(health.trusted and health.invalid_ticks < _INVALID_ON_DARK_TICKS and health.repeats < _FROZEN_REPEATS)


def why_set_aside(health: Any) -> str:
    """From Python: "" while the sensor is working."""
    if health["invalid_ticks"] >= _INVALID_ON_DARK_TICKS:
        return "no valid readings"
    if health["repeats"] >= _FROZEN_REPEATS:
        return "frozen"
    if not health["trusted"] and health["jumps"] > health["doubt"]:
        return "reads at random"
    return "" if health["trusted"] else "contradicted the other sensors"
