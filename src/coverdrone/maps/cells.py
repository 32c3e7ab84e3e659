"""Between masks of cells and places in a map's own frame."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from coverdrone.core.numeric import EIGHT_CONNECTED, Floats, Mask
from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import Frame

Cells = tuple[NDArray[np.intp], NDArray[np.intp]]
"""Rows and columns."""


class Patch(NamedTuple):
    """Cells that touch, if only at a corner."""

    cells: Cells
    x_m: float  # of a cell deep inside it
    y_m: float

    @property
    def area_m2(self) -> float:
        return len(self.cells[0]) * CELL_M**2


def area_m2(mask: Mask) -> float:
    return int(np.count_nonzero(mask)) * CELL_M**2


def centres_m(frame: Frame, rows: ArrayLike, columns: ArrayLike) -> Floats:
    """x_m and y_m, along the last axis."""
    from_corner_m: list[Any] = [np.add(each, 0.5) * CELL_M for each in (columns, rows)]
    return np.stack(frame.to_map(*from_corner_m), axis=-1)


def cells_at(frame: Frame, shape: tuple[int, ...], points_m: ArrayLike) -> Cells:
    """A point off the grid gets the nearest cell of its edge."""
    x_m, y_m = frame.to_grid(*np.reshape(points_m, (-1, 2)).T)
    rows = np.clip(y_m / CELL_M, 0, shape[0] - 1).astype(np.intp)
    return rows, np.clip(x_m / CELL_M, 0, shape[1] - 1).astype(np.intp)


def mask_at(frame: Frame, shape: tuple[int, ...], points_m: ArrayLike) -> Mask:
    mask = np.zeros(shape, bool)
    mask[cells_at(frame, shape, points_m)] = True
    return mask


def inside(frame: Frame, among: Mask, polygons: Iterable[Any], margin_m: float = 0) -> Mask:
    """Those of the cells whose centres are in any of the polygons, each of which is a list of corners."""
    area = shapely.union_all([shapely.make_valid(shapely.Polygon(corners)) for corners in polygons]).buffer(margin_m)
    mask = np.zeros_like(among)
    if not area.is_empty:
        mask[among] = shapely.contains_xy(area, centres_m(frame, *np.nonzero(among)))
    return mask


def near(mask: Mask, distance_m: float, among: Mask | None = None) -> Mask:
    """The cells whose centres are within that distance of the centre of one of these."""
    reach = round(distance_m / CELL_M)
    steps = np.arange(-reach, reach + 1)
    return np.asarray(ndimage.binary_dilation(mask, np.hypot(steps[:, None], steps) <= reach, mask=among))


def patches(frame: Frame, mask: Mask, least_m2: float) -> Iterator[Patch]:
    labels, _ = ndimage.label(mask, EIGHT_CONNECTED)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        own = labels[box] == label
        if area_m2(own) >= least_m2:
            rows, columns = np.nonzero(own)
            depths = np.asarray(ndimage.distance_transform_cdt(np.pad(own, 1)))[rows + 1, columns + 1]
            off_middle = np.hypot(rows - rows.mean(), columns - columns.mean())
            deepest = np.lexsort((off_middle, -depths))[0]
            cells = rows + box[0].start, columns + box[1].start
            yield Patch(cells, *centres_m(frame, cells[0][deepest], cells[1][deepest]).tolist())
