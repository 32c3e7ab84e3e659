import io

import numpy as np
import pytest
from PIL import Image

from coverdrone.core.errors import InputError
from coverdrone.maps.limits import check_size

pytestmark = pytest.mark.filterwarnings("error")

MOVINGAI = "type octile\nheight 3\nwidth 5\nmap\n@@@@@\n@.GS@\n@TOW.\n"
MOVINGAI_FREE = [[0, 0, 0, 0, 1], [0, 1, 1, 1, 0], [0, 0, 0, 0, 0]]
GREYS = np.random.default_rng(0).choice(np.array([0, 255, 255, 255], np.uint8), (12, 12))


def npy_bytes(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def image_bytes(pixels, kind):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [MOVINGAI, "\ufeff" + MOVINGAI.replace("\n", " \r\n"), MOVINGAI.upper().strip(), f"\n{MOVINGAI}\n\n"],
)
def test_movingai_starts_north_and_keeps_its_size(tmp_path, load, text):
    (path := tmp_path / "a.map").write_bytes(text.encode())
    plan = load(path)
    assert np.array_equal(plan.free, MOVINGAI_FREE)
    assert (plan.region_cells, plan.frame.origin_m) == (3, (0, 0))


@pytest.mark.parametrize("dtype", [bool, np.uint8, ">i4", float])
def test_npy_starts_south_and_zero_is_free(tmp_path, load, dtype):
    np.save(path := tmp_path / "a.npy", np.asfortranarray(1 - np.array(MOVINGAI_FREE), dtype))
    assert np.array_equal(load(path).free, MOVINGAI_FREE)


def test_unknown_entries_of_an_npy_are_blocked(tmp_path, load):
    np.save(path := tmp_path / "a.npy", [[0, -1, np.nan, 100, 0.5]])
    assert load(path).free.tolist() == [[True, False, False, False, False]]


def test_only_near_white_is_free_in_a_bare_image(tmp_path, load):
    Image.fromarray(np.array([[255, 251, 250, 211, 0]], np.uint8)).save(path := tmp_path / "a.PNG")
    assert load(path, resolution_m=0.2).free_m2 == pytest.approx(2 * 0.2**2)


@pytest.mark.parametrize("resolution_m", [None, 0, -1, float("nan"), float("inf")])
def test_a_bare_image_needs_a_scale(tmp_path, refusal, resolution_m):
    Image.fromarray(GREYS).save(path := tmp_path / "a.png")
    assert "--resolution" in refusal(path, resolution_m=resolution_m)


def test_a_file_with_its_own_scale_says_that_it_keeps_it(ros_map, load):
    plan = load(ros_map(), resolution_m=0.05)
    assert plan.region_cells == 24
    assert "--resolution is only for bare images" in plan.notes[0]


FAULTS = [
    *((f"empty.{suffix}", b"", "empty") for suffix in ("map", "npy", "png", "yaml")),
    ("a.dwg", b"AC1032", "not a kind of map"),
    ("text.png", b"hello", "not a PGM"),
    ("cut.pgm", image_bytes(GREYS, "PPM")[:-5], "cut short"),
    ("cut.png", image_bytes(GREYS, "PNG")[:60], "cut short"),
    ("float.tif", image_bytes(GREYS.astype(np.float32), "TIFF"), "floating-point"),
    ("wall.png", image_bytes(GREYS * 0, "PNG"), "no free space"),
    ("wide.pgm", b"P5 9000 9000 255\n", "over the limit of 360,000 m2"),
    ("huge.pgm", b"P5 90000 90000 255\n", "megapixels"),
    ("list.yaml", b"- 1\n", "not a ROS map"),
    ("binary.yaml", image_bytes(GREYS, "PNG"), "not YAML text"),
    ("deep.yaml", b"[" * 1000, "not YAML text"),
    ("binary.map", image_bytes(GREYS, "PNG"), "not plain text"),
    ("headless.map", b"...\n...\n", "not a MovingAI map"),
    ("cut.map", MOVINGAI[:-6].encode(), "2 rows"),
    ("long.map", f"{MOVINGAI}.....".encode(), "line 8 is a row too many"),
    ("ragged.map", MOVINGAI[:-2].encode(), "line 7 has 4 cells"),
    ("stray.map", MOVINGAI.replace("G", "?").encode(), "line 6 has '?'"),
    ("height.map", MOVINGAI.replace("3", "-3").encode(), "height 64"),
    ("wall.map", b"height 1\nwidth 2\nmap\n@@", "no free space"),
    ("huge.map", b"height 99999\nwidth 99999\nmap\n", "over the limit"),
    ("cut.npy", npy_bytes(GREYS)[:-1], "not a whole .npy"),
    ("pickle.npy", npy_bytes(np.array([[0, None]])), "plain numbers"),
    ("cube.npy", npy_bytes(np.zeros((2, 2, 2))), "2-D"),
    ("words.npy", npy_bytes(np.array([["a"]])), "2-D array of numbers"),
    ("none.npy", npy_bytes(np.zeros((0, 3))), "no free space"),
]


@pytest.mark.parametrize(("name", "content", "cause"), FAULTS, ids=[name for name, *_ in FAULTS])
def test_a_faulty_file_is_refused_by_name_and_cause(tmp_path, refusal, name, content, cause):
    (path := tmp_path / name).write_bytes(content)
    assert cause in refusal(path, resolution_m=0.1)


def test_a_damaged_ros_image_is_named_too(ros_map, refusal):
    path = ros_map()
    path.with_suffix(".png").write_bytes(b"")
    assert refusal(path).startswith("map.png: not a PGM")


def test_the_size_limit_admits_what_the_manual_promises():
    check_size(6000, 6000, 0.1)
    check_size(15_000, 10_000, 0.04)
    check_size(15_000, 1, 0.1)
    for past in [(6001, 6000, 0.1), (15_001, 10_000, 0.04), (15_001, 1, 0.1)]:
        with pytest.raises(InputError, match="over the limit"):
            check_size(*past)


@pytest.mark.parametrize("suffix", ["map", "npy", "png", "pgm", "bmp", "gif", "yaml"])
def test_random_damage_gives_a_plan_or_one_line(ros_map, load, suffix):
    path = ros_map(GREYS).with_suffix(f".{suffix}")
    if suffix in ("map", "npy"):
        path.write_bytes(MOVINGAI.encode() if suffix == "map" else npy_bytes(GREYS))
    elif suffix != "yaml":
        Image.fromarray(GREYS).save(path)
    whole, random = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(3)
    for attempt in range(150):
        damaged = whole.copy()
        damaged[random.integers(min(len(whole), 130))] = random.integers(128)
        path.write_bytes(damaged.tobytes() if attempt % 3 else whole[: random.integers(len(whole))].tobytes())
        try:
            assert load(path, resolution_m=0.1).region_cells > 0
        except InputError as error:
            assert str(error).startswith(f"{path}: ")
            assert len(str(error).splitlines()) == 1
