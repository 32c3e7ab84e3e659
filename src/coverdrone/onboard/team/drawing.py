"""Draw on the map what is known before take-off."""

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import per_drone
from coverdrone.onboard.flight.mapping import Chart, set_flags


@per_drone
def draw_flags(chart: Chart, west: int, south: int, flags: NDArray[np.uint16]) -> None:
    for row in range(flags.shape[0]):
        for column in range(flags.shape[1]):
            if flags[row, column]:
                set_flags(chart, (south + row) * chart.grid.stride + west + column, int(flags[row, column]), 0)
