"""Train a search's weights, in turns with PPO's training of the network."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from coverdrone.core.device import CPU, Device
from coverdrone.core.errors import InputError
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.policy_file import SEARCH
from coverdrone.training.config import Config
from coverdrone.training.foresight import ForesightLearner
from coverdrone.training.journal import Arrays, group
from coverdrone.training.map_pool import MapPool
from coverdrone.training.ppo import Trainer
from coverdrone.training.sweeps import SweepLearner


class SearchLearner(Protocol):
    weights: Arrays  # all that it carries from one generation to the next. They are changed in place

    def learn(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """Fly one generation and learn from it. Returns metrics."""


_LEARNERS: dict[str, Callable[[Any, MapPool, int], SearchLearner]] = {"lab": ForesightLearner, "flight": SweepLearner}
"""For each family of rules, made from the config, the maps and the seed."""


class SearchTrainer(Trainer):
    """Flies a generation each time that PPO has taken another `search.every_steps` steps."""

    def __init__(
        self, config: Config, plans: list[FloorPlan], seed: int, device: Device = CPU, stored: Arrays | None = None
    ) -> None:
        super().__init__(config, plans, seed, device, stored)
        self.learner = _LEARNERS[config.rules](config, self.pool, seed)
        self._take_search_weights(stored or {})

    def arrays(self) -> Arrays:
        return super().arrays() | {f"{SEARCH}.{name}": part for name, part in self.learner.weights.items()}

    def take_weights(self, weights: Arrays) -> None:
        super().take_weights(weights)
        self._take_search_weights(weights)

    def _take_search_weights(self, arrays: Arrays) -> None:
        for name, part in group(arrays, SEARCH).items():
            own = self.learner.weights.get(name)
            if own is None or own.shape != part.shape:
                raise InputError(f"--init: that policy's {SEARCH}.{name} does not fit this recipe's search")
            own[...] = part

    def iterate(self, progress: float) -> dict[str, float]:
        every_steps = self.config.search.every_steps
        flown = self.steps // every_steps
        metrics = super().iterate(progress)
        for generation in range(flown, self.steps // every_steps):
            metrics |= self.learner.learn(progress, np.random.default_rng([self.seed, generation, every_steps]))
        if not all(np.isfinite(part).all() for part in self.learner.weights.values()):
            raise FloatingPointError
        return metrics
