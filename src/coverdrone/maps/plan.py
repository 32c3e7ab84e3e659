"""A floor plan on the cell grid."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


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
class FloorPlan:
    """Which cells are free, and the 4-connected region of them that is flown. Both are indexed [y, x]."""

    name: str
    free: NDArray[np.bool_]
    region: NDArray[np.bool_]
    frame: Frame = Frame()
    free_m2: float | None = None  # at the file's own resolution; None where the cells are the original
    notes: tuple[str, ...] = ()

    @classmethod
    def from_free(cls, name: str, free: NDArray[np.bool_]) -> "FloorPlan":
        """The plan that is flown in its largest free region."""
        from scipy import ndimage

        labels, _ = ndimage.label(free)
        return cls(name, free, labels == 1 + np.bincount(labels.ravel())[1:].argmax())

    @property
    def region_cells(self) -> int:
        return int(np.count_nonzero(self.region))
