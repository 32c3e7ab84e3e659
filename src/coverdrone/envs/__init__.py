"""Thin adapters from the batched task to Gymnasium, Stable-Baselines3 and PettingZoo."""

from typing import Any

from coverdrone.core.extras import require_extra
from coverdrone.envs.games import game_named
from coverdrone.envs.sb3_model import sb3_pilot

__all__ = ["sb3_pilot", "sb3_vec_env", "team_env"]


def sb3_vec_env(id: str, num_envs: int = 1, *, seed: int | None = None, **options: Any) -> Any:
    """The batched simulator as a Stable-Baselines3 `VecEnv`. `options` are those of `gymnasium.make`."""
    require_extra("sb3", "sb3_vec_env")
    from coverdrone.envs.sb3_env import Sb3VecEnv

    env = Sb3VecEnv(id, num_envs, options)
    env.seed(seed)
    return env


def team_env(id: str, drones: int = 2, *, render_mode: str | None = None, **options: Any) -> Any:
    """Drones that share a floor, as a PettingZoo `ParallelEnv`. `options` are those of `gymnasium.make`."""
    require_extra("team", "team_env")
    from coverdrone.envs.team import TeamEnv

    return TeamEnv(game_named(id), drones, render_mode, options)
