"""The batched simulator as a Gymnasium vector environment. It agrees with `SyncVectorEnv`."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.jit import per_drone
from coverdrone.envs.arena import METADATA, Arena
from coverdrone.envs.extras import OwnMap, own_map
from coverdrone.envs.picture import picture
from coverdrone.envs.spaces import row_of
from coverdrone.task.batch import RESET, REWARD, TERMINATED, TRUNCATED, Options

Flags = NDArray[np.bool_]


@per_drone
def _choose(actions: Options, table: Options, ended: Flags, resets: bool) -> int:
    """Turn actions into options, in place. Returns the number of the first that is out of range, or −1."""
    for i in range(len(actions)):
        if not 0 <= actions[i] < len(table):
            return i
        actions[i] = RESET if resets and ended[i] else table[actions[i]]
    return -1


class CoverVectorEnv(VectorEnv[Any, Any, Any]):
    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        self.arena, self.num_envs, self.render_mode = Arena(game, num_envs, render_mode, options), num_envs, render_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self._resets_next = self.autoreset_mode == AutoresetMode.NEXT_STEP
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self.arena.observe.space
        self.single_action_space = self.arena.actions.new_space()
        self.feature_names = self.arena.observe.feature_names
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._most_steps, self._steps = max_episode_steps, np.zeros(num_envs, np.int64)
        self._ended, self._seeded = np.zeros((2, num_envs), np.bool_)
        self._shapes = self.arena.task.computer.state.observations.shape, self.arena.task.state.outcomes.T.shape
        names = *self.arena.info_columns, *self.arena.actions.mask_info(self.arena.task.computer)
        self._presence_keys = [f"_{name}" for name in names]
        self._is_ready, self._everyone = False, np.ones(num_envs, np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        mask = np.asarray((options or {}).get("reset_mask", self._everyone))
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        count = self.num_envs if seed is None else len(seed)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_ or count != self.num_envs:
            raise InputError(f"reset_mask needs {self.num_envs} booleans, and a list of seeds as many seeds")
        for i in np.flatnonzero(mask & ~self._seeded if seed is None else mask).tolist():
            own_seed = None if seed is None else seed[i]
            if own_seed is not None or not self._seeded[i]:
                self.arena.seed(i, self.np_random if own_seed is None else seeding.np_random(own_seed)[0])
        self.arena.task.reset(np.flatnonzero(mask))
        self._steps[mask], self._ended[mask], self._seeded[mask], self._is_ready = 0, False, True, True
        seen, columns = self.arena.task.computer.state.observations.copy(), self.arena.task.state.outcomes.T.copy()
        return self.arena.observe(seen, self.arena.task.computer), self._infos(columns, mask)

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        options = self._options(np.asarray(actions))
        seen, columns = np.empty(self._shapes[0], np.float32), np.empty(self._shapes[1], np.float32)
        self.arena.task.advance(options, seen, columns)
        terminated, truncated = columns[TERMINATED] > 0, columns[TRUNCATED] > 0
        if self._most_steps:
            self._steps = np.where(self._ended, 0, self._steps + 1)
            truncated |= self._steps >= self._most_steps
        self._ended = terminated | truncated
        observations, infos = self.arena.observe(seen, self.arena.task.computer), self._infos(columns, self._everyone)
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._ended.any():
            observations, infos = self._reset_ended(observations, columns)
        return observations, columns[REWARD].astype(np.float64), terminated, truncated, infos

    def action_masks(self) -> Flags:
        """True where an action is allowed, with a row for each environment."""
        return self.arena.actions.masks(self.arena.task.computer)

    def own_map(self) -> list[OwnMap]:
        return [own_map(self.arena.task.computer, i) for i in range(self.num_envs)]

    def render(self) -> Any:
        return tuple(picture(self.arena.task, i) for i in range(self.num_envs)) if self.render_mode else None

    def _options(self, actions: NDArray[Any]) -> Options:
        if not self._is_ready:
            raise ResetNeeded("call reset before step")
        if self.arena.actions.are_continuous:
            return np.where(
                self._ended & self._resets_next, RESET, self.arena.actions.velocities(actions, self.num_envs)
            )
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise InputError(f"actions are {self.num_envs} whole numbers, not {actions.dtype} of shape {actions.shape}")
        options = actions.astype(np.int64)
        if (bad := _choose(options, self.arena.actions.table, self._ended, self._resets_next)) >= 0:
            raise self.arena.actions.refusal(int(actions[bad]))
        return options

    def _infos(self, columns: NDArray[np.float32], present: Flags) -> dict[str, Any]:
        infos: dict[str, Any] = {name: columns[column] for name, column in self.arena.info_columns.items()}
        infos |= self.arena.actions.mask_info(self.arena.task.computer)
        return infos | dict.fromkeys(self._presence_keys, present.copy())

    def _reset_ended(self, observations: Any, columns: NDArray[np.float32]) -> tuple[Any, dict[str, Any]]:
        ended, last = self._ended.copy(), np.full(self.num_envs, None)
        for i in np.flatnonzero(ended).tolist():
            last[i] = deepcopy(row_of(observations, i))
        finals: dict[str, Any] = {"final_obs": last, "final_info": self._infos(columns, ended)}
        finals |= {"_final_obs": ended, "_final_info": ended}
        observations, infos = self.reset(options={"reset_mask": ended})
        return observations, infos | dict.fromkeys(self._presence_keys, self._everyone.copy()) | finals
