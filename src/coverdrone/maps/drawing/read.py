"""One drawing to its free floor."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from coverdrone.core.errors import InputError
from coverdrone.maps.image import read_grey
from coverdrone.maps.options import ReadOptions
from coverdrone.maps.raster import Raster


def read_drawing(path: Path, options: ReadOptions) -> Raster:
    """Walls are dark, and thicker than a line."""
    if options.scale or not options.resolution_m:
        raise InputError("a drawing needs --resolution in metres per pixel")
    ink = read_grey(path, options.resolution_m) < 128
    return Raster(~ndimage.binary_opening(ink, np.ones((2, 2), bool)), options.resolution_m)
