"""Pilots for the flight rules that need no training."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.onboard.adapter import DUE, POINT, begin_actions, follow_points
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.control import GO_TO, TRAVEL
from coverdrone.onboard.flight.greedy import greedy_options
from coverdrone.onboard.flight.lookahead import build_search, plan_sweeps
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.flight.sweep_weights import UNTRAINED
from coverdrone.onboard.lab.computer import LabComputer
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.pilots.pilot import Decide, Pilot

_LEAST_NEW = 0.54  # of `NEAR_NEW`: with less on every course, travelling pays better

SWEEPING = {"beam_width": 6, "decision_ticks": 3, "patience_ticks": 27}
"""A search may plan to cross covered floor, so it needs longer than a greedy pilot before it is made to travel."""


def sweeping(computer: FlightComputer, weights: NDArray[np.float32]) -> Decide:
    """The first course of the best sweep that a search finds. With none it is greedy, which takes it into nooks.

    `weights` are those of `sweep_weights`: one row, or one for each drone.
    """
    options = np.zeros(len(computer.permitted), np.int64)
    weights = np.broadcast_to(weights, (len(options), len(UNTRAINED)))
    search = build_search(float(computer.layout["footprint_m"][0]), computer.settings.beam_width, weights)
    least_new = search.weights["least_greedy_gain"].copy()

    def decide(flying: NDArray[np.int64]) -> NDArray[np.int64]:
        plan_sweeps(computer.state, search, computer.permitted, np.ascontiguousarray(flying), options)
        without_sweep = flying[options[flying] == TRAVEL]
        greedy_options(computer.state.observations, computer.state.masks, least_new, without_sweep, options)
        return options

    return decide


class FlightFrontier(Pilot[FlightSettings]):
    """The course that covers most along the edge of what is covered, or else the route to open floor."""

    def take_control(self, computer: FlightComputer, seeds: Sequence[int]) -> Decide:
        options, least_new = np.zeros(len(seeds), np.int64), np.full(len(seeds), _LEAST_NEW, np.float32)

        def decide(flying: NDArray[np.int64]) -> NDArray[np.int64]:
            state = computer.state
            greedy_options(state.observations, state.masks, least_new, np.ascontiguousarray(flying), options)
            return options

        return decide


class FlightLookahead(Pilot[FlightSettings]):
    """The search for a sweep, untrained."""

    def take_control(self, computer: FlightComputer, seeds: Sequence[int]) -> Decide:
        if not self.settings.beam_width:
            raise InputError(f"{self.name} is nothing but a search, so its beam_width must be at least 1")
        return sweeping(computer, UNTRAINED)


class AdaptedPilot(Pilot[FlightSettings]):
    """A lab pilot, flying."""

    def __init__(self, name: str, settings: FlightSettings, lab_pilot: Pilot[LabSettings]) -> None:
        super().__init__(name, settings)
        if lab_pilot.knows_map:
            raise InputError(f"{name} needs the true map, which no pilot has under the flight rules")
        self.lab_pilot = lab_pilot
        # Drones that begin a user's action together must keep in step, which here they would not.
        self.flies_batches = lab_pilot.flies_batches and not lab_pilot.settings.own("action")

    def take_control(self, computer: FlightComputer, seeds: Sequence[int]) -> Decide:
        # Its ranges are exact, across a map that changes.
        lab = LabComputer(self.lab_pilot.settings, len(seeds), may_doubt=False)
        points = np.zeros(len(seeds), POINT)
        for i in range(len(seeds)):
            lab.restart(i)
        decide_in_lab, go_to = self.lab_pilot.take_control(lab, seeds), np.full(len(seeds), GO_TO)

        def decide(flying: NDArray[np.int64]) -> NDArray[np.int64]:
            follow_points(computer.state, lab.state, points, flying)
            lab.make_room()
            due = np.flatnonzero(points["stage"] == DUE)
            begin_actions(lab.state, points, decide_in_lab(due) if len(due) else go_to, lab.settings.lab.scan_deg)
            return go_to

        return decide
