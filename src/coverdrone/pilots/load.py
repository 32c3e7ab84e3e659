"""Find a pilot by its name or its file."""

from pathlib import Path
from typing import Any

from coverdrone.core.drone_file import drone_changes
from coverdrone.core.errors import InputError
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, Actions, LabSettings, Lookahead
from coverdrone.onboard.rules import AnySettings
from coverdrone.pilots.flight import AdaptedPilot, FlightFrontier
from coverdrone.pilots.lawnmower import Lawnmower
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
    name: str | Path, rules: str = "lab", *, drone: str | Path | None = None, settings: dict[str, Any] | None = None
) -> Pilot[Any]:
    """A shipped policy, a planner, a policy file or a run's folder.

    Under flight rules a lab pilot flies through an adapter; `lab-default` and `lab-frontier` name those two.
    `drone` is a drone file. `settings` replaces some that the pilot flies with, such as `{"lookahead.width": 0}`.
    """
    if rules not in _NAMED:
        raise InputError(f"unknown rules {rules!r}: choose lab or flight")
    changes, pilot = drone_changes(drone, rules) | (settings or {}), _find(name, rules)
    if pilot.settings.rules == rules:
        return pilot.with_settings(changes)
    if rules == "lab":
        raise InputError(f"{name} was trained for the flight rules: ask for those, with --rules flight")
    flown = {key: value for key, value in changes.items() if key.partition(".")[0] in FlightSettings.model_fields}
    lab_pilot = pilot.with_settings({key: value for key, value in changes.items() if key not in flown})
    return AdaptedPilot(str(name), FlightSettings().changed(flown), lab_pilot)


def _find(name: str | Path, rules: str) -> Pilot[Any]:
    named = _NAMED["lab"] | _NAMED[rules]
    if rules == "flight":
        named |= {_FROM_THE_LAB + each: _NAMED["lab"][each] for each in _NAMED[rules]}
    found = named[name] if isinstance(name, str) and name in named else Path(name).expanduser()
    if not isinstance(found, Path):
        planner, settings = found
        return planner(str(name), settings)
    path = found / POLICY_FILE_NAME if found.is_dir() else found
    if not path.is_file():
        raise InputError(f"no pilot {str(path)!r}: give a policy file or one of {', '.join(named)}")
    return PolicyPilot(str(name), PolicyFile(path))
