"""Several drones on one floor, as a PettingZoo parallel environment. docs/gymnasium.md has its contract."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from coverdrone.core.errors import InputError
from coverdrone.envs.arena import METADATA, Arena
from coverdrone.envs.extras import OwnMap, own_map
from coverdrone.envs.games import GAMES
from coverdrone.envs.picture import picture
from coverdrone.task.batch import RESET

_MOST_DRONES = 16
_STATE = ("x_m", "y_m", "heading_deg", "east_mps", "north_mps")

ByAgent = dict[str, Any]


class TeamEnv(ParallelEnv):  # type: ignore[misc]
    def __init__(self, game: str, drones: int, render_mode: str | None, options: dict[str, Any]) -> None:
        if drones not in range(1, _MOST_DRONES + 1):
            raise InputError(f"a team has from 1 to {_MOST_DRONES} drones, not {drones!r}")
        if not GAMES[game][0].flies:
            raise InputError(f"{game}-v0 has no teams, since its drone is a point: choose Flight-v0 or Field-v0")
        self.arena = arena = Arena(game, drones, render_mode, options, team=drones)
        self.render_mode = render_mode
        self.metadata = METADATA | {"name": f"coverdrone_{game.lower()}_team_v0"}
        self.feature_names = arena.observe.feature_names
        self._numbers = {f"drone_{i}": i for i in range(drones)}
        self.possible_agents = list(self._numbers)
        self.agents: list[str] = []
        self.observation_spaces = dict.fromkeys(self.possible_agents, arena.observe.space)
        self.action_spaces = {agent: arena.actions.new_space() for agent in self.possible_agents}
        self.state_space = spaces.Box(-np.inf, np.inf, (drones, len(_STATE)), np.float32)
        self._is_seeded = False

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None or not self._is_seeded:
            rng = seeding.np_random(seed)[0]
            for i in self._numbers.values():
                self.arena.seed(i, rng)
            self._is_seeded = True
        self.agents = list(self.possible_agents)
        observations, *_, infos = self._advance(np.full(len(self.agents), RESET))
        return observations, infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        if not self.agents:
            raise ResetNeeded("no drone is flying: call reset")
        options = np.zeros(len(self.possible_agents), np.int64)
        for agent in self.agents:
            if agent not in actions:
                raise InputError(f"{agent} is flying, and was given no action")
            options[self._numbers[agent]] = self.arena.actions.option(actions[agent])
        results = _, _, terminated, truncated, _ = self._advance(options)
        self.agents = [agent for agent in self.agents if not (terminated[agent] or truncated[agent])]
        return results

    def _advance(self, options: NDArray[np.int64]) -> tuple[ByAgent, ...]:
        self.arena.task.advance(options)
        results = [self.arena.result(self._numbers[agent]) for agent in self.agents]
        return tuple(dict(zip(self.agents, column, strict=True)) for column in zip(*results, strict=True))

    def state(self) -> NDArray[np.float32]:
        """The truth, for a central critic: a row of `_STATE` for each drone, from the plan's corner."""
        return np.array(self.arena.task.world.bodies[list(_STATE)].tolist(), np.float32)

    def own_map(self, agent: str) -> OwnMap:
        return own_map(self.arena.task.computer, self._numbers[agent])

    def render(self) -> Any:
        return picture(self.arena.task, 0) if self.render_mode else None
