import math
from fractions import Fraction

import numpy as np
import pytest

from coverdrone.maps.raster import Raster


def exact_cells(free, resolution):
    cell_px = Fraction("0.1") / Fraction(resolution)
    rows, columns = (
        [slice(math.floor(i * cell_px), math.ceil((i + 1) * cell_px)) for i in range(side // cell_px)]
        for side in free.shape
    )
    return np.array([[free[row, column].all() for column in columns] for row in rows])


@pytest.mark.parametrize(
    "resolution", ["0.01", "0.02", "0.03", "0.0375", "0.05", "0.0504", "0.07", "0.1", "0.15", "0.2", "0.33"]
)
def test_a_cell_is_free_exactly_when_all_pixels_under_it_are(resolution):
    random = np.random.default_rng(0)
    for _ in range(5):
        free = random.random(random.integers(20, 45, 2)) > min(0.3, 30 * float(resolution) ** 2)
        assert np.array_equal(Raster(free, float(resolution)).cells(), exact_cells(free, resolution))


def test_a_wall_one_pixel_thick_is_never_opened():
    from scipy import ndimage

    random = np.random.default_rng(1)
    for resolution_m in random.uniform(0.02, 0.3, 40):
        cells = Raster(~np.eye(60, dtype=bool), resolution_m).cells()
        labels, _ = ndimage.label(cells)
        assert 0 != labels[0, -1] != labels[-1, 0] != 0


def test_a_resolution_that_went_through_float32_does_not_thicken_walls():
    free = np.random.default_rng(2).random((4, 4000)) > 0.1
    assert np.array_equal(Raster(free, float(np.float32(0.05))).cells(), exact_cells(free, "0.05"))
