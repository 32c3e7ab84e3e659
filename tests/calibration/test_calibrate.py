import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest

from coverdrone import InputError
from coverdrone.api.calibrating import calibrate
from coverdrone.core.drone_file import read_drone_file
from tests.calibration.test_fit import bench, write_log

OWN_SENSORS = """
[[sensors]]
name = "front_left"
angles_deg = [45]
reach_m = 2

[[sensors]]
name = "luna"
count = 3
step_deg = 120
cone_deg = 0
reach_m = 6
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blind_from(blind_m, distances_m, **errors):
    true_m, measured_m = bench(distances_m, each=50, **errors)
    return true_m, np.where(true_m >= blind_m, 8.19, measured_m)


@pytest.mark.parametrize("blind_m", [0.9, 1.2, 2.0])
def test_the_reach_is_the_furthest_seen_wherever_the_blindness_lies(blind_m):
    calibrate(write_log(tof0=blind_from(blind_m, (0.1, 0.3, 0.6, blind_m))), out="drone.toml")
    assert read_drone_file("drone.toml").tof_reach_m == 0.6


def test_a_reach_is_never_raised_and_an_untried_one_is_named(capsys):
    log = write_log(tof0=blind_from(2, (0.3, 0.9, 1.5, 2)), luna=bench((0.5, 1, 2), share=0))
    calibrate(log, out="drone.toml")
    assert not read_drone_file("drone.toml").model_fields_set & {"tof_reach_m", "luna_reach_m"}
    assert re.findall(r"(\w+) is not confirmed", capsys.readouterr().err) == ["luna_reach_m"]


@pytest.mark.parametrize(("name", "seen_m"), [("tof0", 0.25), ("luna", 0.8)])
def test_a_reach_too_short_to_fly_with_is_refused_and_not_rounded_up(name, seen_m):
    with pytest.raises(InputError, match=f"{name} lost the target beyond {seen_m} m, which is too short"):
        calibrate(write_log(**{name: blind_from(1, (0.1, seen_m, 1))}), out="drone.toml")
    assert not Path("drone.toml").exists()


@pytest.mark.parametrize("drone", [None, "drone.toml", "base.toml"])
def test_overwriting_keeps_every_other_key(drone):
    Path("base.toml").write_text("lag_s = 0.4\ntof_reach_m = 1.2\n[wiring]\nservo_channel = 7\n")
    Path("drone.toml").write_text(
        "lag_s = 0.4\nspeed_mps = 0.3\ntof_reach_m = 0.7\n"
        "[wiring]\nservo_channel = 7\nids.luna = 12\n[calibration.tof5]\nscale = 1.02\n"
    )
    before = tomllib.loads(Path("drone.toml").read_text())
    calibrate(write_log(tof0=bench()), out="drone.toml", drone=drone, overwrite=True)
    after = tomllib.loads(Path("drone.toml").read_text())
    assert after["calibration"].pop("tof0")["scale"] == pytest.approx(1.05, abs=0.005)
    assert {key: after[key] for key in before} == before


def test_overwriting_spares_a_file_that_is_no_drone():
    Path("pyproject.toml").write_text("[project]\n")
    with pytest.raises(InputError, match="no such setting"):
        calibrate(write_log(tof0=bench()), out="pyproject.toml", overwrite=True)
    assert Path("pyproject.toml").read_text() == "[project]\n"


def test_each_group_of_a_drones_own_sensors_takes_its_own_results():
    Path("own.toml").write_text(OWN_SENSORS)
    near = blind_from(1.5, (0.2, 0.6, 1.0, 1.5), noise_m=0.01, share=0)
    far = bench((0.5, 2, 4, 6), scale=0.98, noise_m=0.002, share=0.01)
    calibrate(write_log(**{"Front Left": near, "luna2": far}), drone="own.toml", out="drone.toml")
    drone = read_drone_file("drone.toml")
    front, fan = drone.sensors
    assert (front.reach_m, front.angles_deg, fan.reach_m, fan.count) == (1.0, (45,), 6, 3)
    assert (front.noise_m, fan.noise_share) == pytest.approx((0.01, 0.01), rel=0.2)
    scales = {name: each.scale for name, each in drone.calibration.items()}
    assert scales == pytest.approx({"front_left": 1.05, "luna2": 0.98}, abs=0.01)


def test_the_manuals_sample_runs_as_written(cli):
    manual = (Path(__file__).parents[2] / "docs/calibration.md").read_text(encoding="utf-8")
    Path("bench.csv").write_text(re.search("```csv\n(.*?)```", manual, re.DOTALL)[1])
    commands = re.findall(r"^    coverdrone (calibrate bench\.csv.*)", manual, re.MULTILINE)
    for command in commands:
        cli(*shlex.split(command))
    assert list(read_drone_file("drone.toml").calibration) == ["tof0", "tof1"]
