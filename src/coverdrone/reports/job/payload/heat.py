"""A heat map: samples are smoothed along the floor, so that none reaches through a wall."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.optimize import least_squares

from coverdrone.core.numeric import Floats, Mask
from coverdrone.core.units import CELL_M
from coverdrone.maps.cells import cells_at, mask_at, near
from coverdrone.maps.plan import Frame

REACH_M = 0.8  # from a sample: far enough to bridge two lanes of a sweep, and no further
_SMOOTHING_M = 0.3  # a standard deviation; lanes 1 m apart then blend
_EDGE_M = 1.0  # from the peak
_FLOW = 0.2  # the share of a cell's heat that goes to each neighbour in one step
_FIT_WITHIN_M = 1.5, 2.0, 2.5  # of the hottest place: its own lane and one on each side, or more if samples are few
_ENOUGH_FIT_CELLS = 25
_LEAST_FIT_CELLS = 9  # a hill has six unknowns
_LEAST_EXPLAINED = 0.6  # of the samples' variance, by a round hill
_PULL_PER_M = (
    0.1  # toward the hottest place, against residuals scaled to a range of 1: it decides only what they do not
)


class Place(NamedTuple):
    x_m: float
    y_m: float


@dataclass(frozen=True, eq=False)
class HeatMap:
    cells: NDArray[np.float32]  # `nan` where it is blank
    peak: Place
    trough: Place
    is_hill: bool  # the samples rise toward the peak from all round
    is_peak_at_edge: bool  # beside floor that is blank, where it may go on rising


def heat_map(frame: Frame, free: Mask, points_m: Floats, values: Floats) -> HeatMap:
    """`free` is the floor that heat may cross. Each cell's samples count as one, so that hovering weighs nothing."""
    at = np.ravel_multi_index(cells_at(frame, free.shape, points_m), free.shape)
    flat, owners, counts = np.unique(at, return_inverse=True, return_counts=True)
    means, *axes_m = (np.bincount(owners, each) / counts for each in (values, *points_m.T))
    sampled = np.zeros_like(free)
    sampled.flat[flat] = True
    shown = _along_floor(sampled, free, REACH_M)
    sums = np.zeros((np.count_nonzero(shown), 2))
    sums[sampled[shown]] = np.column_stack([means, np.ones_like(means)])
    step = _diffusion_step(shown)
    for _ in range(round((_SMOOTHING_M / CELL_M) ** 2 / (2 * _FLOW))):
        sums = step @ sums
    smoothed = sums[:, 0] / np.where(sums[:, 1] > 0, sums[:, 1], np.nan)
    cells = np.full(free.shape, np.nan, np.float32)
    cells[shown] = smoothed

    places_m = np.column_stack(axes_m)
    hottest, coldest = (choose(smoothed[sampled[shown]]) for choose in (np.argmax, np.argmin))
    seed = np.zeros_like(free)
    seed.flat[flat[hottest]] = True
    for within_m in _FIT_WITHIN_M:
        is_near = _along_floor(seed, free, within_m).flat[flat]
        if np.count_nonzero(is_near) >= _ENOUGH_FIT_CELLS:
            break
    hilltop = _hilltop(places_m[hottest], places_m[is_near], means[is_near])
    peak = hilltop or Place(*places_m[hottest].tolist())
    about_peak = _along_floor(seed | mask_at(frame, free.shape, peak), free, _EDGE_M) & free
    return HeatMap(cells, peak, Place(*places_m[coldest].tolist()), bool(hilltop), not shown[about_peak].all())


def _along_floor(starts: Mask, free: Mask, distance_m: float) -> Mask:
    """Within that distance, and not round a corner much further. Steps are never diagonal, as a thin wall may be."""
    steps = round(np.sqrt(2) * distance_m / CELL_M)
    walked = ndimage.binary_dilation(starts & free, iterations=steps, mask=free)
    return starts | (walked & near(starts & free, distance_m, among=walked))


def _diffusion_step(cells: Mask) -> sparse.csr_array:
    """Between those that share a side. They are numbered in row order."""
    count = np.count_nonzero(cells)
    numbers = np.cumsum(cells).reshape(cells.shape) - 1
    northward = cells[:-1] & cells[1:]
    eastward = cells[:, :-1] & cells[:, 1:]
    one = np.append(numbers[:-1][northward], numbers[:, :-1][eastward])
    other = np.append(numbers[1:][northward], numbers[:, 1:][eastward])
    flows = sparse.coo_array((np.full(len(one), _FLOW), (one, other)), shape=(count, count))
    flows = flows + flows.T
    return sparse.csr_array(flows + sparse.diags_array(1 - flows.sum(axis=1)))


def _hilltop(hottest_m: Floats, places_m: Floats, values: Floats) -> Place | None:
    """A source is seldom right under the path, so a round hill is fitted to the samples about the hottest place."""
    if len(values) < _LEAST_FIT_CELLS or not np.ptp(values):
        return None
    heights = (values - values.min()) / np.ptp(values)

    def residuals(hill: Floats) -> Floats:
        east_m, north_m, width_m, roundness, base, rise = hill
        distances_m = np.hypot(*(places_m - hottest_m - (east_m, north_m)).T)
        misfits = base + rise * np.exp(-((distances_m / width_m) ** roundness)) - heights
        return np.append(misfits, _PULL_PER_M * hill[:2])

    limits = [-REACH_M, -REACH_M, 0.1, 0.5, -10, 0], [REACH_M, REACH_M, 10, 2, 1, 50]
    fit = least_squares(residuals, [0, 0, 1, 1.5, 0, 1], bounds=limits)
    is_hill = np.mean(fit.fun**2) < (1 - _LEAST_EXPLAINED) * heights.var()
    return Place(*(hottest_m + fit.x[:2]).tolist()) if is_hill else None
