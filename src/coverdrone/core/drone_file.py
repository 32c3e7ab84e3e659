"""A drone file: the drone's description, and what only a real vehicle needs."""

from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from coverdrone.core.drone import FlightDrone, refuse_short_keys
from coverdrone.core.errors import InputError, errors_from
from coverdrone.core.files import read_toml
from coverdrone.core.settings import Settings

DRONE_FORMAT = 2
NAMED_DRONES = {path.stem: path for path in sorted((Path(__file__).parent / "drones").glob("*.toml"))}


class Calibration(Settings):
    """measured = scale × true + offset. `fly` undoes it, so the simulator never sees it."""

    scale: float = Field(default=1, ge=0.5, le=2)
    offset_m: float = Field(default=0, ge=-0.5, le=0.5)


class Wiring(Settings):
    """How the ranges reach a flight, and how the sensors and the servo appear over MAVLink."""

    system_id: int = Field(default=0, ge=0, le=255, description="0 is system 1, or else the only autopilot heard")
    ranges: Literal["either", "distance_sensor", "obstacle_distance"] = "either"
    ids: dict[str, Annotated[int, Field(ge=0, le=255)]] = Field(default_factory=dict)
    range_delay_s: float = Field(default=0, ge=-0.5, le=0.5, description="how much older ranges are than they seem")
    servo_channel: int = Field(default=9, ge=1, le=32)
    servo_0_deg_us: int = Field(default=500, ge=400, le=2600, description="the TF-Luna looks right")
    servo_180_deg_us: int = Field(default=2500, ge=400, le=2600, description="the TF-Luna looks left")


class DroneFile(FlightDrone):
    calibration: dict[str, Calibration] = Field(default_factory=dict)
    wiring: Wiring = Wiring()

    @property
    def sensor_ids(self) -> dict[str, int]:
        """The `id` of each sensor's DISTANCE_SENSOR. One that the wiring leaves out has its place in the reading."""
        return {name: self.wiring.ids.get(name, number) for number, name in enumerate(self.sensor_names)}

    def calibration_of(self, sensor: str) -> Calibration:
        return self.calibration.get(sensor, Calibration())

    @model_validator(mode="after")
    def _names_its_own_sensors(self) -> Self:
        for table, names in ("calibration", self.calibration), ("wiring.ids", self.wiring.ids):
            for name in names.keys() - set(self.sensor_names):
                raise ValueError(f"{table}.{name}: this drone's sensors are {', '.join(self.sensor_names)}")
        for (name, number), (other, other_number) in combinations(self.sensor_ids.items(), 2):
            if number == other_number:
                raise ValueError(f"wiring.ids: {name} and {other} both have id {number}")
        if self.wiring.servo_0_deg_us == self.wiring.servo_180_deg_us:
            raise ValueError("wiring: servo_0_deg_us and servo_180_deg_us must differ")
        return self


def _from_format_1(table: dict[str, Any]) -> dict[str, Any]:
    """Its servo had other default pulses. What is not a drone's table is left for the checks to name."""
    wiring = table.get("wiring", {})
    if not (table and isinstance(wiring, dict)):
        return table
    return table | {"wiring": {"servo_0_deg_us": 1000, "servo_180_deg_us": 2000} | wiring}


def read_drone_file(path: str | Path | None) -> DroneFile:
    """A file, a named drone, or with no path the default one. Its `model_fields_set` holds the keys that it names."""
    if not path:
        return DroneFile()
    file = Path(path).expanduser()
    if not file.is_file() and str(path) in NAMED_DRONES:
        file = NAMED_DRONES[str(path)]
    if not file.exists():
        raise InputError(f"no drone {str(path)!r}: give a drone file or one of {', '.join(NAMED_DRONES)}")
    table = read_toml(file, "drone file", DRONE_FORMAT, _from_format_1)
    if not table:
        raise InputError(f"{path}: names no settings")
    described = DroneFile.parse(table, str(path))
    with errors_from(path):
        refuse_short_keys(table if described.sensors else ())
    return described


def wired(body: FlightDrone, path: str | Path | None) -> DroneFile:
    """That body, with a drone file's calibration and wiring."""
    return wired_as(body, read_drone_file(path), str(path))


def wired_as(body: FlightDrone, other: DroneFile, source: str) -> DroneFile:
    return DroneFile.parse(body.model_dump() | other.model_dump(exclude=set(FlightDrone.model_fields)), source)


def drone_changes(path: str | Path | None, rules: str) -> dict[str, Any]:
    """What a drone file says of the body and its sensors, as dotted keys. What it leaves out stays as it is."""
    if path is None:
        return {}
    if rules == "lab":
        raise InputError("a drone file describes a body in flight, so it needs --rules flight or field")
    return body_changes(read_drone_file(path))


def body_changes(drone: DroneFile) -> dict[str, Any]:
    named = drone.model_dump(mode="json", include=set(FlightDrone.model_fields), exclude_unset=True)
    return {f"drone.{key}": value for key, value in named.items()}
