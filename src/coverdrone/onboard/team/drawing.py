"""Draw on the map what the drone's own close looks have not."""

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import cell
from coverdrone.core.jit import Records, per_drone
from coverdrone.core.plane import address_at
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import FREE, SEEN_CLOSELY, WALL, Chart, set_flags


@per_drone
def draw_flags(chart: Chart, west: int, south: int, flags: NDArray[np.uint16]) -> None:
    for row in range(flags.shape[0]):
        for column in range(flags.shape[1]):
            if flags[row, column]:
                set_flags(chart, (south + row) * chart.grid.stride + west + column, int(flags[row, column]), 0)


@per_drone
def draw_hits(chart: Chart, tallies: NDArray[np.uint8], scan: Records) -> None:
    """As walls, where no ray has passed and no cone has been close. That shows furniture and dark walls early."""
    for number in range(len(scan)):
        inside_m = scan[number].place_m + scan[number].ray * (CELL_M / 2)
        at = address_at(chart.grid, inside_m.real, inside_m.imag)
        row, column = divmod(at % len(tallies) ** 2, len(tallies))
        if scan[number].is_ray and not (cell(chart.grid, at) & (WALL | SEEN_CLOSELY) or tallies[row, column, 1]):
            set_flags(chart, at, WALL | SEEN_CLOSELY, FREE)
