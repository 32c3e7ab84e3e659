from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor, VecNormalize

import coverdrone
from coverdrone import InputError, sb3_pilot
from coverdrone.envs import sb3_vec_env
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import fly, start
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps

FEW = {"maps": "validation-lab:4", "episodes": 2, "budget": 300}


@pytest.mark.parametrize("id", ["coverdrone:Lab-v0", "coverdrone:LabGrid-v0"])
def test_it_agrees_with_dummy_vec_env(id):
    options = {"budget": 25, "episodes": {"stop_coverage": 0.008}}
    ours, theirs = sb3_vec_env(id, 3, seed=5, **options), DummyVecEnv([lambda: gym.make(id, **options)] * 3)
    theirs.seed(5)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    limits, returns = set(), np.zeros(3)
    for actions in np.random.default_rng(0).integers(8, size=(200, 3)):
        (*results, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(results, expected)
        np.testing.assert_equal(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        returns += results[1]
        for i in np.flatnonzero(results[2]):
            for key in "terminal_observation", "TimeLimit.truncated", "coverage":
                assert data_equivalence(infos[i][key], expected_infos[i][key], exact=True)
            assert infos[i]["episode"]["r"] == returns[i]
            returns[i] = 0
            limits.add(infos[i]["TimeLimit.truncated"])
    assert limits == {True, False}


def test_ppo_learns_and_its_saved_model_is_scored_analysed_and_shown(cli):
    env = VecNormalize(sb3_vec_env("coverdrone:Lab-v0", 64, seed=0, budget=300), norm_obs=False)
    model = PPO("MlpPolicy", env, n_steps=32, batch_size=512, n_epochs=3, learning_rate=3e-3, gamma=0.95, seed=0)
    (before,) = coverdrone.evaluate(sb3_pilot(model), **FEW)
    model.learn(80_000).save("ppo")
    pilot = sb3_pilot(PPO.load("ppo"))
    (after,) = coverdrone.evaluate(pilot, **FEW)
    assert after["coverage"]["300"] > 3 * before["coverage"]["300"]

    Path("trained.py").write_text(
        "import coverdrone, stable_baselines3\npilot = coverdrone.sb3_pilot(stable_baselines3.PPO.load('ppo'))"
    )
    (printed,) = cli("eval", "trained:pilot", "--maps", FEW["maps"], "--episodes", 2, "--budget", 300, "--json")
    assert printed == after | {"pilot": "trained:pilot"}
    report = coverdrone.analyze("channels", pilot, maps="validation-lab:2", episodes=2, budget=30).to_json()
    assert {row["channel"] for row in report["sensitivity"]} >= {"patch", "sweep_new"}
    assert coverdrone.show(pilot, budget=20, out="ppo.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("algorithm", "policy", "id"), [(PPO, "MultiInputPolicy", "LabGrid-v0"), (DQN, "MlpPolicy", "Lab-v0")]
)
def test_a_wrapped_model_takes_the_actions_that_it_takes_in_gymnasium(algorithm, policy, id):
    plan = validation_maps("lab", 1)[0]
    env = gym.make(f"coverdrone:{id}", maps=plan)
    model = algorithm(policy, env, seed=3, **({"buffer_size": 9} if algorithm is DQN else {}))
    for parameter in model.policy.parameters():
        parameter.data.normal_(0, 0.4)
    pilot, trial = sb3_pilot(model, deterministic=True), Trial([plan], 1, [Budget(40)])
    env.reset(seed=0)
    env.unwrapped.arena.task.world.streams[:] = start(pilot, trial, [(0, 0)]).episodes["start_stream"]
    env.unwrapped.arena.task.episodes["plan"] = 0
    seen = env.reset()[0]
    for action in next(fly(pilot, trial)).log["action"]:
        assert model.predict(seen, deterministic=True)[0] == action
        seen = env.step(action)[0]


def test_a_model_is_matched_to_its_environment(tmp_path):
    PPO("MlpPolicy", sb3_vec_env("coverdrone:Flight-v0", maps="homes/home-a")).save(tmp_path / "flight")
    (flown,) = coverdrone.evaluate(sb3_pilot(PPO.load(tmp_path / "flight")), episodes=1, budget="20s")
    assert (flown["flights"], flown["crashes"]) == (5, 0)
    PPO("MlpPolicy", sb3_vec_env("coverdrone:Lab-v0", recipe="default", maps="lab")).save(tmp_path / "legs")
    model = PPO.load(tmp_path / "legs")
    with pytest.raises(InputError, match="pass the id and the options"):
        sb3_pilot(model)
    assert sb3_pilot(model, "coverdrone:Lab-v0", recipe="default").settings.lookahead.width == 0
    with pytest.raises(InputError, match="sb3_pilot"):
        coverdrone.evaluate(model)


class Mirrored(gym.ActionWrapper):
    def action(self, action):
        return 7 - action


class Halved(gym.ObservationWrapper):
    def observation(self, observation):
        return observation / 2


class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


def lab():
    return gym.make("coverdrone:Lab-v0", maps="validation-lab:1")


def test_wrappers_that_the_pilot_would_lack_are_refused_by_name():
    for env, name in [
        (Doubled(Mirrored(lab())), "Mirrored,"),
        (DummyVecEnv([lab, lambda: Halved(lab())]), "Halved,"),
        (VecMonitor(VecFrameStack(DummyVecEnv([lab]), 1)), "VecFrameStack,"),
        (VecNormalize(VecNormalize(DummyVecEnv([lab]))), "a second VecNormalize"),
    ]:
        for arguments in (), ("coverdrone:Lab-v0",):
            with pytest.raises(InputError, match=f"cannot reproduce {name}"):
                sb3_pilot(PPO("MlpPolicy", env), *arguments)
    harmless = gym.wrappers.TimeLimit(gym.wrappers.ClipReward(Doubled(gym.Wrapper(lab())), 0, 1), 9)
    assert sb3_pilot(PPO("MlpPolicy", harmless), ignore_wrappers=[gym.Wrapper]).name == "PPO"


@pytest.mark.parametrize(
    ("id", "policy"), [("Lab-v0", "MlpPolicy"), ("LabGrid-v0", "MultiInputPolicy"), ("Flight-v0", "MlpPolicy")]
)
def test_a_saved_model_that_saw_normalised_observations_needs_its_normalizer(id, policy, tmp_path):
    def saved(env):
        PPO(policy, env, n_steps=16, batch_size=128, n_epochs=1, seed=0).learn(1).save(tmp_path / "model")
        return PPO.load(tmp_path / "model")

    env = sb3_vec_env(id, 8, maps="validation-homes:1" if id == "Flight-v0" else "validation-lab:1")
    assert sb3_pilot(saved(VecNormalize(env, norm_obs=False))).name == "PPO"
    normalizer = VecNormalize(env, norm_obs_keys=["distances"] if id == "LabGrid-v0" else None)
    model = saved(normalizer)
    with pytest.raises(InputError, match="a VecNormalize or another wrapper had changed"):
        sb3_pilot(model)
    assert sb3_pilot(model, normalizer=normalizer).name == "PPO"


def test_a_saved_model_that_saw_scaled_features_is_refused(tmp_path):
    PPO("MlpPolicy", Halved(lab()), n_steps=8, batch_size=8, n_epochs=1).learn(1).save(tmp_path / "model")
    with pytest.raises(InputError, match="a wrapper had changed"):
        sb3_pilot(PPO.load(tmp_path / "model"))
