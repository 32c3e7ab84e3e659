"""Plan a sweep: a beam search over courses, some metres ahead, on the drone's own map.

A plan earns the open floor that it covers, and pays for what makes the rest slow to finish, by the weights in
`sweep_weights`. Each step moves the stopping point. Only the first is flown. Places are in the cells of a `bitboard`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, Grid, cell
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.plane import index_of, length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight import bitboard
from coverdrone.onboard.flight.bitboard import (
    MARGIN,
    NEAR_WALLS,
    OPEN,
    SIDE,
    Board,
    Words,
    count_under,
    fill,
    lay_stamp,
    try_stamp,
    way_to_open_floor,
    wipe_stamp,
)
from coverdrone.onboard.flight.control import TRAVEL
from coverdrone.onboard.flight.features import course_direction
from coverdrone.onboard.flight.mapping import FORBIDDEN, FREE, OBSTACLE, TIGHT
from coverdrone.onboard.flight.perceive import forbid_unchecked_courses, may_choose
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.flight.square_flight import is_slanted, squared_up
from coverdrone.onboard.flight.state import FlightState, map_of
from coverdrone.onboard.flight.sweep_weights import SWEEP_WEIGHTS

_DEPTH = 12  # a deeper search is no quicker, since the shield soon makes any plan out of date
_TURNS = (0, 1, -1, 2, -2, 4, -4, 6, -6)  # of each step but the first, which may take any course
_DISCOUNT = 0.915
_STEP_RADII = (0.25, 0.6)  # the least and the most, whatever the weights say
_FOOTPRINT_SHARE = 0.95  # of the map's footprint, which is generous, that a plan counts on
_FULL_SWATH = 2.3  # what a step covers at best, over its length times the footprint's radius
_TRAILING_STEPS = 0.3  # the body is so far behind the stopping point
_BOARD_AHEAD_CELLS = 5  # of the drone, since most plans go on ahead
_EARLY_STEPS = 5  # whose gain decides whether to travel
_BUCKET_CELLS, _BUCKET_COURSES = 3, 4  # plans that end so alike count as one

_NODE = record(
    x="f4",  # of the stopping point
    y="f4",
    score="f4",
    early_gain="f4",
    bucket="i4",
    parent="i2",
    course="i1",
    first_course="i1",
)
_COURSE = record(east="f8", north="f8", reward="f8", first_reward="f8")
_FRAME = record(west="i8", south="i8", corner="i8", step_cells="f8", swath_cells="f8")
"""Of one search. The board's corner is at `west` and `south`, in cells of its own size from the map's origin."""


class SweepSearch(NamedTuple):
    """There are `weights` for each drone. The drones take turns with the rest."""

    weights: Records
    discs: Words
    radius_cells: float
    board: Board
    frame: Records
    courses: Records
    first_courses: NDArray[np.bool_]
    beams: Records  # (depth + 1, width + 1): the last of each is the child that is being tried
    floors: Words  # (2, width, rows): the open floor that each plan of this beam and the next leaves
    stamp: Words


def build_search(footprint_m: float, width: int, weights: NDArray[np.float32]) -> SweepSearch:
    """`weights` has a row for each drone."""
    board = bitboard.build_board(footprint_m / CELL_M)
    radius_cells = footprint_m / CELL_M / board.scale
    return SweepSearch(
        weights=np.ascontiguousarray(weights, np.float32).view(SWEEP_WEIGHTS)[:, 0].copy(),
        discs=bitboard.draw_discs(_FOOTPRINT_SHARE * radius_cells),
        radius_cells=radius_cells,
        board=board,
        frame=np.zeros(1, _FRAME),
        courses=np.zeros(COURSES, _COURSE),
        first_courses=np.zeros(COURSES, np.bool_),
        beams=np.zeros((_DEPTH + 1, width + 1), _NODE),
        floors=np.zeros((2, width, SIDE), np.int64),
        stamp=bitboard.blank_stamp(),
    )


# Setting out.


@inlined
def _place_board(search: SweepSearch, weights: Any, grid: Grid, place: Any, course: int) -> None:
    frame, scale = search.frame[0], search.board.scale
    east, north = course_direction(course)
    frame.west = index_of(place.x_m, scale * CELL_M) + round(_BOARD_AHEAD_CELLS * east) - SIDE // 2
    frame.south = index_of(place.y_m, scale * CELL_M) + round(_BOARD_AHEAD_CELLS * north) - SIDE // 2
    frame.corner = (frame.south * grid.stride + frame.west) * scale
    frame.step_cells = min(max(weights.step_radii, _STEP_RADII[0]), _STEP_RADII[1]) * search.radius_cells
    frame.swath_cells = _FULL_SWATH * search.radius_cells * frame.step_cells
    fill(search.board, grid, frame.corner)


@inlined
def _weigh_courses(state: FlightState, search: SweepSearch, i: int) -> None:
    """The part of a step's reward that depends on its course alone."""
    weights, place, speed_mps = search.weights[i], state.stages[i].place, state.params[0].control.speed_mps
    open_east, open_north = way_to_open_floor(search.board)
    for number in range(COURSES):
        course = search.courses[number]
        east, north = course_direction(number)
        course.east, course.north = east, north = squared_up(place, east, north)
        course.reward = weights.toward_open_floor * (east * open_east + north * open_north)
        course.first_reward = weights.momentum * (east * place.x_mps + north * place.y_mps) / speed_mps
        course.first_reward += weights.on_axis * (not is_slanted(place, east, north))


@per_drone
def _set_out(state: FlightState, search: SweepSearch, i: int) -> None:
    place, course, root = state.stages[i].place, state.stages[i].control.course, search.beams[0, 0]
    _place_board(search, search.weights[i], map_of(state, i), place, course)
    _weigh_courses(state, search, i)
    root.x = place.stop_x_m / (search.board.scale * CELL_M) - search.frame[0].west
    root.y = place.stop_y_m / (search.board.scale * CELL_M) - search.frame[0].south
    root.score = root.early_gain = 0.0
    root.course = course
    for row in range(SIDE):
        search.floors[0, 0, row] = search.board.layers[OPEN, row]


# One step, and its reward.


@inlined
def _behind(search: SweepSearch, node: Any, steps: float) -> tuple[float, float]:
    course, cells = search.courses[node.course], steps * search.frame[0].step_cells
    return node.x - cells * course.east, node.y - cells * course.north


@inlined
def _address(search: SweepSearch, grid: Grid, x: float, y: float) -> int:
    return int(search.frame[0].corner + int(y * search.board.scale) * grid.stride + int(x * search.board.scale))


@inlined
def _fits(search: SweepSearch, grid: Grid, node: Any, depth: int) -> bool:
    """The first step may begin too near a wall, or the drone could never get away from one."""
    x, y = _behind(search, node, _TRAILING_STEPS)
    if not (MARGIN <= x < SIDE - MARGIN and MARGIN <= y < SIDE - MARGIN):
        return False
    passed = 0
    for part in range(1, search.board.scale + 1):
        x, y = _behind(search, node, part / (search.board.scale + 1))
        passed |= cell(grid, _address(search, grid, x, y))
    reached = cell(grid, _address(search, grid, node.x, node.y))
    return not (reached & (BLOCKED | FORBIDDEN) or passed & (OBSTACLE | FORBIDDEN | BLOCKED * (depth > 0)))


@inlined
def _floor_reward(search: SweepSearch, i: int, open_floor: Words, node: Any) -> tuple[float, float]:
    """For what its footprint does to the floor that its parent has left. Also the swaths that it covers."""
    weights, board, stamp = search.weights[i], search.board, search.stamp
    x, y = _behind(search, node, _TRAILING_STEPS)
    column, row = int(x), int(y)
    lay_stamp(board, search.discs, x, y, stamp)
    bite = try_stamp(open_floor, stamp, column, row)
    reward = bite.cells + weights.outline * bite.outline_cells + weights.piece * bite.pieces
    reward += weights.wall_cell * count_under(open_floor, board.layers[NEAR_WALLS], stamp, column, row)
    return reward / search.frame[0].swath_cells, bite.cells / search.frame[0].swath_cells


@inlined
def _move_reward(search: SweepSearch, i: int, grid: Grid, parent: Any, node: Any, depth: int) -> float:
    """For its course, and for where it ends."""
    weights, course, last = search.weights[i], search.courses[node.course], search.courses[parent.course]
    turn = length(course.east - last.east, course.north - last.north)  # near enough in radians
    flags = cell(grid, _address(search, grid, node.x, node.y))
    reward = course.reward + course.first_reward * (depth == 0) + weights.turn * turn
    return float(reward + weights.unseen * (flags & FREE == 0) + weights.tight * (flags & TIGHT != 0))


# The search.


@inlined
def _offer(beam: Records, kept: int) -> int:
    """The beam's last node takes the place of a worse one in its bucket, or else of the worst. Returns the count."""
    width = len(beam) - 1
    child, rival = beam[width], 0
    child.bucket = (int(child.x / _BUCKET_CELLS) * SIDE + int(child.y / _BUCKET_CELLS)) * COURSES
    child.bucket += child.course // _BUCKET_COURSES
    for number in range(kept):
        if beam[number].bucket == child.bucket:
            rival = number
            break
        if beam[number].score < beam[rival].score:
            rival = number
    if kept < width and not (kept and beam[rival].bucket == child.bucket):
        beam[kept] = child
        return kept + 1
    if child.score > beam[rival].score:
        beam[rival] = child
    return kept


@per_drone
def _extend(state: FlightState, search: SweepSearch, i: int, depth: int, number: int, kept: int) -> int:
    """Offer each step from one node to the next beam, which holds `kept` so far. Returns how many it then holds."""
    parent, beam, step_cells = search.beams[depth, number], search.beams[depth + 1], search.frame[0].step_cells
    child, discount = beam[len(beam) - 1], _DISCOUNT**depth
    child.parent = number
    for choice in range(len(_TURNS) if depth else COURSES):
        child.course = (parent.course + (_TURNS[choice] if depth else choice)) % COURSES
        child.x = parent.x + step_cells * search.courses[child.course].east
        child.y = parent.y + step_cells * search.courses[child.course].north
        if not ((depth or search.first_courses[choice]) and _fits(search, map_of(state, i), child, depth)):
            continue
        reward, swaths = _floor_reward(search, i, search.floors[depth % 2, number], child)
        reward += _move_reward(search, i, map_of(state, i), parent, child, depth)
        child.score = parent.score + discount * reward
        child.early_gain = parent.early_gain + (depth < _EARLY_STEPS) * swaths / _EARLY_STEPS
        child.first_course = parent.first_course if depth else child.course
        kept = _offer(beam, kept)
    return kept


@per_drone
def _cover(search: SweepSearch, depth: int, number: int) -> None:
    """Work out the floor that a node leaves."""
    node = search.beams[depth, number]
    x, y = _behind(search, node, _TRAILING_STEPS)
    lay_stamp(search.board, search.discs, x, y, search.stamp)
    left, before = search.floors[depth % 2, number], search.floors[(depth - 1) % 2, node.parent]
    for row in range(SIDE):
        left[row] = before[row]
    wipe_stamp(left, search.stamp, int(x), int(y))


@inlined
def _best_option(state: FlightState, search: SweepSearch, i: int) -> int:
    _set_out(state, search, i)
    reached, nodes = 0, 1
    for depth in range(_DEPTH):
        kept = 0
        for number in range(nodes):
            kept = _extend(state, search, i, depth, number, kept)
        if not kept:
            break
        reached, nodes = depth + 1, kept
        for number in range(nodes):
            _cover(search, reached, number)
    beam, best = search.beams[reached], 0
    for number in range(nodes):
        if beam[number].score > beam[best].score:
            best = number
    weights, control = search.weights[i], state.stages[i].control
    least_gain = weights.least_gain_in_travel if control.option == TRAVEL else weights.least_gain
    if not reached or beam[best].early_gain < least_gain:
        return TRAVEL
    return int((beam[best].first_course - control.course) % COURSES)


@per_drone
def plan_sweeps(
    state: FlightState,
    search: SweepSearch,
    permitted: NDArray[np.bool_],
    drones: NDArray[np.int64],
    options: NDArray[np.int64],
) -> None:
    for i in drones:
        options[i] = TRAVEL
        if may_choose(state, i):
            for turns in range(COURSES):
                search.first_courses[turns] = permitted[i, turns]
            forbid_unchecked_courses(state, i, search.first_courses)
            options[i] = _best_option(state, search, i)
