"""NumPy `.npy` grids: one entry is one cell, 0 is free, and row 0 is south."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.maps.limits import check_size
from coverdrone.maps.raster import Raster


def is_grid(path: Path) -> bool:
    """Tells a grid from other saved arrays. A damaged file counts as one, so that it is reported."""
    try:
        return _mapped(path).ndim == 2
    except InputError:
        return True


def read_npy(path: Path) -> Raster:
    grid = _mapped(path)
    if grid.ndim != 2 or grid.dtype.kind not in "biuf":
        raise InputError(f"a map is a 2-D array of numbers, not {grid.dtype} of shape {grid.shape}")
    check_size(grid.shape[1], grid.shape[0])
    return Raster(np.array(grid == 0, order="C"))


def _mapped(path: Path) -> NDArray[Any]:
    """Mapping reads only the header, and cannot unpickle."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except OSError:
        raise
    except Exception as error:  # NumPy's header parser raises many kinds
        raise InputError(f"not a whole .npy array of plain numbers ({error})") from None
