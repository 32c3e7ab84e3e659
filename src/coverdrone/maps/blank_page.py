"""Whether a region of a bare image is only the page round a drawing."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.units import CELL_M
from coverdrone.maps.regions import Regions, bounds

_ROOM_CELLS = 2 / CELL_M**2
_LIGHTER_THAN_WALLS = 50  # grey levels
_FRAMED_SHARE = 0.7  # of the image, within the box of the page inside a frame
_FRAMED_PLAN_SHARE = 0.1  # of that page


def is_blank_page(regions: Regions, label: int, greys: NDArray[np.uint8]) -> bool:
    """A page reaches the edge or a frame, and surrounds something with rooms in it. An obstacle on a lawn has none."""
    region = regions.labels == label
    box = bounds(region)
    pieces = np.asarray(ndimage.label(~region)[0])
    cells = np.bincount(pieces.ravel())
    cells[0] = 0
    if not regions.along_the_edge()[label]:
        inner = pieces[box]
        cells[np.concatenate([inner[0], inner[-1], inner[:, 0], inner[:, -1]])] = 0  # the frame and its title block
        is_boxy = np.count_nonzero(region) + cells.sum() > 0.8 * inner.size > 0.8 * _FRAMED_SHARE * region.size
        if not is_boxy or cells.max() < _FRAMED_PLAN_SHARE * inner.size:
            return False
    if not cells.any():
        return False
    building = pieces == cells.argmax()
    white_rooms = np.bincount(regions.labels[building], minlength=2)[1:]
    tinted = building & (regions.labels == 0) & (greys > int(greys[building].min()) + _LIGHTER_THAN_WALLS)
    tinted_cells = np.count_nonzero(ndimage.minimum_filter(tinted, 5))  # which leaves no blurred edge
    return bool(np.count_nonzero(white_rooms >= _ROOM_CELLS) > 1 or tinted_cells >= _ROOM_CELLS)
