"""How much of a floor plan counts under the flight rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import FloorPlan
from coverdrone.maps.summary import summarize
from coverdrone.maps.transform import coarse_kinds
from coverdrone.world.flight.floor import COVERABLE, floor_flags


@dataclass(frozen=True)
class CountedFloor:
    plan: FloorPlan
    coverable: NDArray[np.bool_]
    why_none: str = ""

    @classmethod
    def of(cls, plan: FloorPlan, drone: FlightDrone) -> "CountedFloor":
        """A plan too tight to fly is still a plan: the lab rules may use it."""
        try:
            return cls(plan, floor_flags(plan, drone) & COVERABLE > 0)
        except InputError as error:
            return cls(plan, np.zeros_like(plan.region), str(error))

    @property
    def coverable_m2(self) -> float:
        return round(int(np.count_nonzero(self.coverable)) * CELL_M**2, 2)

    def facts(self) -> dict[str, Any]:
        facts = summarize(self.plan)
        return facts | {
            "coverable_m2": self.coverable_m2,
            "notes": facts["notes"] + [self.why_none] * bool(self.why_none),
        }

    def kinds(self, rows: int, columns: int) -> NDArray[np.uint8]:
        """For each block of cells: 0 coverable, 1 reachable but not coverable, 2 left out or 3 blocked."""
        kinds = coarse_kinds(self.plan, rows, columns)
        return np.where(kinds, kinds + 1, ~self.coverable[::rows, ::columns]).astype(np.uint8)
