"""A small network that gives the chance of something at a cell, from a few patterns on the map round it.

Its first layer is a sum of embeddings, one for each pattern. That takes no multiplication, so a drone can afford to ask
about a thousand cells. A cell is described by its *rows*: each pattern's row of the embeddings, and then its bias's.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coverdrone.core.jit import per_drone
from coverdrone.core.numeric import Float32s

PATTERNS = 8
UNITS = 16

Rows = NDArray[np.int16]


class PatternNetwork(NamedTuple):
    embeddings: Float32s  # (every value of every pattern, units)
    output: Float32s  # (units,)
    biases: Float32s  # of the logit


def untrained_network(rows: int, prior_probs: ArrayLike) -> PatternNetwork:
    """It gives one of the `prior_probs`, whatever the patterns are."""
    probs = np.asarray(prior_probs, np.float32)
    return PatternNetwork(np.zeros((rows, UNITS), np.float32), np.zeros(UNITS, np.float32), np.log(probs / (1 - probs)))


def network_in(weights: dict[str, Float32s]) -> PatternNetwork:
    """A policy file keeps its parts by name, among a search's other weights."""
    return PatternNetwork(*(weights[name] for name in PatternNetwork._fields))


@per_drone
def predict(network: PatternNetwork, rows: Rows, hidden: Float32s) -> float:
    """The activations are left in `hidden`."""
    logit = network.biases[rows[PATTERNS]]
    for unit in range(UNITS):
        total = np.float32(0)
        for pattern in range(PATTERNS):
            total += network.embeddings[np.uint64(rows[pattern]), unit]
        hidden[unit] = max(total, np.float32(0))
        logit += network.output[unit] * hidden[unit]
    return 1 / (1 + math.exp(-logit))
