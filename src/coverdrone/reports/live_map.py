"""The map of a flight under way, as lines of text. x runs to the right and y up."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.computer import KnownMap

_WALLS = np.array([" ", "▄", "▀", "█"])
_LEAST_WALL_CELLS = 0.5  # for each cell of a block's side: a wall is one cell thick, and a speck is none


def map_lines(
    known: KnownMap,
    path_m: Sequence[tuple[float, float]],
    columns: int,
    rows: int,
    home_m: tuple[float, float] = (0, 0),
) -> list[str]:
    """At most so many characters and lines, of which the last is the key. The drone is at the end of the path."""
    seen = np.argwhere(known.free | known.walls)
    if not len(seen) or rows < 2 or columns < 1:
        return []
    low = seen.min(axis=0)
    height, width = seen.max(axis=0) - low + 1
    step = math.ceil(max(width / columns, height / (2 * (rows - 1))))  # a character is twice as tall as it is wide
    shape = math.ceil(height / (2 * step)), math.ceil(width / step)

    def blocks(cells: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Two to a character."""
        half_rows, block_columns = ((cells - low) // step).clip(0, (2 * shape[0] - 1, shape[1] - 1)).T
        return half_rows, block_columns

    def counts(mask: NDArray[np.bool_]) -> NDArray[np.int64]:
        counted = np.zeros((2 * shape[0], shape[1]), np.int64)
        np.add.at(counted, blocks(np.argwhere(mask)), 1)
        return counted

    walls = counts(known.walls) >= _LEAST_WALL_CELLS * step
    free = counts(known.free)
    picture = _WALLS[walls[::2] + 2 * walls[1::2]]
    picture[(picture == " ") & (free[::2] + free[1::2] > 0)] = "·"
    half_rows, path_columns = blocks(((np.array([home_m, *path_m]) - known.origin_m) // CELL_M).astype(int)[:, ::-1])
    path_rows = half_rows // 2
    picture[path_rows, path_columns] = np.where(
        picture[path_rows, path_columns] == "·", "░", picture[path_rows, path_columns]
    )
    picture[path_rows[0], path_columns[0]] = "H"
    picture[path_rows[-1], path_columns[-1]] = "@"
    key = f"{width * CELL_M:.1f} × {height * CELL_M:.1f} m: @ drone, H home, ░ flown, · seen"
    return [*("".join(row).rstrip() for row in picture[::-1]), key[:columns]]
