"""The original study's reference. It knows the map, and moves one cell a tick with no cost for turning."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.lab.computer import LabComputer
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.pilots.pilot import Decide, Pilot


class Lawnmower(Pilot[LabSettings]):
    """Scored as a path of cells, since the eight actions could not fly it in time."""

    knows_map = turns_for_free = True

    def take_control(self, computer: LabComputer, seeds: Sequence[int]) -> Decide:
        raise TypeError("the lawnmower takes no actions: use its path")

    def path(self, plan: FloorPlan, row: int, column: int, ticks: int) -> NDArray[np.int64]:
        """The (row, column) of the start and after each tick, until the floor or the ticks run out."""
        free = np.pad(plan.region, 1)
        stride = free.shape[1]
        cells = list(islice(_mow(free.tobytes(), stride, (row + 1) * stride + column + 1), ticks + 1))
        return np.column_stack(np.divmod(np.array(cells) - stride - 1, stride))


def _mow(free: bytes, stride: int, at: int) -> Iterator[int]:
    """Run along a row, then back along the next."""
    unmown = bytearray(free)
    along = 1
    path = [at]
    while path:
        yield from path
        at = path[-1]
        unmown[at] = False
        step = next((step for step in (along, stride, -stride, -along) if unmown[at + step]), 0)
        along = along if step == along else -along
        path = [at + step] if step else _way_out(free, unmown, stride, at)


def _way_out(free: bytes, unmown: bytearray, stride: int, start: int) -> list[int]:
    """The shortest path to an unmown cell, breadth-first."""
    came_from = {start: start}
    queue = deque([start])
    while queue:
        at = queue.popleft()
        if unmown[at]:
            path = []
            while at != start:
                path.append(at)
                at = came_from[at]
            return path[::-1]
        for side in (at + 1, at - 1, at + stride, at - stride):
            if free[side] and side not in came_from:
                came_from[side] = at
                queue.append(side)
    return []
