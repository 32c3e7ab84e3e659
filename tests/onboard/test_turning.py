import numpy as np
import pytest

from coverdrone import load_pilot
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import start
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps
from tests.onboard.plain_map import missions
from tests.support import box


def headings_deg(drone=None, **settings):
    """On each tick of 30 s in an empty room."""
    pilot = load_pilot("frontier", "flight", drone=drone, settings={f"drone.{k}": v for k, v in settings.items()})
    task = start(pilot, Trial([box(80, 80)], 1, [Budget.parse("30s")], drone=pilot.settings.drone), [(0, 0)])
    decide = pilot.take_control(task.computer, [0])
    while not task.episodes["ended"][0]:
        task.step(decide(np.arange(1)))
    assert task.world.bodies["flown_m"][0] > 2
    return np.unwrap(task.state.trails[0, :300]["heading_deg"], period=360)


def test_a_drone_that_sees_all_round_does_not_turn():
    assert np.ptp(headings_deg("lidar")) < 0.01


@pytest.mark.parametrize(("sensors", "speed_mps"), [(6, 0.3), (10, 0.5), (12, 0.5)])
def test_a_ring_spins_just_fast_enough_to_sweep_its_gaps(sensors, speed_mps):
    angles_deg = np.linspace(0, 360, sensors, endpoint=False).tolist()
    spin_dps = 10 * np.median(
        abs(np.diff(headings_deg(tof_angles_deg=angles_deg, speed_mps=speed_mps, has_luna=False)))
    )
    unwatched_m = speed_mps * (360 / sensors - 25) / spin_dps
    assert 0.15 < unwatched_m < 0.22


def test_a_camera_faces_its_course_on_every_flight():
    outcomes = missions(validation_maps("homes", 4), drone="camera").outcomes
    assert not outcomes["crashed"].any()
    assert (outcomes["moving_ticks"] > 300).all()
    assert (outcomes["on_course_ticks"] > 0.9 * outcomes["moving_ticks"]).all()
