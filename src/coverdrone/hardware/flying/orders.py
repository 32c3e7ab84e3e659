"""What a flight is asked to do, and what it tells of itself."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from coverdrone.core.reading import Setpoint
from coverdrone.core.settings import Settings
from coverdrone.core.zones import Fence
from coverdrone.hardware.flying.preflight import Check


class Orders(Settings):
    log: Path | None = None
    arm: bool = False
    altitude_m: float = Field(default=1, ge=0.3, le=10)
    fence: Fence = Fence()
    time_limit_s: float = Field(default=600, gt=0, le=7200)
    listen_s: float = Field(default=10, gt=0, le=7200)
    least_battery_percent: float = Field(default=20, ge=0, le=90)
    origin_deg: tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]] | None = None
    seed: int = Field(default=0, ge=0, lt=2**64)
    changes: dict[str, Any] = Field(default_factory=dict)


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
