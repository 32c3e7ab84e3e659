"""Write a ROS occupancy map, as map_saver would."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import Frame
from coverdrone.maps.ros import UNKNOWN_GREY

_FREE_GREY, _WALL_GREY = 254, 0


def ros_map_files(name: str, free: NDArray[np.bool_], walls: NDArray[np.bool_], frame: Frame) -> dict[str, bytes]:
    """The image and the YAML file, by their names."""
    greys = np.select([walls, free], [_WALL_GREY, _FREE_GREY], UNKNOWN_GREY)
    image = io.BytesIO()
    Image.fromarray(greys[::-1].astype(np.uint8)).save(image, "PPM")
    lines = (
        f"image: {name}.pgm",
        f"resolution: {CELL_M}",
        f"origin: [{frame.origin_m[0]:.3f}, {frame.origin_m[1]:.3f}, {frame.yaw_rad:.6f}]",
        "negate: 0",
        "occupied_thresh: 0.65",
        "free_thresh: 0.196",
    )
    return {f"{name}.pgm": image.getvalue(), f"{name}.yaml": "\n".join([*lines, ""]).encode()}
