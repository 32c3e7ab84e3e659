"""The maps, starts and limits that pilots are compared on."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.rules import FIELD, FLIGHT, LAB, Rules
from coverdrone.evaluation.budget import STANDARD_BUDGETS, Budget
from coverdrone.maps.plan import FloorPlan
from coverdrone.task.batch import Muting
from coverdrone.world.faults import Fault
from coverdrone.world.flight.floor import MarkedPlan

STOP_COVERAGE = 0.95
"""Where a flight ends, and a lab episode under the original protocol."""


@dataclass(frozen=True)
class Trial:
    """A trial with a `drone` is of flights, in the `effects` of the field rules. Budgets refer to its ideal time."""

    plans: Sequence[FloorPlan]
    episodes: int = 5
    budgets: Sequence[Budget] = STANDARD_BUDGETS
    seed: int = 0
    stop_coverage: float = 1.0
    muting: Muting = Muting()
    drone: FlightDrone | None = None
    fault: Fault = Fault()
    effects: tuple[str, ...] = ()
    noise: float = 0  # of the lab's ranges, in multiples of the flight rules'
    scores_seen: bool = False

    def __post_init__(self) -> None:
        if self.episodes < 1 or self.seed < 0:
            raise InputError("a trial needs at least one episode, and a seed of 0 or more")

    @property
    def rules(self) -> Rules:
        return Rules.named(FIELD, self.effects) if self.effects else FLIGHT if self.drone else LAB

    def ticks(self, plan: FloorPlan, goal_cells: int = 0) -> int:
        """An episode is cut off at the longest budget."""
        return max(budget.ticks(plan, self.drone, goal_cells) for budget in self.budgets)

    def fingerprint(self) -> str:
        """The same for trials that fly the same episodes."""
        seeds = [self.world_seed(plan, self.episodes) for plan in self.plans]
        terms = seeds, list(map(str, self.budgets)), self.stop_coverage, self.muting, self.drone, self.fault
        marks = [plan.mark for plan in self.plans if isinstance(plan, MarkedPlan)]
        extras = [f"noise {self.noise:g}"] * bool(self.noise) + ["seen"] * self.scores_seen
        return f"{zlib.crc32(repr((*terms, *self.effects, *marks, *extras)).encode()):08x}"

    def world_seed(self, plan: FloorPlan, episode: int) -> int:
        """It depends on the map itself, so a start is the same whatever else is scored."""
        return self.pilot_seed(episode) << 32 | zlib.crc32(np.packbits(plan.region).tobytes())

    def pilot_seed(self, episode: int) -> int:
        return self.seed << 32 | episode
