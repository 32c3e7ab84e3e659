import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from coverdrone.core.errors import InputError
from coverdrone.maps.generate import validation_maps
from coverdrone.maps.load import SUITES, load_maps
from coverdrone.maps.plan import FloorPlan


def names(*sources, **options):
    return [plan.name for plan in load_maps(sources, **options)]


@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_is_five_maps_flown_in_their_largest_region(suite):
    plans = load_maps([suite])
    assert len(plans) == 5
    for plan in plans:
        assert np.array_equal(plan.region, FloorPlan.from_free("", plan.free).region)
        assert suite == "homes" or plan.free.shape == (64, 64)


def test_one_map_of_a_suite(load):
    assert load("lab/open").region_cells == load("lab/open", start_m=(1, 1)).region_cells == 62 * 62


def test_a_suite_loads_without_the_slow_imports():
    code = "import sys, coverdrone.maps.load as maps; maps.load_maps(['lab']); print(*sys.modules)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    modules = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).split()
    assert not {"scipy", "PIL", "yaml"} & set(modules)


def test_validation_maps_are_the_generators():
    for loaded, made in zip(load_maps(["validation-rooms:2"]), validation_maps("rooms", 2), strict=True):
        assert np.array_equal(loaded.free, made.free)


@pytest.mark.parametrize(
    ("source", "cause"),
    [("labs", "lab, rooms, homes"), ("lab/opn", "lab/open"), ("", "no such"), ("validation:0", "from 1")],
)
def test_an_unknown_source_is_refused_with_the_choices(source, cause):
    with pytest.raises(InputError, match=cause):
        load_maps([source])


def test_a_local_folder_does_not_hide_a_suite(ros_map, tmp_path, monkeypatch):
    ros_map(at="lab/floor.yaml")
    monkeypatch.chdir(tmp_path)
    assert len(names("lab")) == 5
    assert names("./lab") == names(Path("lab")) == ["floor"]


def test_a_folder_yields_each_map_once_and_nothing_else(ros_map, tmp_path):
    ros_map(at="attic/map.yaml")
    ros_map(at="site/cellar/v1.2.yml", saved_as="scan.pgm")
    ros_map(at=".backup/map.yaml")
    Image.new("L", (9, 9), 255).save(tmp_path / "sketch.png")
    np.save(tmp_path / "rewards.npy", np.zeros(3))
    (tmp_path / "params.yaml").write_text("costmap:\n  resolution: 0.05\n  origin: 0\n")
    (tmp_path / "template.yaml").write_text("{% if x %}")
    (tmp_path / "firmware.map").write_text("Memory Configuration")
    (tmp_path / "README.md").write_text("Maps")
    assert names(tmp_path) == ["attic", "site/cellar/v1.2"]
    assert "sketch.png" in load_maps([tmp_path])[0].notes[-1]
    assert names(tmp_path, resolution_m=0.1) == ["attic", "site/cellar/v1.2", "sketch"]


@pytest.mark.parametrize("text", ["", "image: map.png\nres"])
def test_a_cut_map_in_a_folder_is_reported(ros_map, tmp_path, text):
    ros_map(at="good/map.yaml")
    ros_map(at="bad/map.yaml").write_text(text)
    with pytest.raises(InputError, match=r"bad.map\.yaml"):
        load_maps([tmp_path])


def test_a_folder_without_usable_maps_says_why(tmp_path, refusal):
    assert "no maps" in refusal(tmp_path)
    Image.new("L", (9, 9), 255).save(tmp_path / "plan.png")
    with pytest.raises(InputError, match="--resolution"):
        load_maps([tmp_path])


def test_names_are_helpful_and_unique(ros_map):
    east, west = ros_map(at="east/map.yaml"), ros_map(at="west/map.yaml")
    assert names(east, west) == ["east", "west"]
    old = ros_map(at="old/east/map.yaml")
    assert names(east, old) == [f"east ({east})", f"east ({old})"]
    assert names(east, east) == ["east", "east #2"]
