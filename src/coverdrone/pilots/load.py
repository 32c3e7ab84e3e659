"""Find a pilot by its name or its file."""

from pathlib import Path
from typing import Any

from coverdrone.core.drone_file import drone_changes
from coverdrone.core.errors import InputError
from coverdrone.core.settings import flatten
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, Actions, LabSettings, Lookahead
from coverdrone.onboard.rules import AnySettings
from coverdrone.pilots.flight import AdaptedPilot, FlightFrontier
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.own import IMPORT_PATH, OwnPilot, import_agent
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.planners import FrontierPilot, LookaheadPilot, RandomPilot, SearchPilot
from coverdrone.pilots.policy import PolicyPilot
from coverdrone.pilots.policy_file import PolicyFile

POLICY_FILE_NAME = "policy.onnx"
_SHIPPED = Path(__file__).parent / "shipped"
_FROM_THE_LAB = "lab-"


def _planning(lookahead: Lookahead, **actions: int) -> LabSettings:
    legs = Actions(hierarchical=True, travel=True).changed(actions)
    return LabSettings(observation=NOTHING_OBSERVED, actions=legs, lookahead=lookahead)


_WIDE = Lookahead(width=480, horizon_ticks=500, commit_ticks=500, discount=1, tidiness=0.1, open_tidiness=0)
_NAMED: dict[str, dict[str, Path | tuple[type[Pilot[Any]], AnySettings]]] = {
    "lab": {
        "default": _SHIPPED / "default.onnx",
        "frontier": (FrontierPilot, _planning(Lookahead(), opening_scans=2)),
        "lookahead": (LookaheadPilot, _planning(Lookahead(width=6), opening_scans=2, patience_ticks=40)),
        "search": (SearchPilot, _planning(_WIDE, patience_ticks=40)),
        "lawnmower": (Lawnmower, _planning(Lookahead())),
        "random": (RandomPilot, _planning(Lookahead())),
    },
    "flight": {"default": _SHIPPED / "flight.onnx", "frontier": (FlightFrontier, FlightSettings())},
}


def load_pilot(
    name: Any, rules: str | None = None, *, drone: str | Path | None = None, settings: dict[str, Any] | None = None
) -> Pilot[Any]:
    """A shipped policy, a planner, a policy file, a run's folder, `module:name`, or an object with `reset` and `act`.

    `rules` are lab, unless a pilot that is already loaded has its own. Under flight rules a lab pilot flies through
    an adapter; `lab-default` and `lab-frontier` name those two. `drone` is a drone file. `settings` replaces some that
    the pilot flies with, such as `{"lookahead.width": 0}`.
    """
    if rules not in (None, *_NAMED):
        raise InputError(f"unknown rules {rules!r}: choose lab or flight")
    pilot = find_pilot(name, rules or "lab")
    is_stored = isinstance(name, str | Path) and not IMPORT_PATH.fullmatch(str(name))
    rules = rules or ("lab" if is_stored else pilot.settings.rules)
    changes = drone_changes(drone, rules) | flatten(settings or {})
    if pilot.settings.rules == rules:
        return pilot.with_settings(changes)
    if rules == "lab":
        raise InputError(f"{pilot.name} is made for the flight rules: ask for those, with --rules flight")
    flown = {key: value for key, value in changes.items() if key.partition(".")[0] in FlightSettings.model_fields}
    lab_pilot = pilot.with_settings({key: value for key, value in changes.items() if key not in flown})
    return AdaptedPilot(pilot.name, FlightSettings().changed(flown), lab_pilot)


def find_pilot(name: Any, rules: str) -> Pilot[Any]:
    """As it is stored, under whichever rules it is for. `rules` says what a shipped name means."""
    if isinstance(name, Pilot):
        return name
    if not isinstance(name, str | Path):
        return _own(getattr(name, "__name__", type(name).__name__), name() if isinstance(name, type) else name, rules)
    if (import_path := IMPORT_PATH.fullmatch(str(name))) and not Path(name).exists():
        return _own(str(name), import_agent(import_path), rules)
    named = _NAMED["lab"] | _NAMED[rules]
    if rules == "flight":
        named |= {_FROM_THE_LAB + each: _NAMED["lab"][each] for each in _NAMED[rules]}
    found = named[name] if isinstance(name, str) and name in named else Path(name).expanduser()
    if not isinstance(found, Path):
        planner, settings = found
        return planner(str(name), settings)
    path = found / POLICY_FILE_NAME if found.is_dir() else found
    if not path.is_file():
        raise InputError(f"no pilot {str(path)!r}: give a policy file, module:name or one of {', '.join(named)}")
    return PolicyPilot(str(name), PolicyFile(path))


def _own(name: str, agent: Any, rules: str) -> Pilot[Any]:
    if not isinstance(agent, Pilot):
        return OwnPilot(name, agent, rules)
    pilot = agent.with_settings({})
    pilot.name = name
    return pilot
