"""What one sortie's pilots leave for the next: the layers of their atlas, as arrays of whole numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.grid import BLOCKED, VISITED
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.mapping import FENCE_DRAWN, FENCED, FORBIDDEN, STALL_SHIFT, TIGHT, TRAIL
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.box import Box
from coverdrone.pilots.team.survey import Survey
from coverdrone.pilots.team.zones import Zones

# Each take-off redraws these from the walls and the zones. And a trail proves nothing about a door on another day.
_FORGOTTEN = np.uint16(BLOCKED | TIGHT | FENCED | FENCE_DRAWN | TRAIL)
_STALLS_TO_REMEMBER = 2  # a place where a drone stalled once may only have had a person in it
_THOUSANDTHS = 1000


def remember(atlas: Atlas, zones: Zones, box: Box) -> dict[str, NDArray[Any]]:
    flags = atlas.flags[box.cells] & ~_FORGOTTEN
    flags[flags >> STALL_SHIFT < _STALLS_TO_REMEMBER] &= ~np.uint16(FORBIDDEN)
    flags[zones.edges[box.cells]] &= ~np.uint16(VISITED)
    rows, columns = np.nonzero(atlas.surfels[box.cells]["hits"])
    surfels = atlas.surfels[box.cells][rows, columns]
    values = [(surfels[name] - origin) * _THOUSANDTHS for name, origin in _origins(box).items()]
    return {
        "flags": flags,
        "glass": atlas.square(atlas.glass)[box.cells].copy(),
        "tallies": atlas.tallies[box.cells].copy(),
        "surfels": np.column_stack([rows, columns, *values]).round().astype(np.int32),
        "axis": np.round(np.array([atlas.axis.real, atlas.axis.imag]) * _THOUSANDTHS).astype(np.int32),
    }


def recall(atlas: Atlas, survey: Survey) -> None:
    box = atlas.box_of(survey)
    kept = survey.memory
    try:
        if atlas.plan_box not in (None, box) or kept["flags"].shape != survey.floor.shape:
            raise ValueError("its size is not the plan's")
        atlas.square(atlas.glass)[box.cells] = kept["glass"]
        atlas.tallies[box.cells] = kept["tallies"]
        rows, columns, *values = kept["surfels"].T
        surfels = atlas.surfels[box.cells]
        for (name, origin), value in zip(_origins(box).items(), values, strict=True):
            surfels[name][rows, columns] = value / _THOUSANDTHS + origin
        surfels["hits"][rows, columns] = 1
        atlas.axis = complex(*kept["axis"]) / _THOUSANDTHS
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"the job's survey is damaged, so rebuild it from the logs: {error}") from None
    atlas.draw(box, kept["flags"].astype(np.uint16) & ~_FORGOTTEN | np.uint16(VISITED) * survey.covered)
    atlas.include(box.corner_m, 0)
    atlas.include(complex(box.east, box.north) * CELL_M, 0)


def _origins(box: Box) -> dict[str, float]:
    """What each field of a surfel is stored from."""
    return {"x_m": box.corner_m.real, "y_m": box.corner_m.imag, "facing_x": 0.0, "facing_y": 0.0}
