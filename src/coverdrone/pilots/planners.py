"""Pilots that need no training."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import ACTION_NAMES
from coverdrone.core.errors import InputError
from coverdrone.core.random import PILOT, seed_streams
from coverdrone.onboard.lab.computer import LabComputer
from coverdrone.onboard.lab.greedy import greedy_options
from coverdrone.onboard.lab.lookahead import Beams, build_beams, planned_option, planned_options
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.sampling import sample_all
from coverdrone.pilots.pilot import Decide, Pilot


class RandomPilot(Pilot[LabSettings]):
    """Each of the eight actions with the same probability."""

    def take_control(self, computer: LabComputer, seeds: Sequence[int]) -> Decide:
        streams, logits = seed_streams(PILOT, seeds), np.zeros((len(seeds), len(ACTION_NAMES)), np.float32)
        return lambda flying: draw(logits[flying], streams, flying)


class FrontierPilot(Pilot[LabSettings]):
    """The leg that covers floor fastest, or else the route to the nearest open cell."""

    def take_control(self, computer: LabComputer, seeds: Sequence[int]) -> Decide:
        options = np.zeros(len(seeds), np.int64)

        def decide(flying: NDArray[np.int64]) -> NDArray[np.int64]:
            greedy_options(computer.state, flying, options)
            return options

        return decide


class LookaheadPilot(Pilot[LabSettings]):
    """A beam search over the drone's own map."""

    def take_control(self, computer: LabComputer, seeds: Sequence[int]) -> Decide:
        if not self.settings.lookahead.width:
            raise InputError(f"{self.name} is nothing but a search, so its lookahead.width must be at least 1")
        beams = build_beams(self.settings, len(seeds))
        return lambda flying: look_ahead(computer, beams, flying)


class SearchPilot(LookaheadPilot):
    """The same search, much wider and on the true map: the ceiling in the tables."""

    knows_map = True


def draw(logits: NDArray[np.float32], streams: NDArray[np.uint64], flying: NDArray[np.int64]) -> NDArray[np.int64]:
    """A choice for every drone. Those that are `flying` have a row of logits each, and only they use up a draw."""
    choices, drawn, used = np.zeros(len(streams), np.int64), np.empty(len(flying), np.int64), streams[flying]
    sample_all(logits, used, drawn, np.empty(len(flying), np.float32))
    choices[flying], streams[flying] = drawn, used
    return choices


def look_ahead(computer: LabComputer, beams: Beams, flying: NDArray[np.int64]) -> NDArray[np.int64]:
    options = np.zeros(len(beams.cursors), np.int64)
    if len(options) == 1:  # a drone in flight has no use for a thread pool
        options[0] = planned_option(computer.state, beams, 0)
    else:
        planned_options(computer.state, beams, flying, options)
    return options
