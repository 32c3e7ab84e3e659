"""Foresee glass that has returned nothing yet, from where panes are usually found.

A trained network looks along the building's axes from each unchecked cell in the drone's way, and the shield is told of
those that may be glass. A head-on look then settles it. The network only ever adds obstacles.
"""

from typing import Any, NamedTuple

import numpy as np

from coverdrone.core.grid import Grid, beside, cell
from coverdrone.core.jit import Records, inlined, per_drone
from coverdrone.core.numeric import Float32s
from coverdrone.core.plane import centre_of, index_of
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.glass import (
    from_drone,
    has_echoed,
    is_flown_through,
    is_looked_through,
    is_opaque,
    is_surely_open,
)
from coverdrone.onboard.flight.mapping import FREE, GLASS
from coverdrone.onboard.flight.shield import note_obstacle
from coverdrone.onboard.flight.square_flight import address_along, is_blocked
from coverdrone.onboard.flight.wedges import Aim
from coverdrone.onboard.patterns import PATTERNS, UNITS, PatternNetwork, Rows, network_in, predict, untrained_network

# Of the network's output. It is trained among far more glass than any building has, so the true chance is far lower.
_SUSPECT_ABOVE = 0.04
_LEAST_EXAMPLES = 10_000  # of glass, that it must have learned from before it is relied on

# An arm is the cells along one axis, up to the first wall. Each has two patterns: its wall, and its looks.
ARMS = 4
ROWS_A_PATTERN = 512
_ARM_CELLS = 15
_WALL_BIN = np.searchsorted([1, 2, 3, 4, 6, 7, 8, 9, 11, 14], np.arange(_ARM_CELLS + 1))  # finest at a door's width
_LOOK_BIN = np.searchsorted([1, 2, 3, 5, 8], np.arange(_ARM_CELLS + 1))
_COUNT_BIN = np.searchsorted([0, 2, 5], np.arange(_ARM_CELLS + 1))
_UNSEEN_BIN = np.searchsorted([2, 5], np.arange(_ARM_CELLS + 1))
_NEAR_ECHO_CELLS = 3
_ASIDE_CELLS = 3  # a wall that is there too runs across the arm


class Panes(NamedTuple):
    is_trained: bool
    network: PatternNetwork
    # Each drone's room to work in.
    rows: Rows
    hidden: Float32s


def untrained_panes() -> dict[str, Float32s]:
    """By the names that a policy file keeps them under."""
    network = untrained_network(PATTERNS * ROWS_A_PATTERN, [0.05, 0.05])
    return network._asdict() | {"glass_examples": np.zeros(1, np.float32)}


def build_panes(weights: dict[str, Float32s], drones: int) -> Panes:
    return Panes(
        is_trained=bool(weights["glass_examples"][0] >= _LEAST_EXAMPLES),
        network=network_in(weights),
        rows=np.zeros((drones, PATTERNS + 1), np.int16),
        hidden=np.zeros((drones, UNITS), np.float32),
    )


@inlined
def _wall_pattern(layer: Grid, grid: Grid, arm: Aim, cells: int) -> int:
    """How far off it is, whether a ray has hit it, and on how many sides it runs across the arm."""
    is_hit, sides = False, 0
    if cells < _ARM_CELLS:
        for further in range(3):
            is_hit |= is_opaque(layer, address_along(grid, arm, cells + further, 0))
        for left in (-_ASIDE_CELLS, _ASIDE_CELLS):
            sides += is_blocked(layer, grid, address_along(grid, arm, cells + 1, left))
    return int((_WALL_BIN[cells] * 2 + is_hit) * 3 + sides)


@inlined
def _arm_patterns(layer: Grid, grid: Grid, arm: Aim) -> tuple[int, int]:
    first_open = first_unseen = _ARM_CELLS
    looks = echo = 0
    cells = 1
    while cells < _ARM_CELLS:
        at = address_along(grid, arm, cells, 0)
        if is_blocked(layer, grid, at):
            break
        looks += is_looked_through(layer, at)
        if is_surely_open(layer, at):
            first_open = min(first_open, cells)
        if not cell(grid, at) & FREE:
            first_unseen = min(first_unseen, cells)
        if has_echoed(layer, at) and not echo:
            echo = 1 + (cells > _NEAR_ECHO_CELLS)
        cells += 1
    looks_pattern = (_LOOK_BIN[first_open] * 4 + _COUNT_BIN[looks]) * 3 + _UNSEEN_BIN[first_unseen]
    return _wall_pattern(layer, grid, arm, cells) * 3 + echo, looks_pattern


@per_drone
def describe(layer: Grid, grid: Grid, place: Any, column: int, row: int, rows: Rows) -> None:
    """The arms' walls, anticlockwise, and then their looks, each with what is known of the cell itself."""
    at = row * grid.stride + column
    itself = is_looked_through(layer, at) + is_surely_open(layer, at) + 3 * has_echoed(layer, at)
    x, y = place.axis_x, place.axis_y
    for number in range(ARMS):
        wall, looks = _arm_patterns(layer, grid, Aim(centre_of(column), centre_of(row), x, y))
        rows[number] = number * ROWS_A_PATTERN + wall
        rows[ARMS + number] = (ARMS + number) * ROWS_A_PATTERN + looks * 4 + itself
        x, y = -y, x
    rows[PATTERNS] = is_looked_through(layer, at)


@inlined
def is_in_doubt(layer: Grid, grid: Grid, place: Any, reach_m: float, column: int, row: int) -> bool:
    """Whether a cell is near the stopping point and passes for floor. A look's edge may have clipped a pane."""
    at = row * grid.stride + column
    is_near = (centre_of(column) - place.stop_x_m) ** 2 + (centre_of(row) - place.stop_y_m) ** 2 <= reach_m**2
    if not is_near or cell(grid, at) & (FREE | GLASS) != FREE or is_flown_through(layer, at):
        return False
    is_checked = is_surely_open(layer, at)
    for side in beside(layer, at):
        is_checked &= is_looked_through(layer, side)
    return not is_checked and bool(place.axis_x or place.axis_y)


@per_drone
def foresee_panes(sectors: Records, panes: Panes, i: int, layer: Grid, grid: Grid, place: Any, reach_m: float) -> None:
    """After the shield's own look round."""
    for row in range(index_of(place.stop_y_m - reach_m, CELL_M), index_of(place.stop_y_m + reach_m, CELL_M) + 1):
        for column in range(index_of(place.stop_x_m - reach_m, CELL_M), index_of(place.stop_x_m + reach_m, CELL_M) + 1):
            if is_in_doubt(layer, grid, place, reach_m, column, row):
                describe(layer, grid, place, column, row, panes.rows[i])
                if predict(panes.network, panes.rows[i], panes.hidden[i]) > _SUSPECT_ABOVE:
                    x_m, y_m = from_drone(place, column, row)
                    note_obstacle(sectors, x_m, y_m)
