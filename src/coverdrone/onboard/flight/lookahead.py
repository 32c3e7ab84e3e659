"""Plan a sweep: a beam search over courses, some metres ahead, on the drone's own map.

A plan earns the open floor that it covers, and pays for the outline that it adds to what is left, since a ragged rest
is slow to finish. Each step moves the stopping point, and the body follows that with its lag. Only the first is flown.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.grid import BLOCKED, Grid, cell
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.plane import index_of, length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight import bitboard
from coverdrone.onboard.flight.bitboard import (
    MIDDLE,
    PATCH_MIDDLE,
    Board,
    Words,
    cut_patch,
    fill,
    lay_stamp,
    try_stamp,
    wipe_stamp,
)
from coverdrone.onboard.flight.control import TRAVEL
from coverdrone.onboard.flight.features import course_direction
from coverdrone.onboard.flight.mapping import FORBIDDEN, FREE, OBSTACLE
from coverdrone.onboard.flight.motion import USUAL_TILT_S
from coverdrone.onboard.flight.perceive import may_choose
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.flight.square_flight import forbid_blind_courses, squared_up
from coverdrone.onboard.flight.state import FlightState, glass_of, map_of

SWEEP_SETTINGS = {"decision_ticks": 3, "patience_ticks": 27}
"""It may plan to cross covered floor, so it needs longer than a greedy pilot before it is made to travel."""

_WIDTH, _DEPTH = 8, 12  # a wider or deeper search is no quicker, since the shield soon makes any plan out of date
_TURNS = (0, 1, -1, 2, -2, 4, -4, 6, -6, 9, -9)  # of each step but the first, which may take any course
_STEP_RADII, _LONGEST_STEP_CELLS = 0.4, 6.0  # a step's length, in the footprint's radius
_SPEED_SHARE = 0.86  # of full speed, that a plan counts on

# A step's reward is 1 for a full swath of new floor.
_OUTLINE_COST = 2.4  # of an edge, in cells
_TURN_COST = 0.13  # for each radian
_UNSEEN_COST = 0.13
_DISCOUNT = 0.91
_EARLY_STEPS, _LEAST_EARLY_GAIN = 5, 0.15  # if these cover less of a swath each, travelling pays better

_BUCKETS, _BUCKET_CELLS, _BUCKET_COURSES = 1024, 3, 4  # plans that end so alike count as one

_NODE = record(
    **dict.fromkeys(("stop_x", "stop_y", "x", "y"), "f4"),  # in the board's cells
    score="f4",
    early_gain="f4",
    parent="i2",
    course="i1",
    first_course="i1",
)


class Sweeps(NamedTuple):
    """What the search is told, and its scratch. Drones take turns with it."""

    params: Records
    board: Board
    beams: Records  # (depth + 1, width)
    stamps: Words  # of each node of the beams
    children: Records
    buckets: Words
    patch: Words
    stamp: Words
    directions: NDArray[np.float64]  # of each course
    first_courses: NDArray[np.bool_]


def build_sweeps(drone: FlightDrone, footprint_m: float) -> Sweeps:
    radius_cells = min(footprint_m / CELL_M, bitboard.MOST_RADIUS_CELLS)
    board = bitboard.build_board(radius_cells)
    stamp_rows = board.discs.shape[2]
    step_cells = min(_STEP_RADII * radius_cells, _LONGEST_STEP_CELLS)
    lag_s = drone.lag_s + max(drone.tilt_lag_s, USUAL_TILT_S) + TICK_S / 2
    lags_a_step = step_cells * CELL_M / (_SPEED_SHARE * drone.speed_mps) / lag_s
    params = one_row(
        step_cells=step_cells,
        patch_cells=stamp_rows // 2 + int(2 * step_cells) + 2,  # from a node to past the stamp of any of its children
        coast_kept=math.exp(-lags_a_step),
        coast_gained=(1 - math.exp(-lags_a_step)) / lags_a_step,
        swath_cells=2 * radius_cells * step_cells / _SPEED_SHARE,
    )
    return Sweeps(
        params=params,
        board=board,
        beams=np.zeros((_DEPTH + 1, _WIDTH), _NODE),
        stamps=np.zeros((_DEPTH + 1, _WIDTH, stamp_rows), np.int64),
        children=np.zeros(max(_WIDTH * len(_TURNS), COURSES), _NODE),
        buckets=np.zeros(_BUCKETS, np.int64),
        patch=np.zeros(2 * PATCH_MIDDLE + 1, np.int64),
        stamp=np.zeros(stamp_rows, np.int64),
        directions=np.zeros((COURSES, 2)),
        first_courses=np.zeros(COURSES, np.bool_),
    )


@inlined
def _is_on_board(x: float, y: float) -> bool:
    """With room for a patch round it."""
    return max(math.fabs(x - MIDDLE), math.fabs(y - MIDDLE)) < MIDDLE - PATCH_MIDDLE - 1


@inlined
def _cut_what_is_left(sweeps: Sweeps, depth: int, number: int) -> None:
    """The patch round a node, less all that its plan has covered."""
    reach, column, row = (
        sweeps.params[0].patch_cells,
        int(sweeps.beams[depth, number].x),
        int(sweeps.beams[depth, number].y),
    )
    cut_patch(sweeps.board, column, row, reach, sweeps.patch)
    for earlier in range(depth, 0, -1):
        node = sweeps.beams[earlier, number]
        wipe_stamp(sweeps.patch, reach, sweeps.stamps[earlier, number], int(node.x) - column, int(node.y) - row)
        number = node.parent


@inlined
def _step(sweeps: Sweeps, grid: Grid, corner: int, depth: int, parent: Any, child: Any) -> bool:
    """Fill in a child from its course. False if the body would not fit."""
    params, way, last_way = sweeps.params[0], sweeps.directions[child.course], sweeps.directions[parent.course]
    east, north = params.step_cells * way[0], params.step_cells * way[1]
    child.stop_x, child.stop_y = parent.stop_x + east, parent.stop_y + north
    child.x = child.stop_x - (parent.stop_x - parent.x) * params.coast_kept - east * params.coast_gained
    child.y = child.stop_y - (parent.stop_y - parent.y) * params.coast_kept - north * params.coast_gained
    across, up = int(child.x) - int(parent.x), int(child.y) - int(parent.y)
    if not _is_on_board(child.x, child.y) or max(abs(across), abs(up)) + len(sweeps.stamp) // 2 >= params.patch_cells:
        return False
    flags = cell(grid, corner + int(child.stop_y) * grid.stride + int(child.stop_x))
    halfway = cell(grid, corner + int(child.stop_y - north / 2) * grid.stride + int(child.stop_x - east / 2))
    if flags & (BLOCKED | FORBIDDEN) or halfway & (OBSTACLE | FORBIDDEN | BLOCKED * (depth > 0)):
        return False
    lay_stamp(sweeps.board, child.x, child.y, sweeps.stamp)
    cells, edges = try_stamp(sweeps.patch, sweeps.stamp, across, up)
    reward = (cells - _OUTLINE_COST * edges) / params.swath_cells - _UNSEEN_COST * (flags & FREE == 0)
    reward -= _TURN_COST * length(way[0] - last_way[0], way[1] - last_way[1])
    child.score = parent.score + _DISCOUNT**depth * reward
    child.early_gain = parent.early_gain + (depth < _EARLY_STEPS) * cells / params.swath_cells / _EARLY_STEPS
    child.first_course = parent.first_course if depth else child.course
    return True


@inlined
def _keep_best(sweeps: Sweeps, count: int, depth: int) -> int:
    """Make the beam of that depth from so many children, one to a bucket. Returns how many it holds."""
    children, kept = sweeps.children, 0
    taken = sweeps.board.fillings[0] * len(sweeps.beams) + depth  # a number that no bucket holds yet
    while count and kept < _WIDTH:
        best = 0
        for number in range(count):
            if children[number].score > children[best].score:
                best = number
        child = children[best]
        place = int(child.stop_x / _BUCKET_CELLS) * 131 + int(child.stop_y / _BUCKET_CELLS) * 9
        bucket = (place + child.course // _BUCKET_COURSES * 337) % _BUCKETS
        if sweeps.buckets[bucket] != taken:
            sweeps.buckets[bucket] = taken
            sweeps.beams[depth, kept] = child
            lay_stamp(sweeps.board, child.x, child.y, sweeps.stamps[depth, kept])
            kept += 1
        count -= 1
        children[best] = children[count]
    return kept


@inlined
def _begin(sweeps: Sweeps, grid: Grid, place: Any, course: int) -> int:
    """Returns the address of the board's corner."""
    params, root = sweeps.params[0], sweeps.beams[0, 0]
    west, south = index_of(place.x_m, CELL_M) - MIDDLE, index_of(place.y_m, CELL_M) - MIDDLE
    fill(
        sweeps.board,
        grid,
        south * grid.stride + west,
        min(int((_DEPTH + 1) * params.step_cells) + params.patch_cells, MIDDLE),
    )
    for each in range(COURSES):
        east, north = course_direction(each)
        sweeps.directions[each, 0], sweeps.directions[each, 1] = squared_up(place, east, north)
    root.x, root.y = place.x_m / CELL_M - west, place.y_m / CELL_M - south
    root.stop_x, root.stop_y = place.stop_x_m / CELL_M - west, place.stop_y_m / CELL_M - south
    root.score = root.early_gain = 0.0
    root.course = course
    return south * grid.stride + west


@per_drone
def _best_option(sweeps: Sweeps, grid: Grid, place: Any, course: int) -> int:
    corner, kept, reached = _begin(sweeps, grid, place, course), 1, 0
    for depth in range(_DEPTH):
        count = 0
        for number in range(kept):
            parent = sweeps.beams[depth, number]
            _cut_what_is_left(sweeps, depth, number)
            for choice in range(len(_TURNS) if depth else COURSES):
                child = sweeps.children[count]
                child.parent, child.course = number, (parent.course + (_TURNS[choice] if depth else choice)) % COURSES
                count += (depth > 0 or sweeps.first_courses[choice]) and _step(
                    sweeps, grid, corner, depth, parent, child
                )
        kept = _keep_best(sweeps, count, depth + 1)
        reached += kept > 0
    best = sweeps.beams[reached, 0]
    return int((best.first_course - course) % COURSES if best.early_gain >= _LEAST_EARLY_GAIN else TRAVEL)


@per_drone
def plan_sweeps(
    state: FlightState,
    sweeps: Sweeps,
    permitted: NDArray[np.bool_],
    drones: NDArray[np.int64],
    options: NDArray[np.int64],
) -> None:
    for i in drones:
        own = state.stages[i]
        options[i] = TRAVEL
        if may_choose(state, i):
            for turns in range(COURSES):
                sweeps.first_courses[turns] = permitted[i, turns]
            is_first_look = own.motion.airborne_s < state.params[0].turning.first_look_s
            forbid_blind_courses(sweeps.first_courses, glass_of(state, i), own.place, own.control.course, is_first_look)
            options[i] = _best_option(sweeps, map_of(state, i), own.place, own.control.course)
