"""One drone as a Gymnasium environment. docs/gymnasium.md has its contract."""

import operator
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from coverdrone.envs.arena import METADATA, Arena
from coverdrone.task.batch import RESET, REWARD, TERMINATED, TRUNCATED


class CoverEnv(gymnasium.Env[Any, Any]):
    metadata = METADATA

    def __init__(self, game: str, render_mode: str | None = None, **options: Any) -> None:
        self.arena, self.render_mode = Arena(game, 1, render_mode, options), render_mode
        self.observation_space, self.action_space = self.arena.observe.space, self.arena.action_space
        self._option, self._is_seeded = np.zeros(1, np.int64), False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or not self._is_seeded:
            self.arena.seed(0, self.np_random)
            self._is_seeded = True
        observation, *_, info = self._advance(RESET)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        options = self.arena.options
        try:
            option = options[range(len(options)).index(operator.index(action))]
        except (TypeError, ValueError):
            raise self.arena.bad_action(action) from None
        return self._advance(option)

    def _advance(self, option: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        arena, task, self._option[0] = self.arena, self.arena.task, option
        task.advance(self._option)
        onboard, outcome = task.computer.state, task.state.outcomes[0].tolist()
        info = {name: outcome[column] for name, column in arena.info_columns.items()}
        info["action_mask"] = onboard.masks[0].astype(np.int8)
        return (
            arena.observe(onboard.observations[0].copy()),
            outcome[REWARD],
            outcome[TERMINATED] > 0,
            outcome[TRUNCATED] > 0,
            info,
        )

    def action_masks(self) -> NDArray[np.bool_]:
        """True where an action is allowed."""
        return np.array(self.arena.task.computer.state.masks[0])

    def render(self) -> Any:
        return self.arena.picture(0) if self.render_mode else None
