"""From the atlas and the paths flown to a `Survey`.

The map that a drone plans on errs on the side of walls, so it would understate the floor. Here a wall that cones have
drawn is floor again where rays have crossed it, or where it is only a skin on a wall of the plan. What is covered is
the footprints along the paths, laid on that floor as the rules lay them.
"""

import numpy as np
from scipy import ndimage

from coverdrone.core.grid import VISITED
from coverdrone.core.numeric import EIGHT_CONNECTED, Mask
from coverdrone.maps.plan import Frame
from coverdrone.onboard.flight.glass import are_surely_open
from coverdrone.onboard.flight.mapping import FREE, GLASS, PIERCED, SEEN_CLOSELY, TRAIL, WALL
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.box import Box
from coverdrone.pilots.team.memory import remember
from coverdrone.pilots.team.stages import Points
from coverdrone.pilots.team.survey import Survey
from coverdrone.pilots.team.zones import Zones
from coverdrone.world.flight.floor import footprints

_BODY_CELLS = 4  # from a trail, within which floor that the plan denies is believed
_GAP_CELLS = 10  # along a planned wall, from where a trail crosses it
_SKIN_CELLS = 2


def take_survey(atlas: Atlas, zones: Zones, path_m: Points, footprint_m: float) -> Survey:
    """It is not done: that is for the team to say."""
    box = atlas.plan_box or atlas.box
    floor, walls, glass, seen = _judge_cells(atlas, box)
    path_m = path_m - box.corner_m
    covered, _ = footprints(floor, ~floor, np.column_stack([path_m.real, path_m.imag]), footprint_m)
    if atlas.earlier:
        before = atlas.box_of(atlas.earlier)
        within = Box.at(before.west - box.west, before.south - box.south, atlas.earlier.covered.shape)
        covered[within.cells] |= atlas.earlier.covered
    origin_m = np.round(atlas.to_job(box.corner_m), 6)
    frame = atlas.plan.frame if atlas.plan else Frame((float(origin_m.real), float(origin_m.imag)))
    return Survey(frame, floor, walls, glass, seen, covered & floor, False, remember(atlas, zones, box))


def _near(mask: Mask, cells: int, through: Mask | None = None) -> Mask:
    return np.asarray(ndimage.binary_dilation(mask, EIGHT_CONNECTED, cells, through))


def _judge_cells(atlas: Atlas, box: Box) -> tuple[Mask, Mask, Mask, Mask]:
    """Which are floor, walls, glass and seen."""
    flags = atlas.flags[box.cells]
    is_free, is_wall, glass, trail = (flags & flag > 0 for flag in (FREE, WALL, GLASS, TRAIL))
    struck, crossed = np.moveaxis(atlas.tallies[box.cells], 2, 0).astype(np.int16)
    is_ghost = (crossed > 2 * struck) | (are_surely_open(atlas.square(atlas.glass)[box.cells]) & (struck == 0))
    floor = ((is_free | (is_wall & is_ghost)) & ~glass & (struck <= crossed + 1)) | trail
    seen = is_free | is_wall
    if plan := atlas.plan:
        # The plan set those flags too, so they are the sensors' only near where the sensors have been.
        seen &= _near(flags & (VISITED | PIERCED) > 0, _SKIN_CELLS) | (is_free & (flags & SEEN_CLOSELY > 0))
        seen |= struck + crossed > 0
        is_skin = _near(~plan.free, 1) & _near(floor & plan.free, _SKIN_CELLS, plan.free)
        # Glass lets rays through, so a planned wall is gone only where a drone has flown through it.
        is_gone = _near(trail, _BODY_CELLS, floor) & _near(trail & ~plan.free, _GAP_CELLS)
        is_gone |= floor & atlas.earlier.floor if atlas.earlier else False
        floor = (plan.free & (floor | is_skin | ~(is_free | is_wall | glass))) | is_gone
    return floor, seen & ~floor & ~glass & (is_wall | (struck > 0)), glass & ~floor, seen
