"""What a flight is asked to do, and what it tells of itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from coverdrone.core.reading import Setpoint
from coverdrone.hardware.fence import Fence
from coverdrone.hardware.flying.preflight import Check


@dataclass(frozen=True)
class Orders:
    log: Path | None = None
    arm: bool = False
    altitude_m: float = 1.0
    fence: Fence = field(default_factory=Fence)
    time_limit_s: float = 600
    listen_s: float = 10
    least_battery_percent: float = 20
    origin_deg: tuple[float, float] | None = None
    seed: int = 0
    changes: dict[str, Any] = field(default_factory=dict)


class Status(NamedTuple):
    time_s: float
    doing: str
    x_m: float
    y_m: float
    height_m: float
    heading_deg: float
    battery_percent: float
    ranges_m: list[float]
    setpoint: Setpoint


class Watcher(NamedTuple):
    on_checks: Callable[[list[Check]], None] = lambda checks: None
    on_event: Callable[[str], None] = lambda text: None
    on_status: Callable[[Status], None] = lambda status: None


class Ending(BaseException):
    """Why a flight ends. No `except Exception` in a pilot can swallow it."""

    def __init__(self, kind: str, text: str) -> None:
        self.kind, self.text = kind, text


@dataclass(frozen=True)
class Result:
    ending: str
    reason: str
    armed: bool
    landed: bool
    seconds: float
    checks: list[Check]

    @property
    def went_well(self) -> bool:
        if self.armed:
            return self.landed and self.ending in ("done", "time limit")
        return self.ending in ("listened", "interrupted") and all(check.verdict != "fail" for check in self.checks)
