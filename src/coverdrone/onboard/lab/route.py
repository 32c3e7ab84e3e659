"""Travel to the nearest open cell, however far it is, or to the nearest one of a chosen region.

A flood is a breadth-first search. One spreads from the drone until it meets an open cell. A second spreads back from
that goal, and its distances then guide every leg of the trip. A flood pauses when it has done a tick's share of work.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import SCAN, STEP_BEARINGS_DEG, TURN_LEFT, TURN_RIGHT
from coverdrone.core.grid import BLOCKED, UNIT_X, UNIT_Y, Grid, address, beside, cell, slot
from coverdrone.core.jit import inlined, per_drone
from coverdrone.onboard.keeper import wipe
from coverdrone.onboard.lab.cells import CLOSED, GUESSED, SEEN
from coverdrone.onboard.lab.options import STEPS, forecast, nth_leg
from coverdrone.onboard.lab.regions import is_in_region, sweeps_region
from coverdrone.onboard.lab.state import DOUBTED, LabState, map_of

IDLE, SEEKING, SPREADING, FOLLOWING, FINISHED = range(5)
FLOOD_CELLS_PER_TICK = 20_000  # bounds the time that a decision takes, however large the building
_FAR = 1 << 20  # the distance of a cell that the flood has not reached
_TOP = np.iinfo(np.uint16).max
_WIPE_ABOVE = _TOP // 4  # leaves most of the levels for the next flood, however long its route


@inlined
def _begin_flood(state: LabState, i: int, stage: int, source: int) -> None:
    # Each flood counts on from the last one's top, which saves wiping between them.
    drone, grid = state.drones[i], map_of(state, i)
    if drone.flood_top > _WIPE_ABOVE:
        wipe(state.floods[i], grid, drone)
        drone.flood_top = 0
    drone.flood_top += 1
    drone.stage = stage
    drone.flood_base = drone.flood_top
    drone.head, drone.tail = 0, 1
    state.floods[i, slot(grid, source)] = drone.flood_base
    state.queues[i, 0] = slot(grid, source)


@inlined
def _shuns_guesses(drone: Any) -> bool:
    """Where ranges are doubted, every wall that has not been touched is a guess, and nearly all of those are right."""
    return bool(drone.trust == DOUBTED and not drone.tries_guesses)


@inlined
def _flood(grid: Grid, drone: Any, flood: NDArray[np.uint16], queue: NDArray[np.int32]) -> int:
    """Spread over visited cells. Returns the address of the cell sought, or −1 if it is not met this tick."""
    walls = BLOCKED | GUESSED * (drone.stage == SEEKING and _shuns_guesses(drone))
    has_region = drone.region_ticks_left > 0
    passable = CLOSED | SEEN * has_region  # the way to a region may cross open floor
    for _ in range(FLOOD_CELLS_PER_TICK):
        if drone.head == drone.tail:
            drone.stage = FINISHED if drone.stage == SEEKING else IDLE
            break
        at = queue[drone.head & (len(queue) - 1)]
        drone.head += 1
        drone.flood_top = min(flood[at] + 1, _TOP)
        for side in beside(grid, at):
            place = slot(grid, side)
            if flood[place] >= drone.flood_base or cell(grid, side) & walls:
                continue
            is_sought = drone.stage == SEEKING and not cell(grid, side) & CLOSED
            if is_sought and (not has_region or is_in_region(grid, drone, side)):
                return int(np.int64(place))
            if place == slot(grid, drone.origin):
                flood[place] = drone.flood_top
                return int(np.int64(place))
            if cell(grid, side) & passable and drone.tail - drone.head < len(queue):
                flood[place] = drone.flood_top
                queue[drone.tail & (len(queue) - 1)] = place
                drone.tail += 1
    return -1


@inlined
def _distance(grid: Grid, drone: Any, flood: NDArray[np.uint16], at: int) -> int:
    level = flood[slot(grid, at)]
    return int(level - drone.flood_base) if level >= drone.flood_base else _FAR


@inlined
def _best_leg(grid: Grid, drone: Any, params: Any, flood: NDArray[np.uint16]) -> int:
    """The leg that saves the most ticks over walking. Every leg ends nearer the goal, so a trip must end."""
    distance = _distance(grid, drone, flood, address(grid, drone.x, drone.y))
    best, most_saved = -1, -1
    for number in range(STEPS + params.headings):
        leg = nth_leg(params, number)
        direction_deg = drone.heading_deg + leg.bearing_deg
        ahead = forecast(grid, drone.x, drone.y, direction_deg, leg.most_moves, 1)
        end = address(
            grid, drone.x + ahead.moves * UNIT_X[direction_deg], drone.y + ahead.moves * UNIT_Y[direction_deg]
        )
        arrives = ahead.new_cells > 0
        if arrives and drone.region_ticks_left:
            arrives = sweeps_region(grid, drone, direction_deg, ahead.moves)
        left = 1 - ahead.new_cells if arrives else _distance(grid, drone, flood, end)
        saved = distance - left - (abs(leg.turns) + 1)
        if saved > most_saved:
            best, most_saved = leg.option, saved
    if best >= 0:
        return best
    # Square to the grid, a unit move goes exactly one cell, which gets through any gap.
    askew_deg = drone.heading_deg % 90
    if askew_deg:
        return TURN_RIGHT if askew_deg <= 45 else TURN_LEFT
    for step in range(STEPS):
        direction_deg = drone.heading_deg + STEP_BEARINGS_DEG[step]
        end = address(grid, drone.x + UNIT_X[direction_deg], drone.y + UNIT_Y[direction_deg])
        if _distance(grid, drone, flood, end) < distance:
            return step
    return SCAN


@per_drone
def travel(state: LabState, i: int) -> int:
    """The next option on the way. The drone scans while a flood is unfinished, and once nothing is left."""
    drone, grid, flood = state.drones[i], map_of(state, i), state.floods[i]
    here = address(grid, drone.x, drone.y)
    if drone.stage == FINISHED and _shuns_guesses(drone):
        drone.tries_guesses = stale = True
    elif drone.stage == FOLLOWING:
        stale = cell(grid, drone.goal) & CLOSED != 0 or not 0 < _distance(grid, drone, flood, here) < _FAR
    else:
        stale = drone.stage == IDLE or drone.origin != here
    if stale:
        drone.origin = here
        _begin_flood(state, i, SEEKING, here)
    while drone.stage == SEEKING or drone.stage == SPREADING:
        found = _flood(grid, drone, flood, state.queues[i])
        if found < 0:
            break
        if drone.stage == SEEKING:
            drone.goal = found
            _begin_flood(state, i, SPREADING, found)
        else:
            drone.stage = FOLLOWING
    return _best_leg(grid, drone, state.params[0], flood) if drone.stage == FOLLOWING else SCAN
