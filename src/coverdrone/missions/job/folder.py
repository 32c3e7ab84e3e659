"""A job, as its folder holds it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from coverdrone.core.drone_file import DroneFile, body_changes, read_drone_file
from coverdrone.core.errors import InputError
from coverdrone.core.files import locked
from coverdrone.core.notices import printable
from coverdrone.core.settings import flatten
from coverdrone.maps.load import Source, load_maps
from coverdrone.maps.plan import FloorPlan
from coverdrone.missions.endings import Ending
from coverdrone.missions.job.arrays import read_plan, write_plan
from coverdrone.missions.job.bounds import check_zones
from coverdrone.missions.job.description import Description, read_description, write_description
from coverdrone.missions.job.history import Sortie
from coverdrone.missions.job.ledger import SORTIES, SURVEY, Ledger
from coverdrone.missions.job.sortie import OpenSortie, SortiePilot
from coverdrone.pilots.load import load_pilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.team.brief import Brief, Corners, Mark, check_marks
from coverdrone.pilots.team.survey import Survey

_DESCRIPTION = "job.toml"
_PLAN = "plan.npz"

Zones = Mapping[str, Sequence[Sequence[float]]]


class Job:
    """One floor to cover, over several batteries and drones. Places are in the plan's frame, or else the marks'."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        if not (self.path / _DESCRIPTION).is_file():
            raise InputError(f"{path} is not a job, which has a {_DESCRIPTION}: `coverdrone job new` makes one")
        self._description = read_description(self.path / _DESCRIPTION)
        if not self._description.has_plan and (self.path / _PLAN).exists():
            raise InputError(f"{path} has a plan, and its {_DESCRIPTION} says not: to fly with none, make a new job")

    @classmethod
    def create(
        cls,
        path: str | Path,
        plan: Source | Sequence[Source] | None = None,
        drone: str | Path | None = None,
        *,
        resolution: float | None = None,
        drawing: bool = False,
        scale: str | None = None,
        battery: float | None = None,
        site: str | None = None,
        marks: Sequence[Sequence[float]] = (),
        cover: Zones | None = None,
        keep_out: Zones | None = None,
    ) -> Self:
        """The plan and the drone are copied into the folder. `battery` is the drone's endurance, in seconds.

        A zone is a name, and a polygon's corners or two opposite corners of a rectangle.
        """
        folder = Path(path).expanduser()
        floor = None
        if plan is not None:
            floor = _only_plan(load_maps(plan, resolution_m=resolution, drawing=drawing, scale=scale))
        endurance = {} if battery is None else {"endurance_s": battery}
        values: dict[str, Any] = {
            "site": printable(site or folder.resolve().name),
            "created": datetime.now().astimezone().replace(microsecond=0),
            "has_plan": floor is not None,
            "marks": marks,
            "cover": cover or {},
            "keep_out": keep_out or {},
            "drone": read_drone_file(drone).model_dump(exclude_unset=True) | endurance,
        }
        description = Description.parse(values, "the job")
        if description.marks:
            check_marks(description.brief(floor), description.marks, description.drone)
        check_zones(floor, description.cover, description.keep_out)
        with locked(folder):
            for name in _DESCRIPTION, _PLAN, SURVEY, SORTIES:
                if os.path.lexists(folder / name):
                    raise InputError(f"{folder / name} is there already: choose another folder for a new job")
            with ExitStack() as unless_whole:
                unless_whole.callback((folder / _PLAN).unlink, missing_ok=True)
                if floor:
                    write_plan(folder / _PLAN, floor)
                write_description(folder / _DESCRIPTION, description)
                unless_whole.pop_all()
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
        return self._description.brief(self.plan)

    @property
    def sorties(self) -> list[Sortie]:
        return self._ledger.sorties()

    @property
    def usual_marks(self) -> tuple[Mark, ...]:
        """Its own, or else the last sortie's."""
        return self.marks or next((sortie.marks for sortie in reversed(self.sorties)), ())

    @property
    def survey(self) -> Survey | None:
        """What is known and covered so far, or `None` before the first sortie."""
        progress = self._ledger.progress()
        return progress and progress.survey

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
        progress = self._ledger.progress()
        return progress.covered_m2 if progress else {}

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self.path, self.brief)

    def rebuild(self) -> None:
        """Make the survey afresh from the logs."""
        self._ledger.rebuild()

    def load_pilot(self, pilot: Any, settings: dict[str, Any] | None = None) -> Pilot[Any]:
        """Under the field rules, on the job's drone."""
        return load_pilot(pilot, "field", settings=body_changes(self.drone) | flatten(settings or {}))

    def checked_marks(self, marks: Sequence[Sequence[float]] | None, drones: int | None = None) -> tuple[Mark, ...]:
        """By default the usual ones, or the first few of them. With no plan, a lone drone needs none."""
        if marks is None:
            marks = (self.usual_marks or [(0, 0, 0)] * (self.plan is None))[:drones]
        if len(marks) < (drones or 1):
            raise InputError(f"each drone needs a mark to take off from, and there are {len(marks)}: give X,Y,HEADING")
        if drones and len(marks) > drones:
            raise InputError(f"there are {len(marks)} marks for {drones}: give one for each drone")
        checked = self._description.changed({"marks": marks}, "the sortie").marks
        check_marks(self.brief, checked, self.drone)
        return checked

    def open_sortie(self, marks: tuple[Mark, ...], is_simulated: bool | None) -> AbstractContextManager[OpenSortie]:
        """For `fly`, which seats the pilots itself."""
        check_zones(self.plan, self.cover, self.keep_out)  # which may have been edited
        return self._ledger.open_sortie(marks, is_simulated)

    @contextmanager
    def sortie(
        self,
        pilot: Any = "default",
        starts: Sequence[Sequence[float]] | None = None,
        *,
        settings: dict[str, Any] | None = None,
    ) -> Iterator[list[SortiePilot]]:
        """One battery, with a pilot for each start: x_m, y_m and heading_deg. By default those are the usual marks.

        The job is locked until the block ends, and keeps what was flown however it ends.
        """
        loaded = self.load_pilot(pilot, settings)
        with self.open_sortie(self.checked_marks(starts), is_simulated=None) as sortie:
            pilots = [SortiePilot(logged, settings or {}) for logged in sortie.board(loaded)]
            try:
                yield pilots
            finally:
                for each in pilots:
                    each.end(Ending("cut short", "the program stopped flying it before it had landed"))


def _only_plan(plans: list[FloorPlan]) -> FloorPlan:
    plan, *others = plans
    if others:
        raise InputError(f"a job has one plan, and that is {1 + len(others)}: name one of them, such as {plan.name}")
    return plan
