import io
from pathlib import Path

import ezdxf
import numpy as np
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from PIL import ExifTags, Image, ImageDraw, ImageOps

from benchmarks.drawings import match, read_back
from benchmarks.drawn_plans import Style, draw_plan
from coverdrone import Job
from coverdrone.api.arguments import read_maps
from coverdrone.core.errors import InputError
from coverdrone.maps.load import load_maps
from coverdrone.reports.plan_floor import CountedFloor
from coverdrone.reports.plan_picture import plan_picture

OFFICE = Path(__file__).parents[2] / "examples" / "office.png"
AT_5_CM = {"drawing": True, "resolution_m": 0.05}
TWO_ROOMS_M2 = 2 * 2.7 * 3.6 + 0.2 * 1.0


def two_rooms(floor="white", door_arc=False, front_door=False):
    """At 0.05 m a pixel: 6 m by 4 m with walls of 0.2 m, from 1 m, 1 m. The door between the rooms is 1 m wide."""
    image = Image.new("RGB", (170, 120), "white")
    pen = ImageDraw.Draw(image)
    pen.rectangle((20, 20, 139, 99), floor, "black", 4)
    pen.rectangle((78, 20, 81, 99), "black")
    pen.rectangle((78, 50, 81, 69), floor)
    if door_arc:
        pen.pieslice((62, 30, 102, 70), 0, 90, outline="black")
        pen.text((30, 50), "HALL", "black")
    if front_door:
        pen.rectangle((100, 96, 119, 99), "white")
    return image


@pytest.fixture
def saved(tmp_path):
    def save(image, name="plan.png", **options):
        image.save(tmp_path / name, **options)
        return tmp_path / name

    return save


def is_flown(plan, x_m, y_m):
    x, y = (int(np.floor(metres * 10)) for metres in plan.frame.to_grid(x_m, y_m))
    return 0 <= y < plan.region.shape[0] and 0 <= x < plan.region.shape[1] and plan.region[y, x]


@pytest.mark.parametrize("drawn", [{}, {"floor": "wheat"}, {"door_arc": True}, {"front_door": True}], ids=str)
def test_tints_arcs_and_labels_are_floor_and_the_page_is_not(saved, load, drawn):
    plan = load(saved(two_rooms(**drawn)), **AT_5_CM)
    assert plan.region_cells / 100 == pytest.approx(TWO_ROOMS_M2, abs=0.1)
    assert plan.frame.origin_m == pytest.approx((1.1, 1.1))


@pytest.mark.parametrize(
    ("seed", "suffix", "style"),
    [
        (0, ".png", Style(tinted=True, framed=True, slanted=True)),
        (1, ".png", Style(furnished=True, scanned=True, turn_deg=2)),
        (2, ".png", Style("grey", partition_m=0.08, tiled=True)),
        (4, ".png", Style("hollow", thresholds=True, framed=True)),
        (5, ".png", Style("hatched", furnished=True)),
        (7, ".png", Style(turn_deg=30)),
        (8, ".pdf", Style(tinted=True, thresholds=True)),
        (10, ".dxf", Style("hollow", furnished=True, tiled=True, thresholds=True, framed=True)),
        (11, ".dxf", Style(slanted=True)),
    ],
)
def test_each_style_gives_its_true_floor(tmp_path, seed, suffix, style):
    drawn = draw_plan(seed, style)
    found = match(read_back(drawn, tmp_path, suffix), drawn)
    assert found.is_right, found


def test_a_terrace_behind_a_window_is_not_flown(saved, load):
    image = two_rooms().resize((680, 480), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(image)
    pen.rectangle((544, 96, 559, 383), "white")
    pen.line((559, 96, 559, 383), "black")  # a railing
    pen.rectangle((312, 160, 327, 319), "white", "black")
    pen.line((320, 160, 320, 319), "black")
    plan = load(saved(image), drawing=True, resolution_m=0.0125, start_m=(2, 3))
    assert plan.region_cells / 100 == pytest.approx(2.7 * 3.6, rel=0.04)


def test_a_yard_behind_a_light_fence_is_outdoors_and_the_user_is_told(saved, load):
    image = Image.new("RGB", (230, 120), "white")
    image.paste(two_rooms())
    pen = ImageDraw.Draw(image)
    pen.rectangle((138, 20, 199, 99), outline="black", width=2)
    pen.rectangle((136, 50, 139, 69), "white")
    plan = load(saved(image), **AT_5_CM)
    assert plan.region_cells / 100 == pytest.approx(TWO_ROOMS_M2, abs=0.3)
    assert "is taken as outdoors, as at 8.4," in plan.notes[-1]
    pen.rectangle((138, 20, 199, 99), outline="black", width=4)
    pen.rectangle((136, 50, 141, 69), "white")
    assert is_flown(load(saved(image), **AT_5_CM), 8.5, 3)


def test_a_bold_frame_that_touches_the_plan_does_not_make_the_page_floor(saved, load):
    page = Image.new("RGB", (260, 220), "white")
    page.paste(two_rooms(front_door=True), (0, 30))
    pen = ImageDraw.Draw(page)
    pen.rectangle((20, 10, 249, 209), outline="black", width=2)
    for x in 35, 95:
        pen.rectangle((x, 50, x + 30, 53), "white", "black")
    assert load(saved(page), **AT_5_CM).region_cells / 100 == pytest.approx(TWO_ROOMS_M2, abs=0.3)


def test_an_arc_on_an_unbroken_wall_is_a_door_and_a_corner_shower_is_not(saved, load):
    image = two_rooms().resize((680, 480), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(image)
    pen.rectangle((312, 80, 327, 399), "black")
    pen.arc((256, 24, 400, 168), 0, 90, "black", 2)
    plan = load(saved(image), drawing=True, resolution_m=0.0125)
    assert plan.region_cells == 27 * 36
    assert "No door was found to 10 m2" in plan.notes[-1]
    pen.pieslice((256, 178, 400, 322), 0, 90, outline="black", width=2)
    plan = load(saved(image), drawing=True, resolution_m=0.0125)
    assert plan.region_cells / 100 == pytest.approx(TWO_ROOMS_M2, abs=0.1)


def test_a_floor_that_walls_do_not_enclose_is_refused(saved, refusal):
    image = Image.new("L", (240, 110), 255)
    pen = ImageDraw.Draw(image)
    pen.rectangle((20, 20, 219, 89), outline=0)
    pen.line([(20, 89), (20, 20), (219, 20), (219, 89)], 0, 5)
    assert "cannot tell where the building ends" in refusal(saved(image), **AT_5_CM)


@pytest.mark.parametrize("scale", ["width=6", "height = 400 cm", "width=19.685ft", "20,20,140,20=6"])
def test_one_known_length_gives_the_scale(saved, load, scale):
    plan = load(saved(two_rooms(door_arc=True)), drawing=True, scale=scale)
    assert plan.region_cells / 100 == pytest.approx(TWO_ROOMS_M2, rel=0.03)


def test_the_width_is_that_of_the_building_and_not_of_its_dimension_lines_frame_or_tilt(saved, load):
    drawn = draw_plan(3, Style(framed=True, turn_deg=3))
    assert match(load(saved(drawn.image()), drawing=True, scale=f"width={drawn.width_m:.3f}"), drawn).is_right


def test_an_image_gives_the_same_floor_however_it_is_saved(saved, load):
    grey = two_rooms(door_arc=True).convert("L")
    transparent = Image.new("RGBA", grey.size, "black")
    transparent.putalpha(ImageOps.invert(grey))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    clean = load(saved(grey), **AT_5_CM)
    for path in (
        saved(transparent, "clear.png"),
        saved(ImageOps.invert(grey), "blueprint.png"),
        saved(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), "deep.png"),
        saved(grey.rotate(90, expand=True).convert("CMYK"), "turned.jpg", exif=exif, quality=70),
    ):
        plan = load(path, **AT_5_CM)
        assert np.array_equal(plan.region, clean.region), path.name
        assert plan.frame.origin_m == pytest.approx(clean.frame.origin_m)


def test_the_largest_of_two_floors_is_flown_and_start_chooses_the_other(saved, load):
    page = Image.new("RGB", (340, 120), "white")
    page.paste(two_rooms())
    ImageDraw.Draw(page).rectangle((160, 20, 239, 99), outline="black", width=4)
    path = saved(page)
    assert load(path, **AT_5_CM).region_cells / 100 == pytest.approx(TWO_ROOMS_M2)
    assert load(path, **AT_5_CM, start_m=(10, 3)).region_cells == 36 * 36
    assert np.count_nonzero(load(path, **AT_5_CM).free) / 100 == pytest.approx(TWO_ROOMS_M2 + 3.6**2)


def test_a_page_of_a_pdf_is_named_after_the_file(tmp_path, load):
    first, second = (draw_plan(seed, Style()) for seed in (1, 2))
    with PdfPages(tmp_path / "a.pdf") as pages:
        pages.savefig(first.figure())
        pages.savefig(second.figure())
    assert "page 1 of 2" in load(tmp_path / "a.pdf", scale="1:100").notes[0]
    assert match(load(f"{tmp_path}/a.pdf#page=2", scale="1:100"), second).is_right
    with pytest.raises(InputError, match="no page 3: it has 2"):
        load(f"{tmp_path}/a.pdf#page=3", scale="1:100")


def test_a_dxf_without_named_layers_is_read_by_its_look_in_its_own_units(tmp_path, load):
    drawn = draw_plan(4, Style("hollow"))
    drawn.dxf(units=1, unit_m=0.0254, named=False).saveas(tmp_path / "a.dxf", fmt="bin")
    assert match(load(tmp_path / "a.dxf"), drawn).is_right


def room_dxf(path, units=6):
    """5 m by 4 m inside, far from the origin, with a line across it on a frozen layer and another on its own."""
    document = ezdxf.new(units=units)
    document.layers.add("Old walls").freeze()
    room = document.blocks.new("room")
    room.add_lwpolyline([(-0.1, -0.1), (5.1, -0.1), (5.1, 4.1), (-0.1, 4.1)], close=True).dxf.const_width = 0.2
    space = document.modelspace()
    space.add_blockref("room", (500_000, -300), dxfattribs={"layer": "Wände"})
    for x, layer in (500_001, "Old walls"), (500_003.55, "Screens"):
        space.add_line((x, -300), (x, -296), dxfattribs={"layer": layer})
    document.saveas(path)
    return path


def test_a_dxf_keeps_its_coordinates_and_its_layers_can_be_chosen(tmp_path, load):
    path = room_dxf(tmp_path / "a.dxf")
    plan = load(path)
    assert plan.region_cells == 50 * 40
    assert plan.frame.origin_m == pytest.approx((499_999.9, -300.1), abs=1e-6)
    assert load(f"{path}#layers=wä*,Screens").region_cells == 35 * 40
    with pytest.raises(InputError, match="on a layer 'x'; it has Screens, Wände"):
        load(f"{path}#layers=x")


@pytest.mark.parametrize("units", [0, 4], ids=["none", "wrong"])
def test_a_dxf_with_no_units_or_wrong_ones_asks_for_them(tmp_path, load, refusal, units):
    path = room_dxf(tmp_path / "a.dxf", units)
    assert "units=" in refusal(path)
    assert load(path, scale="units=m").region_cells == 50 * 40


@pytest.mark.parametrize("units", [0, 4], ids=["none", "wrong"])
def test_doors_tell_the_units_of_a_dxf_that_does_not(tmp_path, load, units):
    document = ezdxf.readfile(room_dxf(tmp_path / "a.dxf", units))
    for x in 500_001, 500_003:
        document.modelspace().add_arc((x, -300), 0.9, 0, 90)
    document.save()
    plan = load(tmp_path / "a.dxf")
    assert plan.region_cells == 50 * 40
    assert "units=m;" in plan.notes[1]


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n", b"  \n"])
def test_a_dxf_is_read_however_its_lines_end(tmp_path, load, line_end):
    path = room_dxf(tmp_path / "a.dxf")
    path.write_bytes(line_end.join(path.read_bytes().splitlines()))
    assert load(path).region_cells == 50 * 40


def test_a_block_that_holds_itself_is_refused(tmp_path, refusal):
    document = ezdxf.new()
    document.blocks.new("loop").add_blockref("loop", (1, 0))
    document.modelspace().add_blockref("loop", (0, 0))
    document.saveas(tmp_path / "a.dxf")
    assert "not a DXF file that can be read" in refusal(tmp_path / "a.dxf")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give --scale"),
        ({"scale": "12,4"}, "is not a size"),
        ({"scale": "width=0"}, "is not a size"),
        ({"scale": "5,5,5,5=2"}, "is not a size"),
        ({"scale": "1:100"}, "only a PDF"),
        ({"scale": "width=6000"}, "crop it, or give the right --scale"),
        ({"scale": "width=6", "resolution_m": 0.05}, "not both"),
        ({"resolution_m": float("nan")}, "positive number"),
        ({"scale": "width=6", "drawing": False}, "add --drawing"),
    ],
)
def test_a_missing_or_senseless_scale_is_refused(saved, refusal, options, cause):
    assert cause in refusal(saved(two_rooms()), **{"drawing": True} | options)


def test_files_that_hold_no_plan_are_refused(tmp_path, saved, refusal):
    for suffix in "pdf", "dxf":
        (path := tmp_path / f"a.{suffix}").write_text("a letter")
        assert f"not a {suffix.upper()}" in refusal(path, scale="width=9")
    page = Image.new("L", (200, 200), 255)
    assert "nothing is drawn" in refusal(saved(page), **AT_5_CM)
    ImageDraw.Draw(page).line((20, 20, 180, 180), width=4)
    assert "no walls" in refusal(saved(page), **AT_5_CM)


@pytest.mark.parametrize("framed", [False, True])
def test_without_the_flag_an_image_whose_page_would_be_flown_is_refused(saved, load, refusal, framed):
    image = two_rooms("wheat")
    if framed:
        ImageDraw.Draw(image).rectangle((4, 4, 165, 115), outline="black")
    path = saved(image)
    assert "add --drawing" in refusal(path, resolution_m=0.05)
    assert is_flown(load(path, resolution_m=0.05, start_m=(0.6, 0.6)), 7.6, 3)


@pytest.mark.parametrize("fill", ["black", "grey"])
def test_a_bare_image_of_a_lawn_round_a_solid_obstacle_is_still_flown(saved, load, fill):
    image = Image.new("L", (100, 100), 255)
    ImageDraw.Draw(image).rectangle((30, 30, 69, 69), fill)
    assert load(saved(image), resolution_m=0.1).region_cells == 100**2 - 40**2


def test_a_folder_gives_its_drawings_only_with_the_flag(tmp_path):
    room_dxf(tmp_path / "a.dxf")
    np.save(tmp_path / "b.npy", np.zeros((9, 9)))
    assert [plan.name for plan in load_maps(tmp_path)] == ["b"]
    assert [plan.name for plan in load_maps(tmp_path, drawing=True)] == ["a", "b"]


def test_a_job_is_made_from_a_drawing(tmp_path, saved):
    job = Job.create(tmp_path / "job", plan=saved(two_rooms("wheat")), drawing=True, scale="width=6")
    assert job.plan.region_cells / 100 == pytest.approx(TWO_ROOMS_M2, rel=0.03)


def test_the_example_has_its_five_rooms_and_its_picture_shows_the_drawing():
    (plan,) = read_maps([OFFICE], None, drawing=True, scale="width=12")
    assert all(is_flown(plan, *point) for point in [(3, 8), (7.5, 8), (11.5, 8), (3, 4), (9, 4), (12, 2.2)])
    assert not any(is_flown(plan, *point) for point in [(3.5, 9.4), (11.8, 1.55), (11.8, 1.2), (5.55, 8)])
    pixels = np.asarray(Image.open(io.BytesIO(plan_picture(CountedFloor(plan, plan.region)))).convert("L"))
    assert 0.09 < np.mean(pixels < 70) / np.mean((pixels > 210) & (pixels < 228)) < 0.18  # 11 m² of wall to 85 of floor
