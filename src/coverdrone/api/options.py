"""The options that `eval`, `show`, `analyze` and `study` share, and the pilots and the trial that they ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from coverdrone.api.arguments import read_maps, read_pose, several, with_commas
from coverdrone.core.errors import InputError

if TYPE_CHECKING:
    from coverdrone.core.rules import Rules
    from coverdrone.evaluation.trial import Trial
    from coverdrone.onboard.flight.settings import FlightSettings
    from coverdrone.onboard.rules import AnySettings
    from coverdrone.pilots.pilot import Pilot


RulesName = Literal["lab", "flight", "field"]
"""As in `core.rules`, which is too slow to import for `--help`."""

_MOST_EPISODES = 100_000
_LONGEST_LABEL = 80


@dataclass(frozen=True)
class TrialOptions:
    """What to fly, and how to report it.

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
    effects
        Only these effects of the field rules, with commas: gyro, flow, age, tilt, dark, glass or people.
    drone
        In flight: crazyflie, camera, lidar, or a TOML file that describes the drone.
    fault
        KIND:WHERE, such as frozen:tof2 or noisy:all. In flight also drift or harsh.
    noise
        Under the lab rules: noise on every range, in multiples of the flight rules' noise.
    whole_mission
        In flight: fly on past 95%, until the landing. The field rules always do.
    fence
        In flight: a fence file, in metres from the take-off pose.
    take_off
        In flight: X,Y,HEADING in the map's own frame, in metres and degrees. By default each start is random.
    parts
        A Python file of your own parts, which is run. Repeatable.
    resolution
        Metres per pixel of a bare image.
    drawing
        The image is an architect's or estate agent's plan. A PDF or a DXF always is.
    scale
        Of a drawing: the building's width=12.4 or height=8, X1,Y1,X2,Y2=4.2 between two pixels, or 1:100.
    start
        X,Y in the map's own frame: fly the region that holds this point.
    seen
        Also score the share of the floor that is seen.
    label
        What tables and plots call a pilot or a recipe. Give one for each, in their order.
    plots
        Also write each plot to --out, as a file of this kind.
    """

    maps: tuple[str, ...] | None = None
    episodes: int = 5
    budget: tuple[str, ...] | None = None
    seed: int = 0
    protocol: Literal["standard", "original"] = "standard"
    rules: RulesName | None = None
    effects: str | None = None
    drone: Path | None = None
    fault: str | None = None
    noise: float = 0
    whole_mission: bool = False
    fence: Path | None = None
    take_off: str | None = None
    parts: tuple[str, ...] | None = None
    resolution: float | None = None
    drawing: bool = False
    scale: str | None = None
    start: str | None = None
    seen: bool = False
    label: tuple[str, ...] | None = None
    plots: Literal["svg", "pdf", "png"] | None = None

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """From keyword arguments, which may also be single values, numbers and `FloorPlan`s."""
        known = [field.name for field in fields(cls)]
        for name in options.keys() - set(known):
            raise InputError(f"no option {name!r}: there are settings, {', '.join(known)}")
        options = options | {"maps": several(options.get("maps"))}
        for name in "budget", "label":
            options[name] = tuple(map(str, several(options.get(name))))
        for name in "start", "take_off", "effects":
            options[name] = with_commas(options.get(name)) or None
        return cls(**options)

    @property
    def asked_rules(self) -> "Rules | None":
        """`None` leaves them to the pilot or the recipe."""
        from coverdrone.core.rules import Rules

        return Rules.named(self.rules, self.effects) if self.rules or self.effects else None

    def pilots(self, names: Sequence[Any], settings: dict[str, Any] | None = None) -> "list[Pilot[Any]]":
        from coverdrone.core.rules import Rules
        from coverdrone.pilots.load import load_pilot

        if not names:
            raise InputError("name at least one pilot, such as default")
        first = load_pilot(names[0], self.asked_rules, drone=self.drone, settings=settings, parts=self.parts)
        rules = Rules.of(first.settings)
        others = [load_pilot(name, rules, drone=self.drone, settings=settings, parts=self.parts) for name in names[1:]]
        if self.fence and rules.flies:
            first, *others = (pilot.with_settings(self.fence_changes(settings)) for pilot in (first, *others))
        for pilot in others if rules.flies else ():
            for group, remedy in ("drone", "--drone"), ("world", "--set"), ("fence", "--fence"):
                if getattr(pilot.settings, group) != getattr(first.settings, group):
                    raise InputError(
                        f"{first.name} and {pilot.name} would fly different {group}s: choose one with {remedy}"
                    )
        pilots = [first, *others]
        for pilot, label in zip(pilots, self.labels(len(pilots), "pilot"), strict=False):
            pilot.label = label
        return pilots

    def labels(self, count: int, kind: str) -> tuple[str, ...]:
        """For so many pilots or recipes, or none at all."""
        labels = self.label or ()
        if labels and len(labels) != count:
            raise InputError(f"give one --label for each {kind}: there are {count}, and {len(labels)} label(s)")
        if len(set(labels)) < len(labels) or not all(0 < len(each.strip()) <= _LONGEST_LABEL for each in labels):
            raise InputError(f"each --label must differ from the others, and have 1 to {_LONGEST_LABEL} characters")
        return labels

    def fence_changes(self, settings: dict[str, Any] | None) -> dict[str, Any]:
        """The file's keys, but for those that a single setting has the last word on."""
        from coverdrone.core.settings import flatten
        from coverdrone.core.zones import read_fence

        if not self.fence:
            return {}
        changes = flatten({"fence": read_fence(Path(self.fence)).model_dump(mode="json", exclude_none=True)})
        return {key: value for key, value in changes.items() if key not in flatten(settings or {})}

    def trial(
        self, settings: "AnySettings", maps: Sequence[str] = (), budget: str | None = None, most_maps: int | None = None
    ) -> "Trial":
        """For pilots with these settings. The other arguments stand in for options that were not given."""
        from coverdrone.core.rules import Rules
        from coverdrone.evaluation.budget import parse_budgets
        from coverdrone.evaluation.trial import STOP_COVERAGE, Trial
        from coverdrone.world.faults import Fault

        rules = Rules.of(settings)
        self._check(rules)
        budgets = parse_budgets(self.budget or [budget or rules.budgets])
        sources = self.maps or maps or [rules.suite]
        plans = read_maps(sources, self.resolution, self.start, self.drawing, self.scale)[:most_maps]
        stops = not (self.whole_mission or rules.whole_missions) if rules.flies else self.protocol == "original"
        trial = Trial(
            plans,
            int(self.episodes),
            budgets,
            int(self.seed),
            STOP_COVERAGE if stops else 1.0,
            fault=Fault.parse(self.fault or "none", settings.drone),
            noise=float(self.noise),
            scores_seen=bool(self.seen),
        )
        return self._of_flights(trial, settings) if settings.rules == "flight" else trial

    def _check(self, rules: "Rules") -> None:
        from coverdrone.world.lab_errors import MOST_NOISE

        if self.episodes not in range(1, _MOST_EPISODES + 1) or not 0 <= self.seed < 2**32 or self.seed % 1:
            raise InputError(f"--episodes is a whole number from 1 to {_MOST_EPISODES:,}, and --seed from 0 to 2³² − 1")
        if self.protocol not in ("standard", "original"):
            raise InputError(f"unknown protocol {self.protocol!r}: choose standard or original")
        if rules.flies and self.protocol == "original":
            raise InputError("--protocol is for the lab rules")
        if not isinstance(self.noise, Real) or not 0 <= float(self.noise) <= MOST_NOISE:
            raise InputError(f"--noise is a number from 0 to {MOST_NOISE}")
        if rules.flies and self.noise:
            raise InputError("--noise is for the lab rules: in flight, a drone file gives each sensor's noise")
        if self.plots not in (None, "svg", "pdf", "png"):
            raise InputError(f"--plots {self.plots!r}: choose svg, pdf or png")
        for name in () if rules.flies else ("whole_mission", "fence", "take_off"):
            if getattr(self, name):
                raise InputError(f"--{name.replace('_', '-')} is for flights: add --rules flight or field")

    def _of_flights(self, trial: "Trial", settings: "FlightSettings") -> "Trial":
        from coverdrone.world.flight.marks import marked

        if self.take_off:
            mark = read_pose(self.take_off, "--take-off")
            plans = [marked(plan, mark, settings.drone) for plan in trial.plans]
            trial = replace(trial, plans=plans)
        return replace(trial, drone=settings.drone, effects=settings.effects)
