"""Turn a decision into one action a tick."""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import FIRST_CODE, SCAN, SWEEP, TURN_LEFT, TURN_RIGHT, code_of
from coverdrone.core.jit import inlined, per_drone
from coverdrone.onboard.keeper import wipe
from coverdrone.onboard.lab.options import TRAVEL, leg_of
from coverdrone.onboard.lab.route import IDLE, travel
from coverdrone.onboard.lab.state import TRUSTED, LabState, map_of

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
    drone.visited_cells = drone.bumps = 0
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
    else:
        drone.stage = IDLE
    is_aimed = SWEEP < option < FIRST_CODE
    drone.turns_left = leg_of(params, option).turns if is_aimed else 0
    drone.closing_action = SWEEP if is_aimed else option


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
