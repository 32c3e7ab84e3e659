from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def narrow_door(tmp_path):
    """Rooms of 12 and 6 m², joined by a gap of 0.5 m."""
    blocked = np.pad(np.zeros((30, 61), bool), 1, constant_values=True)
    blocked[:14, 41] = blocked[19:, 41] = True
    np.save(tmp_path / "flat.npy", blocked)
    return tmp_path / "flat.npy"


def test_floor_behind_a_door_too_narrow_does_not_count_and_is_shown(cli, narrow_door):
    facts = cli("map", narrow_door, "--out", "flat.png", "--json")
    assert facts["reachable_m2"] == 18.05
    assert facts["coverable_m2"] == pytest.approx(12.2, abs=0.2)  # a little is seen through the door
    pixels = np.asarray(Image.open("flat.png").convert("RGB"))
    counted, uncounted = (np.all(pixels == colour, axis=2).sum() for colour in ((207, 229, 247), (201, 80, 138)))
    assert counted / (counted + uncounted) == pytest.approx(facts["coverable_m2"] / 18.05, abs=0.01)
    printed = cli("map", narrow_door)
    assert f"{facts['coverable_m2']:.2f} m² of 18.05 m²" in printed
    assert printed.splitlines()[-2] == "█" + " " * 40 + "█" + "▒" * 20 + "█"


def test_a_smaller_drone_covers_more(cli, narrow_door):
    Path("small.toml").write_text("radius_m = 0.1")
    assert cli("map", narrow_door, "--drone", "small.toml", "--json")["coverable_m2"] == 18.05


def test_a_plan_too_tight_to_fly_is_still_described(cli):
    np.save("duct.npy", np.zeros((4, 50), bool))
    facts = cli("map", "duct.npy", "--json")
    assert (facts["reachable_m2"], facts["coverable_m2"]) == (2, 0)
    assert "clearance" in facts["notes"][0]
