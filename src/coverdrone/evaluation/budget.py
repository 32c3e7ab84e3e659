"""How long an episode lasts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from coverdrone.core.errors import InputError
from coverdrone.maps.plan import FloorPlan

MOST_TICKS = 20_000_000


@dataclass(frozen=True)
class Budget:
    """A number of ticks, or of ticks for each free cell of the map."""

    amount: float
    per_cell: bool = False

    @classmethod
    def parse(cls, text: str) -> "Budget":
        match = re.fullmatch(r"(?P<ticks>\d{1,12})|(?P<rate>\d*\.?\d+)\s*/\s*cell", text.strip())
        if not match or not float(match["ticks"] or match["rate"]):
            raise InputError(
                f"budget {text!r}: give ticks above 0, such as 1000, or ticks per free cell, such as 2/cell"
            )
        return cls(float(match["ticks"] or match["rate"]), per_cell=not match["ticks"])

    def ticks(self, plan: FloorPlan) -> int:
        ticks = self.amount * plan.region_cells if self.per_cell else self.amount
        if ticks > MOST_TICKS:
            raise InputError(f"budget {self}: more than the limit of {MOST_TICKS:,} ticks on {plan.name}")
        return max(1, round(ticks))

    def __str__(self) -> str:
        return f"{self.amount:g}/cell" if self.per_cell else str(int(self.amount))


STANDARD_BUDGETS = (Budget(1000), Budget(3000), Budget(5000))


def parse_budgets(texts: Sequence[str]) -> tuple[Budget, ...]:
    """Shortest first, each once. A text may list several with commas."""
    budgets = {Budget.parse(part) for text in texts for part in text.split(",")}
    return tuple(sorted(budgets, key=lambda budget: (budget.per_cell, budget.amount)))
