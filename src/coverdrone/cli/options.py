"""Options that mean the same in every command."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from coverdrone.cli.output import announce_compiling, notify
from coverdrone.core.errors import InputError

if TYPE_CHECKING:
    from coverdrone.evaluation.episodes import Trial
    from coverdrone.maps.plan import FloorPlan
    from coverdrone.pilots.pilot import Pilot

Rules = Annotated[Literal["lab"], Parameter(help="The rules to fly under.")]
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
        Ticks, such as 1000, or ticks for each free cell, such as 2/cell. Repeatable, or with commas.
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
    rules: Rules = "lab"
    resolution: Resolution = None
    start: Start = None

    def trial(self, maps: Sequence[str] = ("lab",), budget: str = "1000,3000,5000") -> "Trial":
        """The arguments stand in for options that were not given."""
        from coverdrone.evaluation.budget import parse_budgets
        from coverdrone.evaluation.episodes import ORIGINAL_STOP_COVERAGE, Trial

        budgets, plans = (
            parse_budgets(self.budget or [budget]),
            read_maps(self.maps or maps, self.resolution, self.start),
        )
        stop_coverage = ORIGINAL_STOP_COVERAGE if self.protocol == "original" else 1.0
        return Trial(plans, self.episodes, budgets, self.seed, stop_coverage)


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


def load_pilots(names: Sequence[str], changes: Sequence[str] = ()) -> "list[Pilot]":
    from coverdrone.core.settings import parse_changes
    from coverdrone.pilots.load import load_pilot

    if not names:
        raise InputError("name at least one pilot, such as default")
    pilots = [load_pilot(name, settings=parse_changes(changes)) for name in names]
    announce_compiling()
    return pilots


def length_changes(steps: int | None, seconds: float | None) -> list[str]:
    if steps and seconds:
        raise InputError("give --steps or --seconds, not both")
    return [f"ppo.steps={steps}"] if steps else []
