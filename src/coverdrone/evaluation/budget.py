"""How long an episode lasts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.maps.plan import FloorPlan
from coverdrone.world.flight.floor import coverable_cells, ideal_s

MOST_TICKS = 20_000_000
# A comma that may be part of a number, as in 1,500, 100,000 or 1,5x.
_COMMA_IN_A_NUMBER = re.compile(r"(?<![\d.])\d{1,2},(\d{3}(?![\d.])|\d+(s|x|/cell))|\d,0\d")

Unit = Literal["", "/cell", "s", "x"]


@dataclass(frozen=True)
class Budget:
    """Ticks, or ticks for each free cell. Under flight rules also seconds, or a multiple of the ideal time."""

    amount: float
    unit: Unit = ""

    @classmethod
    def parse(cls, text: str) -> "Budget":
        match = re.fullmatch(r"(\d{1,12})()|(\d{0,12}\.?\d+)(/cell|s|x)", "".join(text.split()))
        if not match or not float(match[1] or match[3]):
            raise InputError(
                f"budget {text!r}: give ticks above 0, such as 1000, or 2/cell, or for a flight 90s or 1.5x"
            )
        return cls(float(match[1] or match[3]), cast(Unit, match[4] or ""))

    def ticks(self, plan: FloorPlan, drone: FlightDrone | None = None, goal_cells: int = 0) -> int:
        """`goal_cells` are the coverable cells, where a fence leaves fewer than the plan's."""
        if self.unit in ("", "/cell"):
            ticks = self.amount * (plan.region_cells if self.unit else 1)
        elif drone is None:
            raise InputError(f"budget {self}: the lab rules count ticks, not time")
        elif self.unit == "s":
            ticks = self.amount / TICK_S
        else:
            ticks = self.amount / TICK_S * ideal_s(goal_cells or coverable_cells(plan, drone), drone)
        if ticks > MOST_TICKS:
            raise InputError(f"budget {self}: more than the limit of {MOST_TICKS:,} ticks on {plan.name}")
        return max(1, round(ticks))

    def __str__(self) -> str:
        return f"{self.amount:.12g}{self.unit}"


STANDARD_BUDGETS = (Budget(1000), Budget(3000), Budget(5000))


def parse_budgets(texts: Sequence[str]) -> tuple[Budget, ...]:
    """Shortest first, each once. A text may list several with commas."""
    for text in filter(_COMMA_IN_A_NUMBER.search, texts):
        raise InputError(
            f"budget {text!r}: is that comma inside a number or between two? Write a number without one, such as 1500 "
            "or 1.5x, and repeat --budget for several"
        )
    budgets = {Budget.parse(part) for text in texts for part in text.split(",")}
    return tuple(sorted(budgets, key=lambda budget: (budget.unit, budget.amount)))
