import numpy as np
import pytest
from PIL import Image

from coverdrone.core.errors import InputError
from coverdrone.maps.load import load_maps

ROS_DEFAULTS = {
    "image": "map.png",
    "resolution": 0.1,
    "origin": "[0, 0, 0]",
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}


@pytest.fixture
def ros_map(tmp_path):
    """Writes a ROS map from pixels as they are seen, top row north. A key set to None is left out."""

    def write(pixels=None, *, at="map.yaml", saved_as="map.png", **keys):
        path = tmp_path / at
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.full((4, 6), 254, np.uint8) if pixels is None else pixels
        (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path.parent / saved_as)
        fields = ROS_DEFAULTS | {"image": saved_as} | keys
        path.write_text("".join(f"{key}: {value}\n" for key, value in fields.items() if value is not None))
        return path

    return write


@pytest.fixture
def load():
    def one(source, **options):
        (plan,) = load_maps([source], **options)
        return plan

    return one


@pytest.fixture
def refusal():
    """The cause given for refusing a file, after checking that the message is one line and names it."""

    def cause(path, **options):
        with pytest.raises(InputError) as error:
            load_maps([path], **options)
        named, _, message = str(error.value).partition(": ")
        assert named == str(path)
        assert "\n" not in message
        return message

    return cause
