"""A beam search over sequences of legs, on the drone's own map.

Legs take different numbers of ticks, so there is a beam for each tick, and only plans of equal length
compete. A node is a plan's last leg, and points to its parent. The beams are expanded in order of their tick: each
node is extended by every leg, and the result enters a later beam if it beats a node there. A plan is tried by closing
its cells on the map itself, which an undo list puts back afterwards. With `foresight`, legs are forecast by learned
weights. Where that is `None`, Numba compiles none of its code.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import FRACTION_BITS, ONE_CELL, UNIT_X, UNIT_Y, VISITED, Grid, address, cell, mark, slot
from coverdrone.core.jit import Records, inlined, over_drones, record
from coverdrone.onboard.lab.cells import CLOSED, GUESSED, close, reopen
from coverdrone.onboard.lab.controller import is_stalled
from coverdrone.onboard.lab.foresight import Foresight, Outlook, Sweep, Terms, foresee
from coverdrone.onboard.lab.options import STEPS, TRAVEL, forecast, nth_leg, worth
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.lab.state import LabState, map_of
from coverdrone.onboard.lab.worth import HASTE, appraise

_NODE = record(
    x="i8",
    y="i8",
    score="f4",
    survival="f4",  # the chance that no unseen wall has cut the plan short
    parent="i4",
    child="i4",
    closed_until="i4",  # the length of the undo list while this node is tried, or else −1
    heading_deg="i2",
    direction_deg="i2",
    moves="i2",
    option="i2",
    unseen_cells="i2",
)
_ROOT = 0
_BUCKET_NODES = 12  # a wide beam is hashed by pose into buckets of about this many, which keeps an entry cheap
_HASH_BITS = 16
_HASH_COLUMN, _HASH_ROW, _HASH_HEADING = 40_503, 26_317, 15_485  # odd multipliers that scatter nearby poses
_SAME_PLACE = ONE_CELL // 2  # two plans that end this close, on one heading, have much the same future
_AS_PLANNED = ONE_CELL // 100  # a leg that ends further than this from its forecast has met something unforeseen
_OPEN_CELLS_PER_TICK = 3  # above this pace the floor begins to count as open space, and at one more it wholly does
_AGE_PER_TICK = 2  # the later in a plan that a wall would be met, the older its prediction may be
_LEAST_HASTE = -0.5  # over a whole plan, whose end then counts twice as much
_FRESH_PLAN_PACE = 1.3  # what the plan that replaces one cut short is forecast to be worth, over the pace so far


class Beams(NamedTuple):
    nodes: Records  # (drones, ticks × places): each tick has a beam, and then a place for the last plan's node
    thresholds: NDArray[np.float32]  # (drones, ticks, buckets): the score that it takes to enter
    undo: NDArray[np.int32]
    kept: NDArray[np.int16]  # (drones, ticks): the legs that were left of the last plan, then `TRAVEL`
    cursors: NDArray[np.int64]  # the node that each drone was last sent to
    advice: NDArray[np.float32]  # (drones, legs): added to the score of a plan that begins with that leg
    discounts: NDArray[np.float64]
    discounted_ticks: NDArray[np.float64]  # their running sum
    places: int
    commit_ticks: int
    most_unseen: int
    unseen_worth: float
    tidiness: float
    open_tidiness: float


def build_beams(settings: LabSettings, drones: int) -> Beams:
    search = settings.lookahead
    ticks = search.horizon_ticks + 1
    discounts = np.power(search.discount, np.arange(ticks), dtype=np.float64)
    return Beams(
        nodes=np.zeros((drones, ticks * (search.width + 1)), _NODE),
        thresholds=np.zeros((drones, ticks, max(search.width // _BUCKET_NODES, 1)), np.float32),
        undo=np.zeros((drones, ticks * settings.lab.sweep_moves), np.int32),
        kept=np.zeros((drones, ticks), np.int16),
        cursors=np.zeros(drones, np.int64),
        advice=np.zeros((drones, STEPS + settings.lab.headings), np.float32),
        discounts=discounts,
        discounted_ticks=np.cumsum(discounts),
        places=search.width + 1,
        commit_ticks=search.commit_ticks,
        most_unseen=search.unseen_cells,
        unseen_worth=search.unseen_worth,
        tidiness=search.tidiness,
        open_tidiness=search.open_tidiness,
    )


@inlined
def _is_at(node: Any, x: int, y: int, heading_deg: int, tolerance: int) -> bool:
    return bool((node.heading_deg == heading_deg) & (abs(node.x - x) < tolerance) & (abs(node.y - y) < tolerance))


@inlined
def _link_to(nodes: Records, target: int) -> int:
    """Chain the way down to `target` from its nearest ancestor that is being tried, and return that ancestor."""
    nodes[target].child = -1
    while nodes[target].closed_until < 0:
        parent = nodes[target].parent
        nodes[parent].child = target
        target = parent
    return target


@inlined
def _visit(grid: Grid, at: int) -> None:
    """Foresight may plan through a guessed wall, which its neighbours already count as a closed side."""
    if cell(grid, at) & GUESSED:
        mark(grid, at, VISITED, 0)
    else:
        close(grid, at, VISITED)


@inlined
def _unvisit(grid: Grid, at: int) -> None:
    if cell(grid, at) & GUESSED:
        mark(grid, at, 0, VISITED)
    else:
        reopen(grid, at)


@inlined
def _try_instead(grid: Grid, nodes: Records, undo: NDArray[np.int32], tried: int, target: int) -> None:
    """Change the map from one plan's to another's. Plans mostly share their beginnings."""
    fork = _link_to(nodes, target)
    closed = nodes[tried].closed_until
    while tried != fork:
        nodes[tried].closed_until = -1
        tried = nodes[tried].parent
    while closed > nodes[fork].closed_until:
        closed -= 1
        _unvisit(grid, undo[closed])
    while fork != target:
        x, y = nodes[fork].x, nodes[fork].y
        fork = nodes[fork].child
        unit_x, unit_y = UNIT_X[nodes[fork].direction_deg], UNIT_Y[nodes[fork].direction_deg]
        for _ in range(nodes[fork].moves):
            x, y = x + unit_x, y + unit_y
            at = address(grid, x, y)
            if not cell(grid, at) & CLOSED:
                _visit(grid, at)
                undo[closed] = slot(grid, at)
                closed += 1
        nodes[fork].closed_until = closed


@inlined
def _bucket_of(column: int, row: int, heading_deg: int, buckets: int) -> int:
    """Multiplicative hashing, scaled to the number of buckets without a division."""
    hashed = (column * _HASH_COLUMN + row * _HASH_ROW + heading_deg * _HASH_HEADING) & ((1 << _HASH_BITS) - 1)
    return (hashed * buckets) >> _HASH_BITS


@inlined
def _rival(bucket: Records, x: int, y: int, heading_deg: int) -> tuple[int, float]:
    """The node that a newcomer must beat, and the worst score among the others.

    It is the one at the same pose, which keeps the beam varied, or else the worst.
    """
    twin = -1
    worst = 0
    lowest = next_lowest = math.inf
    for number in range(len(bucket)):
        score = bucket[number].score
        if (
            twin < 0
            and bucket[number].heading_deg == heading_deg
            and _is_at(bucket[number], x, y, heading_deg, _SAME_PLACE)
        ):
            twin = number
        if score < next_lowest:
            worst, lowest, next_lowest = (number, score, lowest) if score < lowest else (worst, lowest, score)
    return (worst, next_lowest) if twin < 0 or twin == worst else (twin, lowest)


@inlined
def _extend(
    state: LabState, beams: Beams, foresight: Foresight | None, i: int, parent: int, tidiness: float, kept_option: int
) -> None:
    """Offer each leg from `parent` to the beam of the tick at which it ends."""
    drone, grid, params = state.drones[i], map_of(state, i), state.params[0]
    nodes, thresholds = beams.nodes[i], beams.thresholds[i]
    places = beams.places
    start = nodes[parent]
    tick = parent // places
    most_unseen = beams.most_unseen - start.unseen_cells
    terms = Terms(tidiness, beams.unseen_worth, drone.ticks, max(drone.ticks - _AGE_PER_TICK * tick, 1))
    pace_if_cut_short = (1 - start.survival) * _FRESH_PLAN_PACE * drone.lasting_pace
    haste = 0.0
    if foresight is not None:
        haste = max(foresight.appraisals[i].style[HASTE], _LEAST_HASTE / len(thresholds))
    buckets = thresholds.shape[1]
    bucket_size = (places - 1) // buckets
    west, south = nodes[_ROOT].x >> FRACTION_BITS, nodes[_ROOT].y >> FRACTION_BITS
    for number in range(STEPS + params.headings):
        leg = nth_leg(params, number)
        end_tick = tick + abs(leg.turns) + 1
        direction_deg = start.heading_deg + leg.bearing_deg
        if end_tick >= len(thresholds):
            continue
        if foresight is not None:
            ahead = foresee(grid, foresight, i, start, Sweep(direction_deg, leg.most_moves, most_unseen), terms)
        else:
            plain = forecast(grid, start.x, start.y, direction_deg, leg.most_moves, most_unseen)
            ahead = Outlook(plain.moves, plain.unseen_cells, worth(plain, tidiness, beams.unseen_worth), 1.0)
        gain = beams.discounts[end_tick] * start.survival * ahead.worth
        gain += pace_if_cut_short * (beams.discounted_ticks[end_tick] - beams.discounted_ticks[tick])
        score = start.score + gain / (1 + haste * end_tick)
        if parent == _ROOT:
            score += beams.advice[i, number]
        x, y = start.x + ahead.moves * UNIT_X[direction_deg], start.y + ahead.moves * UNIT_Y[direction_deg]
        heading_deg = start.heading_deg if number < STEPS else direction_deg % 360
        bucket = _bucket_of((x >> FRACTION_BITS) - west, (y >> FRACTION_BITS) - south, heading_deg, buckets)
        if (score <= thresholds[end_tick, bucket] and leg.option != kept_option) or not ahead.moves:
            continue
        first = end_tick * places + bucket * bucket_size
        kept_place = (end_tick + 1) * places - 1
        rival, others_lowest = _rival(nodes[first : first + bucket_size], x, y, heading_deg)
        node = nodes[kept_place if leg.option == kept_option else first + rival]
        if score > node.score:
            node.x, node.y, node.heading_deg = x, y, heading_deg
            node.score = score
            node.survival = start.survival * ahead.survival
            node.parent = parent
            node.option, node.direction_deg, node.moves = leg.option, direction_deg, ahead.moves
            node.unseen_cells = start.unseen_cells + ahead.unseen_cells
            if leg.option != kept_option:
                thresholds[end_tick, bucket] = min(node.score, others_lowest)


@inlined
def _clear(beams: Beams, i: int, drone: Any) -> None:
    """Empty the beams. What is left of the last plan is tried again whole, so a new plan is never worse."""
    nodes = beams.nodes[i]
    cursor = -1 if beams.cursors[i] == _ROOT else nodes[beams.cursors[i]].child
    for tick in range(beams.thresholds.shape[1]):
        beams.kept[i, tick] = TRAVEL
        for bucket in range(beams.thresholds.shape[2]):
            beams.thresholds[i, tick, bucket] = -math.inf
        if cursor >= 0:
            beams.kept[i, tick] = nodes[cursor].option
            cursor = nodes[cursor].child
    for number in range(len(nodes)):
        nodes[number].score = -math.inf
        nodes[number].heading_deg = nodes[number].closed_until = -1
    root = nodes[_ROOT]
    root.x, root.y, root.heading_deg = drone.x, drone.y, drone.heading_deg
    root.score = root.closed_until = root.unseen_cells = 0
    root.survival = 1


@inlined
def _plan(state: LabState, beams: Beams, foresight: Foresight | None, i: int) -> bool:
    """Search, and chain the best plan from the root. Returns whether it covers anything."""
    drone, grid, nodes = state.drones[i], map_of(state, i), beams.nodes[i]
    _clear(beams, i, drone)
    # In open space, where a tick covers several cells, a detour for a stray one costs far more.
    openness = min(max(drone.lasting_pace - _OPEN_CELLS_PER_TICK, 0.0), 1.0)
    tidiness = beams.tidiness + beams.open_tidiness * openness
    if foresight is not None:
        appraise(grid, drone, foresight.cell_weights[i], foresight.style_weights[i], foresight.appraisals[i])
    tried = _ROOT
    best, best_score = _ROOT, -math.inf
    kept_legs = 0
    for number in range(len(nodes)):
        if nodes[number].score == -math.inf:
            continue
        _try_instead(grid, nodes, beams.undo[i], tried, number)
        tried = number
        kept_option = TRAVEL
        if nodes[number].closed_until and nodes[number].score > best_score:
            best, best_score = number, nodes[number].score
        if number == _ROOT or (number + 1) % beams.places == 0:
            kept_option = beams.kept[i, kept_legs]
            kept_legs += 1
        _extend(state, beams, foresight, i, number, tidiness, kept_option)
    _try_instead(grid, nodes, beams.undo[i], tried, _ROOT)
    _link_to(nodes, best)
    return best != _ROOT


@inlined
def _planned_option(state: LabState, beams: Beams, foresight: Foresight | None, i: int) -> int:
    """The next leg of the plan. It is made again once it is old, or a leg ends somewhere unforeseen."""
    drone, nodes, cursor = state.drones[i], beams.nodes[i], beams.cursors[i]
    if is_stalled(state, i):
        cursor = _ROOT
    elif (
        cursor != _ROOT
        and cursor // beams.places < beams.commit_ticks
        and nodes[cursor].child >= 0
        and _is_at(nodes[cursor], drone.x, drone.y, drone.heading_deg, _AS_PLANNED)
    ):
        cursor = nodes[cursor].child
    else:
        cursor = nodes[_ROOT].child if _plan(state, beams, foresight, i) else _ROOT
    beams.cursors[i] = cursor
    return TRAVEL if cursor == _ROOT else int(nodes[cursor].option)


@over_drones
def planned_options(
    state: LabState,
    beams: Beams,
    foresight: Foresight | None,
    flying: NDArray[np.int64],
    options: NDArray[np.int64],
    first: int,
    end: int,
) -> None:
    """For that share of the drones that are still `flying`."""
    for i in flying[first * len(flying) // len(options) : end * len(flying) // len(options)]:
        options[i] = _planned_option(state, beams, foresight, i)
