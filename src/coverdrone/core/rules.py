"""The sets of rules, and all that differs between them. `onboard.rules` adds what a drone runs under each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from coverdrone.core.drone_file import drone_changes
from coverdrone.core.errors import InputError
from coverdrone.core.settings import flatten

RulesName = Literal["lab", "flight", "field"]

FIELD_EFFECTS: dict[str, dict[str, float]] = {
    "gyro": {"drone.gyro_scale_error": 0.005, "drone.yaw_drift_dpm": 2.0},
    "flow": {"drone.odometry_scale_error": 0.03, "drone.odometry_walk_m": 0.03},
    "age": {"drone.range_age_s": 0.1},
    "tilt": {"drone.tilt_lag_s": 0.15},
    "dark": {"world.dark_share": 0.2},
    "glass": {"world.glass_share": 0.1},
    "people": {"world.people_per_m2": 1 / 50},
}
"""What the field rules add to the flight rules: each effect, and the settings that make it."""


def effect_names(effects: str | Sequence[str]) -> tuple[str, ...]:
    """Each once, in the table's order. A text may list several with commas."""
    texts = effects if isinstance(effects, list | tuple) else [effects]
    names = {name.strip() for text in texts for name in str(text).split(",")}
    for name in sorted(names - FIELD_EFFECTS.keys()):
        raise InputError(f"no effect {name!r}: the field rules have {', '.join(FIELD_EFFECTS)}")
    return tuple(name for name in FIELD_EFFECTS if name in names)


@dataclass(frozen=True)
class Rules:
    name: RulesName
    family: Literal["lab", "flight"]  # rules of one family share their settings, pilots and policy files
    recipe: str  # the one that `default` means in training
    suite: str  # the maps that are scored
    validation_suite: str  # the maps that ideas are chosen on
    budgets: str
    shown_map: str
    shown_budget: str
    effects: tuple[str, ...] = ()
    whole_missions: bool = False  # a score always flies on to the landing

    @property
    def flies(self) -> bool:
        """Whether the drone is a body in flight, and not the lab's point."""
        return self.family == "flight"

    @property
    def preset(self) -> dict[str, Any]:
        """The changes that put any settings of this family under these rules."""
        return {"effects": list(self.effects)} if self.flies else {}

    @property
    def arguments(self) -> list[str]:
        """How a command asks for these rules."""
        some_effects = ["--effects", ",".join(self.effects)] if self.effects != RULES[self.name].effects else []
        return [] if self == LAB else ["--rules", self.name, *some_effects]

    def changes(self, drone: str | Path | None = None, settings: dict[str, Any] | None = None) -> dict[str, Any]:
        """The preset, then a drone file, then single settings. The later has the last word."""
        return self.preset | drone_changes(drone, self.family) | flatten(settings or {})

    @staticmethod
    def named(name: "str | Rules | None", effects: str | Sequence[str] | None = None) -> "Rules":
        """By default lab. `effects` leaves only those of the field rules on, and implies these rules."""
        name = name or ("field" if effects else "lab")
        if not isinstance(name, Rules) and name not in tuple(RULES):
            raise InputError(f"unknown rules {name!r}: choose {', '.join(RULES)}")
        rules = name if isinstance(name, Rules) else RULES[name]
        if effects and not rules.effects:
            raise InputError(f"--effects chooses among those of the field rules, and these are the {rules} rules")
        return replace(rules, effects=effect_names(effects)) if effects else rules

    @staticmethod
    def of(settings: Any) -> "Rules":
        """Those that a pilot's settings, or a run's config, are under."""
        effects = getattr(settings, "effects", ())
        return replace(FIELD, effects=effects) if effects else RULES[settings.rules]

    def __str__(self) -> str:
        return self.name


LAB = Rules(
    name="lab",
    family="lab",
    recipe="default",
    suite="lab",
    validation_suite="validation",
    budgets="1000,3000,5000",
    shown_map="lab/mixed-a",
    shown_budget="2/cell",
)
FLIGHT = Rules(
    name="flight",
    family="flight",
    recipe="flight",
    suite="homes",
    validation_suite="validation-homes",
    budgets="1x,1.5x,4x",
    shown_map="homes/home-c",
    shown_budget="4x",
)
FIELD = replace(FLIGHT, name="field", effects=tuple(FIELD_EFFECTS), whole_missions=True)
RULES: dict[str, Rules] = {rules.name: rules for rules in (LAB, FLIGHT, FIELD)}
