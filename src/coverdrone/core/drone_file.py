"""A drone file: the drone's description, and what only a real vehicle needs."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.files import read_toml
from coverdrone.core.settings import Settings

DRONE_FORMAT = 1


class Calibration(Settings):
    """measured = scale × true + offset. `fly` undoes it, so the simulator never sees it."""

    scale: float = Field(default=1, ge=0.5, le=2)
    offset_m: float = Field(default=0, ge=-0.5, le=0.5)


class DroneFile(FlightDrone):
    calibration: dict[str, Calibration] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_its_own_sensors(self) -> Self:
        for name in self.calibration.keys() - set(self.sensor_names):
            raise ValueError(f"calibration.{name}: this drone's sensors are {', '.join(self.sensor_names)}")
        return self


def read_drone_file(path: str | Path) -> DroneFile:
    """Its `model_fields_set` holds the keys that the file names."""
    table = read_toml(Path(path).expanduser(), "drone file", DRONE_FORMAT)
    if not table:
        raise InputError(f"{path}: names no settings")
    return DroneFile.parse(table, str(path))


def drone_changes(path: str | Path | None, rules: str) -> dict[str, Any]:
    """What a drone file says of the body and its sensors, as dotted keys. What it leaves out stays as it is."""
    if path is None:
        return {}
    if rules != "flight":
        raise InputError("a drone file describes a body in flight, so it needs --rules flight")
    named = read_drone_file(path).model_dump(mode="json", include=set(FlightDrone.model_fields), exclude_unset=True)
    return {f"drone.{key}": value for key, value in named.items()}
