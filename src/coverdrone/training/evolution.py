"""Evolution strategies with mirrored sampling, for weights that have no gradient, such as a search's.

Two drones fly from the same start, with the weights nudged opposite ways. The weights then move toward the winner's.
"""

import math

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.numeric import Float32s
from coverdrone.maps.plan import FloorPlan
from coverdrone.training.map_pool import MapPool

_MOST_MARGIN = 2.5  # in root mean squares, so that one unlucky flight does not decide a step
_TRAINING_SEEDS = 1 << 192  # above those of PPO, and of any scored episode


def mirrored_flights(
    pool: MapPool, progress: float, pairs: int, rng: np.random.Generator
) -> tuple[list[FloorPlan], list[int], list[int]]:
    """A plan for each pair, and then each drone's plan number and seed."""
    probs = pool.probs(progress)
    plans = [pool.plans[each] for each in rng.choice(len(probs), pairs, p=probs / probs.sum())]
    seeds = [_TRAINING_SEEDS + each for each in rng.integers(2**62, size=pairs).tolist()]
    return plans, [*range(pairs)] * 2, seeds * 2


def mirrored_nudges(spreads: NDArray[np.float64], pairs: int, rng: np.random.Generator) -> Float32s:
    """(2 × pairs, *weights): drone `i`'s is the opposite of drone `pairs + i`'s."""
    nudges = rng.normal(0, spreads, (pairs, *spreads.shape)).astype(np.float32)
    return np.concatenate([nudges, -nudges])


def ascent(nudges: Float32s, fitness: NDArray[np.float64], most_margin: float = math.inf) -> Float32s:
    """The mean of the nudges, each weighed by how far it beat its opposite. The fitness's units do not matter."""
    first, second = np.split(fitness, 2)
    margins = np.clip(first - second, -most_margin, most_margin)
    margins = np.clip(margins / (np.sqrt(np.mean(margins**2)) or 1), -_MOST_MARGIN, _MOST_MARGIN)
    return np.tensordot(margins, nudges[: len(margins)], 1).astype(np.float32) / np.float32(len(margins))
