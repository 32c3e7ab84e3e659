"""Faults that the whole ring shares, which its sensors cannot find in one another.

Two are dangerous: every sensor reading clear, and every sensor reading too far. At a sign of either the drone holds
still. If the sign outlasts a good look round, the ring is blind.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.onboard.flight.health import is_working
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.sight import close_sight_m, far_sight_m

HITS_KEPT = 48  # a probe's, which is more than one turn of the body
_SILENT_TICKS = 2  # one could be a dropout
_DEAF_TICKS = 3
_PROOF_TURNS = 1.6
_SHELTER_TICKS = 20  # for which walls are kept although every sensor contradicts them

# A sensor cannot measure past its reach, so a range well past it is too long. `overreach` counts those for each sensor.
_OVERREACH_SIGMAS = 2.6
_MOST_OVERREACH, _OVERREACH_DECAY = 1.5, 0.985
_HOLD_AT, _BLIND_AT = 1.6, 4.0  # summed over the ring, so no one sensor is enough
_PROOF_TICKS = 25

# Sensors that have all become noisy overreach too. Roughness is a running median of the second difference of ranges,
# in units of its standard deviation under the described noise.
_ROUGHNESS_STEP, _ROUGH_AT = 0.08, 1.7

WATCHDOG = one_row(
    no_echo_ticks=0,  # of the ring
    no_hit_ticks=0,  # of the probes
    next_hit=0,
    contradicted_ticks=0,
    roughness=1.0,
    held_ticks=0,
    is_blind=False,
)


def watchdog_params(drone: FlightDrone, sensors: Records) -> Records:
    return one_row(
        close_m=close_sight_m(sensors),
        far_m=far_sight_m(sensors),
        proof_ticks=round(_PROOF_TURNS * 360 / drone.yaw_rate_dps / TICK_S),
    )


@inlined
def shelters_walls(watchdog: Any) -> bool:
    """Whether the ring is, for now, not to be believed when it sees through a wall."""
    return bool(watchdog.no_echo_ticks > 0 or 0 < watchdog.contradicted_ticks < _SHELTER_TICKS)


@inlined
def note_echo(watchdog: Any, health: Any, sensor: Any, range_m: float) -> None:
    """Take in a finite range from a trusted sensor of the ring."""
    noise_m = sensor.noise_m + sensor.noise_share * min(range_m, sensor.reach_m)
    bend_m = math.fabs(health.step_m - health.step_before_m)
    if bend_m < math.inf:
        is_rough = bend_m > watchdog.roughness * math.sqrt(6.0) * noise_m
        watchdog.roughness = max(watchdog.roughness + (_ROUGHNESS_STEP if is_rough else -_ROUGHNESS_STEP), 0.0)
    error_m = math.sqrt(noise_m**2 + sensor.offset_error_m**2 + (sensor.scale_error * sensor.reach_m) ** 2)
    if range_m > sensor.reach_m + _OVERREACH_SIGMAS * error_m:
        health.overreach = min(health.overreach + 1, _MOST_OVERREACH)


@inlined
def note_agreement(watchdog: Any, contradicted: bool, confirmed: bool) -> None:
    """Whether, on this tick, any cone saw through a known wall, and any found one where it was known to be."""
    if contradicted and not confirmed:
        watchdog.contradicted_ticks += 1
    elif confirmed or not watchdog.no_echo_ticks:
        watchdog.contradicted_ticks = 0


@inlined
def note_hit(watchdog: Any, hits: NDArray[np.float64], x_m: float, y_m: float) -> None:
    """Take in where a probe's ray ended. With no hit, the point is `inf`."""
    watchdog.no_hit_ticks = 0 if x_m < math.inf else watchdog.no_hit_ticks + 1
    # While nothing at all is heard, the last hits are all that is known.
    if not (watchdog.no_hit_ticks and watchdog.no_echo_ticks):
        hits[watchdog.next_hit, 0], hits[watchdog.next_hit, 1] = x_m, y_m
        watchdog.next_hit = (watchdog.next_hit + 1) % len(hits)


@inlined
def _misses_a_wall(watchdog: Any, params: Any, hits: NDArray[np.float64], motion: Any) -> bool:
    """Whether the ring has no echo although a wall is known to be near."""
    if watchdog.no_echo_ticks < _SILENT_TICKS:
        return False
    is_deaf = watchdog.no_hit_ticks >= _DEAF_TICKS
    near_m = params.far_m if is_deaf else params.close_m
    for number in range(len(hits)):
        if (hits[number, 0] - motion.x_m) ** 2 + (hits[number, 1] - motion.y_m) ** 2 < near_m**2:
            return True
    return bool(is_deaf and watchdog.contradicted_ticks > 0)


@per_drone
def watch(
    watchdog: Any, params: Any, sensors: Records, healths: Records, hits: NDArray[np.float64], motion: Any
) -> None:
    """Once a tick, after the ranges: decide whether to hold still, and whether the ring is blind."""
    ring = failed = 0
    overreach = 0.0
    for number in range(len(sensors)):
        if sensors[number].spread_deg:
            ring, failed = ring + 1, failed + (not is_working(healths[number]))
            healths[number].overreach *= _OVERREACH_DECAY * (watchdog.roughness < _ROUGH_AT)
            overreach += healths[number].overreach
    in_doubt = overreach >= _HOLD_AT or _misses_a_wall(watchdog, params, hits, motion)
    watchdog.held_ticks = (watchdog.held_ticks + 1) * in_doubt
    proof_ticks = _PROOF_TICKS if overreach >= _BLIND_AT else params.proof_ticks
    watchdog.is_blind |= 2 * failed >= ring or watchdog.held_ticks > proof_ticks
