"""What the single and the batched environments share."""

from typing import Any

import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.envs.games import Game, set_up
from coverdrone.envs.spaces import Actions, Observer
from coverdrone.task.batch import COVERAGE, OPTION_TICKS, REWARD, TERMINATED, TERMS, TRUNCATED
from coverdrone.task.lab_rewards import RENAMED_TERMS
from coverdrone.training.map_pool import MapPool
from coverdrone.training.tasks import build_task

METADATA = {"render_modes": ["rgb_array"], "render_fps": 10}
_MOST_DRONES = 65_536
_MEASURED_IF_WEIGHED = ("useless", "approach", "nearness", "seen_cell")


def info_columns(game: Game) -> dict[str, int]:
    """The column of the outcome behind each number of `info`."""
    columns = {"coverage": COVERAGE, "ticks": OPTION_TICKS} | {
        name: column
        for column, (name, weight) in enumerate(game.reward_weights.items(), TERMS)
        if weight or name not in _MEASURED_IF_WEIGHED
    }
    return columns | {was: columns[now] for was, now in RENAMED_TERMS.items() if now in columns}


class Arena:
    def __init__(self, name: str, drones: int, render_mode: str | None, options: dict[str, Any], **more: Any) -> None:
        if render_mode not in (None, "rgb_array") or drones not in range(1, _MOST_DRONES + 1):
            raise InputError(f"{name}-v0: render_mode is rgb_array or None, and num_envs from 1 to {_MOST_DRONES:,}")
        self.game = game = set_up(name, **options)
        pool = MapPool(game.plans(), game.config, seed=0)
        self.task = build_task(game.config, pool, range(drones), progress=1, discount=1, **more)
        self.observe = Observer(game.config, game.extras)
        self.actions = Actions(game.config)
        self.info_columns = info_columns(game)

    def seed(self, i: int, rng: np.random.Generator) -> None:
        self.task.world.streams[i] = rng.integers(2**64, dtype=np.uint64)

    def result(self, i: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Of drone `i`'s last step, as Gymnasium's `step` returns it."""
        computer, outcome = self.task.computer, self.task.state.outcomes[i].tolist()
        info = {name: outcome[column] for name, column in self.info_columns.items()}
        info |= self.actions.mask_info(computer, i)
        return self.observe.one(computer, i), outcome[REWARD], outcome[TERMINATED] > 0, outcome[TRUNCATED] > 0, info
