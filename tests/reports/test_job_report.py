import csv
import io
import math
import shutil
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from coverdrone import Job, load_maps, report_job
from coverdrone.maps.plan import Backdrop, Frame
from coverdrone.reports.job import pictures
from coverdrone.reports.job.changes import find_changes
from tests.reports.job_site import (
    FREE,
    HALL,
    OFFICE,
    STARTED,
    STORE_DOOR,
    add_sortie,
    mask,
    plan,
    rectangle,
    survey,
    sweep,
)
from tests.reports.test_text_stays_text import Page

SOURCE_M = 6.0, 4.1


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    monkeypatch.setattr(pictures, "_DOTS_PER_INCH", 20)


def two_sorties(site="Depot", zone="office", heading="gas (ppm)"):
    job = Job.create("job", plan(), site=site, cover={zone: rectangle(4.2, 2.2, 12.3, 6.2)})
    add_sortie(job, [sweep(HALL)], survey(mask(HALL)))
    add_sortie(job, [sweep(OFFICE)], survey(mask(HALL, OFFICE), added=mask(STORE_DOOR)), STARTED + timedelta(days=1))
    with Path("gas.csv").open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["time", heading, "remark"])
        for time_s, x_m, y_m, _ in sweep(OFFICE)[::5]:
            value = 90 * math.exp(-math.dist((x_m, y_m), SOURCE_M))
            rows.writerow([STARTED + timedelta(days=1, seconds=time_s), f"{value:.2f}", "=1+1"])
    return job


def test_a_report_gives_the_surveys_area_the_zones_the_sorties_and_the_peak(cli):
    two_sorties()
    results = cli("job", "report", "job", "--payload", "gas.csv", "--json")
    assert results["job"][0]["covered m²"] == pytest.approx(32)
    assert results["zones"][0]["% of floor"] == pytest.approx(50, abs=0.5)
    assert results["zones"][0]["% of floor within reach"] == pytest.approx(100)
    assert [row["new m²"] for row in results["sorties"]] == pytest.approx([16, 16])
    assert [row["difference"] for row in results["differences"]] == ["door shut"]
    (gas,) = results["measurements"]
    assert math.dist((gas["peak x m"], gas["peak y m"]), SOURCE_M) < 0.1
    assert "100.0% of the 16.0 m² that the drone can reach, and 49.8% of all 32.1 m²" in results["summary"][0]
    assert gas["zone"] == "office"
    assert "4 March 2025 to 5 March 2025" in Path("reports/job/report.html").read_text(encoding="utf-8")

    with Path("reports/job/samples.csv").open(encoding="utf-8-sig") as file:
        third = list(csv.reader(file))[3]
    assert third[:5] == ["2025-03-05T09:30:01.000+01:00", "2", "1", "5.2", "2.7"]
    assert float(third[5]) == pytest.approx(90 * math.exp(-math.dist((5.2, 2.7), SOURCE_M)), abs=0.01)


def test_a_zone_that_is_shut_off_has_no_share_of_its_threshold(tmp_path):
    job = Job.create(tmp_path, plan(), cover={"store": rectangle(8.1, 2.2, 12.3, 6.2)})
    add_sortie(job, [sweep(OFFICE)], survey(mask(HALL, OFFICE), added=mask(STORE_DOOR)))
    (zone,) = report_job(job).to_json()["zones"]
    assert 0 < zone["% of floor"] < 3 and zone["% of floor within reach"] is None


def test_users_text_stays_text(cli):
    names = "<script>alert(1)</script>", "=cmd|<b>", "@<img src=x> $x_{$"
    two_sorties(*names)
    cli("job", "report", "job", "--payload", "gas.csv", "--out", "r")
    page = Page(Path("r/report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "b"}
    assert all(name in page.text for name in names)
    assert all(link.startswith("data:") for link in page.links)
    for path in Path("r").glob("*.csv"):
        with path.open(encoding="utf-8-sig") as file:
            assert not any(cell.startswith(("=", "@")) for row in csv.reader(file) for cell in row)


def test_a_report_replaces_its_own_files_and_no_others(cli):
    Job.create("job", plan())
    for out in "r", "r", "alone.html", "alone.html":
        cli("job", "report", "job", "--out", out)
    assert sorted(path.name for path in Path().iterdir()) == ["alone.html", "job", "r"]
    for out, mine in ("r", "r/map.yaml"), ("alone.html", "alone.html"):
        Path(mine).write_text("mine")
        cli("job", "report", "job", "--out", out, status=2)
        assert f"{mine} is not as coverdrone wrote it" in cli.err
        assert Path(mine).read_text() == "mine"


def test_the_ros_map_opens_in_the_plans_own_frame_with_what_was_found(tmp_path):
    frame = Frame((30.0, -7.0), math.radians(40))
    job = Job.create(tmp_path / "job", plan(frame))
    cupboard = mask(np.s_[30:40, 50:60])
    add_sortie(job, [sweep(HALL)[:2]], survey(mask(HALL), added=cupboard, frame=frame))
    report_job(job, out=tmp_path / "r")
    (exported,) = load_maps(tmp_path / "r/map.yaml")
    assert np.array_equal(exported.free, FREE & ~cupboard)
    assert (*exported.frame.origin_m, exported.frame.yaw_rad) == pytest.approx((30, -7, frame.yaw_rad), abs=1e-5)


@pytest.mark.parametrize("floor", [plan(), None])
def test_a_job_with_no_sorties_claims_nothing(tmp_path, floor):
    report = report_job(Job.create(tmp_path, floor))
    assert report.summary[0].startswith("No sortie has been flown")
    assert report.to_json()["job"][0]["covered m²"] == 0


def test_a_killed_sortie_and_a_wrong_mark_are_named_in_the_summary(tmp_path):
    job = Job.create(tmp_path, plan())
    add_sortie(job, [sweep(HALL)], survey(mask(HALL), is_done=False), ending=None)
    across_walls = sweep(np.s_[30:60, 1:123], speed_mps=1)
    add_sortie(job, [across_walls], survey(mask(HALL), is_done=False), STARTED + timedelta(hours=1), "wrong mark")
    summary = " ".join(report_job(job).summary)
    assert "16.0 m² is covered" in summary
    assert "not finished" in summary
    assert "Sortie 1 was cut short" in summary
    assert "Sortie 2 had a wrong mark" in summary
    shutil.rmtree(tmp_path / "sorties/001")
    assert "Sortie 1 is counted, though its logs are gone" in " ".join(report_job(job).summary)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--payload gas.csv", "needs a flight"),
        ("--carrier 2", "give --payload"),
        ("--payload a --clock-offset nan", "give seconds"),
        ("--payload a --time-zone Mars/Olympus", "give one such as UTC"),
        ("--payload a --payload b --payload c --carrier 1 --carrier 2", "once for each"),
        ("--mcap --out r.html", "must be a folder"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(cli, options, cause):
    Job.create("job")
    cli("job", "report", "job", *options.split(), status=2)
    assert cause in cli.err
    assert [path.name for path in Path().iterdir()] == ["job"]


def test_a_job_keeps_its_drawing_to_lay_over_the_pictures(tmp_path):
    grey = np.full((30, 60), 255, np.uint8)
    grey[20:, :10] = 0  # ink over the hall, in the north-west
    drawn = replace(plan(), backdrop=Backdrop(grey, np.zeros_like(grey, bool), (0.0, 0.0), (12.4, 6.3)))
    reports = [report_job(Job.create(tmp_path / name, each)) for name, each in (("bare", plan()), ("drawn", drawn))]
    bare, inked = (np.array(Image.open(io.BytesIO(report.parts[0].png))) for report in reports)
    rows, columns = np.nonzero((bare != inked).any(axis=2))
    assert 0 < rows.max() < len(bare) / 3
    assert columns.max() < bare.shape[1] / 3


def changes(flown_m=((2, 4),), **found):
    listed = find_changes(survey(mask(), **found), plan(), np.array(flown_m))
    return [(change.kind, round(change.patch.x_m), round(change.patch.y_m)) for change in listed]


def test_furniture_doors_and_walls_that_differ_are_told_apart():
    assert changes(added=mask(np.s_[35:45, 52:68])) == [("obstacle added", 6, 4)]
    assert changes(added=mask(np.s_[40:45, 60:65])) == [("obstacle added", 6, 4)]
    assert changes(added=mask(STORE_DOOR)) == [("door shut", 8, 4)]
    assert changes([(4.15, 5.5)], gone=mask(np.s_[48:62, 41])) == [("wall or obstacle gone", 4, 5)]


def test_thick_walls_specks_passers_by_and_glass_are_no_differences():
    thick = FREE & ndimage.binary_dilation(~FREE, iterations=2)
    rows, columns = np.indices(FREE.shape)
    person = abs(np.hypot(rows - 42, columns - 62) - 2) < 0.5  # sensors see only the outline
    assert changes(added=thick | person | mask(np.s_[30, 20])) == []
    assert changes(gone=mask(np.s_[48:62, 41])) == []  # seen through, but never flown through
