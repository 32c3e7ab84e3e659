"""Find a pilot by its name or its file."""

from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, Actions, Lookahead, OnboardSettings
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.planners import FrontierPilot, LookaheadPilot, RandomPilot, SearchPilot

POLICY_FILE_NAME = "policy.onnx"
_SHIPPED = Path(__file__).parent / "shipped"


def _planning(lookahead: Lookahead, **actions: int) -> OnboardSettings:
    legs = Actions(hierarchical=True, travel=True).changed(actions)
    return OnboardSettings(observation=NOTHING_OBSERVED, actions=legs, lookahead=lookahead)


_WIDE = Lookahead(width=40, horizon_ticks=120, commit_ticks=30, discount=0.997, tidiness=0.03)
_PLANNERS: dict[str, tuple[type[Pilot], OnboardSettings]] = {
    "random": (RandomPilot, _planning(Lookahead())),
    "lawnmower": (Lawnmower, _planning(Lookahead())),
    "frontier": (FrontierPilot, _planning(Lookahead(), opening_scans=2)),
    "lookahead": (LookaheadPilot, _planning(Lookahead(width=6), opening_scans=2, patience_ticks=40)),
    "search": (SearchPilot, _planning(_WIDE, patience_ticks=40)),
}


def load_pilot(name: str | Path, rules: str = "lab", settings: dict[str, Any] | None = None) -> Pilot:
    """A shipped policy, a planner, a policy file or a run's folder.

    `settings` replaces some of those that it flies with, by dotted key, such as `{"lookahead.width": 0}`.
    """
    if rules != "lab":
        raise InputError(f"unknown rules {rules!r}: this version has only 'lab'")
    if isinstance(name, str) and name in _PLANNERS:
        planner, usual = _PLANNERS[name]
        return planner(name, usual.changed(settings or {}))

    # Planners fly without ONNX Runtime's start-up time.
    from coverdrone.pilots.policy import PolicyPilot
    from coverdrone.pilots.policy_file import PolicyFile

    shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.onnx"))}
    path = shipped[name] if isinstance(name, str) and name in shipped else Path(name).expanduser()
    path = path / POLICY_FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"no pilot {str(path)!r}: give a policy file or one of {', '.join([*shipped, *_PLANNERS])}")
    file = PolicyFile(path)
    return PolicyPilot(str(name), file, file.settings.changed(settings or {}))
