"""Write a ROS occupancy map, as map_saver would."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from coverdrone.core.files import write_atomically
from coverdrone.core.units import CELL_M

_FREE_GREY, _WALL_GREY, _UNKNOWN_GREY = 254, 0, 205


def write_ros_map(path: Path, free: NDArray[np.bool_], walls: NDArray[np.bool_], origin_m: tuple[float, float]) -> None:
    """`path` is the YAML file, and a .pgm goes beside it. `origin_m` is the outer corner of cell [0, 0]."""
    greys, image = np.select([walls, free], [_WALL_GREY, _FREE_GREY], _UNKNOWN_GREY), io.BytesIO()
    Image.fromarray(greys[::-1].astype(np.uint8)).save(image, "PPM")
    write_atomically(path.with_suffix(".pgm"), image.getvalue())
    lines = (
        f"image: {path.stem}.pgm",
        f"resolution: {CELL_M}",
        f"origin: [{origin_m[0]:.3f}, {origin_m[1]:.3f}, 0.0]",
        "negate: 0",
        "occupied_thresh: 0.65",
        "free_thresh: 0.196",
    )
    write_atomically(path, "\n".join(lines) + "\n")
