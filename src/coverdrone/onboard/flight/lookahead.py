"""Plan a sweep: a beam search over courses, some metres ahead, on the drone's own map.

A plan earns the open floor that it covers, and pays for what makes the rest slow to finish, by the weights in
`sweep_weights`. Each step moves the stopping point. Only the first is flown. Places are in the cells of a `bitboard`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import BLOCKED, VISITED, Grid, cell
from coverdrone.core.jit import Records, inlined, per_drone, record
from coverdrone.core.plane import index_of, length
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight import bitboard
from coverdrone.onboard.flight.bitboard import (
    BLOCK_CELLS,
    CORE,
    MARGIN,
    NEAR_WALLS,
    OPEN,
    SIDE,
    Board,
    Words,
    count_under,
    fill,
    lay_stamps,
    try_stamp,
    wipe_stamp,
)
from coverdrone.onboard.flight.control import TRAVEL
from coverdrone.onboard.flight.features import course_direction
from coverdrone.onboard.flight.mapping import FORBIDDEN, FREE, OBSTACLE, TIGHT, walls_near
from coverdrone.onboard.flight.motion import to_local
from coverdrone.onboard.flight.perceive import may_choose
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.flight.shield import SECTOR, SECTORS, foresee_limits, foreseen_excess_mps
from coverdrone.onboard.flight.square_flight import forbid_blind_courses, is_blind, is_slanted, squared_up
from coverdrone.onboard.flight.state import FlightState, glass_of, map_of
from coverdrone.onboard.flight.sweep_weights import SWEEP_WEIGHTS

_DEPTH = 12  # a deeper search is no quicker, since the shield soon makes any plan out of date
_TURNS = (0, 1, -1, 2, -2, 4, -4, 6, -6)  # of each step but the first, which may take any course
_DISCOUNT = 0.915
_STEP_RADII = (0.25, 0.6)  # the least and the most, whatever the weights say
_FULL_SWATH = 2.3  # what a step covers at best, over its length times the footprint's radius
_TRAILING_STEPS = 0.3  # the body is so far behind the stopping point
_BOARD_AHEAD_CELLS = 5  # of the drone, since most plans go on ahead
_SOON_STEPS = 3  # within which the map's walls are from close looks
_EARLY_STEPS = 5  # whose gain decides whether to travel
_PLAN_AGE_STEPS = 0.6  # flown between two plans
_STRAY_CELLS = 4.0  # any further counts the same
_MOST_EXCESS = 1.5  # of full speed, over a limit of the shield's
_CROWDED_WALLS, _MOST_CROWDING = 5, 2.0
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
_COURSE = record(east="f8", north="f8", reward="f8", first_reward="f8", is_slanted="?")
_FRAME = record(west="i8", south="i8", corner="i8", step_cells="f8", swath_cells="f8")
"""Of one search. The board's corner is at `west` and `south`, in cells of its own size from the map's origin."""


class Sweeps(NamedTuple):
    """The first three have a row for each drone. The rest is the search's scratch, which drones take turns with."""

    weights: Records
    discs: Words
    last_plans: NDArray[np.float64]  # (depth + 1, x and y), in the board's cells from the map's origin
    radius_cells: float
    board: Board
    frame: Records
    courses: Records
    first_courses: NDArray[np.bool_]
    sectors: Records  # a copy of the shield's
    beams: Records  # (depth + 1, width + 1): the last of each is the child that is being tried
    floors: Words  # (2, width, `OPEN` and `CORE`, rows): what each plan of this beam and the next leaves
    stamps: Words


def build_sweeps(footprint_m: float, width: int, weights: NDArray[np.float32]) -> Sweeps:
    """`weights` has a row for each drone."""
    board = bitboard.build_board(footprint_m / CELL_M)
    radius_cells = footprint_m / CELL_M / board.scale
    named = np.ascontiguousarray(weights, np.float32).view(SWEEP_WEIGHTS)[:, 0].copy()
    return Sweeps(
        weights=named,
        discs=np.array([bitboard.draw_discs(share * radius_cells) for share in named["footprint_share"].tolist()]),
        last_plans=np.full((len(weights), _DEPTH + 1, 2), math.inf),
        radius_cells=radius_cells,
        board=board,
        frame=np.zeros(1, _FRAME),
        courses=np.zeros(COURSES, _COURSE),
        first_courses=np.zeros(COURSES, np.bool_),
        sectors=np.zeros((3, 2 * SECTORS), SECTOR),
        beams=np.zeros((_DEPTH + 1, width + 1), _NODE),
        floors=np.zeros((2, width, 2, SIDE), np.int64),
        stamps=bitboard.blank_stamps(),
    )


# Setting out.


@inlined
def _place_board(sweeps: Sweeps, weights: Any, grid: Grid, place: Any, course: int) -> None:
    frame, scale = sweeps.frame[0], sweeps.board.scale
    east, north = course_direction(course)
    frame.west = index_of(place.x_m, scale * CELL_M) + round(_BOARD_AHEAD_CELLS * east) - SIDE // 2
    frame.south = index_of(place.y_m, scale * CELL_M) + round(_BOARD_AHEAD_CELLS * north) - SIDE // 2
    frame.corner = (frame.south * grid.stride + frame.west) * scale
    frame.step_cells = min(max(weights.step_radii, _STEP_RADII[0]), _STEP_RADII[1]) * sweeps.radius_cells
    frame.swath_cells = _FULL_SWATH * sweeps.radius_cells * frame.step_cells
    fill(sweeps.board, grid, frame.corner)


@inlined
def _way_to_open_floor(openness: NDArray[np.float64]) -> tuple[float, float]:
    """The first moment of the openness, scaled to be about 1 long where half of the board is open."""
    east = north = 0.0
    middle = (len(openness) - 1) / 2
    for up in range(len(openness)):
        for across in range(len(openness)):
            east += openness[up, across] * (across - middle)
            north += openness[up, across] * (up - middle)
    return east / 100, north / 100


@inlined
def _weigh_courses(state: FlightState, sweeps: Sweeps, i: int) -> None:
    """The part of a step's reward that depends on its course alone."""
    weights, place, shield = sweeps.weights[i], state.stages[i].place, state.params[0].shield
    open_east, open_north = _way_to_open_floor(sweeps.board.openness)
    limits = foresee_limits(state.sectors[i], shield, state.stages[i].motion, sweeps.sectors)
    for number in range(COURSES):
        course = sweeps.courses[number]
        east, north = course_direction(number)
        course.east, course.north = east, north = squared_up(place, east, north)
        course.is_slanted = is_slanted(place, east, north)
        course.reward = weights.toward_open_floor * (east * open_east + north * open_north)
        x_mps, y_mps = to_local(place, east * shield.speed_mps, north * shield.speed_mps)
        excess = foreseen_excess_mps(sweeps.sectors, limits, x_mps, y_mps) / shield.speed_mps
        course.first_reward = weights.shielded * min(excess, _MOST_EXCESS)
        course.first_reward += weights.momentum * (east * place.x_mps + north * place.y_mps) / shield.speed_mps
        course.first_reward += weights.on_axis * (not course.is_slanted)


@per_drone
def _set_out(state: FlightState, sweeps: Sweeps, i: int) -> None:
    place, course, root = state.stages[i].place, state.stages[i].control.course, sweeps.beams[0, 0]
    _place_board(sweeps, sweeps.weights[i], map_of(state, i), place, course)
    _weigh_courses(state, sweeps, i)
    root.x = place.stop_x_m / (sweeps.board.scale * CELL_M) - sweeps.frame[0].west
    root.y = place.stop_y_m / (sweeps.board.scale * CELL_M) - sweeps.frame[0].south
    root.score = root.early_gain = 0.0
    root.course = course
    for layer in (OPEN, CORE):
        for row in range(SIDE):
            sweeps.floors[0, 0, layer, row] = sweeps.board.layers[layer, row]


# One step, and its reward.


@inlined
def _behind(sweeps: Sweeps, node: Any, steps: float) -> tuple[float, float]:
    course, cells = sweeps.courses[node.course], steps * sweeps.frame[0].step_cells
    return node.x - cells * course.east, node.y - cells * course.north


@inlined
def _address(sweeps: Sweeps, grid: Grid, x: float, y: float) -> int:
    return int(sweeps.frame[0].corner + int(y * sweeps.board.scale) * grid.stride + int(x * sweeps.board.scale))


@inlined
def _fits(sweeps: Sweeps, grid: Grid, node: Any, depth: int) -> bool:
    """The first step may begin too near a wall, or the drone could never get away from one."""
    x, y = _behind(sweeps, node, _TRAILING_STEPS)
    if not (MARGIN <= x < SIDE - MARGIN and MARGIN <= y < SIDE - MARGIN):
        return False
    passed = 0
    for part in range(1, sweeps.board.scale + 1):
        x, y = _behind(sweeps, node, part / (sweeps.board.scale + 1))
        passed |= cell(grid, _address(sweeps, grid, x, y))
    reached = cell(grid, _address(sweeps, grid, node.x, node.y))
    return not (reached & (BLOCKED | FORBIDDEN) or passed & (OBSTACLE | FORBIDDEN | BLOCKED * (depth > 0)))


@inlined
def _floor_reward(sweeps: Sweeps, i: int, floors: Words, node: Any) -> tuple[float, float]:
    """For what its footprint does to the floor that its parent has left. Also the swaths that it covers."""
    weights, board, stamps = sweeps.weights[i], sweeps.board, sweeps.stamps
    x, y = _behind(sweeps, node, _TRAILING_STEPS)
    column, row = int(x), int(y)
    lay_stamps(board, sweeps.discs[i], x, y, stamps)
    bite = try_stamp(floors[OPEN], stamps[OPEN], column, row)
    if not bite.cells:
        return 0.0, 0.0
    core = try_stamp(floors[CORE], stamps[CORE], column, row)
    reward = bite.cells * (1 + weights.cell_in_the_open * board.openness[row // BLOCK_CELLS, column // BLOCK_CELLS])
    reward += weights.outline * bite.outline_cells
    reward += weights.core_cell * (core.cells - bite.cells) + weights.core_piece * core.pieces
    reward += weights.wall_cell * count_under(floors[OPEN], board.layers[NEAR_WALLS], stamps[OPEN], column, row)
    return reward / sweeps.frame[0].swath_cells, bite.cells / sweeps.frame[0].swath_cells


@inlined
def _place_reward(state: FlightState, sweeps: Sweeps, i: int, node: Any, depth: int) -> float:
    """For where it ends."""
    weights, frame, grid = sweeps.weights[i], sweeps.frame[0], map_of(state, i)
    at = _address(sweeps, grid, node.x, node.y)
    flags, expected = cell(grid, at), sweeps.last_plans[i, depth + 1]
    reward = weights.unseen * (flags & FREE == 0) + weights.covered * (flags & VISITED != 0)
    reward += weights.crowding * min(walls_near(grid, state.crowding[i], at) / _CROWDED_WALLS, _MOST_CROWDING)
    stray_cells = length(frame.west + node.x - expected[0], frame.south + node.y - expected[1])
    reward += weights.stray * min(stray_cells / _STRAY_CELLS, 1.0)
    reward += weights.tight * (depth < _SOON_STEPS and flags & TIGHT != 0)
    return float(reward)


@inlined
def _course_reward(state: FlightState, sweeps: Sweeps, i: int, parent: Any, node: Any, depth: int) -> float:
    weights, course, last = sweeps.weights[i], sweeps.courses[node.course], sweeps.courses[parent.course]
    turn = length(course.east - last.east, course.north - last.north)  # near enough in radians
    reward = course.reward + turn * (weights.turn + weights.sharp_turn * (turn - 0.5))
    if not depth:
        return float(reward + course.first_reward)
    if course.is_slanted and weights.blind:
        cell_m, frame = sweeps.board.scale * CELL_M, sweeps.frame[0]
        x_m, y_m = (frame.west + parent.x) * cell_m, (frame.south + parent.y) * cell_m
        reward += weights.blind * is_blind(
            glass_of(state, i), state.stages[i].place, x_m, y_m, course.east, course.north
        )
    return float(reward)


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
def _extend(state: FlightState, sweeps: Sweeps, i: int, depth: int, number: int, kept: int) -> int:
    """Offer each step from one node to the next beam, which holds `kept` so far. Returns how many it then holds."""
    parent, beam, step_cells = sweeps.beams[depth, number], sweeps.beams[depth + 1], sweeps.frame[0].step_cells
    child, discount = beam[len(beam) - 1], _DISCOUNT**depth
    child.parent = number
    for choice in range(len(_TURNS) if depth else COURSES):
        child.course = (parent.course + (_TURNS[choice] if depth else choice)) % COURSES
        child.x = parent.x + step_cells * sweeps.courses[child.course].east
        child.y = parent.y + step_cells * sweeps.courses[child.course].north
        if not ((depth or sweeps.first_courses[choice]) and _fits(sweeps, map_of(state, i), child, depth)):
            continue
        reward, swaths = _floor_reward(sweeps, i, sweeps.floors[depth % 2, number], child)
        reward += _place_reward(state, sweeps, i, child, depth) + _course_reward(state, sweeps, i, parent, child, depth)
        child.score = parent.score + discount * reward
        child.early_gain = parent.early_gain + (depth < _EARLY_STEPS) * swaths / _EARLY_STEPS
        child.first_course = parent.first_course if depth else child.course
        kept = _offer(beam, kept)
    return kept


@per_drone
def _cover(sweeps: Sweeps, i: int, depth: int, number: int) -> None:
    """Work out the floor that a node leaves."""
    node = sweeps.beams[depth, number]
    x, y = _behind(sweeps, node, _TRAILING_STEPS)
    lay_stamps(sweeps.board, sweeps.discs[i], x, y, sweeps.stamps)
    for layer in (OPEN, CORE):
        left, before = sweeps.floors[depth % 2, number, layer], sweeps.floors[(depth - 1) % 2, node.parent, layer]
        for row in range(SIDE):
            left[row] = before[row]
        wipe_stamp(left, sweeps.stamps[layer], int(x), int(y))


@inlined
def _remember(sweeps: Sweeps, i: int, reached: int, number: int) -> None:
    """Where the plan that ends at this node will have the drone at each step of the next plan."""
    plan, frame, later = sweeps.last_plans[i], sweeps.frame[0], sweeps.beams[reached, number]
    for depth in range(reached + 1, _DEPTH + 1):
        plan[depth, 0] = plan[depth, 1] = math.inf
    for depth in range(reached, 0, -1):
        node = sweeps.beams[depth, number]
        plan[depth, 0] = frame.west + node.x + _PLAN_AGE_STEPS * (later.x - node.x)
        plan[depth, 1] = frame.south + node.y + _PLAN_AGE_STEPS * (later.y - node.y)
        later, number = node, node.parent


@inlined
def _best_option(state: FlightState, sweeps: Sweeps, i: int) -> int:
    _set_out(state, sweeps, i)
    reached, nodes = 0, 1
    for depth in range(_DEPTH):
        kept = 0
        for number in range(nodes):
            kept = _extend(state, sweeps, i, depth, number, kept)
        if not kept:
            break
        reached, nodes = depth + 1, kept
        for number in range(nodes):
            _cover(sweeps, i, reached, number)
    beam, best = sweeps.beams[reached], 0
    for number in range(nodes):
        if beam[number].score > beam[best].score:
            best = number
    _remember(sweeps, i, reached, best)
    weights, control = sweeps.weights[i], state.stages[i].control
    least_gain = weights.least_gain_in_travel if control.option == TRAVEL else weights.least_gain
    if not reached or beam[best].early_gain < least_gain:
        return TRAVEL
    return int((beam[best].first_course - control.course) % COURSES)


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
            options[i] = _best_option(state, sweeps, i)
