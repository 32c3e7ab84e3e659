"""ROS occupancy maps. Where the ROS loaders disagree, the reading that frees less is taken."""

import os
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.maps.image import IMAGE_SUFFIXES, read_grey
from coverdrone.maps.raster import Raster
from coverdrone.maps.ros_yaml import RosHeader, read_header

UNKNOWN_GREY = 205
_REPAINTED_UNKNOWN_GREYS = (203, 204)
_REPAINTED_SHARE = 0.01  # more than smeared edges give one grey level


def read_ros_map(path: Path) -> Raster:
    header = read_header(path)
    raw = header.mode == "raw"
    if raw and header.negate:
        raise InputError("ROS 1 and Nav2 read 'mode: raw' with 'negate: 1' in opposite ways; set 'negate: 0'")
    image = find_image(path, header.image)
    notes = []
    if image != _as_written(path, header.image):
        notes.append(f"The image {header.image} is not there, so {image.name} beside the YAML file was used.")
    try:
        grey = read_grey(image, header.resolution_m, negate=header.negate or raw)
    except (InputError, OSError) as error:
        raise InputError(f"{image.name}: {getattr(error, 'strerror', error)}") from None
    free = grey >= (255 if raw else _darkest_free_grey(header))
    for level in _unknown_greys_among(grey, free):
        free &= grey != level
        notes.append(f"Grey {level} is kept unknown, though free_thresh {header.free_thresh:g} would free it.")
    return Raster(free, header.resolution_m, header.frame, tuple(notes))


def find_image(path: Path, written: str) -> Path:
    """The image as written, else its file name beside the YAML file, else one with the YAML file's stem."""
    named = PureWindowsPath(written)  # splits at either kind of slash
    for candidate in (_as_written(path, written), path.parent / named.name):
        if os.path.isfile(candidate):  # noqa: PTH113 - Path.is_file raises in another user's home folder
            return candidate
    images = images_named_like(path)
    if not images:
        raise InputError(f"its image {written!r} is not there, nor beside the YAML file")
    return min(images, key=lambda image: image.suffix.lower() != named.suffix.lower())


def images_named_like(path: Path) -> list[Path]:
    """The images beside a file that share its stem."""
    suffixes = (spelling for suffix in IMAGE_SUFFIXES for spelling in (suffix, suffix.upper()))
    return [image for suffix in suffixes if (image := path.with_suffix(suffix)).is_file()]


def _as_written(path: Path, written: str) -> Path:
    return path.parent / os.path.expanduser(written)  # noqa: PTH111 - Path's raises for an unknown user


def _darkest_free_grey(header: RosHeader) -> int:
    occupancy = (255 - np.arange(256)) / 255
    return int(np.count_nonzero((occupancy >= header.free_thresh) | (occupancy >= header.occupied_thresh)))


def _unknown_greys_among(grey: NDArray[np.uint8], free: NDArray[np.bool_]) -> list[int]:
    """The levels that mean "never seen" and yet pass the threshold."""
    least_pixels = dict.fromkeys(_REPAINTED_UNKNOWN_GREYS, _REPAINTED_SHARE * grey.size) | {UNKNOWN_GREY: 0}
    return [level for level, least in least_pixels.items() if np.count_nonzero((grey == level) & free) > least]
