"""How a sortie on vehicles went."""

from dataclasses import dataclass
from typing import Any

from coverdrone.missions.endings import FlightResult


@dataclass(frozen=True)
class SortieResult:
    """The areas are by the drones' own estimates."""

    number: int
    flights: list[FlightResult]  # one for each drone
    covered_m2: float  # by the whole job so far
    new_m2: float
    done: bool
    fenced_in_m: float | None  # the radius of the fence, if there is floor to cover beyond it

    @property
    def armed(self) -> bool:
        return any(flight.armed for flight in self.flights)

    @property
    def went_well(self) -> bool:
        return all(flight.went_well for flight in self.flights)

    @property
    def outcomes(self) -> list[str]:
        """A line for each drone."""
        is_team = len(self.flights) > 1
        return [f"Drone {drone}: " * is_team + flight.outcome for drone, flight in enumerate(self.flights, 1)]

    @property
    def progress(self) -> str:
        covered = f"Sortie {self.number} added {self.new_m2:z,.1f} m², which makes {self.covered_m2:,.1f} m² covered."
        if self.fenced_in_m:
            return f"{covered} The floor goes on past the fence of {self.fenced_in_m:g} m: widen it with --radius."
        return f"{covered} {'The job is done.' if self.done else 'There is more to cover.'}"

    @property
    def summary(self) -> str:
        return " ".join(self.outcomes + [self.progress] * self.armed)

    def to_json(self) -> dict[str, Any]:
        flights = [flight.to_json() for flight in self.flights]
        return vars(self) | {"flights": flights, "went_well": self.went_well, "summary": self.summary}
