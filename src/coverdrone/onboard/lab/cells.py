"""The cells of the drone's own map.

A cell is *closed* once it is visited or known to be blocked, and *open* until then.
"""

from coverdrone.core.grid import BLOCKED, VISITED, Grid, beside, cell, mark, slot
from coverdrone.core.jit import inlined, per_drone
from coverdrone.onboard.keeper import RIM_CELLS

SEEN = 32  # known to be free
GUESSED = 16  # to be a wall: unseen and in line with one, or where doubted ranges end
PINCHED = 8  # beside two blocked cells that meet at a corner
CLOSED_SIDES = 7  # counts the closed and guessed cells beside this one
CLOSED = BLOCKED | VISITED
OBSTACLE = BLOCKED | GUESSED

_GUESS_CELLS = RIM_CELLS - 3  # how far a wall is guessed to run on: the guess and its neighbours must fit in the rim


@inlined
def close(grid: Grid, at: int, flag: int) -> None:
    mark(grid, at, flag, 0)
    for side in beside(grid, at):
        grid.cells[slot(grid, side)] += 1


@inlined
def reopen(grid: Grid, at: int) -> None:
    mark(grid, at, 0, CLOSED | GUESSED)
    for side in beside(grid, at):
        grid.cells[slot(grid, side)] -= 1


@inlined
def see(grid: Grid, at: int) -> int:
    """Returns the flags that the cell had."""
    flags = cell(grid, at)
    if flags & GUESSED:
        reopen(grid, at)
    mark(grid, at, SEEN, 0)
    return flags


@inlined
def guess(grid: Grid, at: int) -> None:
    if not cell(grid, at) & (CLOSED | GUESSED):
        close(grid, at, GUESSED)


@inlined
def is_square(grid: Grid, step: int) -> bool:
    return abs(step) == 1 or abs(step) == grid.stride


@per_drone
def block(grid: Grid, at: int, entered_by: int) -> None:
    """Note a wall, and guess that it runs on along the face that was met."""
    if cell(grid, at) & CLOSED:
        return
    if cell(grid, at) & GUESSED:
        reopen(grid, at)
    close(grid, at, BLOCKED)
    for up in (-grid.stride, grid.stride):
        for across in (-1, 1):
            if cell(grid, at + up + across) & BLOCKED:
                mark(grid, at + up, PINCHED, 0)
                mark(grid, at + across, PINCHED, 0)
    guess_along(grid, at, entered_by)


@inlined
def guess_along(grid: Grid, at: int, entered_by: int) -> None:
    """`entered_by` is the step into the wall's cell. One across a corner says nothing of the way that it runs."""
    if is_square(grid, entered_by):
        along = grid.stride + 1 - abs(entered_by)
        for step in (-along, along):
            for count in range(1, _GUESS_CELLS + 1):
                if cell(grid, at + count * step) & SEEN:
                    break
                guess(grid, at + count * step)
