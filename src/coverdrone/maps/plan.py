"""A floor plan on the cell grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """Which cells are free, and the 4-connected region of them that is flown. Both are indexed [y, x]."""

    name: str
    free: NDArray[np.bool_]
    region: NDArray[np.bool_]

    @classmethod
    def from_free(cls, name: str, free: NDArray[np.bool_]) -> "FloorPlan":
        """The plan that is flown in its largest free region."""
        from scipy import ndimage

        labels, _ = ndimage.label(free)
        return cls(name, free, labels == 1 + np.bincount(labels.ravel())[1:].argmax())

    @property
    def region_cells(self) -> int:
        return int(np.count_nonzero(self.region))
