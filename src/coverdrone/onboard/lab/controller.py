"""Turn a decision into one action a tick."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import FIRST_CODE, SCAN, SWEEP, TURN_LEFT, TURN_RIGHT, code_of
from coverdrone.core.jit import inlined, per_drone
from coverdrone.onboard.keeper import wipe
from coverdrone.onboard.lab.options import FIRST_REGION, REGIONS, TRAVEL, leg_of
from coverdrone.onboard.lab.regions import MOST_REGION_TICKS, best_sweep, choose_region
from coverdrone.onboard.lab.route import FINISHED, IDLE, travel
from coverdrone.onboard.lab.state import DOUBTED, TRUSTED, LabState, map_of

DONE = -1
_ROUNDING_CELLS = 1e-6  # so that 0.3 m ÷ 0.1 m is three cells


@per_drone
def restart(state: LabState, i: int) -> None:
    """Forget the last flight."""
    drone, grid = state.drones[i], map_of(state, i)
    wipe(grid.cells, grid, drone)
    if drone.flood_top:
        wipe(state.floods[i], grid, drone)
    if drone.trust != TRUSTED:
        wipe(state.votes[i], grid, drone)
    drone.trust = TRUSTED
    drone.ticks = drone.idle_ticks = drone.turns_left = drone.flood_top = 0
    drone.visited_cells = drone.bumps = drone.region_ticks_left = 0
    drone.recent_pace = drone.lasting_pace = 0.0
    drone.closing_action = DONE
    drone.action = SCAN
    drone.stage = IDLE


@inlined
def is_stalled(state: LabState, i: int) -> bool:
    return bool(0 < state.params[0].patience_ticks <= state.drones[i].idle_ticks)


@inlined
def begin_option(state: LabState, i: int, option: int) -> None:
    """Take up an option, unless the drone has found nothing new for too long: then it travels until it does.

    A flight may open with scans. A sweep shows what is ahead anyway, so the TF-Luna tells more when aimed aside.
    """
    drone, params = state.drones[i], state.params[0]
    if drone.ticks <= params.opening_scans:
        option = SCAN
    elif option == TRAVEL or is_stalled(state, i):
        option = travel(state, i)
    elif FIRST_REGION <= option < FIRST_REGION + REGIONS:
        drone.stage = IDLE
        choose_region(drone, option - FIRST_REGION)
        option = _leg_in_region(state, i)
    else:
        drone.stage = IDLE
    _take_up(drone, params, option)


@inlined
def _take_up(drone: Any, params: Any, option: int) -> None:
    is_aimed = SWEEP < option < FIRST_CODE
    drone.turns_left = leg_of(params, option).turns if is_aimed else 0
    drone.closing_action = SWEEP if is_aimed else option


@per_drone
def _leg_in_region(state: LabState, i: int) -> int:
    """A sweep of the chosen region if one pays, or else a leg of the way to it or, failing that, to any open cell."""
    drone = state.drones[i]
    if drone.trust == DOUBTED:  # the last route may lead through a wall that was taken for floor
        drone.stage = IDLE
    option = best_sweep(map_of(state, i), drone, state.params[0])
    if option == TRAVEL:
        option = travel(state, i)
    if drone.stage == FINISHED:
        _leave_region(drone)
        option = travel(state, i)
    return option


@inlined
def _leave_region(drone: Any) -> None:
    drone.region_ticks_left = 0
    drone.stage = IDLE


@inlined
def go_on_with_region(state: LabState, i: int) -> None:
    """After each reading. A region is left once new floor has been found and no sweep of it pays, or at a limit."""
    drone, params = state.drones[i], state.params[0]
    if not drone.region_ticks_left:
        return
    drone.region_ticks_left = max(drone.region_ticks_left - 1, 1)
    if drone.closing_action != DONE:
        return
    has_found_floor = drone.idle_ticks < MOST_REGION_TICKS - drone.region_ticks_left
    is_swept = has_found_floor and best_sweep(map_of(state, i), drone, params) == TRAVEL
    if is_swept or drone.region_ticks_left == 1 or is_stalled(state, i):
        _leave_region(drone)
    else:
        _take_up(drone, params, _leg_in_region(state, i))


@inlined
def next_action(state: LabState, i: int) -> int:
    drone = state.drones[i]
    if drone.turns_left > 0:
        drone.action = TURN_LEFT
        drone.turns_left -= 1
    elif drone.turns_left < 0:
        drone.action = TURN_RIGHT
        drone.turns_left += 1
    else:
        drone.action = drone.closing_action
        drone.closing_action = DONE
    return int(drone.action)


@per_drone
def command(state: LabState, i: int, option: int) -> int:
    """The action for this tick. `option` is taken up only if the last one is done."""
    if state.drones[i].closing_action == DONE:
        begin_option(state, i, option)
    return next_action(state, i)


@per_drone
def encode_moves(fields: NDArray[np.float64], sweep_moves: int, codes: NDArray[np.int64]) -> bool:
    """`fields` has a row for each field of a `Move`. Returns whether all are numbers, and the angles finite."""
    for number in range(len(codes)):
        cells = fields[0, number]
        bearing_deg, turn_deg, scan_deg = fields[1, number], fields[2, number], fields[3, number]
        if math.isnan(cells) or not math.isfinite(bearing_deg + turn_deg + scan_deg):
            return False
        whole_cells = int(min(max(cells, 0.0), sweep_moves) + _ROUNDING_CELLS)
        codes[number] = code_of(whole_cells, round(bearing_deg % 360), round(turn_deg % 360), round(scan_deg % 180))
    return True
