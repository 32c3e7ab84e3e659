"""The sorties that a job has flown, as their logs tell them."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.missions.endings import MISPLACED
from coverdrone.missions.flight_log import FlightLog, JobPart, read_log
from coverdrone.pilots.team.brief import Mark

ENDING_EVENT = "ending"
"""The kind of a log's event whose text is the flight's ending in a word or two."""


@dataclass(frozen=True)
class DroneFlight:
    """One drone's part of a sortie."""

    log: FlightLog
    part: JobPart
    started: datetime  # the moment of `time_s` 0

    @property
    def drone(self) -> int:
        """Counting from 1."""
        return self.part.drone

    @property
    def mark(self) -> Mark:
        return self.part.marks[self.drone - 1]

    @cached_property
    def path(self) -> NDArray[np.float64]:
        """A row for each tick: `time_s`, and the estimate of `x_m`, `y_m` and `heading_deg` in the job's frame."""
        return np.array([(tick.reading.time_s, *tick.pose) for tick in self.log.ticks if tick.pose]).reshape(-1, 4)

    @property
    def aloft_s(self) -> float:
        return float(self.path[-1, 0] - self.path[0, 0]) if len(self.path) else 0.0

    @property
    def ended(self) -> datetime:
        last = [tick.reading for tick in self.log.ticks[-1:]] + self.log.events[-1:]
        return self.started + timedelta(seconds=max((each.time_s for each in last), default=0))

    @property
    def ending(self) -> str:
        """A word or two, such as "battery", or "cut short" if the program was killed."""
        return next((event.text for event in reversed(self.log.events) if event.kind == ENDING_EVENT), "cut short")

    @property
    def reason(self) -> str:
        """The same, as a clause."""
        reasons = [event.text for event in self.log.events if event.kind == "end"]
        return reasons[-1] if reasons else "the program stopped before the flight did"

    @property
    def is_misplaced(self) -> bool:
        """Whether it found that it was not where the job said, so that its path is of no use."""
        return self.ending in MISPLACED


@dataclass(frozen=True)
class Sortie:
    """One battery for each drone. Its logs are read when they are first needed."""

    number: int
    logs: tuple[Path, ...]

    @cached_property
    def flights(self) -> list[DroneFlight]:
        """There is at least one."""
        return [_read_flight(path) for path in self.logs]

    @property
    def started(self) -> datetime:
        return min(flight.started for flight in self.flights)

    @property
    def ended(self) -> datetime:
        return max(flight.ended for flight in self.flights)

    @property
    def aloft_s(self) -> float:
        """Drones that fly at the same time count once."""
        return max(flight.aloft_s for flight in self.flights)

    @property
    def marks(self) -> tuple[Mark, ...]:
        return self.flights[0].part.marks

    @property
    def is_simulated(self) -> bool | None:
        """`None` if a user's program drove the pilots."""
        return self.flights[0].part.is_simulated


def log_path(sorties: Path, number: int, drone: int) -> Path:
    return sorties / f"{number:03}" / f"drone-{drone}.jsonl"


def find_sorties(sorties: Path) -> list[Sortie]:
    """In order. A log that was killed before the end of its first line never flew."""
    found = {number: filter(_has_header, each.glob("drone-?.jsonl")) for number, each in _numbered(sorties)}
    return [Sortie(number, logs) for number, paths in found.items() if (logs := tuple(sorted(paths)))]


def last_number(sorties: Path) -> int:
    """Of any folder there, flown or not, or else 0."""
    return max((number for number, _ in _numbered(sorties)), default=0)


def _numbered(sorties: Path) -> list[tuple[int, Path]]:
    return sorted((int(each.name), each) for each in sorties.glob("*") if re.fullmatch("[0-9]+", each.name))


def _has_header(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline().endswith(b"\n")


def _read_flight(path: Path) -> DroneFlight:
    try:
        log = read_log(path)
    except InputError as error:
        raise InputError(f"{error}. To go on without that sortie, move its folder out and run `job rebuild`") from None
    if not log.header.job:
        raise InputError(f"{path}: the log of a lone flight, and not of a job's: move it out of the job")
    try:
        started = datetime.fromisoformat(log.header.started)
        return DroneFlight(log, log.header.job, started if started.tzinfo else started.astimezone())
    except ValueError:
        raise InputError(f"{path}: `started` in its first line is not a moment") from None
