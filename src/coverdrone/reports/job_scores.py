"""The scores of simulated jobs, as a table, as JSON and in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from coverdrone.evaluation.jobs import JobResult
from coverdrone.evaluation.statistics import median
from coverdrone.reports.table import Cell, Table, plain

_COLUMNS = {
    "jobs": ",d",
    "% that reach 90%": ".0f",
    "job pace": ".2f",
    "minutes": ",.1f",
    "flights": ",d",
    "crashes": ",d",
    "home %": ".1f",
    "pose error m": ".3f",
    "area error %": "+.1f",
}
_NOTE = (
    "Job pace is the median time aloft until 90% is covered, over the ideal time for that much; drones that fly at "
    "once count once. Minutes is the median time aloft in a whole job. A flight is one drone on one battery, and pose "
    "error is the median over flights. Area error is the worst of a job's own figure for its area, against the truth."
)


class JobFigures(NamedTuple):
    """Of one job. Unlike its result, they hold no map or path."""

    coverage: float
    coverable_m2: float
    reached: bool
    pace: float
    minutes: float
    sorties: int
    crashes: int
    landings_at_home: int
    pose_errors_m: list[float]  # one for each flight
    area_error: float

    @classmethod
    def of(cls, result: JobResult) -> "JobFigures":
        flights = [flight for sortie in result.sorties for flight in sortie.flights]
        return cls(
            coverage=float(result.coverage),
            coverable_m2=float(result.coverable_m2),
            reached=bool(result.reached),
            pace=float(result.pace),
            minutes=result.aloft_s / 60,
            sorties=len(result.sorties),
            crashes=sum(bool(flight.crashed) for flight in flights),
            landings_at_home=sum(bool(flight.is_home) for flight in flights),
            pose_errors_m=[float(flight.pose_error_m) for flight in flights],
            area_error=result.survey.covered_m2 / result.covered_m2 - 1 if result.covered_m2 else math.nan,
        )

    @property
    def story(self) -> str:
        return (
            f"After {self.sorties} sortie(s) and {self.minutes:,.1f} minutes aloft, {self.coverage:.1%} of "
            f"{self.coverable_m2:,.1f} m² is covered. Of {len(self.pose_errors_m)} flight(s), "
            f"{self.landings_at_home} landed at home and {self.crashes} crashed."
        )


@dataclass(frozen=True)
class JobScore:
    pilot: str
    has_plan: bool
    drones: int
    battery_s: float
    jobs: dict[str, list[JobFigures]]  # by map

    @property
    def all_jobs(self) -> list[JobFigures]:
        return list(chain(*self.jobs.values()))

    def table(self) -> Table:
        groups = [*self.jobs.items(), *[("all", self.all_jobs)] * (len(self.jobs) > 1)]
        battery = f"batteries of {self.battery_s:g} s" if self.battery_s else "no limit to a battery"
        title = f"{self.pilot}: jobs with {'a' if self.has_plan else 'no'} plan, {self.drones} drone(s) and {battery}"
        return Table("jobs", title, {"map": ""} | _COLUMNS, [[name, *_cells(jobs)] for name, jobs in groups], _NOTE)

    def to_json(self) -> dict[str, Any]:
        maps = {name: _figures(jobs) for name, jobs in self.jobs.items()}
        asked = {"pilot": self.pilot, "has_plan": self.has_plan, "drones": self.drones, "battery_s": self.battery_s}
        return asked | _figures(self.all_jobs) | {"maps": maps}


def _figures(jobs: Sequence[JobFigures]) -> dict[str, Any]:
    """What is not finite is `None`."""
    pose_errors_m = [error_m for job in jobs for error_m in job.pose_errors_m]
    figures = {
        "jobs": len(jobs),
        "reached": float(np.mean([job.reached for job in jobs])),
        "pace": median([job.pace for job in jobs]).value,
        "minutes": median([job.minutes for job in jobs]).value,
        "flights": len(pose_errors_m),
        "crashes": sum(job.crashes for job in jobs),
        "landed_home": sum(job.landings_at_home for job in jobs) / len(pose_errors_m),
        "pose_error_m": median(pose_errors_m).value,
        "area_error": max((job.area_error for job in jobs), key=abs),
    }
    return {name: plain(value) for name, value in figures.items()}


def _cells(jobs: Sequence[JobFigures]) -> list[Cell]:
    figures = _figures(jobs) | {"pace": median([job.pace for job in jobs])}
    for share in "reached", "landed_home", "area_error":
        figures[share] = figures[share] and 100 * figures[share]
    return list(figures.values())
