"""A job's folder. The logs are the record; the survey is what the pilots made of them, and can be made again."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from coverdrone.core.drone_file import DroneFile, read_drone_file
from coverdrone.core.errors import InputError
from coverdrone.core.files import locked
from coverdrone.core.notices import printable
from coverdrone.maps.load import Source, load_maps
from coverdrone.maps.plan import FloorPlan
from coverdrone.missions.job.arrays import read_plan, read_survey, write_plan
from coverdrone.missions.job.description import Description, read_description, write_description
from coverdrone.missions.job.history import Sortie, find_sorties
from coverdrone.pilots.team.brief import Brief, Corners, Mark
from coverdrone.pilots.team.survey import Survey

_DESCRIPTION, _PLAN, _SURVEY, _SORTIES = "job.toml", "plan.npz", "survey.npz", "sorties"

Zones = Mapping[str, Sequence[Sequence[float]]]


class Job:
    """One floor to cover, over several batteries and drones. Places are in the plan's frame, or else the marks'."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        if not (self.path / _DESCRIPTION).is_file():
            raise InputError(f"{path} is not a job, which has a {_DESCRIPTION}: `coverdrone job new` makes one")
        self._description = read_description(self.path / _DESCRIPTION)

    @classmethod
    def create(
        cls,
        path: str | Path,
        plan: Source | None = None,
        drone: str | Path | None = None,
        *,
        site: str | None = None,
        marks: Sequence[Sequence[float]] = (),
        cover: Zones | None = None,
        keep_out: Zones | None = None,
    ) -> Self:
        """The plan and the drone are copied into the folder. A zone is a name, and the corners of a polygon."""
        folder = Path(path).expanduser()
        floor = None if plan is None else _only_plan(plan)
        values: dict[str, Any] = {
            "site": printable(site or folder.resolve().name),
            "created": datetime.now().astimezone().replace(microsecond=0),
            "has_plan": floor is not None,
            "marks": marks,
            "cover": cover or {},
            "keep_out": keep_out or {},
            "drone": read_drone_file(drone),
        }
        description = Description.parse(values, "the job")
        with locked(folder):
            for name in _DESCRIPTION, _PLAN, _SURVEY, _SORTIES:
                if os.path.lexists(folder / name):
                    raise InputError(f"{folder / name} is there already: choose another folder for a new job")
            if floor:
                write_plan(folder / _PLAN, floor)
            write_description(folder / _DESCRIPTION, description)
        return cls(folder)

    @property
    def site(self) -> str:
        return self._description.site

    @property
    def created(self) -> datetime:
        return self._description.created

    @property
    def drone(self) -> DroneFile:
        return self._description.drone

    @property
    def marks(self) -> tuple[Mark, ...]:
        return self._description.marks

    @property
    def cover(self) -> Mapping[str, Corners]:
        """By name. With none, all the floor is to be covered."""
        return self._description.cover

    @property
    def keep_out(self) -> Mapping[str, Corners]:
        return self._description.keep_out

    @cached_property
    def plan(self) -> FloorPlan | None:
        return read_plan(self.path / _PLAN) if self._description.has_plan else None

    @property
    def brief(self) -> Brief:
        return Brief(self.plan, tuple(self.cover.values()), tuple(self.keep_out.values()))

    @property
    def sorties(self) -> list[Sortie]:
        return find_sorties(self.path / _SORTIES)

    @property
    def survey(self) -> Survey | None:
        """What is known and covered so far, or `None` before the first sortie."""
        return read_survey(self.path / _SURVEY, self.plan).survey if (self.path / _SURVEY).exists() else None

    @property
    def done(self) -> bool:
        """Whether the last sortie found nothing more that was worth a flight."""
        survey = self.survey
        return bool(survey and survey.is_done)

    @property
    def covered_m2(self) -> float:
        survey = self.survey
        return survey.covered_m2 if survey else 0.0

    @property
    def covered_by_sortie_m2(self) -> dict[int, float]:
        """In all, after each sortie, by its number."""
        return read_survey(self.path / _SURVEY, self.plan).covered_m2 if (self.path / _SURVEY).exists() else {}


def _only_plan(source: Source) -> FloorPlan:
    plan, *others = load_maps(source)
    if others:
        raise InputError(f"{source} holds {1 + len(others)} maps, and a job has one: name it, as in {plan.name}")
    return plan
