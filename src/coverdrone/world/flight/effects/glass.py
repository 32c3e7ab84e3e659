"""Glass, which most rays pass through. Thin, straight walls are cut into panes from their south or west ends."""

from coverdrone.core.grid import BLOCKED, cell, mark
from coverdrone.core.jit import inlined
from coverdrone.core.random import uniform
from coverdrone.world.flight.effects.moments import FLOOR_LAID
from coverdrone.world.flight.floor import GLASS
from coverdrone.world.flight.records import FlightWorld, floor_of
from coverdrone.world.floors import plan_shape

_PANE_CELLS = 10


@inlined
def glass_panes(world: FlightWorld, site: int, moment: int) -> None:
    if moment != FLOOR_LAID or not world.spec[0].glass_share:
        return
    stride = floor_of(world, site).stride
    rows, columns = plan_shape(world.plans[world.sites[site].plan])
    for row in range(rows):
        _glaze_line(world, site, row * stride, columns, 1, stride)
    for column in range(columns):
        _glaze_line(world, site, column, rows, stride, 1)


@inlined
def _glaze_line(world: FlightWorld, site: int, first: int, cells: int, along: int, across: int) -> None:
    """One row or column. `along` and `across` are the steps from a cell's address to its neighbours'."""
    floor = floor_of(world, site)
    thin_cells = 0
    for number in range(cells):
        at = first + number * along
        is_thin_wall = cell(floor, at) & ~cell(floor, at + across) & ~cell(floor, at - across) & BLOCKED
        thin_cells = thin_cells + 1 if is_thin_wall else 0
        if thin_cells == _PANE_CELLS:
            thin_cells = 0
            if uniform(world.site_streams, site) < world.spec[0].glass_share:
                for back in range(_PANE_CELLS):
                    mark(floor, at - back * along, GLASS, 0)
