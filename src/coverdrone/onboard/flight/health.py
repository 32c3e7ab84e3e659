"""Sensor health, from readings alone.

The drone spins, so each ToF soon looks where its neighbours just did. A reading that contradicts what they
left in the evidence window adds to the doubt in its sensor, and one that agrees takes some away. A doubted
sensor stops voting but is still examined, and can earn its trust back.
"""

import math
from typing import Any

from coverdrone.core.drone import TICK_S
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.onboard.flight.evidence import Window, cone_of, list_cells, survey, weigh_cone, weigh_hit
from coverdrone.onboard.flight.state import FlightState

_FROZEN_REPEATS = 7  # a healthy VL53L0X can repeat itself 5 times
_SILENT_TICKS = 4
_LUNA_JUMP_M, _LUNA_NEAR_M = 0.15, 1.25

# Doubt is counted in readings that see through a wall.
_SUSPECT_AT, _DISTRUST_AT, _RING_DISTRUST_AT = 3.5, 10, 6
_IMAGINING, _CONFIRMING, _FORGETTING = 0.6, 0.4, 0.05
_SEEN_THROUGH_CELLS = 4
_OVERRULING_M, _OVERRULING, _OVERRULED_AT = 0.15, 1.4, 3.5
_HOLD_TICKS = 50


@inlined
def _is_live(health: Any, range_m: float, least_m: float, noisy: bool) -> bool:
    """Keep count of invalid, impossible and repeated readings. Returns whether this one can be used."""
    valid = range_m >= least_m
    if valid:
        health.repeats = health.repeats + 1 if noisy and range_m == health.last_m and range_m < math.inf else 0
        health.last_m = range_m
    health.silent_ticks = 0 if valid else health.silent_ticks + 1
    return bool(valid and health.repeats < _FROZEN_REPEATS)


@inlined
def _doubt(health: Any, change: float) -> None:
    health.doubt = min(max(health.doubt + change, 0.0), 3 * _DISTRUST_AT)
    health.trusted = health.doubt < _DISTRUST_AT if health.trusted else health.doubt == 0


@inlined
def is_working(health: Any) -> bool:
    return bool(health.trusted and health.silent_ticks < _SILENT_TICKS and health.repeats < _FROZEN_REPEATS)


@inlined
def is_blind(state: FlightState, i: int) -> bool:
    """Whether half the ring has failed, or there are signs that all of it lies."""
    failed = overruled = 0
    for number in range(len(state.tof_angles_deg)):
        failed += not is_working(state.health[i, number])
        overruled += state.health[i, number].overruled >= _OVERRULED_AT
    drone = state.drones[i]
    in_doubt = drone.ring_doubt >= _RING_DISTRUST_AT or drone.hushed_ticks * TICK_S > state.params[0].first_look_s
    return 2 * failed >= len(state.tof_angles_deg) or overruled >= 2 or in_doubt


@inlined
def _servo_for(angle_deg: float) -> float:
    return (angle_deg + SERVO_AHEAD_DEG) % 360


@inlined
def servo_target_deg(state: FlightState, i: int) -> float:
    """Along a working ToF, as a second opinion. Only that can expose a fault which the whole ring shares."""
    for number in range(len(state.tof_angles_deg)):
        health, servo_deg = state.health[i, number], _servo_for(state.tof_angles_deg[number])
        if is_working(health) and health.overruled < _OVERRULED_AT and servo_deg <= 180:
            return servo_deg
    return SERVO_AHEAD_DEG


@inlined
def _take_luna(state: FlightState, i: int, window: Window) -> float:
    """Returns the TF-Luna's range if it is fit to judge a ToF by, or else `inf`."""
    luna, params, reading = len(state.tof_angles_deg), state.params[0], state.readings[i]
    if luna == state.health.shape[1]:
        return math.inf
    health, range_m = state.health[i, luna], reading[RANGES_M + luna]
    jump_m = math.fabs(range_m - health.last_m)
    if (
        not _is_live(health, range_m, params.radius_m / 2, params.luna_noise_m > 0)
        or not 0 <= reading[SERVO_DEG] <= 180
    ):
        return math.inf
    # Near walls are smooth, so near ranges that keep jumping are not walls.
    _doubt(health, 1.0 if range_m < _LUNA_NEAR_M and jump_m > _LUNA_JUMP_M else -0.6)
    if not health.trusted or health.repeats:
        return math.inf
    weigh_hit(window, state.drones[i], reading[SERVO_DEG] - SERVO_AHEAD_DEG, range_m)
    return range_m if jump_m < _LUNA_JUMP_M and range_m < 0.95 * params.sight_m else math.inf


@inlined
def _listen_for_echoes(state: FlightState, i: int) -> None:
    """Walls do not vanish from the ring and the TF-Luna at once. If they seem to, hold still until one is back."""
    drone, ring_hears, luna_hears = state.drones[i], False, False
    for number in range(state.health.shape[1]):
        health, is_tof = state.health[i, number], number < len(state.tof_angles_deg)
        hears = state.readings[i, RANGES_M + number] < math.inf and not (health.repeats or health.silent_ticks)
        ring_hears, luna_hears = ring_hears or (hears and is_tof), luna_hears or (hears and not is_tof)
    hushed = not (ring_hears or luna_hears) and (drone.hushed_ticks > 0 or drone.both_heard)
    drone.hushed_ticks, drone.both_heard = (drone.hushed_ticks + 1) * hushed, ring_hears and luna_hears
    drone.held_ticks = max(drone.held_ticks - 1, int(drone.hushed_ticks > 1))


@per_drone
def take_ranges(state: FlightState, i: int) -> None:
    """Examine each range, and let the trusted ones vote."""
    drone, params, reading = state.drones[i], state.params[0], state.readings[i]
    window = Window(state.evidence[i], params.window_side)
    luna_m, contradictions = _take_luna(state, i, window), 0
    for number in range(len(state.tof_angles_deg)):
        health, range_m, angle_deg = state.health[i, number], reading[RANGES_M + number], state.tof_angles_deg[number]
        # Anything nearer than this would be inside the body.
        if not _is_live(health, range_m, max((params.radius_m - params.tof_mount_m) / 3, 1e-3), params.tof_noise_m > 0):
            continue
        count = list_cells(window, cone_of(drone, params, angle_deg), range_m, params, state.cone_cells[i])
        cells = state.cone_cells[i, :count]
        found = survey(window, cells)
        judged = luna_m < math.inf and math.fabs(_servo_for(angle_deg) - reading[SERVO_DEG]) < 3
        overruled = judged and range_m + params.tof_mount_m > luna_m * 1.1 + _OVERRULING_M
        if judged:
            # Once one ToF is caught out, the drone holds still until another has been cleared.
            caught = overruled and health.overruled < _OVERRULED_AT <= health.overruled + _OVERRULING
            drone.held_ticks = _HOLD_TICKS if caught else drone.held_ticks * overruled
        health.overruled = max(health.overruled + (_OVERRULING if overruled else -1 if judged else -0.005), 0.0)
        sees_through, imagines = (
            found.solid_inside >= _SEEN_THROUGH_CELLS,
            range_m <= params.sight_m and not found.unclear_on_arc,
        )
        contradictions += sees_through and health.trusted
        if overruled or sees_through or imagines:
            _doubt(health, 1.0 if overruled or sees_through else _IMAGINING)
        else:
            _doubt(health, -_CONFIRMING if found.solid_on_arc else -_FORGETTING * health.trusted)
        may_erase = health.doubt < _SUSPECT_AT and drone.ring_doubt < 1
        if health.trusted and not health.repeats and (may_erase or not found.solid_inside):
            weigh_cone(window, cells, found.solid_on_arc > 0)
    _listen_for_echoes(state, i)
    # One sensor may see through a wall by chance, but hardly two at once, tick after tick.
    drone.ring_doubt = max(drone.ring_doubt + (1 if contradictions > 1 else -0.4), 0.0)
