import gymnasium as gym
import numpy as np
import pytest

from tests.support import box, plain_twin, reading_of, speckled

EXTRAS = ["ranges", "pose", "map"]


def test_the_lab_gives_the_true_ranges_and_pose_and_a_map_of_what_was_flown():
    plan = speckled(3)
    env = gym.make("coverdrone:Lab-v0", maps=plan, extras=EXTRAS, episodes={"stop_coverage": 1})
    env.reset(seed=1)
    plain = plain_twin(env.unwrapped.arena.task)
    for action in np.random.default_rng(0).integers(8, size=100):
        seen, visited = env.step(action)[0], plain.step(action)[0]["visited"][0] > 0
        true = reading_of(plain)
        np.testing.assert_allclose(seen["ranges"], np.minimum(true.ranges_m, [1.2] * 6 + [6.4]), atol=1e-5)
        expected = true.x_m, true.y_m, true.heading_deg, true.servo_deg, true.heading_deg
        np.testing.assert_allclose(seen["pose"], expected, atol=1e-5)
    flown = np.argwhere(visited)
    np.testing.assert_array_equal(np.argwhere(seen["map"][0]) - 32 + [int(plain.y), int(plain.x)], flown)
    own = env.unwrapped.own_map()
    corner = np.round(np.flip(own.origin_m) * 10).astype(int)
    np.testing.assert_array_equal(np.argwhere(own.covered) + corner, flown)
    assert plan.free[tuple((np.argwhere(own.free) + corner).T)].all()
    assert [np.count_nonzero(layer) for layer in seen["map"]] == [layer.sum() for layer in own[1:]]


def test_in_flight_they_are_the_readings_and_the_estimate_and_never_the_truth():
    env = gym.make("coverdrone:Field-v0", maps=box(20, 25), extras=EXTRAS, fault="dark:tof2")
    env.reset(seed=0)
    task = env.unwrapped.arena.task
    for _ in range(30):
        seen = env.step(24)[0]
        assert seen in env.observation_space
    assert seen["ranges"][2] == -1
    np.testing.assert_allclose(seen["pose"][:3], task.computer.pose, atol=1e-4)
    assert seen["map"][[0, 2], 32, 32].all()
    assert 0.5 < np.count_nonzero(seen["map"][0]) / task.world.sites["visited"][0] < 1.5


def test_a_feature_is_what_its_name_says():
    env = gym.make("coverdrone:Lab-v0", maps=box(1, 30), lab={"turn_deg": 90})
    seen, _ = env.reset(seed=0)
    while env.unwrapped.arena.task.world.bodies["heading_deg"][0] != 0:
        seen = env.step(4)[0]
    for action in 2, 3, 7:  # it bumps to its left and right, and sweeps to the east end
        seen = env.step(action)[0]
    named = dict(zip(env.unwrapped.feature_names, seen, strict=True))
    assert [named[f"patch[{place}]"] for place in ("1,0", "0,0", "-1,0")] == [-1, 0, 0]
    assert named["sweep_length[0]"] == 0 < named["sweep_length[180]"]
    assert named["squareness[is_square]"] == 1


@pytest.mark.parametrize(
    ("id", "options"), [("Flight-v0", {}), ("Lab-v0", {"recipe": "default+ego-maps"}), ("Lab-v0", {"recipe": "lean"})]
)
def test_every_feature_has_a_name_of_its_own(id, options):
    env = gym.make_vec(f"coverdrone:{id}", 2, maps=box(20, 20), **options)
    seen = env.reset(seed=0)[0]
    features = seen.get("features", np.zeros((2, 0))) if isinstance(seen, dict) else seen
    assert len(set(env.feature_names)) == len(env.feature_names) == features.shape[1]
