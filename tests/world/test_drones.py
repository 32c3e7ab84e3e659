"""Drone files, the named drones, and how the rules, a drone file and single settings combine."""

import re
from pathlib import Path

import pytest

from coverdrone import InputError, load_pilot
from coverdrone.core.drone import FlightDrone
from coverdrone.core.drone_file import read_drone_file
from coverdrone.core.rules import FIELD, FLIGHT, Rules
from coverdrone.core.settings import flatten
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.world.faults import Fault

DOCS = Path(__file__).parents[2] / "docs/drones.md"


def differences(settings):
    benchmark = flatten(FlightSettings().model_dump())
    return {key: value for key, value in flatten(settings.model_dump()).items() if value != benchmark[key]}


def test_the_field_rules_are_these_settings():
    assert differences(load_pilot("frontier", "field").settings) == {
        "effects": ("gyro", "flow", "age", "tilt", "dark", "glass", "people"),
        "drone.gyro_scale_error": 0.005,
        "drone.yaw_drift_dpm": 2,
        "drone.odometry_scale_error": 0.03,
        "drone.odometry_walk_m": 0.03,
        "drone.range_age_s": 0.1,
        "drone.tilt_lag_s": 0.15,
        "world.dark_share": 0.2,
        "world.glass_share": 0.1,
        "world.people_per_m2": 0.02,
    }
    alone = load_pilot("frontier", Rules.named(None, "glass, tilt")).settings
    assert differences(alone) == {"effects": ("tilt", "glass"), "drone.tilt_lag_s": 0.15, "world.glass_share": 0.1}
    assert Rules.of(alone).arguments == ["--rules", "field", "--effects", "tilt,glass"]


def test_a_drone_file_and_then_a_setting_have_the_last_word(tmp_path):
    (tmp_path / "mine.toml").write_text("yaw_drift_dpm = 0.5\ntilt_lag_s = 0.4\n")
    pilot = load_pilot("default", "field", drone=tmp_path / "mine.toml", settings={"drone": {"tilt_lag_s": 0}})
    for each in pilot, load_pilot(pilot), load_pilot(pilot, "field"):
        drone = each.settings.drone
        assert (drone.yaw_drift_dpm, drone.tilt_lag_s, drone.range_age_s) == (0.5, 0, 0.1)
        assert Rules.of(each.settings) == FIELD


def test_one_pilot_flies_under_both_rules_and_keeps_what_is_its_own():
    flight, field = load_pilot("default", "flight"), load_pilot("default", "field")
    assert flight.file.content == field.file.content
    assert load_pilot(field, "flight").settings == flight.settings
    drifty = load_pilot("frontier", FLIGHT, settings={"drone.yaw_drift_dpm": 7})
    assert load_pilot(load_pilot(drifty, "field"), "flight").settings == drifty.settings


@pytest.mark.parametrize("name", ["crazyflie", "lidar"])
def test_default_flies_any_drone_with_its_own_policy(name, capsys):
    pilot = load_pilot("default", "field", drone=name)
    assert not capsys.readouterr().err
    assert pilot.file.content == load_pilot("default", "field").file.content
    assert pilot.settings.drone == load_pilot("frontier", "field", drone=name).settings.drone
    with pytest.raises(InputError, match="no such setting"):
        load_pilot("default", "field", drone=name, settings={"drone.wings": 2})


def test_a_file_wins_over_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read_drone_file("camera").faces_course
    Path("camera").write_text("speed_mps = 0.3")
    assert not read_drone_file("camera").faces_course
    with pytest.raises(InputError, match="camera, crazyflie, lidar"):
        read_drone_file("crazyfly")


@pytest.mark.parametrize("short", ["tof_reach_m = 1.2", "luna_noise_m = 0.1", "has_luna = false"])
def test_both_ways_to_write_sensors_at_once_are_refused(short, tmp_path):
    (tmp_path / "both.toml").write_text(f'{short}\n[[sensors]]\nname = "nose"\n')
    with pytest.raises(InputError, match=rf"both\.toml: {short.split()[0]} .*\[\[sensors\]\]"):
        read_drone_file(tmp_path / "both.toml")


def test_a_short_key_is_not_lost_on_a_drone_with_sensors():
    with pytest.raises(InputError, match="tof_reach_m"):
        load_pilot("frontier", "flight", drone="lidar", settings={"drone.tof_reach_m": 2})


@pytest.mark.parametrize("centimetres", range(10, 61))
def test_a_drone_exactly_at_a_limit_is_not_refused_by_rounding(centimetres):
    exact = {"radius_m": centimetres, "footprint_m": centimetres + 10, "tof_reach_m": centimetres + 20}
    FlightDrone.parse({key: value / 100 for key, value in exact.items()}, "exact")
    for key in "footprint_m", "tof_reach_m":
        with pytest.raises(InputError):
            FlightDrone.parse({name: (value - (name == key)) / 100 for name, value in exact.items()}, "short")


def test_a_fault_names_the_places_that_this_drone_has():
    with pytest.raises(InputError, match="one of lidar, lidar0 to lidar71, one, all"):
        Fault.parse("dark:tof", read_drone_file("lidar"))


def test_the_documented_files_are_read_and_the_first_is_the_benchmark(tmp_path):
    drones = []
    for text in re.findall(r"```toml\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL):
        (tmp_path / "drone.toml").write_text(text, encoding="utf-8")
        drones.append(read_drone_file(tmp_path / "drone.toml"))
    assert drones[0].model_dump(include=set(FlightDrone.model_fields)) == FlightDrone().model_dump()
    assert drones[0].model_fields_set == FlightDrone.model_fields.keys() - {"sensors"}
    assert drones[1].sensor_names == [*(f"zone{number}" for number in range(24)), "rear"]
