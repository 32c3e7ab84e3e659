import io
import json
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw

from coverdrone.maps.plan import FloorPlan
from coverdrone.maps.summary import summarize
from coverdrone.reports.plan_floor import CountedFloor
from coverdrone.reports.plan_picture import plan_picture


def page(*outlines, side=120):
    image = Image.new("L", (side, side), 255)
    for outline in outlines:
        if len(outline) == 4:
            ImageDraw.Draw(image).rectangle(outline, outline=0)
        else:
            ImageDraw.Draw(image).polygon(outline, outline=0)
    return image


def two_rooms():
    """Rooms of 20 x 28 and 7 x 28 cells, in unknown padding."""
    pixels = np.full((50, 60), 205, np.uint8)
    pixels[10:38, 10:30] = pixels[10:38, 31:38] = 254
    return pixels


@pytest.mark.parametrize("side", [45, 120, 600])
def test_a_plan_on_a_white_page_is_flown_inside_and_cropped(ros_map, load, side):
    plan = load(ros_map(page((3, 3, 42, 32), side=side)))
    assert (plan.region_cells, plan.free.shape) == (38 * 28, (30, 40))
    assert "outside" in plan.notes[0]


@pytest.mark.parametrize(
    "outline",
    [
        (10, 25, 25, 10, 110, 95, 95, 110),  # long and askew
        (0, 0, 119, 0, 119, 35, 35, 35, 35, 119, 0, 119),  # an L that touches the page's edges
    ],
)
def test_the_inside_of_other_shapes_is_found(ros_map, load, outline):
    inside = page(outline)
    ImageDraw.floodfill(inside, (25, 25), 7)
    assert load(ros_map(page(outline))).region_cells == np.count_nonzero(np.asarray(inside) == 7)


def test_a_lawn_with_hollow_obstacles_is_flown_on_the_lawn(ros_map, load):
    plan = load(ros_map(page((5, 5, 18, 18), (100, 10, 113, 23), (50, 100, 63, 113))))
    assert plan.region_cells == 120**2 - 3 * 14**2
    assert "runs to the image's edge" in plan.notes[0]


def test_a_doubtful_plan_asks_for_a_start_and_offers_two_that_work(ros_map, load, refusal):
    path = ros_map(page((5, 5, 45, 45), (110, 5, 111, 6), (110, 110, 111, 111)), origin="[-4, 1, 2]")
    offers = re.findall(r"--start=(\S+),(\S+)", refusal(path))
    cells = [load(path, start_m=(float(x), float(y))).region_cells for x, y in offers]
    assert cells == [39**2, 120**2 - 41**2 - 8]


def test_a_grid_file_is_flown_in_its_largest_region_whatever_it_encloses(tmp_path, load):
    np.save(path := tmp_path / "a.npy", np.asarray(page((3, 3, 42, 32))) == 0)
    assert load(path).region_cells == 120**2 - 40 * 30


def test_start_is_in_the_maps_own_frame(ros_map, load):
    path = ros_map(two_rooms(), origin=f"[10, 20, {np.pi / 2}]")
    assert load(path).region_cells == 20 * 28
    assert load(path, start_m=(10 - 2.5, 20 + 3.4)).region_cells == 7 * 28


@pytest.mark.parametrize(
    ("start_m", "cause"),
    [((3.05, 2), "in a blocked cell"), ((-0.01, 2), "off the map"), ((np.nan, np.inf), "off the map")],
)
def test_a_bad_start_is_refused(ros_map, refusal, start_m, cause):
    assert cause in refusal(ros_map(two_rooms()), start_m=start_m)


def test_the_summary_offers_a_start_in_each_region_left_out(ros_map, load):
    pixels = np.where(np.random.default_rng(4).random((30, 30)) < 0.55, 254, 0).astype(np.uint8)
    path = ros_map(np.pad(pixels, 7), origin="[-3.21, 8.7, -0.9]")
    summary = json.loads(json.dumps(summarize(load(path))))
    assert summary["free_m2"] == pytest.approx(np.count_nonzero(pixels) / 100)
    assert summary["reachable_m2"] + summary["left_out"]["area_m2"] == pytest.approx(summary["free_m2"])
    assert summary["left_out"]["count"] > len(summary["left_out"]["largest"]) == 5
    for region in summary["left_out"]["largest"]:
        assert load(path, start_m=region["start_m"]).region_cells / 100 == pytest.approx(region["area_m2"])


def test_a_plan_made_in_memory_is_summarized_from_its_cells():
    summary = summarize(FloorPlan.from_free("box", np.ones((2, 3), bool)))
    assert (summary["width_m"], summary["height_cells"], summary["free_m2"]) == (0.3, 2, 0.06)
    assert summary["left_out"] == {"count": 0, "area_m2": 0, "largest": []}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["$x_$ <script>", "地図\t\udcff" * 40], ids=["markup", "unprintable"])
def test_the_picture_shows_regions_in_proportion_under_any_name(name):
    plan = FloorPlan.from_free(name, two_rooms() == 254)
    png = plan_picture(CountedFloor(plan, plan.region))
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))
    flown, left_out = (np.all(pixels == colour, axis=2).sum() for colour in ((207, 229, 247), (240, 160, 48)))
    assert left_out / flown == pytest.approx(7 / 20, rel=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 1)])
def test_extreme_shapes_are_drawn(shape):
    plan = FloorPlan.from_free("strip", np.ones(shape, bool))
    assert plan_picture(CountedFloor(plan, plan.region)).startswith(b"\x89PNG")
