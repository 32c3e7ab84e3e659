"""Other people's maps, read from beside the checkout where they are present."""

import csv
from pathlib import Path

import numpy as np
import pytest

from coverdrone.maps.load import load_maps
from coverdrone.maps.plan import FloorPlan

SAMPLES = Path(__file__).parents[3] / "shared" / "maps"
pytestmark = [
    pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample maps are not beside the checkout"),
    pytest.mark.filterwarnings("error"),
]


def test_ros_samples_have_their_known_free_area(load):
    rows = list(csv.DictReader((SAMPLES / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    measured = {row["file"]: load(SAMPLES / row["file"]).free_m2 for row in rows}
    assert measured == pytest.approx({row["file"]: float(row["free_m2"]) for row in rows}, abs=0.006)


def test_every_sample_loads_once_and_is_flown_in_its_largest_region():
    plans = load_maps([SAMPLES], resolution_m=0.0375)
    files = [path for kind in ("ros/*/*.yaml", "floorplans/*", "**/*.map") for path in SAMPLES.glob(kind)]
    assert len({plan.name for plan in plans}) == len(plans) == len(files)
    for plan in plans:
        assert np.array_equal(plan.region, FloorPlan.from_free("", plan.free).region), plan.name
