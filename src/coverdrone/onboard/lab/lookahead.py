"""A beam search over sequences of legs, on the drone's own map.

Legs take different numbers of ticks, so there is a beam for each tick, and only plans of equal length
compete. A plan is tried by closing its cells on the map itself, which is put back afterwards.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import FRACTION_BITS, ONE_CELL, UNIT_X, UNIT_Y, VISITED, Grid, address, cell, slot
from coverdrone.core.jit import Records, inlined, over_drones, record
from coverdrone.onboard.lab.controller import is_stalled
from coverdrone.onboard.lab.memory import CLOSED, close, reopen
from coverdrone.onboard.lab.options import STEPS, TRAVEL, forecast, nth_leg, worth
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.lab.state import LabState, map_of

_NODE = record(
    x="i8",
    y="i8",
    score="f4",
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
_HEAT = 12  # a wide beam is split by pose into heats of about this many, which keeps an entry cheap


class Beams(NamedTuple):
    nodes: Records  # (drones, ticks × places): each tick has a beam, and then a place for the last plan's node
    bars: NDArray[np.float32]  # (drones, ticks, heats): the score that it takes to enter
    undo: NDArray[np.int32]
    kept: NDArray[np.int16]  # (drones, ticks): the legs that were left of the last plan, then `TRAVEL`
    cursors: NDArray[np.int64]  # the node that each drone was last sent to
    advice: NDArray[np.float32]  # (drones, legs): added to the score of a plan that begins with that leg
    discounts: NDArray[np.float64]
    places: int
    commit_ticks: int
    most_unseen: int
    unseen_worth: float
    tidiness: float
    open_tidiness: float


def build_beams(settings: LabSettings, drones: int) -> Beams:
    search, ticks = settings.lookahead, settings.lookahead.horizon_ticks + 1
    return Beams(
        nodes=np.zeros((drones, ticks * (search.width + 1)), _NODE),
        bars=np.zeros((drones, ticks, max(search.width // _HEAT, 1)), np.float32),
        undo=np.zeros((drones, ticks * settings.lab.sweep_moves), np.int32),
        kept=np.zeros((drones, ticks), np.int16),
        cursors=np.zeros(drones, np.int64),
        advice=np.zeros((drones, STEPS + settings.lab.headings), np.float32),
        discounts=np.power(search.discount, np.arange(ticks), dtype=np.float64),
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
        nodes[nodes[target].parent].child, target = target, nodes[target].parent
    return target


@inlined
def _try_instead(grid: Grid, nodes: Records, undo: NDArray[np.int32], tried: int, target: int) -> None:
    """Change the map from one plan's to another's. Plans mostly share their beginnings."""
    fork, closed = _link_to(nodes, target), nodes[tried].closed_until
    while tried != fork:
        nodes[tried].closed_until, tried = -1, nodes[tried].parent
    while closed > nodes[fork].closed_until:
        closed -= 1
        reopen(grid, undo[closed])
    while fork != target:
        x, y, fork = nodes[fork].x, nodes[fork].y, nodes[fork].child
        unit_x, unit_y = UNIT_X[nodes[fork].direction_deg], UNIT_Y[nodes[fork].direction_deg]
        for _ in range(nodes[fork].moves):
            x, y = x + unit_x, y + unit_y
            at = address(grid, x, y)
            if not cell(grid, at) & CLOSED:
                close(grid, at, VISITED)
                undo[closed], closed = slot(grid, at), closed + 1
        nodes[fork].closed_until = closed


@inlined
def _heat_of(column: int, row: int, heading_deg: int, heats: int) -> int:
    return (((column * 40_503 + row * 26_317 + heading_deg * 15_485) & 0xFFFF) * heats) >> 16


@inlined
def _rival(beam: Records, x: int, y: int, heading_deg: int) -> tuple[int, float]:
    """The node that a newcomer must beat, and the worst score among the others.

    It is the one at the same pose, which keeps the beam varied, or else the worst.
    """
    twin, worst, lowest, next_lowest = -1, 0, math.inf, math.inf
    for number in range(len(beam)):
        score = beam[number].score
        if (
            twin < 0
            and beam[number].heading_deg == heading_deg
            and _is_at(beam[number], x, y, heading_deg, ONE_CELL // 2)
        ):
            twin = number
        if score < next_lowest:
            worst, lowest, next_lowest = (number, score, lowest) if score < lowest else (worst, lowest, score)
    return (worst, next_lowest) if twin < 0 or twin == worst else (twin, lowest)


@inlined
def _extend(grid: Grid, params: Any, beams: Beams, i: int, parent: int, tidiness: float, kept_option: int) -> None:
    nodes, bars, places = beams.nodes[i], beams.bars[i], beams.places
    start, tick = nodes[parent], parent // places
    most_unseen, heats = beams.most_unseen - start.unseen_cells, bars.shape[1]
    heat_size, west, south = (places - 1) // heats, nodes[_ROOT].x >> FRACTION_BITS, nodes[_ROOT].y >> FRACTION_BITS
    for number in range(STEPS + params.headings):
        leg = nth_leg(params, number)
        end_tick, direction_deg = tick + abs(leg.turns) + 1, start.heading_deg + leg.bearing_deg
        if end_tick >= len(bars):
            continue
        ahead = forecast(grid, start.x, start.y, direction_deg, leg.most_moves, most_unseen)
        score = start.score + beams.discounts[end_tick] * worth(ahead, tidiness, beams.unseen_worth)
        if parent == _ROOT:
            score += beams.advice[i, number]
        x, y = start.x + ahead.moves * UNIT_X[direction_deg], start.y + ahead.moves * UNIT_Y[direction_deg]
        heading_deg = start.heading_deg if number < STEPS else direction_deg % 360
        heat = _heat_of((x >> FRACTION_BITS) - west, (y >> FRACTION_BITS) - south, heading_deg, heats)
        if (score <= bars[end_tick, heat] and leg.option != kept_option) or not ahead.moves:
            continue
        first, kept_place = end_tick * places + heat * heat_size, (end_tick + 1) * places - 1
        rival, others_lowest = _rival(nodes[first : first + heat_size], x, y, heading_deg)
        node = nodes[kept_place if leg.option == kept_option else first + rival]
        if score > node.score:
            node.x, node.y, node.heading_deg, node.score, node.parent = x, y, heading_deg, score, parent
            node.option, node.direction_deg, node.moves = leg.option, direction_deg, ahead.moves
            node.unseen_cells = start.unseen_cells + ahead.unseen_cells
            if leg.option != kept_option:
                bars[end_tick, heat] = min(node.score, others_lowest)


@inlined
def _clear(beams: Beams, i: int, drone: Any) -> None:
    """Empty the beams. What is left of the last plan is tried again whole, so a new plan is never worse."""
    nodes, cursor = beams.nodes[i], beams.cursors[i]
    cursor = -1 if cursor == _ROOT else nodes[cursor].child
    for tick in range(beams.bars.shape[1]):
        beams.kept[i, tick] = TRAVEL
        for heat in range(beams.bars.shape[2]):
            beams.bars[i, tick, heat] = -math.inf
        if cursor >= 0:
            beams.kept[i, tick], cursor = nodes[cursor].option, nodes[cursor].child
    for number in range(len(nodes)):
        nodes[number].score, nodes[number].heading_deg, nodes[number].closed_until = -math.inf, -1, -1
    root = nodes[_ROOT]
    root.x, root.y, root.heading_deg = drone.x, drone.y, drone.heading_deg
    root.score = root.closed_until = root.unseen_cells = 0


@inlined
def _plan(state: LabState, beams: Beams, i: int) -> bool:
    """Search, and chain the best plan from the root. Returns whether it covers anything."""
    drone, grid, nodes = state.drones[i], map_of(state, i), beams.nodes[i]
    _clear(beams, i, drone)
    # In open space, where a tick covers several cells, a detour for a stray one costs far more.
    openness = min(max(drone.lasting_pace - 3, 0.0), 1.0)
    tidiness = beams.tidiness + beams.open_tidiness * openness
    tried, best, best_score, kept_legs = _ROOT, _ROOT, -math.inf, 0
    for number in range(len(nodes)):
        if nodes[number].score == -math.inf:
            continue
        _try_instead(grid, nodes, beams.undo[i], tried, number)
        tried, kept_option = number, TRAVEL
        if nodes[number].closed_until and nodes[number].score > best_score:
            best, best_score = number, nodes[number].score
        if number == _ROOT or (number + 1) % beams.places == 0:
            kept_option, kept_legs = beams.kept[i, kept_legs], kept_legs + 1
        _extend(grid, state.params[0], beams, i, number, tidiness, kept_option)
    _try_instead(grid, nodes, beams.undo[i], tried, _ROOT)
    _link_to(nodes, best)
    return best != _ROOT


@inlined
def _planned_option(state: LabState, beams: Beams, i: int) -> int:
    """The next leg of the plan. It is made again once it is old, or a leg ends somewhere unforeseen."""
    drone, nodes, cursor = state.drones[i], beams.nodes[i], beams.cursors[i]
    if is_stalled(state, i):
        cursor = _ROOT
    elif (
        cursor != _ROOT
        and cursor // beams.places < beams.commit_ticks
        and nodes[cursor].child >= 0
        and _is_at(nodes[cursor], drone.x, drone.y, drone.heading_deg, ONE_CELL // 100)
    ):
        cursor = nodes[cursor].child
    else:
        cursor = nodes[_ROOT].child if _plan(state, beams, i) else _ROOT
    beams.cursors[i] = cursor
    return TRAVEL if cursor == _ROOT else int(nodes[cursor].option)


@over_drones
def planned_options(
    state: LabState, beams: Beams, flying: NDArray[np.int64], options: NDArray[np.int64], first: int, end: int
) -> None:
    """For that share of the drones that are still `flying`."""
    for i in flying[first * len(flying) // len(options) : end * len(flying) // len(options)]:
        options[i] = _planned_option(state, beams, i)
