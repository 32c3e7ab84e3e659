"""Turn, mirror, crop and shrink floor plans."""

import numpy as np
from numpy.typing import NDArray

from coverdrone.maps.plan import FloorPlan


def orientations(plan: FloorPlan) -> list[FloorPlan]:
    """The four quarter turns and their mirror images. The first is the plan as it was."""
    return [
        FloorPlan(plan.name, np.rot90(plan.free, turns)[::mirror], np.rot90(plan.region, turns)[::mirror])
        for mirror in (1, -1)
        for turns in range(4)
    ]


def random_crop(plan: FloorPlan, rng: np.random.Generator) -> FloorPlan:
    """At least half of each side, around some cell of the flown region."""
    anchor = np.unravel_index(rng.choice(np.flatnonzero(plan.region)), plan.region.shape)
    window = []
    for side, kept in zip(plan.region.shape, anchor, strict=True):
        length = rng.integers((side + 1) // 2, side, endpoint=True)
        first = rng.integers(max(0, kept - length + 1), min(kept, side - length), endpoint=True)
        window.append(slice(first, first + length))
    return FloorPlan.from_free(plan.name, plan.region[tuple(window)])


def coarse_kinds(plan: FloorPlan, rows: int = 1, columns: int = 1) -> NDArray[np.uint8]:
    """For each block of cells: 0 flown, 1 left out or 2 blocked. Walls win, so thin ones stay visible."""
    kinds: NDArray[np.uint8] = np.add(~plan.region, ~plan.free, dtype=np.uint8)
    for axis, step in (1, columns), (0, rows):
        kinds = np.maximum.reduceat(kinds, np.arange(0, kinds.shape[axis], step), axis=axis)
    return kinds
