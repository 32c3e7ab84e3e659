import numpy as np
import pytest
from PIL import Image

# How a file stores the picture that a viewer shows, for each value of EXIF's orientation tag.
STORED = {
    1: lambda shown: shown,
    2: np.fliplr,
    3: lambda shown: np.rot90(shown, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda shown: np.rot90(shown, 2).T,
    8: lambda shown: np.rot90(shown, -1),
}


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", STORED)
def test_an_image_is_read_the_way_up_that_a_viewer_shows_it(tmp_path, load, suffix, orientation):
    shown = np.pad(np.ones((2, 4), bool), 1)
    shown[1, 1] = False
    exif = Image.Exif()
    exif[0x0112] = orientation
    pixels = np.kron(STORED[orientation](shown), np.full((8, 8), 255, np.uint8))  # whole blocks survive JPEG
    Image.fromarray(pixels).save(tmp_path / f"plan{suffix}", exif=exif)
    assert load(tmp_path / f"plan{suffix}", resolution_m=0.0125).free.tolist() == shown[::-1].tolist()
