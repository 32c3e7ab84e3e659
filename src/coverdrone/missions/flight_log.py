"""The flight log: JSON lines, each handed to the operating system as it happens. A header, then ticks and events."""

import base64
import json
import math
import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field, model_validator

from coverdrone.core.errors import InputError, unknown_format
from coverdrone.core.reading import HEADING_DEG, RANGES_M, TIME_S, X_M, Y_M, Reading, Setpoint
from coverdrone.core.settings import Settings, flatten
from coverdrone.core.zones import Fence
from coverdrone.missions.orders import Orders
from coverdrone.missions.shielded_pilot import Pose
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.rules import VERSIONS
from coverdrone.pilots.load import POLICY_FILE_NAME, load_pilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.policy import PolicyPilot
from coverdrone.pilots.team.brief import MOST_DRONES, Corners, Mark

LOG_FORMAT = 4
"""Format 3 has no job, and 2 no range delay. Format 1 has no versions, poses or time left, and `started` is early."""
_KIND = "coverdrone flight log"
_MOST_BYTES = 256 * 2**20  # the longest flight, with the most sensors and the largest policy
_MOST_POLICY_BYTES = 32 * 2**20
_BUILT_IN_NAME = re.compile(r"[a-z-]+")


class JobPart(Settings):
    """A flight's part in a sortie of a job."""

    marks: tuple[Mark, ...] = Field(min_length=1, max_length=MOST_DRONES, description="of all the sortie's drones")
    drone: int = Field(ge=1, description="its own, counting from 1")
    cover: tuple[Corners, ...] = Field(default=(), description="the job's zones, as they were then")
    keep_out: tuple[Corners, ...] = ()
    is_simulated: bool | None = Field(default=None, description="unknown of pilots that a user's program drove")

    @model_validator(mode="after")
    def _has_a_mark(self) -> Self:
        if self.drone > len(self.marks):
            raise ValueError(f"drone {self.drone} has no mark")
        return self


class LogHeader(Settings):
    pilot: str
    seed: int = Field(default=0, ge=0, lt=2**64)
    settings: FlightSettings
    changes: dict[str, Any] = Field(default_factory=dict, description="of --set, which may reach a lab pilot's own")
    fence: Fence | None = Fence()
    armed: bool = True
    altitude_m: float = 1.0
    range_delay_s: float = Field(default=0, description="of the wiring, which the readings already allow for")
    started: str = Field(default="", description="the moment of time_s 0, in ISO 8601")
    versions: dict[str, int] = Field(default_factory=dict, description="of the onboard code; 1 for any left out")
    job: JobPart | None = None
    policy: str = Field(default="", repr=False, description="the policy file, in base 64")

    @property
    def holds_pilot(self) -> bool:
        """A pilot written in Python is only named."""
        return bool(self.policy or _BUILT_IN_NAME.fullmatch(self.pilot))

    @property
    def why_unrepeatable(self) -> str:
        """Why this log's readings alone would not give its commands again, or "" if they would."""
        if self.job:
            return "the log is of a job, whose pilots know more than one flight's readings"
        return f"the log is from other onboard code ({', '.join(self.other_code)})" * bool(self.other_code)

    @property
    def other_code(self) -> list[str]:
        """The parts of the onboard code that flew at another version than this coverdrone's."""
        today = VERSIONS["flight"] | VERSIONS["lab"]
        flown = dict.fromkeys(VERSIONS["flight"], 1) | self.versions
        return [name for name, version in flown.items() if version != today.get(name)]


class Tick(NamedTuple):
    """All that the pilot was told, and its answer. The ranges are calibrated, and the pose is the odometry's."""

    reading: Reading
    setpoint: Setpoint
    pose: Pose | None = None  # its estimate; in a job, in the job's frame
    time_left_s: float = math.inf
    turn: int = 0  # in a job: its place among the ticks of all the sortie's drones, counting from 1


class Event(NamedTuple):
    """`time_s` is on the same clock as the readings."""

    time_s: float
    kind: str
    text: str


@dataclass(frozen=True)
class FlightLog:
    path: Path
    header: LogHeader
    ticks: list[Tick]
    events: list[Event]

    @property
    def ending(self) -> str | None:
        """Why the flight ended, or `None` if the log was cut short."""
        return next((event.text for event in reversed(self.events) if event.kind in ("end", "result")), None)


def header_for(pilot: Pilot[Any], orders: Orders, started: datetime) -> LogHeader:
    lab_pilot = getattr(pilot, "lab_pilot", None)
    flown = lab_pilot or pilot
    policy = flown.file.content if isinstance(flown, PolicyPilot) else b""
    return LogHeader(
        pilot=pilot.name,
        seed=orders.seed,
        settings=pilot.settings.changed({"fence": None}),
        changes=orders.changes,
        fence=orders.fence,
        armed=orders.arm,
        altitude_m=orders.altitude_m,
        range_delay_s=orders.range_delay_s,
        started=started.isoformat(timespec="milliseconds"),
        versions=VERSIONS["flight"] | (VERSIONS["lab"] if lab_pilot else {}),
        policy=base64.b64encode(policy).decode() if len(policy) <= _MOST_POLICY_BYTES else "",
    )


class LogWriter:
    """A line is written whole, or else it raises `OSError` and leaves none of that line."""

    def __init__(self, path: Path, header: LogHeader) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("xb", buffering=0)
        try:
            self._write({"kind": _KIND, "format": LOG_FORMAT} | header.model_dump(mode="json"))
            self.sync()  # some file systems report a full disk only now
        except OSError as error:
            self._file.close()
            path.unlink()
            raise OSError(error.errno, error.strerror, str(path)) from None

    def _write(self, values: dict[str, Any]) -> None:
        line = json.dumps(values, allow_nan=False, separators=(",", ":")).encode() + b"\n"
        start = self._file.tell()
        try:
            while line:  # a disk that is nearly full takes a part, and fails only on the rest
                line = line[self._file.write(line) :]
        except OSError:
            with suppress(OSError):
                self._file.seek(start)
                self._file.truncate()
            raise

    def tick(self, tick: Tick) -> None:
        row = [value if math.isfinite(value) else str(value) for value in tick.reading.as_row()]
        values: dict[str, Any] = {"reading": row, "setpoint": tick.setpoint.as_row()}
        if tick.pose:
            values["pose"] = [round(value, 4) for value in tick.pose]
        if math.isfinite(tick.time_left_s):
            values["time_left_s"] = tick.time_left_s
        if tick.turn:
            values["turn"] = tick.turn
        self._write(values)

    def event(self, time_s: float, kind: str, text: str) -> None:
        self._write({"event": [round(time_s, 3), kind, text]})

    def sync(self) -> None:
        """Wait until all of it is on the disk."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def is_flight_log(path: Path) -> bool:
    """By how it begins. A pipe is none, and is not read."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _KIND.encode() in file.read(2 * len(_KIND))


def read_log(path: Path) -> FlightLog:
    """A last line that was cut off is dropped."""
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: larger than the {_MOST_BYTES >> 20} MiB that a flight log may be")
    lines = [(number, line) for number, line in enumerate(path.read_bytes().splitlines(), 1) if line.strip()]
    log = FlightLog(path, _read_header(path, lines[0][1] if lines else b""), [], [])
    columns = RANGES_M + len(log.header.settings.drone.sensor_names)
    for number, line in lines[1:]:
        try:
            _take_line(log, json.loads(line), columns)
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
            if number != lines[-1][0]:
                raise InputError(f"{path}: line {number} is damaged") from None
    return log


def _read_header(path: Path, line: bytes) -> LogHeader:
    try:
        values = json.loads(line)
        kind = values.pop("kind")
        written_in = values.pop("format")
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        kind = written_in = None
    if kind != _KIND:
        raise InputError(f"{path}: not a flight log as `coverdrone fly` writes it, in UTF-8")
    if written_in not in range(1, LOG_FORMAT + 1):
        raise unknown_format(path, written_in)
    return LogHeader.parse(values, str(path))


def _take_line(log: FlightLog, values: dict[str, Any], columns: int) -> None:
    if "event" in values:
        time_s, kind, text = values["event"]
        log.events.append(Event(float(time_s), str(kind), str(text)))
        return
    row = [float(value) for value in values["reading"]]
    forward_mps, left_mps, yaw_rate_dps, servo_deg, land = map(float, values["setpoint"])
    if len(row) != columns or not math.isfinite(row[X_M] + row[Y_M] + row[HEADING_DEG] + row[TIME_S]):
        raise ValueError
    setpoint = Setpoint(forward_mps, left_mps, yaw_rate_dps, servo_deg, bool(land))
    pose = Pose(*map(float, values["pose"])) if "pose" in values else None
    time_left_s = float(values.get("time_left_s", math.inf))
    log.ticks.append(Tick(Reading.from_row(row), setpoint, pose, time_left_s, int(values.get("turn", 0))))


def logged_pilot(log: FlightLog, pilot: Any = None) -> Pilot[Any]:
    """The log's pilot, or else the one named. A log alone never has code imported."""
    header = log.header
    settings = header.changes | flatten(header.settings.model_dump(mode="json", exclude={"fence"}))
    with tempfile.TemporaryDirectory() as folder:
        if pilot is None and header.policy:
            try:
                (Path(folder) / POLICY_FILE_NAME).write_bytes(base64.b64decode(header.policy, validate=True))
            except ValueError:
                raise InputError(f"{log.path}: the policy in its first line is damaged") from None
            pilot = folder
        elif pilot is None and not header.holds_pilot:
            raise InputError(f"{log.path}: flown by {header.pilot!r}, which a log cannot hold: name it with --pilot")
        try:
            return load_pilot(pilot or header.pilot, "flight", settings=settings)
        except InputError as error:
            cause = str(error).replace(str(Path(folder) / POLICY_FILE_NAME), folder)
            raise InputError(cause.replace(folder, f"{log.path}: the policy in its first line")) from None
