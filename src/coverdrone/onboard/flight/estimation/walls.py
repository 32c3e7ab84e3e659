"""The life of a wall: it enters the filter, is stored when its slot is needed, and closes a loop when seen again."""

import math
from typing import Any

from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.onboard.flight.estimation.hits import SIGHTING, sighting_jacobian
from coverdrone.onboard.flight.estimation.kalman import assign, fuse, variance_of
from coverdrone.onboard.flight.estimation.segments import (
    Segment,
    along_and_out,
    copy_segment,
    span_m,
    states_of,
    tracked_segment,
)
from coverdrone.onboard.flight.estimation.state import STORED_WALLS, TRACKED_WALLS

NEW_OFFSET_M = 0.06
NEW_END_PLAY_M = 0.12
"""How wrong a new wall may be at its middle, and from end to end, as seen from the drone."""
PROVEN_HITS = 10
"""A wall with fewer may be a passer-by or a row of table legs. It makes way sooner, and is not stored."""
PROVEN_BONUS_S = 15.0

SAME_WALL_COS = math.cos(math.radians(10))
SAME_WALL_M = 0.35
LEAST_OVERLAP_M = 0.3
CLOSURE_NOISE_M = 0.04
CLOSURE_SHARE = 0.5
CLOSURE_SIGMAS = 3.0
OVERWRITE = 0


@inlined
def _free_slot(walls: Records) -> int:
    """An empty slot, or else that of the wall which is least worth keeping."""
    best, least_s = 0, math.inf
    for slot in range(TRACKED_WALLS):
        wall = walls[slot]
        if not wall.hits:
            return slot
        worth_s = wall.seen_s + PROVEN_BONUS_S * min(wall.hits / PROVEN_HITS, 1.0)
        if worth_s < least_s:
            best, least_s = slot, worth_s
    return best


@per_drone
def _store(ekf: Any, wall: Any, slot: int, stored_walls: Records) -> None:
    if wall.stored_as >= 0:
        stored_walls[wall.stored_as].tracked = False
    if wall.hits < PROVEN_HITS:
        return
    segment = tracked_segment(ekf, wall, slot)
    if wall.stored_as >= 0:
        stored = stored_walls[wall.stored_as]
        if span_m(segment) < span_m(stored) * (0.7 if OVERWRITE else 1.5):
            return
    else:
        stored = stored_walls[ekf.stored_walls % STORED_WALLS]
        ekf.stored_walls += 1
    copy_segment(segment, stored)
    offset, slope = states_of(slot)
    stored.offset_variance = variance_of(ekf, (offset, slope), (1.0, (wall.start_m + wall.end_m) / 2))
    stored.tracked = False


@inlined
def _distance_m(line: Segment, other: Any) -> float:
    """How far in front of `other` a line lies, or infinity if they cannot be one wall."""
    along_m, out_m = along_and_out(other, line.x_m, line.y_m)
    overlap_m = min(along_m + line.end_m, other.end_m) - max(along_m + line.start_m, other.start_m)
    is_parallel = line.cos * other.cos + line.sin * other.sin > SAME_WALL_COS
    return out_m if is_parallel & (overlap_m > LEAST_OVERLAP_M) else math.inf


@per_drone
def _close_loop(ekf: Any, wall: Any, slot: int, line: Segment, stored_walls: Records) -> None:
    best, nearest_m = -1, math.inf
    for number in range(min(ekf.stored_walls, STORED_WALLS)):
        distance_m = _distance_m(line, stored_walls[number])
        if abs(distance_m) < abs(nearest_m):
            best, nearest_m = number, distance_m
    if abs(nearest_m) > SAME_WALL_M:
        return
    stored = stored_walls[best]
    offset, slope = states_of(slot)
    noise_m2 = CLOSURE_NOISE_M**2 + CLOSURE_SHARE * stored.offset_variance
    wall.stored_as = best
    if not stored.tracked:
        fuse(ekf, (offset, slope), (1.0, 0.0), -nearest_m, noise_m2)
        stored.tracked = True


@per_drone
def add_wall(ekf: Any, walls: Records, stored_walls: Records, line: Segment) -> None:
    slot = _free_slot(walls)
    wall = walls[slot]
    if wall.hits:
        _store(ekf, wall, slot, stored_walls)
    copy_segment(line, wall)
    wall.hits = 1
    wall.seen_s = ekf.time_s
    wall.aligned = False
    wall.stored_as = -1
    offset, slope = states_of(slot)
    assign(ekf, offset, 0.0, SIGHTING, sighting_jacobian(ekf, line.x_m, line.y_m, -line.sin, line.cos), NEW_OFFSET_M**2)
    assign(ekf, slope, 0.0, SIGHTING, (0.0, 0.0, 1.0, -ekf.yaw_rate), (NEW_END_PLAY_M / span_m(line)) ** 2)
    _close_loop(ekf, wall, slot, line, stored_walls)
