"""Dark surfaces, which return too little light to be seen from far. The plan is cut into tiles from its corner."""

from coverdrone.core.grid import mark
from coverdrone.core.jit import inlined
from coverdrone.core.random import uniform
from coverdrone.world.flight.effects.moments import FLOOR_LAID
from coverdrone.world.flight.floor import DARK_SURFACE
from coverdrone.world.flight.records import FlightWorld, floor_of
from coverdrone.world.floors import plan_shape

_TILE_CELLS = 10


@inlined
def dark_surfaces(world: FlightWorld, site: int, moment: int) -> None:
    share = world.spec[0].dark_share
    if moment != FLOOR_LAID or not share:
        return
    floor = floor_of(world, site)
    rows, columns = plan_shape(world.plans[world.sites[site].plan])
    for south in range(0, rows, _TILE_CELLS):
        for west in range(0, columns, _TILE_CELLS):
            if uniform(world.site_streams, site) < share:
                for row in range(south, min(south + _TILE_CELLS, rows)):
                    for column in range(west, min(west + _TILE_CELLS, columns)):
                        mark(floor, row * floor.stride + column, DARK_SURFACE, 0)
