"""The batched simulator behind Stable-Baselines3's `VecEnv` interface."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvObs, VecEnvStepReturn

from coverdrone.envs.games import game_named
from coverdrone.envs.vector import CoverVectorEnv


class Sb3VecEnv(VecEnv):
    """Only the step that ends an episode has an info: `episode`, `coverage` and what bootstrapping needs."""

    def __init__(self, id: str, num_envs: int, options: dict[str, Any]) -> None:
        self.env = CoverVectorEnv(game_named(id), num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, np.int64)
        super().__init__(num_envs, self.env.single_observation_space, self.env.single_action_space)

    def reset(self) -> VecEnvObs:
        observations: VecEnvObs = self.env.reset(seed=self._seeds)[0]
        self._reset_seeds()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, batch_infos = self.env.step(self._actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        self._returns += rewards
        self._lengths += 1
        for i in np.flatnonzero(ended):
            infos[i] = {
                "terminal_observation": batch_infos["final_obs"][i],
                "TimeLimit.truncated": not terminated[i],
                "episode": {"r": float(self._returns[i]), "l": int(self._lengths[i])},
                "coverage": float(batch_infos["final_info"]["coverage"][i]),
            }
            self._returns[i] = self._lengths[i] = 0
        return observations, rewards.astype(np.float32), ended, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """For `action_masks`, `own_map` and `render`, which have a row for each environment."""
        rows = getattr(self.env, method_name)(*args, **kwargs)
        return [None if rows is None else rows[i] for i in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        return self.env_method("render")

    def close(self) -> None:
        self.env.close()
