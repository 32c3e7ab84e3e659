"""What `eval` and `show` report of flights, against flights whose answers are known."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import coverdrone
from coverdrone import FloorPlan, InputError, Setpoint
from coverdrone.evaluation.budget import parse_budgets
from coverdrone.maps.plan import Frame
from tests.support import box

STILL_AIR = {"drone.draught_mps": 0}


class Steady:
    """Holds one setpoint, and then lands. It believes that it never leaves its take-off point."""

    pose = 0, 0, 0

    def __init__(self, forward_mps=0, left_mps=0, land_s=math.inf):
        self.act = lambda reading: Setpoint(forward_mps, left_mps, land=reading.time_s >= land_s)

    def reset(self, seed): ...


def score(pilot, plan, **options):
    options = {"rules": "flight", "episodes": 1, "settings": STILL_AIR} | options
    return coverdrone.evaluate(pilot, maps=plan, **options)[0]


def two_rooms():
    """6 and 12 m², joined by a gap that is too narrow."""
    free = box(30, 61).free.copy()
    free[3:, 21] = False
    return FloorPlan.from_free("rooms", free)


@pytest.mark.parametrize(("land_s", "home"), [(4, 1), (6, 0)])
def test_home_pose_error_and_course_of_a_straight_flight(land_s, home):
    flown = score(Steady(0.2, 0.05, land_s), box(80, 80), rules=None, effects="tilt", take_off=(4, 4, 130))
    assert (flown["rules"], flown["effects"], flown["landed"], flown["landed_home"]) == ("field", ["tilt"], 1, home)
    distances_m = math.hypot(0.2, 0.05) * np.clip(np.arange(0, land_s + 2, 0.1) - 0.45, 0, land_s)
    assert flown["pose_error_m"] == pytest.approx(np.sqrt(np.mean(distances_m**2)), rel=0.03)
    assert flown["on_course"] == 1


def test_a_sideways_flight_is_off_course_and_a_pilot_with_no_pose_has_no_error():
    pilot = Steady(0.2, 0.21)
    pilot.pose = None
    flown = score(pilot, box(80, 80), take_off="4,4,0", budget="5s")
    assert (flown["on_course"], flown["pose_error_m"]) == (0, None)


def test_our_pilots_pose_is_compared_in_the_take_off_frame():
    exact = {f"drone.{key}": 0 for key in ("odometry_scale_error", "odometry_walk_m", "yaw_drift_dpm")}
    flown = score("frontier", box(50, 50), episodes=3, budget="20s", settings=exact)
    assert flown["metres"]["20s"] > 4
    assert flown["pose_error_m"] < 0.1


def test_a_flight_runs_to_its_budget_and_by_default_to_four_ideal_times():
    assert score(Steady(), box(20, 25))["minutes"] == pytest.approx(4 * 10 / 60)
    assert score(Steady(), box(20, 25), whole_mission=True, budget="120s")["minutes"] == pytest.approx(2)


def test_a_take_off_is_in_the_maps_frame_and_chooses_the_floor_that_counts():
    plan = replace(two_rooms(), frame=Frame((10, 20), math.pi / 2))
    (largest,) = score(Steady(), plan, budget=1)["maps"]
    assert (largest["coverable_m2"], largest["floor_m2"]) == pytest.approx((12, 18.02), abs=0.1)
    flown = score(Steady(0.5), plan, take_off=(8.4, 21.1, 90), episodes=2)  # 1 m from the wall between the rooms
    assert flown["maps"][0]["take_offs"] == [pytest.approx([8.4, 21.1, 90])] * 2
    assert flown["maps"][0]["coverable_m2"] == pytest.approx(6, abs=0.1)
    assert (flown["crashes"], flown["metres"]["4x"]) == (2, pytest.approx(0.825, abs=0.03))


def test_a_reported_take_off_can_be_flown_again():
    first = score(Steady(0.5), box(40, 60), seed=5)
    again = score(Steady(0.5), box(40, 60), seed=6, take_off=first["maps"][0]["take_offs"][0])
    assert again["coverage"] == pytest.approx(first["coverage"], rel=0.02)
    assert again["minutes"] == first["minutes"]


@pytest.mark.parametrize(
    ("pose", "cause"),
    [
        ("0.59,1,0", r"0\.49 m of clearance .* needs 0\.5 m"),
        ("-1,1,0", "outside"),
        ("1,1", "HEADING"),
        ("1,1,nan", "X,Y"),
    ],
)
def test_a_take_off_that_cannot_be_flown_is_refused(pose, cause):
    assert score(Steady(), box(30, 30), take_off="0.6,1,0", budget=1)["crashes"] == 0
    with pytest.raises(InputError, match=cause):
        score(Steady(), box(30, 30), take_off=pose)


def test_a_fence_turns_with_the_take_off_limits_the_floor_and_is_measured_against(tmp_path):
    (tmp_path / "fence.toml").write_text("stay_in = [[-1, -1], [2, -1], [2, 1], [-1, 1]]")
    fenced = {"fence": tmp_path / "fence.toml", "take_off": (4, 0.7, 90)}  # the south wall is 0.6 m behind
    flown = score(Steady(0.5), box(80, 80), budget="8s", **fenced)
    assert flown["maps"][0]["coverable_m2"] == pytest.approx(2 * 2.6)
    assert flown["strayed_m"] == pytest.approx(flown["metres"]["8s"] - 2, abs=0.01)
    assert flown["coverage"]["8s"] == pytest.approx((1 * 2 + math.pi * 0.5**2 / 2) / 5.2, abs=0.01)
    hovered = score(Steady(), box(80, 80), **fenced)
    assert (hovered["strayed_m"], hovered["minutes"]) == (0, pytest.approx(4 * 5.2 / 0.5 / 60))
    all_round = score(Steady(), box(80, 80), budget="1s", drone="lidar", seen=True, **fenced)
    assert all_round["coverage"]["1s"] < all_round["seen"]["1s"] <= 1  # though its rays cross far more floor outside


def test_eval_tells_of_floor_that_does_not_count_and_of_near_misses(cli):
    np.save("rooms.npy", ~two_rooms().free)
    Path("graze.py").write_text(
        "from coverdrone import Setpoint\n"
        "class Graze:\n"
        "    def reset(self, seed): ...\n"
        "    def act(self, reading): return Setpoint(0.296 * (reading.time_s < 0.95))\n"
    )
    words = "--rules flight --maps rooms.npy --take-off 5.7,1.5,0 --budget 60s --set drone.draught_mps=0 --episodes 2"
    printed = cli("eval", "graze.py:Graze", *words.split())
    assert all("rooms: only 12.0 of 18.0 m² (67%) counts" in text for text in (printed, cli.err))
    assert ["graze.py:Graze", "2", "0.004"] in [line.split() for line in printed.splitlines()]
    assert "cut off at 60s" in printed


def test_an_interval_of_coverage_stays_between_nothing_and_all():
    flown = score(Steady(0.5), box(20, 40), episodes=2, seed=1)
    low, high = flown["coverage_interval"]["4x"]
    assert 0 == low < flown["coverage"]["4x"] < high <= 1


@pytest.mark.parametrize("text", ["1,500", "12,500", "100,000", "1,000,3,000", "1,200s", "1,5x", "0,5/cell"])
def test_a_comma_that_may_be_inside_a_number_is_refused(text):
    with pytest.raises(InputError, match="comma"):
        parse_budgets([text])


@pytest.mark.parametrize(
    "text", ["1000,3000,5000", "100,500", "10,20", "1x,1.5x,4x", "90s,120s", "50, 100", "5,0.5/cell"]
)
def test_a_list_of_budgets_is_a_list(text):
    assert len(parse_budgets([text])) == text.count(",") + 1


def test_show_draws_what_is_there_and_reports_the_take_off(cli):
    colours = {"not counted": (246, 205, 184), "glass": (31, 75, 255), "person": (142, 36, 170), "fence": (194, 24, 91)}

    def drawn(*words):
        printed = cli("show", "frontier", "rooms.npy", "--out", "a.png", "--budget", 3, "--take-off", "5,1,30", *words)
        assert "Took off at 5,1,30 " in printed
        pixels = np.asarray(Image.open("a.png").convert("RGB"))[30:-60, :600]  # the plan, without the legend
        return {
            name for name, colour in (colours | {"dark": (0, 0, 0)}).items() if (pixels == colour).all(2).sum() > 50
        }

    np.save("rooms.npy", ~two_rooms().free)
    Path("fence.toml").write_text("radius_m = 2")
    assert drawn("--rules", "flight") == {"not counted"}
    assert drawn("--rules", "field", "--fence", "fence.toml", "--set", "world.glass_share=1") == {*colours, "dark"}


def test_the_longest_map_that_can_be_read_is_scored():
    for rules in "lab", "flight":
        assert score("frontier", box(15, 15_000 - 2), rules=rules, budget=60, settings={})["metres"]["60"] > 0
