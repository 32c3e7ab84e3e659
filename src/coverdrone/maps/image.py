"""Images: their pixels as grey levels, and a bare one as a floor plan."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.maps.limits import TOO_MANY_PIXELS, check_resolution, check_size
from coverdrone.maps.raster import Raster, at_cell_centres

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (".pgm", ".png", ".bmp", ".pbm", ".ppm", ".pnm", ".tif", ".tiff", ".gif", ".jpg", ".jpeg", ".webp")
_FORMATS = ("PPM", "PNG", "BMP", "GIF", "JPEG", "TIFF", "WEBP")
_NEAR_WHITE = 251
_STRIP_PIXELS = 1_000_000


def read_bare_image(path: Path, resolution_m: float | None) -> Raster:
    """Only near-white is free, because plans draw furniture in light grey."""
    if resolution_m is None:
        raise InputError(
            "an image has no scale; give --resolution in metres per pixel, its ROS YAML, or --drawing and --scale"
        )
    check_resolution(resolution_m)
    grey = read_grey(path, resolution_m)
    return Raster(grey >= _NEAR_WHITE, resolution_m, greys=at_cell_centres(grey, resolution_m))


def read_grey(path: Path, resolution_m: float, *, negate: bool = False) -> NDArray[np.uint8]:
    """Grey levels with row 0 south: 255 is the freest, and a pixel with any transparency is 0."""
    with opened_image(path, resolution_m) as image:
        grey = np.empty((image.height, image.width), np.uint8)
        rows = max(1, _STRIP_PIXELS // image.width)
        for top in range(0, image.height, rows):
            strip = image.crop((0, top, image.width, min(top + rows, image.height)))
            grey[top : top + rows] = _darkest_reading(strip, negate)
    return grey[::-1]


@contextmanager
def opened_image(path: Path, resolution_m: float = 0) -> Iterator["Image"]:
    """The way up that a viewer shows. Its size is checked first, and a fault in decoding it is an `InputError`."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    # Pillow warns of large images and odd metadata.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=_FORMATS)
            check_size(image.width, image.height, resolution_m)
            ImageOps.exif_transpose(image, in_place=True)
            yield image
        except InputError:
            raise
        except Image.DecompressionBombError:
            raise InputError(TOO_MANY_PIXELS) from None
        except UnidentifiedImageError:
            raise InputError("not a PGM, PNG, BMP, GIF, JPEG, TIFF or WebP image, or its header is cut") from None
        except Exception as error:  # Pillow's decoders raise many kinds
            raise InputError(f"the image is damaged or cut short ({error})") from None


def _darkest_reading(strip: "Image", negate: bool) -> NDArray[np.integer]:
    """ROS loaders turn colour to grey by its mean or by its luma. The safe one is the darker."""
    if strip.mode == "F":
        raise InputError("the pixels are floating-point numbers; save the image with 8 or 16 bits")
    if strip.mode.startswith("I"):  # 16 bits, which Pillow's conversions would clip
        values = np.asarray(strip)
        grey = np.rint(values.clip(0, 65535) / 257).astype(np.uint8)
        return np.where(values == strip.info.get("transparency", -1), 0, ~grey if negate else grey)
    if strip.mode in ("1", "L") and not strip.has_transparency_data:
        grey = np.asarray(strip.convert("L"))
        return ~grey if negate else grey
    colour = strip.convert("RGBA")
    red, green, blue, alpha, luma = (np.asarray(band) for band in (*colour.split(), colour.convert("L")))
    if negate:
        red, green, blue, luma = ~red, ~green, ~blue, ~luma
    return np.where(alpha == 255, np.minimum((red.astype(np.uint16) + green + blue) // 3, luma), 0)
