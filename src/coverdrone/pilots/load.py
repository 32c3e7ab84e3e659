"""Find a pilot by its name or its file."""

from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.core.rules import Rules
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, Actions, LabSettings, Lookahead
from coverdrone.onboard.rules import AnySettings
from coverdrone.parts.files import Files, require_supplied, supply
from coverdrone.pilots.flight import SWEEPING, AdaptedPilot, FlightFrontier, FlightLookahead
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.own import OwnPilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.planners import FrontierPilot, LookaheadPilot, RandomPilot, SearchPilot
from coverdrone.pilots.policy import PolicyPilot
from coverdrone.pilots.policy_file import PolicyFile
from coverdrone.pilots.user_code import IMPORT_PATH, import_agent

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
    "flight": {
        "default": _SHIPPED / "flight.onnx",
        "frontier": (FlightFrontier, FlightSettings()),
        "lookahead": (FlightLookahead, FlightSettings().changed(SWEEPING)),
    },
}


def load_pilot(
    name: Any,
    rules: str | Rules | None = None,
    *,
    drone: str | Path | None = None,
    settings: dict[str, Any] | None = None,
    parts: Files = None,
) -> Pilot[Any]:
    """A shipped policy, a planner, a policy file, a run's folder, `module:name`, or an object with `reset` and `act`.

    `rules` are lab, unless a pilot that is already loaded has its own. The flight and field rules share their pilots,
    and under both a lab pilot flies through an adapter; `lab-` before a shared name means the lab's. `drone` is a
    drone file or a named drone. `settings` replaces some that the pilot flies with, such as `{"lookahead.width": 0}`.
    `parts` is the file, or files, with the user's own actions and observations that a policy was trained with.
    """
    given = supply(parts)
    pilot = find_pilot(name, rules)
    require_supplied(pilot.settings.own("action", "observation"), given, pilot.name)
    is_stored = isinstance(name, str | Path) and not IMPORT_PATH.fullmatch(str(name))
    asked = Rules.named(rules) if rules or is_stored else Rules.of(pilot.settings)
    changes = asked.changes(drone, settings)
    if pilot.settings.rules != asked.family:
        return _adapted(pilot, asked, changes)
    return pilot.with_settings(changes)


def _adapted(pilot: Pilot[Any], rules: Rules, changes: dict[str, Any]) -> Pilot[Any]:
    if not rules.flies:
        raise InputError(f"{pilot.name} is made for the flight rules: ask for those, with --rules flight or field")
    flown = {key: value for key, value in changes.items() if key.partition(".")[0] in FlightSettings.model_fields}
    lab_pilot = pilot.with_settings({key: value for key, value in changes.items() if key not in flown})
    return AdaptedPilot(pilot.name, FlightSettings(), lab_pilot).with_settings(flown)


def find_pilot(name: Any, rules: str | Rules | None) -> Pilot[Any]:
    """As it is stored, under whichever rules it is for. `rules` says what a shipped name means."""
    rules = Rules.named(rules)
    if isinstance(name, Pilot):
        return name
    if not isinstance(name, str | Path):
        return _own(getattr(name, "__name__", type(name).__name__), name() if isinstance(name, type) else name, rules)
    if (import_path := IMPORT_PATH.fullmatch(str(name))) and not Path(name).exists():
        return _own(str(name), import_agent(import_path), rules)
    named = _NAMED["lab"] | _NAMED[rules.family]
    if rules.flies:
        named |= {_FROM_THE_LAB + each: _NAMED["lab"][each] for each in _NAMED[rules.family]}
    found = named[name] if isinstance(name, str) and name in named else Path(name).expanduser()
    if not isinstance(found, Path):
        planner, settings = found
        return planner(str(name), settings)
    path = found / POLICY_FILE_NAME if found.is_dir() else found
    if not path.is_file():
        raise InputError(f"no pilot {str(path)!r}: give a policy file, module:name or one of {', '.join(named)}")
    return PolicyPilot(str(name), PolicyFile(path))


def _own(name: str, agent: Any, rules: Rules) -> Pilot[Any]:
    if not isinstance(agent, Pilot):
        return OwnPilot(name, agent, rules)
    pilot = agent.with_settings({})
    pilot.name = name
    return pilot
