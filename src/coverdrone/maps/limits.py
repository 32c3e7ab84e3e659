"""The largest map that is read."""

import math

from coverdrone.core.errors import InputError
from coverdrone.core.units import CELL_M, LONGEST_SIDE_M

MOST_PIXELS = 150_000_000
MOST_AREA_M2 = 600 * 600
TOO_MANY_PIXELS = f"the image is over the limit of {MOST_PIXELS // 10**6} megapixels; crop it"


def check_resolution(resolution_m: float) -> None:
    if not 0 < resolution_m < math.inf:
        raise InputError(f"--resolution must be a positive number of metres per pixel, not {resolution_m}")


def check_size(columns: int, rows: int, resolution_m: float = CELL_M) -> None:
    """Refuse a map from its header, before anything of its size is allocated."""
    width_m, height_m = columns * resolution_m, rows * resolution_m
    if width_m * height_m > MOST_AREA_M2 or max(width_m, height_m) > LONGEST_SIDE_M:
        raise InputError(
            f"{columns} x {rows} at {resolution_m:g} m each is {width_m:g} m x {height_m:g} m, over the "
            f"limit of {MOST_AREA_M2:,} m2 or {LONGEST_SIDE_M:,} m a side; check the scale, or crop the map"
        )
    if columns * rows > MOST_PIXELS:
        raise InputError(TOO_MANY_PIXELS)
