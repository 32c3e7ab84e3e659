"""Floor plans as kernels read them. Each world has its own copy of one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.bits import SHORTEST_RING
from coverdrone.core.grid import BLOCKED, Grid, cell, mark
from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.random import Streams, uniform

Cells = NDArray[np.uint8]

_PLAN = record(first="i8", rows="i8", stride="i8", goal_cells="i8")


def pack(flags: Sequence[Cells], goal_cells: Sequence[int], drones: int) -> tuple[Records, Cells, Cells]:
    """A table of the plans, all their cells end to end, and a ring for each drone that can hold any of them."""
    # In a ring, one blocked column walls both the east and the west edge.
    layouts = [np.pad(cells, (0, 1), constant_values=BLOCKED) for cells in flags]
    table = np.zeros(len(layouts), _PLAN)
    table["first"] = np.cumsum([0] + [layout.size for layout in layouts[:-1]])
    table["rows"], table["stride"] = np.transpose([layout.shape for layout in layouts])
    table["goal_cells"] = goal_cells
    ring_length = max(1 << int(((table["rows"] + 1) * table["stride"]).max()).bit_length(), SHORTEST_RING)
    return table, np.concatenate([layout.ravel() for layout in layouts]), np.zeros((drones, ring_length), np.uint8)


@inlined
def plan_shape(plan: Any) -> tuple[int, int]:
    """Its own rows and columns, without the blocked ones that `pack` adds."""
    return plan.rows - 1, plan.stride - 1


@inlined
def lay_floor(floor: Grid, plan: Any, plan_cells: Cells) -> None:
    source = plan_cells[plan.first : plan.first + plan.rows * plan.stride]
    for at in range(len(source)):
        floor.cells[at] = source[at]
    for at in range(-plan.stride - 1, 0):  # the south edge
        mark(floor, at, BLOCKED, 255 - BLOCKED)


@inlined
def draw_cell(floor: Grid, plan: Any, flags: int, wanted: int, streams: Streams, i: int) -> int:
    """A uniformly drawn cell among those whose `flags` are `wanted`."""
    at = -1
    while cell(floor, at) & flags != wanted:
        at = int(uniform(streams, i) * plan.rows * plan.stride)
    return at


@inlined
def draw_plan(probs: NDArray[np.float64], streams: Streams, i: int) -> int:
    """`probs` are cumulative."""
    draw, plan = uniform(streams, i) * probs[-1], 0
    while probs[plan] <= draw:
        plan += 1
    return plan
