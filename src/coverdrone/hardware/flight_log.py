"""The flight log: JSON lines, each handed to the operating system as it happens. A header, then ticks and events."""

import base64
import json
import math
import re
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from coverdrone.core.errors import InputError
from coverdrone.core.reading import RANGES_M, Reading, Setpoint
from coverdrone.core.settings import Settings, flatten
from coverdrone.core.zones import Fence
from coverdrone.hardware.steering import Steering
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.pilots.load import POLICY_FILE_NAME, load_pilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.policy import PolicyPilot

LOG_FORMAT = 1
_KIND = "coverdrone flight log"
_MOST_BYTES, _MOST_POLICY_BYTES = 100 * 2**20, 32 * 2**20  # an hour of flight is under 10 MiB
_BUILT_IN_NAME = re.compile(r"[a-z-]+")


class LogHeader(Settings):
    pilot: str
    seed: int = Field(default=0, ge=0, lt=2**64)
    settings: FlightSettings
    changes: dict[str, Any] = Field(default_factory=dict, description="of --set, which may reach a lab pilot's own")
    fence: Fence = Fence()
    armed: bool = True
    altitude_m: float = 1.0
    started: str = Field(default="", description="ISO 8601")
    policy: str = Field(default="", repr=False, description="the policy file, in base 64")


class Tick(NamedTuple):
    """The real ranges, calibrated and without the fence, and the pose from the take-off point. Then the answer."""

    reading: Reading
    setpoint: Setpoint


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
        return next((event.text for event in self.events if event.kind == "end"), None)


def embedded_policy(pilot: Pilot[Any]) -> str:
    flown = getattr(pilot, "lab_pilot", pilot)
    content = flown.file.content if isinstance(flown, PolicyPilot) else b""
    return base64.b64encode(content).decode() if len(content) <= _MOST_POLICY_BYTES else ""


class LogWriter:
    def __init__(self, path: Path, header: LogHeader) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("xb", buffering=0)
        self._write({"kind": _KIND, "format": LOG_FORMAT} | header.model_dump(mode="json"))

    def _write(self, values: dict[str, Any]) -> None:
        self._file.write(json.dumps(values, allow_nan=False, separators=(",", ":")).encode() + b"\n")

    def tick(self, reading: Reading, setpoint: Setpoint) -> None:
        row = [value if math.isfinite(value) else str(value) for value in reading.as_row()]
        self._write({"reading": row, "setpoint": list(asdict(setpoint).values())})

    def event(self, time_s: float, kind: str, text: str) -> None:
        self._write({"event": [round(time_s, 3), kind, text]})

    def close(self) -> None:
        self._file.close()


def read_log(path: Path) -> FlightLog:
    """A last line that was cut off is dropped."""
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: larger than the {_MOST_BYTES >> 20} MiB that a flight log may be")
    lines = [(number, line) for number, line in enumerate(path.read_bytes().splitlines(), 1) if line.strip()]
    log = FlightLog(path, _read_header(path, lines[0][1] if lines else b""), [], [])
    for number, line in lines[1:]:
        try:
            _take_line(log, json.loads(line))
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
            if number != lines[-1][0]:
                raise InputError(f"{path}: line {number} is damaged") from None
    return log


def _read_header(path: Path, line: bytes) -> LogHeader:
    try:
        values = json.loads(line)
        kind, written_in = values.pop("kind"), values.pop("format")
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        kind = written_in = None
    if kind != _KIND:
        raise InputError(f"{path}: not a flight log as `coverdrone fly` writes it, in UTF-8")
    if written_in != LOG_FORMAT:
        raise InputError(f"{path}: format {written_in!r} is not one that this coverdrone reads; upgrade to open it")
    return LogHeader.parse(values, str(path))


def _take_line(log: FlightLog, values: dict[str, Any]) -> None:
    if "event" in values:
        time_s, kind, text = values["event"]
        log.events.append(Event(float(time_s), str(kind), str(text)))
        return
    row = [float(value) for value in values["reading"]]
    forward_mps, left_mps, yaw_rate_dps, servo_deg, land = map(float, values["setpoint"])
    if len(row) != RANGES_M + len(log.header.settings.drone.sensor_names) or not math.isfinite(sum(row[:RANGES_M])):
        raise ValueError
    log.ticks.append(Tick(Reading.from_row(row), Setpoint(forward_mps, left_mps, yaw_rate_dps, servo_deg, bool(land))))


def logged_steering(log: FlightLog, pilot: str | None = None) -> Steering:
    """The log's pilot before its first tick, or else the one named. A log alone never has code imported."""
    header = log.header
    settings = header.changes | flatten(header.settings.model_dump(mode="json"))
    with tempfile.TemporaryDirectory() as folder:
        if pilot is None and header.policy:
            try:
                (Path(folder) / POLICY_FILE_NAME).write_bytes(base64.b64decode(header.policy, validate=True))
            except ValueError:
                raise InputError(f"{log.path}: the policy in its first line is damaged") from None
            pilot = folder
        elif pilot is None and not _BUILT_IN_NAME.fullmatch(header.pilot):
            raise InputError(f"{log.path}: flown by {header.pilot!r}, which a log cannot hold: name it with --pilot")
        try:
            return Steering(load_pilot(pilot or header.pilot, "flight", settings=settings), header.fence, header.seed)
        except InputError as error:
            embedded = str(Path(folder) / POLICY_FILE_NAME)
            raise InputError(str(error).replace(embedded, f"{log.path}: the policy in its first line")) from None


def fly_again(log: FlightLog, steering: Steering | None = None) -> Iterator[Setpoint]:
    """The command for each of the log's readings. Pass `logged_steering(log)` to look at its computer on the way."""
    steering = steering or logged_steering(log)
    return (steering.act(tick.reading) for tick in log.ticks)
