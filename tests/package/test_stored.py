"""Stored formats with no better home. Policies, runs, checkpoints and flight logs are opened beside their own tests."""

import math
from pathlib import Path

import pytest

from coverdrone import load_pilot
from coverdrone.calibration.describe import calibrated
from coverdrone.core.drone_file import read_drone_file
from coverdrone.core.zones import read_fence
from coverdrone.evaluation.study.seed_run import RunScore

STORED = Path(__file__).parents[1] / "stored"


def test_a_fence_in_format_1_opens_whole():
    fence = read_fence(STORED / "fence-format-1.toml")
    assert [fence.allows(*point) for point in [(0, 0), (2.5, 1.5), (-2, 0), (5, 2.5)]] == [True, False, False, True]
    assert fence.radius_m == 8


def test_a_wired_and_calibrated_drone_in_format_1_opens_whole():
    path = STORED / "wired-drone-format-1.toml"
    drone = read_drone_file(path)
    assert (drone.wiring.ranges, drone.wiring.servo_channel) == ("distance_sensor", 10)
    assert (drone.calibration["tof2"].scale, drone.calibration["tof2"].offset_m) == (1.02, -0.01)
    assert load_pilot("default", "flight", drone=path).settings.drone.tof_noise_m == 0.004


@pytest.mark.parametrize(
    ("name", "pulses_us"),
    [("drone-format-1", (1000, 2000)), ("wired-drone-format-1", (1000, 2000)), ("drone-format-2", (500, 2400))],
)
def test_a_drones_servo_keeps_the_pulses_of_its_format_when_it_is_written_again(name, pulses_us, tmp_path):
    drone = read_drone_file(STORED / f"{name}.toml")
    (tmp_path / "again.toml").write_text(calibrated(drone, {})[0])
    assert (drone.wiring.servo_0_deg_us, drone.wiring.servo_180_deg_us) == pulses_us
    assert read_drone_file(tmp_path / "again.toml") == drone


def test_a_studys_score_in_format_1_opens_whole():
    text = (STORED / "study-score-format-1.json").read_text()
    run = RunScore.from_json(text)
    assert (run.score.bumps.tolist(), run.score.t95[0, 0]) == ([[[7, 6]]], math.inf)
    assert run.to_json() == text
