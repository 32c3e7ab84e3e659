"""A model is scored through its wrappers just as it acts behind them in Gymnasium."""

import gc
import weakref
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, NormalizeObservation, TransformAction
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import coverdrone
from coverdrone import InputError, sb3_pilot
from coverdrone.envs import sb3_vec_env
from coverdrone.envs.sb3_policy import Sb3Policy
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import fly, start
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import validation_maps
from tests.support import box, plain_twin, reading_of

PLAN = validation_maps("lab", 1)[0]


class Strides(gym.Wrapper):
    """Repeats one of the first six actions up to four times, while that pays."""

    def __init__(self, env):
        super().__init__(env)
        self.action_space = gym.spaces.MultiDiscrete([6, 4])

    def step(self, action):
        total = 0
        for _ in range(1 + action[1]):
            seen, reward, terminated, truncated, info = self.env.step(action[0])
            total += reward
            if info["bump"] or (action[0] < 2 and reward <= 0) or terminated or truncated:
                break
        return seen, total, terminated, truncated, info


def stacked_strides(env):
    return FlattenObservation(FrameStackObservation(Strides(env), 3))


def scrambled(model):
    for parameter in model.policy.parameters():
        parameter.data.normal_(0, 0.4)
    return model


def gymnasium_twin(pilot, trial, env):
    """Give the environment the trial's first start at its next reset."""
    env.reset(seed=0)
    task = env.unwrapped.arena.task
    task.world.streams[:], task.episodes["plan"] = start(pilot, trial, [(0, 0)]).episodes["start_stream"], 0
    return task


@pytest.mark.parametrize(
    ("wrap", "on_vec_env"), [(stacked_strides, False), (lambda env: VecFrameStack(env, 3), True)], ids=["gym", "vec"]
)
def test_it_flies_the_path_that_it_flies_behind_the_same_wrappers_in_gymnasium(wrap, on_vec_env, tmp_path):
    base = gym.make("coverdrone:Lab-v0", maps=PLAN, budget=120)
    model = PPO("MlpPolicy", wrap(DummyVecEnv([lambda: base]) if on_vec_env else base), seed=1)
    model.env.reset()  # which uses up that seed
    model.save(tmp_path / "model")
    pilot = sb3_pilot(PPO.load(tmp_path / "model"), wrap=wrap, deterministic=True)
    trial = Trial([PLAN], 3, [Budget(120)])
    gymnasium_twin(pilot, trial, base)
    actions, step = [], base.step
    base.step = lambda action: actions.append(int(action)) or step(action)
    seen, ended, decisions = model.env.reset(), False, 0
    while not ended:
        seen, _, ended, _ = model.env.step(model.predict(seen, deterministic=True)[0])
        decisions += 1
    assert len(set(actions)) > 2
    assert (decisions == 120) == on_vec_env
    assert next(fly(pilot, trial)).log["action"].tolist() == actions


def test_it_flies_from_readings_alone_as_it_is_scored_and_leaves_nothing_behind():
    model = scrambled(PPO("MlpPolicy", stacked_strides(gym.make("coverdrone:Lab-v0", maps=PLAN)), seed=1))
    pilot, trial = sb3_pilot(model, wrap=stacked_strides), Trial([PLAN], 3, [Budget(80)])
    plain = plain_twin(start(pilot, trial, [(0, 1)]))
    pilot.reset(seed=trial.pilot_seed(1))
    for action in list(fly(pilot, trial))[1].log["action"]:
        assert pilot.act(reading_of(plain)) == action
        plain.step(action)
    computer = weakref.ref(pilot.computer)
    pilot.reset()
    gc.collect()
    assert computer() is None


def test_a_users_parts_run_under_the_wrappers():
    parts = [Path(__file__).parents[2] / "examples/parts" / name for name in ("moves.py", "surroundings.py")]
    base = gym.make("coverdrone:Lab-v0", maps=PLAN, budget=60, parts=parts)
    model = PPO("MlpPolicy", FrameStackObservation(base, 2), seed=0)
    model.env.reset()
    model.policy.action_net.bias.data[8:] += 0.01
    pilot = sb3_pilot(model, wrap=lambda env: FrameStackObservation(env, 2), deterministic=True)
    trial = Trial([PLAN], 1, [Budget(60)])
    gymnasium_twin(pilot, trial, base)
    seen, ended, chosen = model.env.reset(), False, set()
    while not ended:
        seen, _, ended, (info,) = model.env.step(action := model.predict(seen, deterministic=True)[0])
        chosen.add(int(action[0]))
    assert max(chosen) >= 8
    assert next(fly(pilot, trial)).coverage[-1] == pytest.approx(info["coverage"])


def test_sac_flies_the_velocities_that_it_flies_in_gymnasium(tmp_path):
    options = {"control": "velocity", "extras": ["ranges"], "maps": box(30, 40)}
    env = gym.make("coverdrone:Field-v0", **options)
    scrambled(SAC("MultiInputPolicy", env, buffer_size=9, policy_kwargs={"net_arch": [8]}, seed=0)).save(tmp_path / "m")
    model = SAC.load(tmp_path / "m")
    pilot = sb3_pilot(model, "coverdrone:Field-v0", deterministic=True, **options)
    trial = Trial([box(30, 40)], 1, [Budget(100)], drone=pilot.settings.drone, effects=pilot.settings.effects)
    task, seen = gymnasium_twin(pilot, trial, env), env.reset()[0]
    for _ in range(25):
        seen = env.step(model.predict(seen, deterministic=True)[0])[0]
    assert next(fly(pilot, trial)).log["moves"].sum() == int(1000 * task.world.bodies["flown_m"][0]) > 500


@pytest.mark.parametrize(
    ("algorithm", "space"),
    [
        (PPO, gym.spaces.Discrete(3)),
        (PPO, gym.spaces.MultiDiscrete([2, 5])),
        (PPO, gym.spaces.MultiBinary(3)),
        (PPO, gym.spaces.Box(-1, 1, (2,))),
        (SAC, gym.spaces.Box(2, 6, (2,))),
    ],
)
def test_actions_are_drawn_as_the_model_itself_draws_them(algorithm, space):
    env = TransformAction(gym.make("coverdrone:Lab-v0", maps=PLAN), lambda action: 0, space)
    extra = {"buffer_size": 9} if algorithm is SAC else {}
    model = scrambled(algorithm("MlpPolicy", env, policy_kwargs={"net_arch": [2]}, seed=0, **extra))
    seen = np.tile(env.reset(seed=0)[0] / 20, (4000, 1))
    ours = Sb3Policy(model, False, None).choose(seen, None, [np.random.default_rng(0)] * len(seen))
    theirs = model.predict(seen)[0]
    assert ours[0] in space
    for statistic in np.mean, np.std:
        np.testing.assert_allclose(statistic(ours, axis=0), statistic(theirs, axis=0), atol=0.1 * theirs.std())


def test_a_normaliser_among_the_wrappers_keeps_what_it_learned(tmp_path):
    def wrap(env):
        return VecFrameStack(VecNormalize(env), 2)

    env = wrap(sb3_vec_env("coverdrone:Lab-v0", 4, maps=PLAN))
    model = scrambled(PPO("MlpPolicy", env, n_steps=16, batch_size=64, n_epochs=1, seed=0).learn(1))
    model.save(tmp_path / "model")
    env.venv.save(tmp_path / "statistics")
    saved, means = PPO.load(tmp_path / "model"), env.venv.obs_rms.mean.copy()
    pilots = [
        sb3_pilot(model, wrap=wrap),
        sb3_pilot(saved, wrap=wrap, normalizer=env.venv),
        sb3_pilot(saved, wrap=lambda env: VecFrameStack(VecNormalize.load(tmp_path / "statistics", env), 2)),
    ]
    logs = [next(fly(pilot, Trial([PLAN], 1, [Budget(40)]))).log.tolist() for pilot in pilots]
    assert logs[0] == logs[1] == logs[2]
    np.testing.assert_array_equal(env.venv.obs_rms.mean, means)
    with pytest.raises(InputError, match="VecNormalize that has no statistics"):
        sb3_pilot(saved, wrap=wrap)
    with pytest.raises(InputError, match="trained behind a VecNormalize"):
        sb3_pilot(saved, wrap=lambda env: VecFrameStack(env, 2))


class ShowsCoverage(gym.Wrapper):
    def step(self, action):
        seen, *rest, info = self.env.step(action)
        return seen + info["coverage"], *rest, info


class MindsCoverage(gym.Wrapper):
    def step(self, action):
        result = self.env.step(action)
        return self.env.step(action) if 2 * result[4]["coverage"] < 1 else result


class Peeks(gym.Wrapper):
    def step(self, action):
        return self.env.step(int(self.unwrapped.arena.task.world.bodies["x"][0]) % 8)


class Idles(gym.Wrapper):
    def step(self, action):
        return self.env.reset()[0], 0, False, False, {}


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (ShowsCoverage, "show it a nan"),
        (MindsCoverage, r"decides by a reward or an info.*test_wrapped.py, line \d+"),
        (Peeks, r"no attribute 'arena' \(.*test_wrapped.py, line \d+"),
        (Idles, "without flying any"),
        (NormalizeObservation, "has no statistics"),
        (lambda env: gym.make("coverdrone:Lab-v0", maps=PLAN), "make no other"),
    ],
)
def test_a_wrapper_that_a_drone_could_not_run_is_refused(wrap, cause):
    model = PPO("MlpPolicy", wrap(gym.make("coverdrone:Lab-v0", maps=PLAN)), policy_kwargs={"net_arch": []})
    with pytest.raises(InputError, match=cause):
        coverdrone.evaluate(sb3_pilot(model, wrap=wrap), maps=PLAN, episodes=1, budget=5)


def test_other_wrappers_than_the_models_own_are_refused():
    model = PPO("MlpPolicy", Peeks(gym.make("coverdrone:Lab-v0", maps=PLAN)))
    for wrap, cause in [
        (lambda env: env, "cannot reproduce Peeks"),
        (lambda env: Idles(Peeks(env)), "wrap adds Idles"),
        (stacked_strides, "spaces are not"),
        (lambda env: None, "must return"),
    ]:
        with pytest.raises(InputError, match=cause):
            sb3_pilot(model, wrap=wrap)
