"""Options: what one decision may ask for, and what the drone's map says would come of it.

Options 0 to 7 are the eight actions. `SWEEP + k` turns k times to the left, or the shorter way round to
the same heading, and then sweeps. `TRAVEL` is one leg of the route to the nearest open cell.
`FIRST_REGION + n` flies to a region and sweeps it, over many legs. A user's action
is flown as the options that it commands, among which may be the code of any `Move`.
"""

from typing import Any, NamedTuple

import numpy as np

from coverdrone.core.actions import RIGHT, SCAN, STEP_BEARINGS_DEG, SWEEP, TURN_LEFT, TURN_RIGHT
from coverdrone.core.grid import BLOCKED, ONE_CELL, UNIT_X, UNIT_Y, VISITED, Grid, address, cell, is_refused
from coverdrone.core.jit import inlined
from coverdrone.onboard.lab.cells import CLOSED, CLOSED_SIDES, OBSTACLE, PINCHED, SEEN
from coverdrone.onboard.lab.settings import LabSettings

TRAVEL = -1
STEPS = RIGHT + 1
FIRST_REGION = 128  # past the sweeps of the finest turn
REGIONS_ACROSS = 5
REGIONS = REGIONS_ACROSS**2

# What landing in a cell adds to each count of a `Forecast`, packed so that one addition does them all. The moves
# and the unseen cells count up toward their top bit, so one test finds either limit.
_CELLS = np.arange(256)  # every value that a cell's flags can have
_FIELD, _TOP = 0xFFF, 0x800  # a count's twelve bits, and the highest of them
_SIDES, _MOVES, _UNSEEN = 12, 24, 36  # each count's first bit; the new cells begin at 0
_TALLY = np.where(_CELLS & CLOSED, 0, 1 | (_CELLS & CLOSED_SIDES) << _SIDES | (_CELLS & SEEN == 0) << _UNSEEN)
_TALLY |= 1 << _MOVES
_ENDS = _TOP << _MOVES | _TOP << _UNSEEN

# A cell with no closed side adds four edges, or two if it is entered squarely from the last one. This is the
# mean of that for each direction, as tidiness; each closed side then adds one.
_COS, _SIN = np.abs(UNIT_X / ONE_CELL), np.abs(UNIT_Y / ONE_CELL)
BASE_TIDINESS = ((_COS + _SIN - 2 * _COS * _SIN) / (_COS + _SIN - _COS * _SIN) - 2).astype(np.float32)


class Leg(NamedTuple):
    """An option that moves: a unit move, or any turns and then a sweep."""

    option: int
    turns: int  # to the left if positive
    bearing_deg: int
    most_moves: int


class Forecast(NamedTuple):
    moves: int
    new_cells: int  # unseen ones included
    unseen_cells: int
    tidiness: float  # half the number of edges by which the outline of the open floor shrinks


def choices(settings: LabSettings) -> list[int]:
    """The option behind each of a network's outputs."""
    actions = settings.actions
    if actions.regions:
        return [*range(FIRST_REGION, FIRST_REGION + REGIONS), TRAVEL, *settings.own_options()]
    options = list(range(STEPS))
    options += [] if actions.hierarchical else [TURN_LEFT, TURN_RIGHT]
    options += [SCAN] * actions.scan
    options += range(SWEEP, SWEEP + (settings.lab.headings if actions.hierarchical else actions.sweep))
    return [*options, *[TRAVEL] * actions.travel, *settings.own_options()]


@inlined
def is_leg(option: int) -> bool:
    return 0 <= option < STEPS or SWEEP <= option < FIRST_REGION


@inlined
def leg_of(params: Any, option: int) -> Leg:
    if option < STEPS:
        return Leg(option, 0, STEP_BEARINGS_DEG[option], 1)
    turns = option - SWEEP
    shorter = turns if 2 * turns <= params.headings else turns - params.headings
    return Leg(option, shorter, turns * params.turn_deg, params.sweep_moves)


@inlined
def nth_leg(params: Any, number: int) -> Leg:
    """The four unit moves, then a sweep on each heading: `STEPS + params.headings` in all."""
    return leg_of(params, number if number < STEPS else number - STEPS + SWEEP)


@inlined
def is_useless(grid: Grid, drone: Any, params: Any, option: int) -> bool:
    """Whether the option is known to end in a bump without moving."""
    return is_leg(option) and is_refused(grid, drone.x, drone.y, drone.heading_deg + leg_of(params, option).bearing_deg)


@inlined
def squeezes(grid: Grid, last: int, at: int, unit_x: int) -> bool:
    """Whether the move goes diagonally between two blocked cells, which the rules refuse."""
    across = 1 if unit_x > 0 else -1
    return abs(at - last - across) == grid.stride and cell(grid, last + across) & cell(grid, at - across) & BLOCKED != 0


@inlined
def forecast(grid: Grid, x: int, y: int, direction_deg: int, most_moves: int, most_unseen: int) -> Forecast:
    """Fly straight across the map in thought, up to a known or guessed wall or too much unseen floor."""
    direction = np.uint64(direction_deg)
    unit_x, unit_y = UNIT_X[direction], UNIT_Y[direction]
    last = address(grid, x, y)
    total = start = (_TOP - 1 - most_moves << _MOVES) + (_TOP - 1 - most_unseen << _UNSEEN)
    while True:
        x, y = x + unit_x, y + unit_y
        at = address(grid, x, y)
        flags = cell(grid, at)
        if flags & (OBSTACLE | PINCHED) and (flags & OBSTACLE or squeezes(grid, last, at, unit_x)):
            break
        tally = _TALLY[np.uint64(flags | VISITED if at == last else flags)]
        if total + tally & _ENDS:
            break
        total += tally
        last = at
    total -= start
    new_cells = total & _FIELD
    tidiness = np.float32(total >> _SIDES & _FIELD) + np.float32(new_cells) * BASE_TIDINESS[direction]
    return Forecast(total >> _MOVES & _FIELD, new_cells, total >> _UNSEEN, float(tidiness))


@inlined
def worth(ahead: Forecast, tidiness: float, unseen_worth: float) -> float:
    """New cells, with a bonus for leaving the open floor in one piece: stray cells are slow to fetch."""
    return ahead.new_cells - (1 - unseen_worth) * ahead.unseen_cells + tidiness * ahead.tidiness
