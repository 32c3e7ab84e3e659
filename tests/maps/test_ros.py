import math

import numpy as np
import pytest
from PIL import Image

from coverdrone.maps.ros import read_ros_map

RAMP = np.arange(256, dtype=np.uint8)[None]


def free_levels(path):
    return set(np.flatnonzero(read_ros_map(path).free[0]).tolist())


@pytest.mark.parametrize(
    ("keys", "levels"),
    [
        ({}, range(206, 256)),
        ({"free_thresh": 0.25}, set(range(192, 256)) - {205}),
        ({"free_thresh": 0.25, "mode": "Scale"}, set(range(192, 256)) - {205}),
        ({"free_thresh": 0.2}, range(206, 256)),
        ({"free_thresh": 0.65, "occupied_thresh": 0.196}, range(206, 256)),
        ({"negate": 1}, range(50)),
        ({"negate": "true", "free_thresh": 0.25}, set(range(64)) - {50}),
        ({"mode": "raw"}, {0}),
    ],
)
def test_which_greys_are_free(ros_map, keys, levels):
    assert free_levels(ros_map(RAMP, **keys)) == set(levels)


def test_unknown_repainted_as_204_stays_unknown(ros_map, load):
    plan = load(ros_map(np.array([[254, 204, 204]], np.uint8), free_thresh=0.25))
    assert plan.free_m2 == pytest.approx(0.01)
    assert "Grey 204" in plan.notes[0]


@pytest.mark.parametrize("negate", [0, 1])
@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("RGB", "png"),
        ("RGBA", "png"),
        ("LA", "png"),
        ("P", "png"),
        ("RGB", "bmp"),
        ("L", "tif"),
        ("L", "pgm"),
    ],
)
def test_the_pixel_format_changes_nothing(ros_map, mode, suffix, negate):
    path = ros_map(Image.fromarray(RAMP).convert(mode), saved_as=f"map.{suffix}", negate=negate)
    assert free_levels(path) == set(range(50) if negate else range(206, 256))


@pytest.mark.parametrize("suffix", ["png", "pgm"])
def test_sixteen_bits_are_scaled(ros_map, suffix):
    path = ros_map(RAMP.astype(np.uint16) * 257, saved_as=f"map.{suffix}")
    assert free_levels(path) == set(range(206, 256))


def test_text_pgm_is_relative_to_its_maxval(ros_map):
    path = ros_map(saved_as="map.pgm")
    path.with_suffix(".pgm").write_text("P2\n# by hand\n4 1\n15\n0 15 12 13\n")
    assert free_levels(path) == {1, 3}


def test_a_palette_is_looked_up_and_may_be_transparent(ros_map):
    image = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    image.putpalette([255] * 3 + [0] * 3 + [255] * 3)
    image.info["transparency"] = 2
    assert free_levels(ros_map(image)) == {0}


@pytest.mark.parametrize(("negate", "grey"), [(0, 255), (1, 0)])
def test_any_transparency_blocks(ros_map, negate, grey):
    pixels = np.array([[[grey] * 3 + [alpha] for alpha in (255, 254, 0)]], np.uint8)
    assert free_levels(ros_map(pixels, negate=negate)) == {0}


def test_a_colour_is_free_only_by_both_mean_and_luma(ros_map):
    pixels = np.array([[[255, 255, 0], [255, 160, 255], [250, 250, 230]]], np.uint8)
    assert free_levels(ros_map(pixels)) == {2}


@pytest.mark.parametrize("written", ["~/gone/map.png", "~nobody-here/map.png", r"C:\maps\map.png", "old.pgm"])
def test_a_misplaced_image_is_found_and_reported(ros_map, load, written):
    plan = load(ros_map(image=written))
    assert plan.region_cells == 24
    assert "map.png beside" in plan.notes[0]


def test_the_image_as_written_comes_first(ros_map, tmp_path, monkeypatch):
    ros_map(RAMP, at="home/map.yaml")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    raster = read_ros_map(ros_map(image="~/map.png"))
    assert (raster.free.shape, raster.notes) == ((1, 256), ())


def test_the_written_file_name_comes_before_the_yaml_stem(ros_map):
    ros_map(RAMP, saved_as="scan.png")
    assert read_ros_map(ros_map(image="/gone/scan.png")).free.shape == (1, 256)


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(": ", ":\t").encode(),
        lambda text: text.replace(": ", ":\u00a0").encode(),
        lambda text: text.replace("0.05", "5e-2").encode(),
        lambda text: text.replace("0.05", '"0.05"  # metres').encode(),
        lambda text: text.replace("2, 0]", "2, -nan]").encode(),
        lambda text: text.replace("[-1, 2, 0]", "\n- -1\n- 2\n- 0").encode(),
        lambda text: text.replace("negate: 0", "Negate: False").encode(),
        lambda text: f"---\n{text}other: !!python/tuple [1]\n".encode(),
    ],
)
def test_yaml_as_people_write_it(ros_map, load, retype):
    path = ros_map(resolution=0.05, origin="[-1, 2, 0]")
    path.write_bytes(retype(path.read_text()))
    plan = load(path)
    assert (plan.region_cells, plan.frame.origin_m, plan.frame.yaw_rad) == (6, (-1, 2), 0)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"resolution": None}, "'resolution' is missing"),
        ({"resolution": 0}, "above 0"),
        ({"resolution": "inf"}, "must be a number"),
        ({"resolution": "0,05"}, "with a point"),
        ({"resolution": "0.1\nresolution: 0.2"}, "line 3 gives 'resolution' a second value"),
        ({"resolution": 1e-9}, "wholly free"),
        ({"resolution": 1e-320}, "wholly free"),
        ({"resolution": 1e300}, "over the limit"),
        ({"origin": "[-1,5, 2,5, 0,0]"}, "three numbers"),
        ({"origin": "[nan, 0, 0]"}, "'origin' must be a number"),
        ({"origin": "[0, 0"}, "invalid YAML near line 3"),
        ({"free_thresh": 19.6}, "between 0 and 1"),
        ({"negate": "maybe"}, "'negate'"),
        ({"mode": "binary"}, "trinary, scale or raw"),
        ({"mode": "raw", "negate": 1}, "opposite ways"),
        ({"image": "[a, b]"}, "one file name"),
        ({"image": "gone.pgm", "at": "other.yaml"}, "'gone.pgm' is not there"),
    ],
)
def test_faulty_yaml_names_its_cause(ros_map, refusal, keys, cause):
    assert cause in refusal(ros_map(**keys))


def test_cropped_cells_map_back_to_the_pixels_they_came_from(ros_map, load):
    pixels = np.full((40, 50), 205, np.uint8)
    pixels[5:15, 30:34] = pixels[14, 30:45] = 254
    plan = load(ros_map(pixels, origin="[3, -2, 0.7]"))
    assert plan.free.shape == (12, 17)
    rows, columns = np.nonzero(pixels[::-1] == 254)
    expected = 3 - 2j + np.exp(0.7j) * 0.1 * (columns + 0.5 + 1j * (rows + 0.5))
    points = [plan.frame.to_map((x + 0.5) / 10, (y + 0.5) / 10) for y, x in np.argwhere(plan.region)]
    assert np.allclose([complex(*point) for point in points], expected)
    assert math.dist(plan.frame.to_grid(*plan.frame.to_map(1, 2)), (1, 2)) < 1e-12
