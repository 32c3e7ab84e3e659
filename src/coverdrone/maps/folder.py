"""The maps among the files of a folder."""

import os
from contextlib import suppress
from pathlib import Path

from coverdrone.core.errors import InputError
from coverdrone.maps.image import IMAGE_SUFFIXES
from coverdrone.maps.movingai import is_movingai
from coverdrone.maps.npy import is_grid
from coverdrone.maps.ros import find_image, images_named_like
from coverdrone.maps.ros_yaml import YAML_SUFFIXES, describes_a_map, read_header

_IS_MAP = {".map": is_movingai, ".npy": is_grid} | dict.fromkeys(YAML_SUFFIXES, describes_a_map)


def find_maps(folder: Path, other_suffixes: tuple[str, ...]) -> tuple[list[Path], list[Path]]:
    """The maps that carry their own scale, and the images and other files that belong to none. Both are sorted."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    files = sorted(filter(Path.is_file, files))
    maps = [path for path in files if _is_map(path)]
    taken = {image.resolve() for path in maps for image in _images_of(path)}
    suffixes = IMAGE_SUFFIXES + other_suffixes
    return maps, [path for path in files if path.suffix.lower() in suffixes and path.resolve() not in taken]


def _is_map(path: Path) -> bool:
    is_map = _IS_MAP.get(path.suffix.lower())
    if is_map is None:
        return False
    # A map that was emptied or cut is to be reported, not dropped from the suite.
    if path.suffix.lower() in YAML_SUFFIXES:
        return bool(images_named_like(path)) or is_map(path)
    return path.stat().st_size == 0 or is_map(path)


def _images_of(path: Path) -> list[Path]:
    images = images_named_like(path)
    if path.suffix.lower() in YAML_SUFFIXES:
        with suppress(InputError):  # reported when the map is read
            images.append(find_image(path, read_header(path).image))
    return images
