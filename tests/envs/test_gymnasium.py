import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from coverdrone import InputError
from coverdrone.envs.vector import CoverVectorEnv
from tests.support import box, plain_twin

IDS = ["coverdrone:Lab-v0", "coverdrone:LabGrid-v0", "coverdrone:Flight-v0"]
EVERYTHING = {
    "control": "velocity",
    "extras": ["ranges", "pose", "map"],
    "ego_maps": {"scales": 2},
    "maps": box(30, 40),
}


@pytest.mark.parametrize(("id", "options"), [*((id, {}) for id in IDS), ("coverdrone:Field-v0", EVERYTHING)])
def test_check_env_passes_with_no_warning(id, options):
    with warnings.catch_warnings(action="error"):
        check_env(gym.make(id, render_mode="rgb_array", **options).unwrapped)


def assert_same_infos(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key in (key for key in theirs if not key.startswith("_")):
        present = theirs[f"_{key}"]
        np.testing.assert_array_equal(ours[f"_{key}"], present)
        if key == "final_info":
            assert_same_infos(ours[key], theirs[key])
        elif key == "final_obs":
            assert data_equivalence(list(ours[key]), list(theirs[key]), exact=True)
        else:
            np.testing.assert_array_equal(ours[key][present], theirs[key][present])


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("id", [*IDS, "coverdrone:Field-v0"])
def test_the_native_batch_agrees_with_sync_vector_env(id, mode):
    options = {"budget": 70, "max_episode_steps": 30, "episodes": {"stop_coverage": 0.008 if "Lab" in id else 0.1}}
    options |= EVERYTHING if "Field" in id else {}
    ours = gym.make_vec(id, 5, autoreset_mode=mode, **options)
    theirs = gym.make_vec(id, 5, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert isinstance(ours, CoverVectorEnv)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    ours.action_space.seed(0)
    endings = np.zeros(2, int)

    def both(call):
        (*results, infos), (*expected, expected_infos) = call(ours), call(theirs)
        assert data_equivalence(results, expected, exact=True)
        assert results[0] in ours.observation_space
        assert_same_infos(infos, expected_infos)
        return results

    for seed in 7, None:
        both(lambda env, seed=seed: env.reset(seed=seed))
        for actions in (ours.action_space.sample() for _ in range(100)):
            _, _, terminated, truncated = both(lambda env, actions=actions: env.step(actions))
            endings += terminated.sum(), truncated.sum()
            if mode == AutoresetMode.DISABLED and (ended := terminated | truncated).any():
                both(lambda env, ended=ended: env.reset(options={"reset_mask": ended}))
    assert endings.all()


def test_lab_grid_is_the_original_game():
    env = gym.make("coverdrone:LabGrid-v0", maps="lab/mixed-b", budget=400)
    env.reset(seed=1)
    plain, truncated = plain_twin(env.unwrapped.arena.task), False
    for action in np.random.default_rng(0).integers(8, size=400):
        assert not truncated
        (seen, reward, _, truncated, info), (expected, plain_reward, *_) = env.step(action), plain.step(action)
        np.testing.assert_array_equal(seen["visited"], 255 * expected["visited"])
        for key in "distances", "servo_angle":
            np.testing.assert_allclose(seen[key], expected[key], atol=1e-6)
        assert reward == plain_reward == info["new_cell"] - info["bump"]
        assert info["boundary"] == info["outline"]
        assert info["coverage"] == pytest.approx(plain.visited_cells / plain.free_cells)
    assert truncated


def test_a_masked_move_would_bump_and_masks_can_be_sampled():
    env, masked = gym.make("coverdrone:Lab-v0", maps=box(3, 40)), 0
    _, info = env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(200):
        mask, action = info["action_mask"], env.action_space.sample()
        assert mask[env.action_space.sample(mask)]
        np.testing.assert_array_equal(mask, env.unwrapped.action_masks())
        _, _, terminated, _, info = env.step(action)
        if not mask[action]:
            masked += 1
            assert (info["bump"], info["new_cell"]) == (1, 0)
        info = env.reset()[1] if terminated else info
    assert masked > 10


def test_keyword_arguments_change_the_game(tmp_path):
    env = gym.make("coverdrone:Lab-v0", maps=box(1, 9), reward={"new_cell": 0, "bump": -3}, **{"lab.turn_deg": 90})
    env.reset(seed=0)
    assert sorted(env.step(action)[1] for action in range(4))[:2] == [-3, -3]
    assert env.observation_space.shape == (136 - 4 * 20,)
    assert gym.make("coverdrone:Lab-v0", recipe="default", maps="lab").action_space.n == 29
    (tmp_path / "slow.toml").write_text("speed_mps = 0.25")
    flight = gym.make("coverdrone:Flight-v0", drone=tmp_path / "slow.toml", fault="dark:all", decision_ticks=7)
    flight.reset(seed=0)
    assert flight.step(24)[4]["ticks"] == 7
    assert flight.unwrapped.arena.task.world.spec[["speed_mps", "fault"]].tolist() == [(0.25, 1)]


@pytest.mark.parametrize(
    ("id", "options", "cause"),
    [
        ("Lab-v0", {"rewards": {"bump": 0}}, "rewards.bump: no such setting"),
        ("Lab-v0", {"ppo": {"gamma": 0.5}}, "not of an environment"),
        ("Lab-v0", {"budget": 0}, "episodes.ticks"),
        ("Lab-v0", {"fault": "drift"}, "is for flights"),
        ("Lab-v0", {"recipe": "flight"}, "for the flight rules"),
        ("Lab-v0", {"extras": ["truth"]}, "no extra 'truth'"),
        ("Lab-v0", {"control": "velocity"}, "control: no such setting"),
        ("Lab-v0", {"maps": []}, "at least one map"),
        ("Lab-v0", {"maps": np.ones((4, 4), bool)}, "FloorPlan.from_free"),
        ("LabGrid-v0", {"maps": "homes"}, "larger than the 64×64"),
        ("Flight-v0", {"maps": box(4, 4)}, "clearance"),
    ],
)
def test_bad_keyword_arguments_are_refused_by_their_cause(id, options, cause):
    with pytest.raises(InputError, match=cause):
        gym.make(f"coverdrone:{id}", **options)


@pytest.mark.parametrize("id", IDS)
def test_a_frame_shows_the_floor_filling_up(id):
    env = gym.make_vec(id, 2, render_mode="rgb_array", maps=box(30, 60))
    env.reset(seed=0)
    first, _ = env.render()
    for actions in np.random.default_rng(0).integers(8, size=(60, 2)):
        *_, infos = env.step(actions)
    last, _ = env.render()
    assert first.shape == last.shape == (384, 384, 3)
    bare, covered = ((last == colour).all(axis=-1).sum() for colour in [(255, 255, 255), (143, 211, 195)])
    assert covered / (bare + covered) == pytest.approx(infos["coverage"][0], abs=0.02)
    assert (first == 255).all(axis=-1).sum() > bare


def test_a_copy_of_an_environment_goes_on_as_the_original_does():
    env = gym.make("coverdrone:Lab-v0")
    env.reset(seed=0)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env
    steps = [[twin.step(action) for action in (7, 4, 7, 2)] for twin in twins]
    assert data_equivalence(steps, steps[-1:] * 3, exact=True)


def test_either_order_of_imports_finds_the_ids_and_workers_can_fork():
    script = """
import coverdrone, gymnasium, sys
gymnasium.make_vec("coverdrone:Lab-v0", 4).reset(seed=0)
env = gymnasium.make_vec("coverdrone:Lab-v0", 2, "async")
env.reset(seed=0)
print(env.step([7, 7])[0].shape, "torch" in sys.modules)
env.close()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=200, check=True)
    assert result.stdout == "(2, 136) False\n"
