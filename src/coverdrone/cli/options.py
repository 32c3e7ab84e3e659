"""Options that mean the same in every command."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

from coverdrone.cli.output import announce_compiling, notify
from coverdrone.core.errors import InputError

if TYPE_CHECKING:
    from coverdrone.evaluation.trial import Trial
    from coverdrone.maps.plan import FloorPlan
    from coverdrone.onboard.rules import AnySettings
    from coverdrone.pilots.pilot import Pilot

Rules = Annotated[Literal["lab", "flight"] | None, Parameter(help="By default lab, unless a recipe names its own.")]
DroneFile = Annotated[Path | None, Parameter(help="Flight rules: a TOML file that describes the drone.")]
FaultName = Annotated[str | None, Parameter(help="Flight rules: KIND:WHERE, such as frozen:tof2, or drift or harsh.")]
WholeMission = Annotated[bool, Parameter(help="Flight rules: fly on past 95%, until the landing.", show_default=False)]
Changes = Annotated[
    tuple[str, ...],
    Parameter(name="--set", help="Change one setting, as key=value. Repeatable.", show_default=False),
]
Json = Annotated[bool, Parameter(name="--json", help="Print JSON and nothing else.", show_default=False)]
Resolution = Annotated[float | None, Parameter(help="Metres per pixel of a bare image.")]
Start = Annotated[str | None, Parameter(help="X,Y in the map's own frame: fly the region that holds this point.")]
Steps = Annotated[int | None, Parameter(help="Train for this many decisions.", validator=validators.Number(gt=0))]
Seconds = Annotated[float | None, Parameter(help="Train for this long instead.", validator=validators.Number(gt=0))]


@Parameter(name="*")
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
    """

    maps: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    episodes: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=100_000))] = 5
    budget: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0
    protocol: Literal["standard", "original"] = "standard"
    rules: Rules = None
    drone: DroneFile = None
    fault: FaultName = None
    whole_mission: WholeMission = False
    resolution: Resolution = None
    start: Start = None

    def pilots(self, names: Sequence[str], changes: Sequence[str] = ()) -> "list[Pilot[Any]]":
        from coverdrone.core.settings import parse_changes
        from coverdrone.pilots.load import load_pilot

        if not names:
            raise InputError("name at least one pilot, such as default")
        pilots = [
            load_pilot(name, self.rules or "lab", drone=self.drone, settings=parse_changes(changes)) for name in names
        ]
        for pilot in pilots if self.rules == "flight" else ():
            if pilot.settings.drone != pilots[0].settings.drone:
                raise InputError(
                    f"{pilots[0].name} and {pilot.name} would fly different drones: choose one with --drone"
                )
        return pilots

    def trial(self, settings: "AnySettings", maps: Sequence[str] = (), lab_budget: str = "1000,3000,5000") -> "Trial":
        """For pilots with these settings. The other arguments stand in for options that were not given."""
        from coverdrone.evaluation.budget import parse_budgets
        from coverdrone.evaluation.trial import STOP_COVERAGE, Trial
        from coverdrone.world.flight.faults import Fault

        flying = settings.rules == "flight"
        if (self.protocol == "original") if flying else (self.fault or self.whole_mission):
            raise InputError("--protocol is for the lab rules, and --fault and --whole-mission are for --rules flight")
        budgets = parse_budgets(self.budget or ["1x,1.5x,4x" if flying else lab_budget])
        plans = read_maps(self.maps or maps or ["homes" if flying else "lab"], self.resolution, self.start)
        stops = not self.whole_mission if flying else self.protocol == "original"
        trial = Trial(plans, self.episodes, budgets, self.seed, STOP_COVERAGE if stops else 1.0)
        if settings.rules == "flight":
            trial = replace(trial, drone=settings.drone, fault=Fault.parse(self.fault or "none", settings.drone))
        announce_compiling(settings.rules)
        return trial


def read_maps(sources: Sequence[str], resolution_m: float | None, start: str | None = None) -> "list[FloorPlan]":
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


def drone_file_changes(path: Path | None, rules: str | None) -> list[str]:
    """A drone file as `key=value`, so that a run's command holds all of it."""
    from coverdrone.core.drone_file import drone_changes

    return [f"{key}={json.dumps(value)}" for key, value in drone_changes(path, rules or "lab").items()]


def length_changes(steps: int | None, seconds: float | None) -> list[str]:
    if steps and seconds:
        raise InputError("give --steps or --seconds, not both")
    return [f"ppo.steps={steps}"] if steps else []
