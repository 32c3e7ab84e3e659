"""From the atlas and the paths flown to a `Survey`.

The map that a drone plans on errs on the side of walls, so it would understate the floor. Here a wall that cones have
drawn is floor again where rays have crossed it, or where it is only a skin on a wall of the plan.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.grid import VISITED
from coverdrone.maps.plan import Frame
from coverdrone.onboard.flight.glass import are_surely_open
from coverdrone.onboard.flight.mapping import FREE, GLASS, PIERCED, SEEN_CLOSELY, TRAIL, WALL
from coverdrone.pilots.team.atlas import Atlas, Box
from coverdrone.pilots.team.memory import remember
from coverdrone.pilots.team.survey import Mask, Survey
from coverdrone.world.flight.floor import footprints

_SQUARE = np.ones((3, 3), bool)


def take_survey(
    atlas: Atlas, earlier: Survey | None, path_m: NDArray[np.complex128], footprint_m: float, is_done: bool
) -> Survey:
    box = atlas.plan_box or atlas.box
    floor, walls, glass, seen = _judge_cells(atlas, box)
    path_m = path_m - box.corner_m
    covered, _ = footprints(floor, ~floor, np.column_stack([path_m.real, path_m.imag]), footprint_m)
    if earlier:
        before = atlas.box_of(earlier)
        within = Box.at(before.west - box.west, before.south - box.south, earlier.covered.shape)
        covered[within.cells] |= earlier.covered
    origin_m = atlas.to_job(box.corner_m)
    frame = Frame((round(origin_m.real, 6), round(origin_m.imag, 6)))
    frame = atlas.brief.plan.frame if atlas.brief.plan else frame
    return Survey(frame, floor, walls, glass, seen, covered & floor, is_done, remember(atlas, box))


def _judge_cells(atlas: Atlas, box: Box) -> tuple[Mask, Mask, Mask, Mask]:
    flags = atlas.flags[box.cells]
    struck, crossed = np.moveaxis(atlas.tallies[box.cells], 2, 0).astype(np.int16)
    is_free, is_wall, glass = flags & FREE > 0, flags & WALL > 0, flags & GLASS > 0
    is_ghost = (crossed > 2 * struck) | are_surely_open(atlas.square(atlas.glass)[box.cells]) & (struck == 0)
    floor = (is_free | (is_wall & is_ghost)) & ~glass & ~(struck > crossed + 1) | (flags & TRAIL > 0)
    is_near_floor = ndimage.binary_dilation(flags & (VISITED | PIERCED) > 0, _SQUARE, iterations=2)
    seen = (
        (struck + crossed > 0)
        | (is_near_floor & (is_free | is_wall))
        | (flags & (FREE | SEEN_CLOSELY) == FREE | SEEN_CLOSELY)
    )
    if plan := atlas.brief.plan:
        beside_a_wall = ndimage.binary_dilation(~plan.free, _SQUARE)
        is_skin = beside_a_wall & ndimage.binary_dilation(floor & plan.free, _SQUARE, iterations=2, mask=plan.free)
        # A planned wall is gone only where a drone has flown through.
        is_gone = ndimage.binary_dilation(
            flags & TRAIL > 0, _SQUARE, iterations=4, mask=floor
        ) & ndimage.binary_dilation((flags & TRAIL > 0) & ~plan.free, _SQUARE, iterations=10)
        floor = (plan.free & (floor | is_skin | (flags & (FREE | WALL | GLASS) == 0))) | is_gone
    else:
        seen = is_free | is_wall
    return floor, seen & ~floor & ~glass & (is_wall | (struck > 0)), glass & ~floor, seen
