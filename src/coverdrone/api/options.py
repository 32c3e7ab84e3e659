"""Options that mean the same in every command and function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify

if TYPE_CHECKING:
    from coverdrone.evaluation.trial import Trial
    from coverdrone.maps.plan import FloorPlan
    from coverdrone.onboard.rules import AnySettings
    from coverdrone.pilots.pilot import Pilot

Progress = Callable[[float, str], None]
"""Takes the share done, and a few words of news."""

_MOST_EPISODES = 100_000


def silently(share: float, news: str) -> None: ...


def several(value: Any) -> tuple[Any, ...]:
    """One value or a list of them."""
    return () if value is None else tuple(value) if isinstance(value, list | tuple | range) else (value,)


@dataclass(frozen=True)
class TrialOptions:
    """What to fly.

    Parameters
    ----------
    maps
        A suite, one of its maps, a file or a folder. Repeatable.
    episodes
        Episodes on each map.
    budget
        Ticks, such as 1000, or ticks for each free cell, such as 2/cell. For flights also 90s, or 1.5x the ideal time.
        Repeatable, or with commas.
    seed
        Chooses the starts.
    protocol
        `original` stops an episode above 95% coverage, as the original study did.
    rules
        By default lab, unless a recipe names its own.
    drone
        Flight rules: a TOML file that describes the drone.
    fault
        Flight rules: KIND:WHERE, such as frozen:tof2, or drift or harsh.
    whole_mission
        Flight rules: fly on past 95%, until the landing.
    resolution
        Metres per pixel of a bare image.
    start
        X,Y in the map's own frame: fly the region that holds this point.
    """

    maps: tuple[str, ...] | None = None
    episodes: int = 5
    budget: tuple[str, ...] | None = None
    seed: int = 0
    protocol: Literal["standard", "original"] = "standard"
    rules: Literal["lab", "flight"] | None = None
    drone: Path | None = None
    fault: str | None = None
    whole_mission: bool = False
    resolution: float | None = None
    start: str | None = None

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """From keyword arguments, which may also be single values, numbers and `FloorPlan`s."""
        known = [field.name for field in fields(cls)]
        for name in options.keys() - set(known):
            raise InputError(f"no option {name!r}: there are settings, {', '.join(known)}")
        options = options | {"maps": several(options.get("maps"))}
        options["budget"] = tuple(map(str, several(options.get("budget"))))
        options["start"] = ",".join(map(str, several(options.get("start")))) or None
        return cls(**options)

    def pilots(self, names: Sequence[Any], settings: dict[str, Any] | None = None) -> "list[Pilot[Any]]":
        from coverdrone.pilots.load import load_pilot

        if not names:
            raise InputError("name at least one pilot, such as default")
        first = load_pilot(names[0], self.rules, drone=self.drone, settings=settings)
        pilots = [first, *(load_pilot(n, first.settings.rules, drone=self.drone, settings=settings) for n in names[1:])]
        for pilot in pilots if first.settings.rules == "flight" else ():
            if pilot.settings.drone != first.settings.drone:
                raise InputError(f"{first.name} and {pilot.name} would fly different drones: choose one with --drone")
        return pilots

    def trial(self, settings: "AnySettings", maps: Sequence[str] = (), lab_budget: str = "1000,3000,5000") -> "Trial":
        """For pilots with these settings. The other arguments stand in for options that were not given."""
        from coverdrone.evaluation.budget import parse_budgets
        from coverdrone.evaluation.trial import STOP_COVERAGE, Trial
        from coverdrone.world.flight.faults import Fault

        flying = settings.rules == "flight"
        if self.episodes not in range(1, _MOST_EPISODES + 1) or not 0 <= self.seed < 2**32 or self.seed % 1:
            raise InputError(f"--episodes is a whole number from 1 to {_MOST_EPISODES:,}, and --seed from 0 to 2³² − 1")
        if self.protocol not in ("standard", "original"):
            raise InputError(f"unknown protocol {self.protocol!r}: choose standard or original")
        if (self.protocol == "original") if flying else (self.fault or self.whole_mission):
            raise InputError("--protocol is for the lab rules, and --fault and --whole-mission are for --rules flight")
        budgets = parse_budgets(self.budget or ["1x,1.5x,4x" if flying else lab_budget])
        plans = read_maps(self.maps or maps or ["homes" if flying else "lab"], self.resolution, self.start)
        stops = not self.whole_mission if flying else self.protocol == "original"
        trial = Trial(plans, int(self.episodes), budgets, int(self.seed), STOP_COVERAGE if stops else 1.0)
        if settings.rules == "flight":
            trial = replace(trial, drone=settings.drone, fault=Fault.parse(self.fault or "none", settings.drone))
        return trial


def read_maps(sources: Sequence[Any], resolution_m: float | None, start: str | None = None) -> "list[FloorPlan]":
    from coverdrone.maps.load import load_maps

    try:
        x_m, y_m = map(float, start.split(",")) if start else (0.0, 0.0)
    except ValueError:
        raise InputError(f"--start {start!r}: write it as X,Y in metres, such as --start=-1.5,2") from None
    plans = load_maps(sources, resolution_m=resolution_m, start_m=(x_m, y_m) if start else None)
    for plan in plans:
        for note in plan.notes:
            notify(f"{plan.name}: {note}")
    return plans
