"""One drone as a Gymnasium environment. docs/gymnasium.md has its contract."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from coverdrone.envs.arena import METADATA, Arena
from coverdrone.envs.extras import OwnMap, own_map
from coverdrone.envs.picture import picture
from coverdrone.task.batch import RESET


class CoverEnv(gymnasium.Env[Any, Any]):
    metadata = METADATA

    def __init__(self, game: str, render_mode: str | None = None, **options: Any) -> None:
        self.arena, self.render_mode = Arena(game, 1, render_mode, options), render_mode
        self.observation_space, self.action_space = self.arena.observe.space, self.arena.actions.new_space()
        self.feature_names = self.arena.observe.feature_names
        self._option, self._is_seeded = np.zeros(1, np.int64), False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or not self._is_seeded:
            self.arena.seed(0, self.np_random)
            self._is_seeded = True
        observation, *_, info = self._advance(RESET)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self._advance(self.arena.actions.option(action))

    def _advance(self, option: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._option[0] = option
        self.arena.task.advance(self._option)
        return self.arena.result(0)

    def action_masks(self) -> NDArray[np.bool_]:
        """True where an action is allowed."""
        return self.arena.actions.masks(self.arena.task.computer, 0)

    def own_map(self) -> OwnMap:
        return own_map(self.arena.task.computer, 0)

    def render(self) -> Any:
        return picture(self.arena.task, 0) if self.render_mode else None
