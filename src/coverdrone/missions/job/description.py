"""job.toml: what a job's owner has asked for. Places are in the job's frame, which is the plan's if there is one."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Self

import tomli_w
from pydantic import AfterValidator, Field, model_validator

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.files import read_toml, write_atomically
from coverdrone.core.notices import printable
from coverdrone.core.settings import Settings
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.team.brief import MOST_DRONES, Brief, Corners

JOB_FORMAT = 1
_MOST_ZONES = 50  # of each kind, as in a fence

Metres = Annotated[float, Field(ge=-1e7, le=1e7)]  # a plan's origin may be that of a national grid


def _as_polygon(corners: Corners) -> Corners:
    """Two corners are the opposite ones of a rectangle."""
    (x_m, y_m), (far_x_m, far_y_m), *others = corners
    return corners if others else ((x_m, y_m), (far_x_m, y_m), (far_x_m, far_y_m), (x_m, far_y_m))


Zone = Annotated[tuple[tuple[Metres, Metres], ...], Field(min_length=2, max_length=200), AfterValidator(_as_polygon)]
Zones = Annotated[dict[Annotated[str, Field(min_length=1)], Zone], Field(default_factory=dict, max_length=_MOST_ZONES)]


class Description(Settings):
    site: str = Field(min_length=1, max_length=200)
    created: datetime
    has_plan: bool
    marks: tuple[tuple[Metres, Metres, float], ...] = Field(default=(), max_length=MOST_DRONES)
    cover: Zones
    keep_out: Zones
    drone: DroneFile = Field(default_factory=DroneFile)

    @model_validator(mode="after")
    def _zones_are_simple(self) -> Self:
        for name, corners in [*self.cover.items(), *self.keep_out.items()]:
            import shapely

            if not shapely.Polygon(corners).is_valid:
                raise ValueError(f"zone {name!r} crosses itself or has no area: list its corners in order round it")
            if name != printable(name):
                raise ValueError(f"zone {name!r} needs a name that can be printed")
        return self

    def brief(self, plan: FloorPlan | None) -> Brief:
        return Brief(plan, tuple(self.cover.values()), tuple(self.keep_out.values()))


def read_description(path: Path) -> Description:
    return Description.parse(read_toml(path, "job file", JOB_FORMAT), str(path))


def write_description(path: Path, description: Description) -> None:
    """Of the drone, only the keys that its file named: the field rules supply the other errors."""
    table = description.model_dump(include={"site", "created", "has_plan"})
    drone = description.drone.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    parts = [
        tomli_w.dumps({"format": JOB_FORMAT} | table) + f"marks = {json.dumps(description.marks)}\n",
        "[cover]\n" + _zone_lines(description.cover),
        "[keep_out]\n" + _zone_lines(description.keep_out),
        tomli_w.dumps({"drone": drone}),
    ]
    write_atomically(path, "\n".join(parts))


def _zone_lines(zones: Zones) -> str:
    """tomli_w would give each number a line. Printable text and lists of numbers are the same in JSON as in TOML."""
    return "".join(f"{json.dumps(name, ensure_ascii=False)} = {json.dumps(zone)}\n" for name, zone in zones.items())
