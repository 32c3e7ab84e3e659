"""Images: their pixels as grey levels, and a bare one as a floor plan."""

import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.maps.limits import TOO_MANY_PIXELS, check_size
from coverdrone.maps.raster import Raster

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (".pgm", ".png", ".bmp", ".pbm", ".ppm", ".pnm", ".tif", ".tiff", ".gif", ".jpg", ".jpeg")
_FORMATS = ("PPM", "PNG", "BMP", "GIF", "JPEG", "TIFF")
_NEAR_WHITE = 251
_STRIP_PIXELS = 1_000_000


def read_bare_image(path: Path, resolution_m: float | None) -> Raster:
    """Only near-white is free, because plans draw furniture in light grey."""
    if resolution_m is None:
        raise InputError("an image has no scale; give --resolution in metres per pixel, or its ROS YAML file")
    if not 0 < resolution_m < math.inf:
        raise InputError(f"--resolution must be a positive number of metres per pixel, not {resolution_m}")
    return Raster(read_grey(path, resolution_m) >= _NEAR_WHITE, resolution_m)


def read_grey(path: Path, resolution_m: float, *, negate: bool = False) -> NDArray[np.uint8]:
    """Grey levels with row 0 south: 255 is the freest, and a pixel with any transparency is 0."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    # Pillow warns of large images and odd metadata. The size is checked here.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=_FORMATS)
            check_size(image.width, image.height, resolution_m)
            ImageOps.exif_transpose(image, in_place=True)  # the way up that a viewer shows
            grey = np.empty((image.height, image.width), np.uint8)
            rows = max(1, _STRIP_PIXELS // image.width)
            for top in range(0, image.height, rows):
                strip = image.crop((0, top, image.width, min(top + rows, image.height)))
                grey[top : top + rows] = _darkest_reading(strip, negate)
        except InputError:
            raise
        except Image.DecompressionBombError:
            raise InputError(TOO_MANY_PIXELS) from None
        except UnidentifiedImageError:
            raise InputError("not a PGM, PNG, BMP, GIF, JPEG or TIFF image, or its header is cut") from None
        except Exception as error:  # Pillow's decoders raise many kinds
            raise InputError(f"the image is damaged or cut short ({error})") from None
    return grey[::-1]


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
