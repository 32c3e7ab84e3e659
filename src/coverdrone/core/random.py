"""One SplitMix64 stream for each drone, so that results do not depend on the thread count."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.jit import inlined

Streams = NDArray[np.uint64]

WORLD, PILOT = 0, 1
"""Whose stream it is. The same seed gives the two unrelated draws."""


def seed_streams(owner: int, seeds: Iterable[int]) -> Streams:
    seeds = list(seeds)
    if min(seeds) < 0:
        raise InputError(f"a seed must not be negative, got {min(seeds)}")
    return np.concatenate([np.random.SeedSequence([owner, seed]).generate_state(1, np.uint64) for seed in seeds])


@inlined
def uniform(streams: Streams, i: int) -> float:
    """The next number in [0, 1) from stream `i`."""
    streams[i] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[i]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@inlined
def fork_stream(streams: Streams, i: int) -> np.uint64:
    """The state of a stream unrelated to stream `i`, which is left as it is. Any large odd multiplier would do."""
    return np.uint64(streams[i] * np.uint64(0xD1342543DE82EF95))


@inlined
def normal(streams: Streams, i: int) -> float:
    return math.sqrt(-2 * math.log(1 - uniform(streams, i))) * math.cos(2 * math.pi * uniform(streams, i))
