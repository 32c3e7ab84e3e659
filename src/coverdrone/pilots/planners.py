"""Pilots that need no training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import ACTION_NAMES
from coverdrone.core.device import CPU
from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Float32s
from coverdrone.core.random import PILOT, Streams, seed_streams
from coverdrone.onboard.flight.velocity import AXES, sample_velocities
from coverdrone.onboard.lab.cells import CLOSED_SIDES, SEEN
from coverdrone.onboard.lab.computer import LabComputer
from coverdrone.onboard.lab.foresight import Foresight, build_foresight, untrained_weights
from coverdrone.onboard.lab.greedy import greedy_options
from coverdrone.onboard.lab.lookahead import Beams, build_beams, planned_options
from coverdrone.onboard.lab.settings import LabSettings, Lookahead
from coverdrone.onboard.lab.state import TRUSTED
from coverdrone.onboard.sampling import sample_range
from coverdrone.pilots.pilot import Decide, Pilot

_FORESIGHT_COST = 2  # times as long as a search of the same width takes without it
_HALL_CELLS_PER_WALL = 7  # a plan with more free cells than this for each one beside a wall is a hall
_IN_HALLS = Lookahead(width=60, horizon_ticks=120, commit_ticks=30, discount=0.997, tidiness=0.03)


class RandomPilot(Pilot[LabSettings]):
    """Each of the eight actions with the same probability."""

    def take_control(self, computer: LabComputer, seeds: Sequence[int]) -> Decide:
        streams = seed_streams(PILOT, seeds)
        logits = np.zeros((len(seeds), len(ACTION_NAMES)), np.float32)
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
        return searching(computer, build_beams(self.settings, len(seeds)), untrained_weights())


class SearchPilot(LookaheadPilot):
    """The same search, much wider and on the true map: the ceiling in the tables.

    Its settings are for plans of small rooms, which reward one long and very wide search. Halls reward planning often.
    """

    knows_map = True

    def take_control(self, computer: LabComputer, seeds: Sequence[int]) -> Decide:
        free = computer.state.maps & SEEN > 0
        beside_a_wall = computer.state.maps & CLOSED_SIDES > 0
        is_hall = free.sum(axis=1) > _HALL_CELLS_PER_WALL * (free & beside_a_wall).sum(axis=1)
        in_rooms = super().take_control(computer, seeds)
        beams = build_beams(self.settings.model_copy(update={"lookahead": _IN_HALLS}), len(seeds))
        in_halls = looking_ahead(computer, beams)
        return lambda flying: np.where(is_hall, in_halls(flying[is_hall[flying]]), in_rooms(flying[~is_hall[flying]]))


def draw(logits: NDArray[np.float32], streams: Streams, flying: NDArray[np.int64]) -> NDArray[np.int64]:
    """A choice for every drone. Those that are `flying` have a row of logits each, and only they use up a draw."""
    return _draw(sample_range, np.zeros(len(streams), np.int64), logits, streams, flying)


def draw_velocities(outputs: NDArray[np.float32], streams: Streams, flying: NDArray[np.int64]) -> NDArray[np.float32]:
    """Likewise, from a Gaussian policy's outputs."""
    return _draw(sample_velocities, np.zeros((len(streams), AXES), np.float32), outputs, streams, flying)


def _draw(
    sample: Any, choices: NDArray[Any], outputs: Any, streams: Streams, flying: NDArray[np.int64]
) -> NDArray[Any]:
    drawn, used = choices[flying], streams[flying]
    sample(outputs, used, drawn, np.empty(len(flying), np.float32), 0, len(flying))
    choices[flying] = drawn
    streams[flying] = used
    return choices


def searching(computer: LabComputer, beams: Beams, weights: dict[str, Float32s]) -> Decide:
    """The lookahead, with foresight if its settings ask for it.

    Foresight is trained on maps of exact ranges. On any other, the time that it would take goes to a wider search.
    """
    settings, drones = computer.settings, len(beams.cursors)
    if not settings.lookahead.foresight:
        return looking_ahead(computer, beams)
    foreseeing = looking_ahead(computer, beams, build_foresight(weights, drones))
    wider = settings.lookahead.model_copy(update={"width": _FORESIGHT_COST * settings.lookahead.width})
    wider_beams = build_beams(settings.model_copy(update={"lookahead": wider}), drones)
    plain = looking_ahead(computer, wider_beams._replace(advice=beams.advice))

    def decide(flying: NDArray[np.int64]) -> NDArray[np.int64]:
        is_exact = (computer.state.drones["trust"] == TRUSTED) & computer.state.params["may_doubt"]
        if is_exact.all():
            return foreseeing(flying)
        return np.where(is_exact, foreseeing(flying[is_exact[flying]]), plain(flying[~is_exact[flying]]))

    return decide


def looking_ahead(computer: LabComputer, beams: Beams, foresight: Foresight | None = None) -> Decide:
    options = np.zeros(len(beams.cursors), np.int64)
    run = CPU.prepare(planned_options, len(options), computer.state, beams, foresight, options, options)

    def decide(flying: NDArray[np.int64]) -> NDArray[np.int64]:
        run(computer.state, beams, foresight, np.ascontiguousarray(flying, np.int64), options)
        return options

    return decide
