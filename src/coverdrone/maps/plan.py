"""A floor plan on the cell grid."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.units import CELL_M


@dataclass(frozen=True)
class Frame:
    """The pose of a grid's lower-left corner in the map's own frame."""

    origin_m: tuple[float, float] = (0.0, 0.0)
    yaw_rad: float = 0.0

    def to_map(self, x_m: float, y_m: float) -> tuple[float, float]:
        """A point measured from the grid's corner, in the map's own frame."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return self.origin_m[0] + cos * x_m - sin * y_m, self.origin_m[1] + sin * x_m + cos * y_m

    def to_grid(self, x_m: float, y_m: float) -> tuple[float, float]:
        """The inverse of `to_map`."""
        return Frame(yaw_rad=-self.yaw_rad).to_map(x_m - self.origin_m[0], y_m - self.origin_m[1])


@dataclass(frozen=True, eq=False)
class Backdrop:
    """The drawing that a plan was read from, and where it lies in the map's own frame. Row 0 is south."""

    grey: NDArray[np.uint8]
    walls: NDArray[np.bool_]
    origin_m: tuple[float, float]
    size_m: tuple[float, float]


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """Which cells are free, and the 4-connected region of them that is flown. Both are indexed [y, x]."""

    name: str
    free: NDArray[np.bool_]
    region: NDArray[np.bool_]
    frame: Frame = Frame()
    free_m2: float | None = None  # at the file's own resolution; None where the cells are the original
    notes: tuple[str, ...] = ()
    backdrop: Backdrop | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        # Kernels index by these unchecked, and draw starts until they find a free one.
        is_grid = self.free.ndim == 2 and self.free.dtype == self.region.dtype == np.bool_
        if not (is_grid and self.region.shape == self.free.shape and self.region.any()):
            raise InputError(f"map {self.name} must be a 2-D array of booleans, with at least one free cell")

    @classmethod
    def from_free(cls, name: str, free: ArrayLike) -> "FloorPlan":
        """The plan that is flown in its largest free region. `free` is true for free cells of 0.1 m, row 0 south."""
        from scipy import ndimage

        free = np.asarray(free)
        if free.ndim != 2 or free.dtype != np.bool_ or not free.any():
            return cls(name, free, free)  # which says what is wrong
        labels, _ = ndimage.label(free)
        return cls(name, free, labels == 1 + np.bincount(labels.ravel())[1:].argmax())

    @property
    def region_cells(self) -> int:
        return int(np.count_nonzero(self.region))

    @property
    def region_m2(self) -> float:
        return self.region_cells * CELL_M**2

    @property
    def size_m(self) -> tuple[float, float]:
        """The grid's width and height."""
        rows, columns = self.free.shape
        return columns * CELL_M, rows * CELL_M
