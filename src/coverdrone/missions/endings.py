"""Why a flight ended, and whether it went well. The pilot's word that the floor is done is checked against its map."""

import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from coverdrone.evaluation.endings import HOME_M
from coverdrone.missions.sensed_floor import Opening, SensedFloor, describe_openings
from coverdrone.vehicles.vehicle import Check

_LEAST_SHARE = 0.8  # of the floor that it saw; a finished flight covers 90% or more
_LEAST_FOOTPRINTS = 2  # of floor: a drone that hovers covers one

MISPLACED = ("misfit", "wrong mark", "wrong scale", "wrong floor")
"""The endings of a job's drone that was not where it was told. The first gives way to its cause, once that is known."""

_GOOD = ("done", "target", "time limit", "battery")
_OF_THE_PILOT = {
    "done": ("done", "the pilot found no more floor to cover"),
    "target": ("target", "the coverage target was reached"),
    "battery": ("battery", "the battery was used, down to its reserve"),
    "time limit": ("time limit", "the time was used"),
    "sensors": ("sensors", "too many sensors failed"),
    "no way home": ("no way home", "the pilot found no way home"),
    "pilot": ("pilot landed", "the pilot asked to land"),
    "misfit": ("misfit", "what the drone saw does not fit the job's map"),
}


class Ending(BaseException):
    """Why a flight ends. No `except Exception` in a pilot can swallow it."""

    def __init__(self, kind: str, text: str) -> None:
        self.kind = kind
        self.text = text


def as_sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def pilots_ending(word: str) -> Ending:
    """From `FlightComputer.ending`, or "time limit" if that was the battery that it was told of."""
    return Ending(*_OF_THE_PILOT[word or "pilot"])


def checked(ending: Ending, floor: SensedFloor, footprint_m: float) -> Ending:
    """A flight that stopped of its own accord went well only if its own map says so."""
    covered_nothing = floor.covered_m2[-1] < _LEAST_FOOTPRINTS * math.pi * footprint_m**2
    if ending.kind in ("time limit", "battery") and covered_nothing:
        return Ending("covered nothing", f"{ending.text}, with almost nothing covered")
    if ending.kind not in ("done", "pilot landed"):
        return ending
    if covered_nothing:
        shortfall = "having covered almost nothing"
    elif floor.openings or floor.share < _LEAST_SHARE:
        shortfall = "with floor still to cover"
    else:
        return Ending("done", "the floor is done")
    if ending.kind == "done":
        return Ending("gave up", f"the pilot gave up, {shortfall}")
    return Ending(ending.kind, f"{ending.text}, {shortfall}")


@dataclass(frozen=True)
class FlightResult:
    """The figures are by the drone's own estimate and map, and are `None` if it never flew."""

    ending: str
    reason: str
    armed: bool
    landed: bool
    seconds: float
    checks: list[Check]
    log: Path | None = None
    from_home_m: float | None = None
    covered_m2: float | None = None
    share_of_seen: float | None = None
    openings: list[Opening] = field(default_factory=list)
    vehicle: dict[str, Any] | None = None
    """The truth, if the vehicle was simulated."""

    @property
    def landed_at_home(self) -> bool:
        return self.landed and self.from_home_m is not None and self.from_home_m <= HOME_M

    @property
    def went_well(self) -> bool:
        if self.armed:
            return self.landed_at_home and self.ending in _GOOD
        return self.ending in ("listened", "interrupted") and all(check.verdict != "fail" for check in self.checks)

    @property
    def outcome(self) -> str:
        """Why it ended, and where."""
        why = as_sentence(self.reason)
        if self.from_home_m is None:
            return why
        where = "landed at home," if self.landed_at_home else "landed" if self.landed else "was last heard"
        return f"{why} It {where} {self.from_home_m:.1f} m from the take-off point."

    @property
    def summary(self) -> str:
        sentences = [self.outcome]
        if self.covered_m2 is not None:
            sentences.append(f"It covered {self.covered_m2:.1f} m², {self.share_of_seen:.0%} of the floor that it saw.")
        if self.openings:
            sentences.append(describe_openings(self.openings))
        return " ".join(sentences)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "went_well": self.went_well,
            "summary": self.summary,
            "checks": [check._asdict() for check in self.checks],
            "openings": [opening._asdict() for opening in self.openings],
            "log": self.log and str(self.log),
        }
