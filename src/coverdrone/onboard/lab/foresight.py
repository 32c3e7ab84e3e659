"""The learned part of the lookahead: a leg's forecast from predicted walls, and from what each cell is worth.

Each unseen cell may turn out to be a wall, so a plan carries its `survival`: the chance that it has not yet been cut
short. What it covers counts only that much.
"""

from typing import Any, NamedTuple

import numpy as np

from coverdrone.core.grid import BLOCKED, FRACTION_BITS, UNIT_X, UNIT_Y, VISITED, Grid, address, cell
from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.numeric import Float32s
from coverdrone.onboard.lab.cells import CLOSED, CLOSED_SIDES, PINCHED, SEEN
from coverdrone.onboard.lab.options import BASE_TIDINESS, squeezes
from coverdrone.onboard.lab.walls import describe, untrained_walls
from coverdrone.onboard.lab.worth import (
    APPRAISAL,
    IF_DIAGONAL,
    IF_SQUARE,
    IF_STEP,
    IF_SWEEP,
    PER_MOVE,
    PLAIN_WORTH,
    TIDINESS,
    block_of,
    untrained_worth,
)
from coverdrone.onboard.patterns import PATTERNS, UNITS, PatternNetwork, Rows, network_in, predict

_PREDICTION = record(column="i4", row="i4", tick="i4", survival="i4")
_PREDICTIONS_ACROSS = 64  # they wrap round, and a cell takes over the place of any other
_LIKELY = 0.45  # a sweep is forecast to end before a cell whose chance of being a wall is above this
_RISK = 0.7  # of a cell's chance counts: the cells of one obstacle are not so many separate chances
_SURVIVAL_BITS = 10  # within a leg it is a fixed-point number
_CERTAIN = 1 << _SURVIVAL_BITS
_LEAST_SURVIVAL = round(0.22 * _CERTAIN)  # a sweep is forecast no further once it has probably ended

# What landing in a cell adds to the new cells, their closed sides and the unseen cells. One product weighs all three.
_SIDES, _UNSEEN = 21, 42
_FIELD = (1 << _SIDES) - 1
_FLAGS = np.arange(256)
_TALLY = np.where(_FLAGS & CLOSED, 0, 1 | (_FLAGS & CLOSED_SIDES) << _SIDES | (_FLAGS & SEEN == 0) << _UNSEEN)
_IS_SQUARE, _IS_DIAGONAL = (np.arange(len(UNIT_X)) % 90 == askew_deg for askew_deg in (0, 45))


class Foresight(NamedTuple):
    walls: PatternNetwork
    # In training, each drone tries weights of its own.
    cell_weights: Float32s
    style_weights: Float32s
    predictions: Records  # (drones, places): the latest that were asked for
    appraisals: Records
    # Each drone's room to work in.
    rows: Rows
    hidden: Float32s


class Sweep(NamedTuple):
    direction_deg: int
    most_moves: int
    most_unseen: int


class Terms(NamedTuple):
    """What the legs from one node are forecast on."""

    tidiness: float
    unseen_worth: float
    tick: int
    oldest_tick: int  # of a prediction that may be used again


class Outlook(NamedTuple):
    moves: int
    unseen_cells: int
    worth: float
    survival: float


def untrained_weights() -> dict[str, Float32s]:
    """By the names that a policy file keeps them under. They make the hand-made guesses, and value all cells alike."""
    return untrained_walls()._asdict() | untrained_worth()


def build_foresight(weights: dict[str, Float32s], drones: int) -> Foresight:
    return Foresight(
        walls=network_in(weights),
        cell_weights=np.tile(weights["cells"], (drones, 1, 1)),
        style_weights=np.tile(weights["style"], (drones, 1, 1)),
        predictions=np.zeros((drones, _PREDICTIONS_ACROSS**2), _PREDICTION),
        appraisals=np.zeros(drones, APPRAISAL),
        rows=np.zeros((drones, PATTERNS + 1), np.int16),
        hidden=np.zeros((drones, UNITS), np.float32),
    )


@inlined
def _predicted(grid: Grid, foresight: Foresight, i: int, x: int, y: int, tick: int, oldest_tick: int) -> Any:
    """The survival of a move there, which is 0 if a wall is likely. One from `oldest_tick` or later is used again."""
    column, row = x >> FRACTION_BITS, y >> FRACTION_BITS
    place = (row & _PREDICTIONS_ACROSS - 1) * _PREDICTIONS_ACROSS + (column & _PREDICTIONS_ACROSS - 1)
    kept = foresight.predictions[i][np.uint64(place)]
    if (kept.tick < oldest_tick) | (kept.column != column) | (kept.row != row):
        describe(grid, address(grid, x, y), foresight.rows[i])
        prob = predict(foresight.walls, foresight.rows[i], foresight.hidden[i])
        kept.survival = 0 if prob > _LIKELY else round((1 - _RISK * prob) * _CERTAIN)
        kept.column, kept.row = column, row
        kept.tick = tick
    return kept.survival


@inlined
def foresee(grid: Grid, foresight: Foresight, i: int, start: Any, sweep: Sweep, terms: Terms) -> Outlook:
    """Fly straight from `start` in thought, as `forecast` does."""
    appraisal = foresight.appraisals[i]
    direction = np.uint64(sweep.direction_deg)
    unit_x, unit_y = UNIT_X[direction], UNIT_Y[direction]
    x, y = start.x, start.y
    last = address(grid, x, y)
    moves = unseen_cells = total = 0
    survival = _CERTAIN
    while moves < sweep.most_moves:
        x, y = x + unit_x, y + unit_y
        at = address(grid, x, y)
        flags = cell(grid, at)
        if flags & (SEEN | PINCHED) != SEEN:
            if flags & BLOCKED or (flags & PINCHED and squeezes(grid, last, at, unit_x)):
                break
            if not flags & (SEEN | VISITED) and at != last:
                left = survival * _predicted(grid, foresight, i, x, y, terms.tick, terms.oldest_tick) >> _SURVIVAL_BITS
                if (left < _LEAST_SURVIVAL) | (unseen_cells >= sweep.most_unseen):
                    break
                survival = left
                unseen_cells += 1
        tally = _TALLY[np.uint64(flags | VISITED if at == last else flags)]
        total += tally * (survival * appraisal.worth[block_of(appraisal, x, y)] >> _SURVIVAL_BITS)
        last = at
        moves += 1
    cells, sides, unseen = total & _FIELD, total >> _SIDES & _FIELD, total >> _UNSEEN
    style = appraisal.style
    worth = cells + (terms.unseen_worth - 1) * unseen
    worth += cells * (style[IF_SQUARE] * _IS_SQUARE[direction] + style[IF_DIAGONAL] * _IS_DIAGONAL[direction])
    worth += max(terms.tidiness + style[TIDINESS], 0.0) * (sides + cells * BASE_TIDINESS[direction])
    bonus = style[IF_STEP if sweep.most_moves == 1 else IF_SWEEP] + style[PER_MOVE] * moves
    return Outlook(moves, unseen_cells, worth / PLAIN_WORTH + bonus, survival / _CERTAIN)
