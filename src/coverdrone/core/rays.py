"""Exact rays."""

import math
from typing import Any, NamedTuple

from coverdrone.core.grid import BLOCKED, ONE_CELL, Grid, address, cell, mark
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.units import CELL_M


class Ray(NamedTuple):
    """A direction as a unit move, and the cells travelled from one face to the next on each axis."""

    unit_x: int
    unit_y: int
    spacing_x: float
    spacing_y: float
    reach_m: float


@inlined
def ray_along(x: float, y: float, reach_m: float) -> Ray:
    return Ray(int(x * ONE_CELL), int(y * ONE_CELL), 1 / max(math.fabs(x), 1e-9), 1 / max(math.fabs(y), 1e-9), reach_m)


@inlined
def _first_face(position: int, unit: int, spacing: float) -> int:
    inside = position & (ONE_CELL - 1)
    return int(spacing * (inside if unit < 0 else ONE_CELL - inside))


@inlined
def cast_ray(grid: Grid, x: int, y: int, ray: Any) -> float:
    """Metres to the face of the first blocked cell, or `inf` past the ray's reach."""
    return first_hit(grid, x, y, ray, 0, 0)[0]


@inlined
def first_hit(grid: Grid, x: int, y: int, ray: Any, passes_x: int, passes_y: int) -> tuple[float, int]:
    """As `cast_ray`, with the flags of the cell that it hit. It walks the grid from face to face (a DDA traversal).

    It passes through a cell that has a flag of `passes_x` if it enters along x, and likewise for y.
    """
    next_x, next_y = _first_face(x, ray.unit_x, ray.spacing_x), _first_face(y, ray.unit_y, ray.spacing_y)
    spacing_x, spacing_y = int(ray.spacing_x * ONE_CELL), int(ray.spacing_y * ONE_CELL)
    step_x, step_y = -1 if ray.unit_x < 0 else 1, -grid.stride if ray.unit_y < 0 else grid.stride
    at, reach = address(grid, x, y), int(ray.reach_m * (ONE_CELL / CELL_M))
    while True:
        distance = min(next_x, next_y)
        if distance > reach:
            return math.inf, 0
        # Masks in place of a branch, which the processor could not predict.
        along_x = (next_x - next_y) >> 63
        at += step_y + ((step_x - step_y) & along_x)
        next_x += spacing_x & along_x
        next_y += spacing_y & ~along_x
        flags = cell(grid, at)
        if flags & BLOCKED and not flags & ((passes_x & along_x) | (passes_y & ~along_x)):
            return distance * (CELL_M / ONE_CELL), flags


@per_drone
def mark_crossed(grid: Grid, marks: Grid, x: int, y: int, ray: Any, wanted: int) -> int:
    """Mark the cells with the `wanted` flags that a ray enters before any blocked one, and count the new marks."""
    next_x, next_y = _first_face(x, ray.unit_x, ray.spacing_x), _first_face(y, ray.unit_y, ray.spacing_y)
    at, new_marks = address(grid, x, y), 0
    while min(next_x, next_y) <= ray.reach_m * (ONE_CELL / CELL_M):
        if next_x < next_y:
            at += -1 if ray.unit_x < 0 else 1
            next_x += int(ray.spacing_x * ONE_CELL)
        else:
            at += -grid.stride if ray.unit_y < 0 else grid.stride
            next_y += int(ray.spacing_y * ONE_CELL)
        if cell(grid, at) & BLOCKED:
            break
        if cell(grid, at) & wanted == wanted and not cell(marks, at):
            mark(marks, at, 1, 0)
            new_marks += 1
    return new_marks
