"""Fly a Stable-Baselines3 model through wrappers, with a stack of them for each drone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.wrappers import NormalizeObservation
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from coverdrone.core.errors import InputError
from coverdrone.core.random import PILOT
from coverdrone.envs.games import Game
from coverdrone.envs.relay import NOT_KNOWN, Question, Relay, begin_flight
from coverdrone.envs.sb3_policy import Sb3Policy
from coverdrone.envs.spaces import Actions, Observer
from coverdrone.onboard.rules import AnyComputer, AnySettings, build_computer
from coverdrone.pilots.pilot import Decide
from coverdrone.pilots.policy import TrainedPilot
from coverdrone.pilots.user_code import blaming

_MOST_IDLE_DECISIONS = 1000  # in a row that fly nothing, past which the wrappers are taken to be stuck


@dataclass(frozen=True)
class Stack:
    """What stood between a model and the game. `normalizer` is the `VecNormalize` that it trained behind, if any."""

    game: Game
    wrap: Callable[[Any], Any]
    normalizer: Any

    @cached_property
    def _interface(self) -> tuple[Observer, Actions]:
        return Observer(self.game.config, self.game.extras), Actions(self.game.config)

    @cached_property
    def example(self) -> Any:
        """For its spaces and its layers."""
        return self.build(build_computer(self.game.config, 1), 0)

    def build(self, computer: AnyComputer, i: int) -> Any:
        """A `VecEnv` for drone `i` alone."""
        relay = Relay(self.game, *self._interface, computer, i)
        with blaming("wrap"):
            try:
                env = self.wrap(relay)
            except AttributeError as error:
                if error.name != "num_envs":  # the first thing that a wrapper of a `VecEnv` asks for
                    raise
                env = self.wrap(DummyVecEnv([lambda: relay]))
        if not hasattr(env, "unwrapped"):
            raise InputError(f"wrap must return the environment that it is given, wrapped, and not {env!r}")
        env = BaseAlgorithm._wrap_env(env, monitor_wrapper=False)  # as the model did
        if [each.unwrapped for each in getattr(env.unwrapped, "envs", ())] != [relay]:
            raise InputError("wrap must wrap the one environment that it is given, in this process, and make no other")
        self._freeze_statistics(env)
        return env

    def _freeze_statistics(self, env: Any) -> None:
        """A normaliser that began afresh, or went on learning, would show the model other numbers than in training."""
        layer = env
        while layer is not None:
            inner = vars(layer)
            if isinstance(layer, VecNormalize):
                layer.training = layer.norm_reward = False
                if layer.norm_obs:
                    layer.obs_rms = getattr(self.normalizer, "obs_rms", layer.obs_rms)
                    _require_learned(layer, "pass the one that the model trained behind as normalizer=")
            elif isinstance(layer, NormalizeObservation):
                layer.update_running_mean = False
                _require_learned(layer, "give it the obs_rms that it ended its training with")
            layer = inner.get("venv") or inner.get("env") or inner.get("envs", [None])[0]


def _require_learned(layer: Any, remedy: str) -> None:
    moments = layer.obs_rms.values() if isinstance(layer.obs_rms, dict) else [layer.obs_rms]
    if any(each.count < 1 for each in moments):
        raise InputError(f"wrap makes a {type(layer).__name__} that has no statistics: {remedy}")


class WrappedPilot(TrainedPilot):
    """The drones' wrappers run one after another, and the model answers them all at once."""

    def __init__(self, name: str, settings: AnySettings, stack: Stack, policy: Sb3Policy) -> None:
        super().__init__(name, settings)
        self._stack = stack
        self._policy = policy

    def decider(self, computer: AnyComputer, seeds: Sequence[int]) -> Decide:
        envs = [self._stack.build(computer, i) for i in range(len(seeds))]
        rngs = [np.random.default_rng([PILOT, seed]) for seed in seeds]
        flights: list[Callable[..., Question | int]] = []
        options = np.zeros(len(seeds), np.int64)

        def decide(flying: NDArray[np.int64]) -> NDArray[np.int64]:
            if not flights:  # not sooner, since a greenlet belongs to the thread that made it
                flights.extend(map(begin_flight, envs, seeds))
            with blaming(self.name):
                messages = {i: flights[i]() for i in flying.tolist()}
                for _ in range(_MOST_IDLE_DECISIONS):
                    asked = {i: each.observation for i, each in messages.items() if isinstance(each, Question)}
                    if not asked:
                        options[list(messages)] = list(messages.values())
                        return options
                    seen = _joined(list(asked.values()))
                    masks = [envs[i].env_method("action_masks")[0] for i in asked if self._policy.takes_masks]
                    actions = self._policy.choose(seen, np.array(masks), [rngs[i] for i in asked])
                    messages |= {i: flights[i](action[None]) for i, action in zip(asked, actions, strict=True)}
            raise InputError(f"{self.name}: its wrappers took {_MOST_IDLE_DECISIONS:,} actions without flying any")

        return decide


def _joined(observations: list[Any]) -> Any:
    if isinstance(observations[0], dict):
        return {key: _joined([each[key] for each in observations]) for key in observations[0]}
    batch = np.concatenate(observations)
    if np.isnan(batch).any():
        raise InputError(f"its wrappers show it a nan. If that is a reward or an info, {NOT_KNOWN}")
    return batch
