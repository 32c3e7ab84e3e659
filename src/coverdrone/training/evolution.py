"""Evolution strategies with mirrored sampling, for weights that have no gradient, such as a search's.

Two drones fly from the same start, with the weights nudged opposite ways. The weights then move toward the winner's.
"""

import numpy as np
from numpy.typing import NDArray

from coverdrone.pilots.policy_file import Floats

_MOST_MARGIN = 2.5  # in root mean squares, so that one unlucky flight does not decide a step


def mirrored_nudges(spreads: NDArray[np.float64], pairs: int, rng: np.random.Generator) -> Floats:
    """(2 × pairs, *weights): drone `i`'s is the opposite of drone `pairs + i`'s."""
    nudges = rng.normal(0, spreads, (pairs, *spreads.shape)).astype(np.float32)
    return np.concatenate([nudges, -nudges])


def ascent(nudges: Floats, fitness: NDArray[np.float64]) -> Floats:
    """The mean of the nudges, each weighed by how far it beat its opposite. The fitness's units do not matter."""
    first, second = np.split(fitness, 2)
    margins = first - second
    margins = np.clip(margins / (np.sqrt(np.mean(margins**2)) or 1), -_MOST_MARGIN, _MOST_MARGIN)
    return np.tensordot(margins, nudges[: len(margins)], 1).astype(np.float32) / np.float32(len(margins))
