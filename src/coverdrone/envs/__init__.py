"""Thin adapters from the batched task to Gymnasium and Stable-Baselines3."""

from typing import Any

from coverdrone.core.extras import require_extra
from coverdrone.envs.sb3_model import sb3_pilot

__all__ = ["sb3_pilot", "sb3_vec_env"]


def sb3_vec_env(id: str, num_envs: int = 1, *, seed: int | None = None, **options: Any) -> Any:
    """The batched simulator as a Stable-Baselines3 `VecEnv`. `options` are those of `gymnasium.make`."""
    require_extra("sb3", "sb3_vec_env")
    from coverdrone.envs.sb3_env import Sb3VecEnv

    env = Sb3VecEnv(id, num_envs, options)
    env.seed(seed)
    return env
