"""What one sortie's pilots leave for the next: the layers of their atlas, as arrays of whole numbers."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.grid import BLOCKED, VISITED
from coverdrone.core.units import CELL_M, LONGEST_SIDE_M
from coverdrone.onboard.flight.mapping import FENCE_DRAWN, FENCED, FORBIDDEN, STALL_SHIFT, TIGHT
from coverdrone.pilots.team.survey import Survey

if TYPE_CHECKING:
    from coverdrone.pilots.team.atlas import Atlas, Box

_REDRAWN = np.uint16(BLOCKED | TIGHT | FENCED | FENCE_DRAWN)  # from the walls and the zones, at each take-off
_STALLS_TO_REMEMBER = 2  # a place where a drone stalled once may only have had a person in it
_THOUSANDTHS = 1000
_SURFEL_FIELDS = ("x_m", "y_m", "facing_x", "facing_y")


def checked_span(cells: int) -> int:
    if cells * CELL_M > LONGEST_SIDE_M + 400:
        raise InputError(f"the marks are over {LONGEST_SIDE_M:g} m from the floor that this job has mapped")
    return cells


def remember(atlas: "Atlas", box: "Box") -> dict[str, NDArray[Any]]:
    flags = atlas.flags[box.cells] & ~_REDRAWN
    flags[flags >> STALL_SHIFT < _STALLS_TO_REMEMBER] &= ~np.uint16(FORBIDDEN)
    for edge_box, edge in atlas.zone_edge:
        rows, columns = np.nonzero(edge)
        rows, columns = rows + edge_box.south - box.south, columns + edge_box.west - box.west
        keep = (rows >= 0) & (rows < flags.shape[0]) & (columns >= 0) & (columns < flags.shape[1])
        flags[rows[keep], columns[keep]] &= ~np.uint16(VISITED)
    surfels = atlas.surfels[box.cells]
    rows, columns = np.nonzero(surfels["hits"])
    found = surfels[rows, columns]
    found["x_m"] -= box.corner_m.real
    found["y_m"] -= box.corner_m.imag
    table = [rows, columns, *(np.round(found[name] * _THOUSANDTHS) for name in _SURFEL_FIELDS)]
    return {
        "flags": flags,
        "glass": atlas.square(atlas.glass)[box.cells].copy(),
        "tallies": atlas.tallies[box.cells].copy(),
        "surfels": np.column_stack(table).astype(np.int32),
        "axis": np.round(np.array([atlas.axis.real, atlas.axis.imag]) * _THOUSANDTHS).astype(np.int32),
    }


def recall(atlas: "Atlas", survey: Survey) -> None:
    box, kept = atlas.box_of(survey), survey.memory
    if not kept:
        return
    try:
        if atlas.plan_box not in (None, box) or kept["flags"].shape != survey.floor.shape:
            raise ValueError("its size is not the plan's")
        atlas.square(atlas.glass)[box.cells] = kept["glass"]
        atlas.tallies[box.cells] = kept["tallies"]
        rows, columns, *values = kept["surfels"].T
        surfels = atlas.surfels[box.cells]
        for name, value, offset in zip(
            _SURFEL_FIELDS, values, (box.corner_m.real, box.corner_m.imag, 0, 0), strict=True
        ):
            surfels[name][rows, columns] = value / _THOUSANDTHS + offset
        surfels["hits"][rows, columns] = 1
        atlas.axis = complex(*kept["axis"]) / _THOUSANDTHS
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"the job's survey is damaged, so rebuild it from the logs: {error}") from None
    atlas.draw(box, kept["flags"].astype(np.uint16) & ~_REDRAWN | np.uint16(VISITED) * survey.covered)
    atlas.include(box.corner_m, 0)
    atlas.include(complex(box.east, box.north) * CELL_M, 0)
