"""Which free region of a plan is flown."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.errors import InputError
from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import Frame

_OUTSIDE_EDGE_SHARE = 0.1  # a doorway or a stray scan reaches less of an image's edge
_SMALLEST_BUILDING_M2 = 1.0
_OPEN_GROUND_SHARE = 0.1
_BUILDING_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Regions:
    """The 4-connected free regions of a grid, numbered from 1."""

    labels: NDArray[np.int32]
    cells: NDArray[np.int64]  # by label; 0 for the blocked label 0
    frame: Frame

    @classmethod
    def of(cls, free: NDArray[np.bool_], frame: Frame) -> "Regions":
        labels, count = ndimage.label(free)
        cells = np.zeros(count + 1, np.int64)
        np.add.at(cells, labels, 1)  # bincount would copy the labels to 64 bits
        cells[0] = 0
        return cls(np.asarray(labels, np.int32), cells, frame)

    @property
    def largest(self) -> int:
        return int(self.cells.argmax())

    def area_m2(self, labels: int | NDArray[np.bool_]) -> float:
        return float(self.cells[labels].sum()) * CELL_M**2

    def at(self, start_m: tuple[float, float]) -> int:
        """The region under a point of the map's own frame."""
        x, y = (metres / CELL_M + 1e-9 for metres in self.frame.to_grid(*start_m))
        rows, columns = self.labels.shape
        on_map = 0 <= x < columns and 0 <= y < rows
        if on_map and (label := self.labels[math.floor(y), math.floor(x)]):
            return int(label)
        raise InputError(
            f"--start {start_m[0]:g},{start_m[1]:g} is {'in a blocked cell' if on_map else 'off the map'}; "
            f"the largest free region is at {self.start_option(self.largest)}"
        )

    def start_m(self, label: int) -> tuple[float, float]:
        """A cell centre deep inside a region, in the map's own frame."""
        region = self.labels == label
        rows, columns = bounds(region)
        depth = np.asarray(ndimage.distance_transform_cdt(np.pad(region[rows, columns], 1)))[1:-1, 1:-1]
        y, x = divmod(int(depth.argmax()), depth.shape[1])
        x_m, y_m = self.frame.to_map((columns.start + x + 0.5) * CELL_M, (rows.start + y + 0.5) * CELL_M)
        return round(x_m, 2) + 0.0, round(y_m, 2) + 0.0

    def start_option(self, label: int) -> str:
        return "--start={:.2f},{:.2f}".format(*self.start_m(label))

    def along_the_edge(self) -> NDArray[np.bool_]:
        """By label, the regions that could be the blank page around a building."""
        edge = np.concatenate([self.labels[0], self.labels[-1], self.labels[:, 0], self.labels[:, -1]])
        along = np.bincount(edge, minlength=len(self.cells)) >= _OUTSIDE_EDGE_SHARE * len(edge)
        along[0] = False
        return along

    def main_in_image(self, advice: str) -> int:
        """The largest region, unless that is the page around a building. `advice` ends a refusal."""
        outside = self.along_the_edge()
        inner = int(np.where(outside, 0, self.cells).argmax())
        if not outside[self.largest] or self.area_m2(inner) < _SMALLEST_BUILDING_M2:
            return self.largest
        # A building's rooms fill most of the outline of what is drawn. Hollow obstacles on a lawn do not.
        blocked = self.labels == 0
        closed_share = self.cells[~outside].sum() / max(1, _hull_cells(blocked) - np.count_nonzero(blocked))
        if closed_share >= _BUILDING_SHARE:
            return inner
        if closed_share < _OPEN_GROUND_SHARE:
            return self.largest
        raise InputError(
            "cannot tell the inside of the building from the outside; give "
            f"{self.start_option(inner)} for the closed {self.area_m2(inner):.1f} m2, or "
            f"{self.start_option(self.largest)} for the {self.area_m2(self.largest):.1f} m2 along the edge{advice}"
        )


def bounds(mask: NDArray[np.bool_], margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold a mask's true cells."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return (
        slice(max(0, int(rows[0]) - margin), int(rows[-1]) + 1 + margin),
        slice(max(0, int(columns[0]) - margin), int(columns[-1]) + 1 + margin),
    )


def _hull_cells(mask: NDArray[np.bool_]) -> float:
    """The area of the convex hull of a mask's true cells."""
    from scipy.spatial import ConvexHull

    rows = np.flatnonzero(mask.any(axis=1))
    west, east = mask.argmax(axis=1)[rows], mask.shape[1] - mask[:, ::-1].argmax(axis=1)[rows]
    corners = [np.column_stack([x, y]) for x in (west, east) for y in (rows, rows + 1)]
    return float(ConvexHull(np.concatenate(corners)).volume)
