"""The life of a wall: it enters the filter, is stored when its slot is needed, and closes a loop when found again."""

import math
from typing import Any

from coverdrone.core.jit import Records, per_drone
from coverdrone.onboard.flight.estimation.hits import SIGHTING, sighting_jacobian
from coverdrone.onboard.flight.estimation.kalman import assign, fuse
from coverdrone.onboard.flight.estimation.segments import Segment, adjusted, along_and_out, copy_segment, states_of
from coverdrone.onboard.flight.estimation.state import STORED_WALLS, TRACKED_WALLS

# How wrong a new wall may be, as seen from the drone: at its middle, and from end to end. Its hits' noise is added.
NEW_OFFSET_M = 0.035
NEW_END_PLAY_M = 0.07

PROVEN_HITS = 10
"""A wall with fewer may be a passer-by or a row of table legs. It is not stored, and makes way sooner."""
PROVEN_BONUS_S = 30.0
"""How much longer a proven wall may stay out of sight."""

# A new wall is a stored one if they face the same way and overlap, as then one would hide the other.
SAME_WALL_COS = math.cos(math.radians(10))
SAME_WALL_M = 0.35
SAME_WALL_SIGMAS = 3.0  # of the new wall's offset, if that is further
FARTHEST_SAME_WALL_M = 1.0
LEAST_OVERLAP_M = 0.3

# How wrong a stored wall may be: where it lies, from end to end, and in direction however long it is.
STORED_OFFSET_M = 0.05
STORED_END_PLAY_M = 0.1
STORED_SLOPE = math.radians(0.6)


@per_drone
def _spare_slot(walls: Records) -> int:
    """An empty slot, or else that of the wall which has been out of sight for longest."""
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
    """A wall stays where it was first stored, since that is where the planner's map has it."""
    if wall.stored_as >= 0:
        stored_walls[wall.stored_as].tracked = False
    elif wall.hits >= PROVEN_HITS:
        # Once the store is full, its older half stays: that holds the walls round the take-off point.
        half = STORED_WALLS // 2
        stored = stored_walls[min(ekf.stored_count, half + ekf.stored_count % half)]
        ekf.stored_count += 1
        offset, slope = states_of(slot)
        copy_segment(adjusted(wall, ekf.mean[offset], ekf.mean[slope], wall.start_m, wall.end_m), stored)
        stored.tracked = False


@per_drone
def _recognise(ekf: Any, stored_walls: Records, line: Segment, gate_m: float) -> tuple[int, float]:
    """The stored wall that a line is, or -1, and how far in front of it the line lies."""
    best, nearest_m = -1, gate_m
    for number in range(min(ekf.stored_count, STORED_WALLS)):
        stored = stored_walls[number]
        along_m, out_m = along_and_out(stored, line.x_m, line.y_m)
        overlap_m = min(along_m + line.end_m, stored.end_m) - max(along_m + line.start_m, stored.start_m)
        is_parallel = line.cos * stored.cos + line.sin * stored.sin > SAME_WALL_COS
        if is_parallel & (overlap_m > LEAST_OVERLAP_M) & (abs(out_m) < abs(nearest_m)):
            best, nearest_m = number, out_m
    return best, nearest_m


@per_drone
def add_wall(ekf: Any, walls: Records, stored_walls: Records, line: Segment, hit_variance: float) -> None:
    slot = _spare_slot(walls)
    wall = walls[slot]
    if wall.hits:
        _store(ekf, wall, slot, stored_walls)
    copy_segment(line, wall)
    wall.hits = 1
    wall.seen_s = ekf.time_s
    wall.linear_slope = 0.0
    wall.aligned = False
    offset, slope = states_of(slot)
    jacobian = sighting_jacobian(ekf, line.x_m, line.y_m, -line.sin, line.cos)
    assign(ekf, offset, 0.0, SIGHTING, jacobian, NEW_OFFSET_M**2 + hit_variance)
    slope_variance = (NEW_END_PLAY_M**2 + 2 * hit_variance) / (line.end_m - line.start_m) ** 2
    assign(ekf, slope, 0.0, SIGHTING, (0.0, 0.0, 1.0, -ekf.yaw_rate), slope_variance)

    drift_m = SAME_WALL_SIGMAS * math.sqrt(ekf.covariance[offset, offset])
    gate_m = min(max(SAME_WALL_M, drift_m), FARTHEST_SAME_WALL_M)
    wall.stored_as, out_m = _recognise(ekf, stored_walls, line, gate_m)
    if wall.stored_as >= 0 and not stored_walls[wall.stored_as].tracked:
        # Loop closure: the stored wall measures the new one, which pulls the pose and the other walls along.
        stored = stored_walls[wall.stored_as]
        stored.tracked = True
        fuse(ekf, (offset, slope), (1.0, 0.0), -out_m, STORED_OFFSET_M**2)
        skew = line.sin * stored.cos - line.cos * stored.sin + ekf.mean[slope]
        slope_variance = (STORED_END_PLAY_M / (stored.end_m - stored.start_m)) ** 2 + STORED_SLOPE**2
        fuse(ekf, (offset, slope), (0.0, 1.0), -skew, slope_variance)
