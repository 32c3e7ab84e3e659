"""Find a pilot by its name or its file."""

from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.onboard.settings import NOTHING_OBSERVED, Actions, Lookahead, OnboardSettings
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.planners import FrontierPilot, LookaheadPilot, RandomPilot, SearchPilot

POLICY_FILE_NAME = "policy.onnx"
_SHIPPED = Path(__file__).parent / "shipped"

_PLAIN = OnboardSettings(observation=NOTHING_OBSERVED)


def _searching(lookahead: Lookahead) -> OnboardSettings:
    actions = Actions(hierarchical=True, travel=True, patience_ticks=60)
    return OnboardSettings(observation=NOTHING_OBSERVED, actions=actions, lookahead=lookahead)


_PLANNERS: dict[str, tuple[type[Pilot], OnboardSettings]] = {
    "random": (RandomPilot, _PLAIN),
    "lawnmower": (Lawnmower, _PLAIN),
    "frontier": (FrontierPilot, _PLAIN),
    "lookahead": (LookaheadPilot, _searching(Lookahead(width=4))),
    "search": (SearchPilot, _searching(Lookahead(width=32))),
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
