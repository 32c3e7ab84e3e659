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
from coverdrone.onboard.flight.health import AGREES_M, is_working, set_aside
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.sight import close_sight_m, far_sight_m, has_probe

HITS_KEPT = 48  # a probe's, or else the ring's nearest, which is more than one turn of the body
_SILENT_TICKS = 2  # one could be a dropout
_DEAF_TICKS = 3
_UNHEARD_HITS = 3  # in a row, on something close that the ring has not heard. Only an echo ends that hold.
_VANISHED_M = 4.0  # a wall so near cannot have left a probe's reach within one turn
_WALL_SHARE = 0.2  # of a turn's rays. Fewer hits may be on people, who do vanish.
_PROOF_TURNS = 1.6
_SHELTER_TICKS = 20  # for which walls are kept although every sensor contradicts them

# A sensor cannot measure past its reach, so a range well past it is too long. `overreach` counts those for each sensor.
_OVERREACH_SIGMAS = 2.3
_LONGER_REACH_M = 0.6  # a range so far past it shows that the description understates the reach
_OVERREACH_DECAY = 0.985  # a tick
_HOLD_AT = 0.8  # so one such range holds the drone for 1.5 s
_SET_ASIDE_AT = 2.5
_MOST_OF_ONE, _BLIND_AT = 1.5, 4.0  # summed over the ring, so that no one sensor is enough
_PROOF_TICKS = 25
_SHARED_AT = 2.0  # that sum holds the drone too, even if those sensors have been set aside

# An echo from a little behind a known wall counts 1 against the ring, and one from the wall itself 2 for it.
_BEHIND_M = 0.6
_AGREEING, _BEHIND_AT = 2, 4

# Sensors that have all become noisy overreach too. Roughness is a running median of the second difference of ranges,
# in units of its standard deviation under the described noise.
_ROUGHNESS_STEP, _ROUGH_AT = 0.1, 1.5

WATCHDOG = one_row(
    no_echo_ticks=0,  # of the ring
    no_hit_ticks=0,  # of the probes
    hits_kept=0,  # ever, in a ring of `HITS_KEPT`
    misses_withheld=0,
    has_lost_probes=False,
    unheard_hits=0,
    contradicted_ticks=0,
    echoes_behind=0,
    wary_ticks=0,  # left of a hold for echoes from behind walls
    has_longer_reach=False,
    roughness=1.0,
    held_ticks=0,
    is_blind=False,
)


def watchdog_params(drone: FlightDrone, sensors: Records) -> Records:
    """With no probe, silence is usual in the open. It means a fault only where even a dark wall would be heard."""
    close_m = close_sight_m(sensors)
    return one_row(
        close_m=close_m,
        far_m=far_sight_m(sensors) if has_probe(sensors) else close_m,
        vanished_m=_VANISHED_M if has_probe(sensors) else float(sensors["dark_reach_m"].max()),
        turn_ticks=round(360 / drone.yaw_rate_dps / TICK_S),
    )


@inlined
def shelters_walls(watchdog: Any) -> bool:
    """Whether the ring is, for now, not to be believed when it sees through a wall."""
    return bool(
        watchdog.no_echo_ticks > 0 or watchdog.wary_ticks > 0 or 0 < watchdog.contradicted_ticks < _SHELTER_TICKS
    )


@inlined
def _is_reach_firm(watchdog: Any) -> bool:
    """Whether a range past it means anything."""
    return bool(watchdog.roughness < _ROUGH_AT and not watchdog.has_longer_reach)


@inlined
def note_echo(watchdog: Any, health: Any, sensor: Any, range_m: float) -> None:
    """Take in a finite range from a trusted sensor of the ring."""
    noise_m = sensor.noise_m + sensor.noise_share * min(range_m, sensor.reach_m)
    bend_m = math.fabs(health.step_m - health.step_before_m)
    if bend_m < math.inf:
        is_rough = bend_m > watchdog.roughness * math.sqrt(6.0) * noise_m
        watchdog.roughness = max(watchdog.roughness + (_ROUGHNESS_STEP if is_rough else -_ROUGHNESS_STEP), 0.0)
    error_m = math.sqrt(noise_m**2 + sensor.offset_error_m**2 + (sensor.scale_error * sensor.reach_m) ** 2)
    watchdog.has_longer_reach |= range_m > sensor.reach_m + _LONGER_REACH_M
    if range_m > sensor.reach_m + _OVERREACH_SIGMAS * error_m:
        health.overreach += 1
        if health.overreach >= _SET_ASIDE_AT and _is_reach_firm(watchdog):
            set_aside(health)


@inlined
def note_excess(watchdog: Any, excess_m: float) -> None:
    """How much further a cone's echo is than the first known wall on its axis."""
    if AGREES_M < excess_m < _BEHIND_M:
        watchdog.echoes_behind += 1
    elif math.fabs(excess_m) <= AGREES_M:
        watchdog.echoes_behind = max(watchdog.echoes_behind - _AGREEING, 0)


@inlined
def note_agreement(watchdog: Any, contradicted: bool, confirmed: bool) -> None:
    """Whether, on this tick, any cone saw through a known wall, and any found one where it was known to be."""
    if contradicted and not confirmed:
        watchdog.contradicted_ticks += 1
    elif confirmed or not watchdog.no_echo_ticks:
        watchdog.contradicted_ticks = 0


@inlined
def _keep_hit(watchdog: Any, hits: NDArray[np.float64], x_m: float, y_m: float) -> None:
    hits[watchdog.hits_kept % len(hits), 0] = x_m
    hits[watchdog.hits_kept % len(hits), 1] = y_m
    watchdog.hits_kept += 1


@inlined
def _hits_within(hits: NDArray[np.float64], motion: Any, near_m: float) -> int:
    count = 0
    for number in range(len(hits)):
        count += (hits[number, 0] - motion.x_m) ** 2 + (hits[number, 1] - motion.y_m) ** 2 < near_m**2
    return count


@inlined
def note_hit(watchdog: Any, hits: NDArray[np.float64], x_m: float, y_m: float) -> None:
    """Take in where a probe's ray ended. With no hit, the point is `inf`."""
    watchdog.no_hit_ticks = 0 if x_m < math.inf else watchdog.no_hit_ticks + 1
    # If the ring has outlived the probes, then its silence is not part of their fault.
    has_outlived = watchdog.no_hit_ticks > _DEAF_TICKS and not watchdog.no_echo_ticks
    watchdog.has_lost_probes = watchdog.no_hit_ticks > 0 and (watchdog.has_lost_probes or has_outlived)
    # While nothing at all is heard, the last hits are all that is known.
    if watchdog.no_hit_ticks and watchdog.no_echo_ticks and not watchdog.has_lost_probes:
        watchdog.misses_withheld = min(watchdog.misses_withheld + 1, len(hits))
        return
    for _ in range(watchdog.misses_withheld):  # the silence is over, so it was only open space
        _keep_hit(watchdog, hits, math.inf, math.inf)
    watchdog.misses_withheld = 0
    _keep_hit(watchdog, hits, x_m, y_m)


@inlined
def _count_unheard_hits(watchdog: Any, params: Any, hits: NDArray[np.float64], motion: Any) -> None:
    if watchdog.no_echo_ticks < _SILENT_TICKS:
        watchdog.unheard_hits = 0
    elif watchdog.unheard_hits < _UNHEARD_HITS:
        latest = (watchdog.hits_kept + len(hits) - 1) % len(hits)
        is_close = not watchdog.no_hit_ticks and _hits_within(hits[latest : latest + 1], motion, params.close_m) > 0
        watchdog.unheard_hits = (watchdog.unheard_hits + 1) * is_close


@inlined
def _misses_a_wall(watchdog: Any, params: Any, hits: NDArray[np.float64], motion: Any) -> bool:
    """Whether the ring has no echo although a wall is known to be near."""
    if watchdog.no_echo_ticks < _SILENT_TICKS:
        return False
    if watchdog.unheard_hits >= _UNHEARD_HITS:
        return True
    is_deaf = watchdog.no_hit_ticks >= _DEAF_TICKS and not watchdog.has_lost_probes
    if not is_deaf:
        return _hits_within(hits, motion, params.close_m) > 0
    # Walls do not vanish all round. Nor are the kept hits all round, in the first turn.
    if min(watchdog.no_hit_ticks, watchdog.no_echo_ticks) > min(params.turn_ticks, watchdog.hits_kept / 2):
        return bool(_hits_within(hits, motion, params.vanished_m) > _WALL_SHARE * min(watchdog.hits_kept, len(hits)))
    return bool(_hits_within(hits, motion, params.far_m) > 0 or watchdog.contradicted_ticks > 0)


@per_drone
def watch(
    watchdog: Any, params: Any, sensors: Records, healths: Records, hits: NDArray[np.float64], motion: Any
) -> None:
    """Once a tick, after the ranges: decide whether to hold still, and whether the ring is blind."""
    ring = failed = 0
    _count_unheard_hits(watchdog, params, hits, motion)
    misses_a_wall = _misses_a_wall(watchdog, params, hits, motion)
    watchdog.wary_ticks = max(watchdog.wary_ticks - 1, 0)
    if watchdog.echoes_behind >= _BEHIND_AT:
        watchdog.echoes_behind = 0
        watchdog.wary_ticks = watchdog.wary_ticks or _SHELTER_TICKS
    overreach = 0.0
    in_doubt = misses_a_wall or watchdog.wary_ticks > 0
    for number in range(len(sensors)):
        health = healths[number]
        if sensors[number].spread_deg:
            ring += 1
            failed = failed + (not is_working(health))
            health.overreach *= _OVERREACH_DECAY * _is_reach_firm(watchdog)
            overreach += min(health.overreach, _MOST_OF_ONE)
            in_doubt |= health.trusted and health.overreach >= _HOLD_AT
    watchdog.held_ticks = (watchdog.held_ticks + 1) * (in_doubt or overreach >= _SHARED_AT)
    reads_far = overreach >= _BLIND_AT and watchdog.held_ticks > _PROOF_TICKS
    reads_clear = misses_a_wall and watchdog.held_ticks > _PROOF_TURNS * params.turn_ticks
    watchdog.is_blind |= 2 * failed >= ring or reads_far or reads_clear
