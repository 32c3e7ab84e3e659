"""The base of every group of settings, and the settings of the lab rules."""

import tomllib
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from coverdrone.core.errors import InputError

RING_DEG = (0.0, 60.0, 120.0, 180.0, 240.0, 300.0)

Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """Frozen and validated: unknown keys and bad values fail by name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            cause = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
            parts = (source, key, cause.removeprefix("Value error, "))
            raise InputError(": ".join(part for part in parts if part)) from None

    def changed(self, changes: dict[str, Any], source: str = "--set") -> Self:
        """A copy with some values replaced. Keys are dotted, or nested in tables."""
        values = self.model_dump(mode="json")
        for key, value in flatten(changes).items():
            *groups, name = key.split(".")
            table = values
            for group in groups:
                if table.get(group, {}) is None:  # a group that was left out, such as the fence
                    table[group] = {}
                table = table.get(group)  # type: ignore[assignment]
                if not isinstance(table, dict):
                    raise InputError(f"{source}: {key}: no such setting")
            table[name] = value
        return self.parse(values, source)


def flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one table of dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def parse_changes(texts: Sequence[str]) -> dict[str, Any]:
    """Settings as typed on the command line: `key=value`, where the value is TOML or else a bare word."""
    changes = {}
    for text in texts:
        key, equals, value = map(str.strip, text.partition("="))
        if not (key and equals):
            raise InputError(f"--set {text!r}: write it as key=value")
        try:
            changes[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            changes[key] = value
    return changes


class LabRules(Settings):
    """The numbers of the lab rules. The defaults are the benchmark."""

    turn_deg: int = Field(default=15, ge=3, le=90)
    scan_deg: int = Field(default=30, ge=1, lt=180)
    sweep_moves: int = Field(default=64, ge=1, le=256)

    @field_validator("turn_deg")
    @classmethod
    def _reaches_every_axis(cls, turn_deg: int) -> int:
        if 90 % turn_deg:
            raise ValueError("must divide 90")
        return turn_deg

    @property
    def headings(self) -> int:
        return 360 // self.turn_deg


class LabDrone(Settings):
    """The lab rules' drone is a point with range sensors: a ring of ToF, then the TF-Luna on its servo."""

    tof_angles_deg: tuple[float, ...] = Field(default=RING_DEG, min_length=1, max_length=36)
    tof_reach_m: float = Field(default=1.2, gt=0, le=20)
    luna_reach_m: float = Field(default=6.4, gt=0, le=20)

    @property
    def sensor_names(self) -> list[str]:
        return [f"tof{number}" for number in range(len(self.tof_angles_deg))] + ["luna"]

    @property
    def reaches_m(self) -> list[float]:
        return [self.tof_reach_m] * len(self.tof_angles_deg) + [self.luna_reach_m]
