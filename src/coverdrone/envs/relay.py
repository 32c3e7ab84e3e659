"""An environment with no world behind it: its steps are flown by whoever flies the pilot, and it sees only readings.

A wrapper calls `step` and waits for the answer, while a pilot is called with a reading and must return a command.
So the wrappers run in a greenlet, which `Relay.step` leaves with an option and comes back to with the next reading.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, Self

import gymnasium
import numpy as np
from greenlet import getcurrent, greenlet
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.envs.arena import info_columns
from coverdrone.envs.extras import OwnMap, own_map
from coverdrone.envs.games import Game
from coverdrone.envs.spaces import Actions, Observer
from coverdrone.onboard.rules import AnyComputer

NOT_KNOWN = "a drone knows only its readings, and so not the true coverage, nor any reward that rests on it"

_COUNTERS = {"ticks": "ticks", "new_cell": "visited_cells", "bump": "bumps"}
"""The entries of `info` that a drone may be able to count for itself, and the fields that it counts them in."""


class _Unknown(float):
    """A nan that may be summed and logged, but not decided by: the decision would not be the one of training."""

    def _refuse(self, *others: object) -> NoReturn:
        raise InputError(f"a wrapper decides by a reward or an info that its pilot lacks: {NOT_KNOWN}")

    def _stay(self, *others: object) -> Self:
        return self

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __neg__ = __abs__ = _stay


_UNKNOWN = _Unknown(math.nan)


class Relay(gymnasium.Env[Any, Any]):
    """No flight ends here, and a `reset` only shows what the drone sees now."""

    def __init__(self, game: Game, observe: Observer, actions: Actions, computer: AnyComputer, i: int) -> None:
        self.observation_space = observe.space
        self.action_space = actions.new_space()
        self.feature_names = observe.feature_names
        self._observe = observe
        self._actions = actions
        self._computer = computer
        self._i = i
        self._weights = {name: weight for name, weight in game.reward_weights.items() if weight}
        self._unknown_info = dict.fromkeys(info_columns(game), _UNKNOWN)
        fields = computer.boxes.dtype.names or ()
        self._counters = {name: field for name, field in _COUNTERS.items() if field in fields}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._observe.one(self._computer, self._i), self._info(self._counts())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        before = self._counts()
        _hand_back(self._actions.option(action))
        info = self._info(before)
        reward = sum((weight * info[name] for name, weight in self._weights.items()), 0.0)
        return self._observe.one(self._computer, self._i), reward, False, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        return self._actions.masks(self._computer, self._i)

    def own_map(self) -> OwnMap:
        return own_map(self._computer, self._i)

    def _counts(self) -> dict[str, float]:
        drone = self._computer.boxes[self._i]
        return {name: float(drone[field]) for name, field in self._counters.items()}

    def _info(self, before: dict[str, float]) -> dict[str, Any]:
        counted = {name: count - before[name] for name, count in self._counts().items()}
        return self._unknown_info | counted | self._actions.mask_info(self._computer, self._i)


class Question(NamedTuple):
    """What the outermost wrapper shows the model."""

    observation: Any


def begin_flight(env: Any, seed: int) -> Callable[..., Question | int]:
    """Returns what takes the flight on, to its next `Question` or option. It is called with the answer to a question.

    `env` is a `VecEnv` round one `Relay`.
    """

    def fly() -> NoReturn:
        env.seed(seed)
        observation = env.reset()
        while True:
            observation = env.step(_hand_back(Question(observation)))[0]

    go_on: Callable[..., Question | int] = greenlet(fly).switch
    return go_on


def _hand_back(message: Question | int) -> Any:
    # A waiting greenlet that held a reference to itself would never be freed.
    caller = getcurrent().parent
    assert caller is not None
    return caller.switch(message)
