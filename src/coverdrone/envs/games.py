"""What each environment is, and what its keyword arguments change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from coverdrone.core.drone_file import drone_changes
from coverdrone.core.errors import InputError
from coverdrone.core.rules import FIELD, FLIGHT, LAB, Rules
from coverdrone.core.settings import flatten
from coverdrone.envs.extras import EXTRAS
from coverdrone.maps.load import load_maps
from coverdrone.maps.options import ReadOptions
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED
from coverdrone.parts.files import with_parts
from coverdrone.training.config import CONFIGS, Config, Maps, Network, Ppo
from coverdrone.training.map_pool import training_maps
from coverdrone.training.recipes import resolve

_IN_HOMES = {"episodes.ticks": 10**8, "maps": {"kinds": ["home", "furnished"], "count": 32, "side_cells": [55, 110]}}
GAMES: dict[str, tuple[Rules, dict[str, Any]]] = {
    "Lab": (
        LAB,
        {
            "observation": NOTHING_OBSERVED.model_dump() | {"features": True},
            "actions.mask_useless": True,
            "maps.kinds": ["obstacles", "rooms", "corridors", "open"],
        },
    ),
    "LabGrid": (LAB, {"actions.mask_useless": True}),
    "Flight": (FLIGHT, _IN_HOMES),
    "Field": (FIELD, _IN_HOMES),
}
_NOT_OF_THE_GAME = ("network", "ppo", "lookahead")


@dataclass(frozen=True)
class Game:
    config: Config
    extras: tuple[str, ...]
    own_maps: Any
    map_options: ReadOptions

    @property
    def reward_weights(self) -> dict[str, float]:
        """In the order of the outcome's columns."""
        return dict(self.config.reward) | {part.name: part.weight for part in self.config.own("reward")}

    def plans(self) -> list[FloorPlan]:
        if self.own_maps is not None:
            if not (plans := load_maps(self.own_maps, **self.map_options._asdict())):
                raise InputError("maps must name at least one map")
            return plans
        maps = self.config.maps
        return training_maps(maps, seed=0) if maps.sources else _generated(maps)


def game_named(id: str) -> str:
    """From the id of an environment."""
    name = id.removeprefix("coverdrone:")
    if name.removesuffix("-v0") not in GAMES:
        raise InputError(f"no environment {id!r}: choose one of {', '.join(f'coverdrone:{each}-v0' for each in GAMES)}")
    return name.removesuffix("-v0")


def set_up(
    game: str,
    *,
    recipe: str | None = None,
    maps: Any = None,
    resolution: float | None = None,
    drawing: bool = False,
    scale: str | None = None,
    budget: int | None = None,
    drone: str | Path | dict[str, Any] | None = None,
    fault: str | None = None,
    extras: str | Sequence[str] = (),
    settings: dict[str, Any] | None = None,
    **groups: Any,
) -> Game:
    rules, own = GAMES[game]
    config = (
        CONFIGS[rules.family]().changed(rules.preset | own) if recipe is None else resolve(str(recipe), rules=rules)
    )
    names = tuple(dict.fromkeys(map(str, extras if isinstance(extras, list | tuple) else [extras])))
    for name in (name for name in names if name not in EXTRAS):
        raise InputError(f"{game}-v0: no extra {name!r}: choose among {', '.join(EXTRAS)}")
    changes = {"drone": drone} if isinstance(drone, dict) else drone_changes(drone, rules.family)
    changes |= ({"maps": maps} if isinstance(maps, dict) else {}) | (
        {} if budget is None else {"episodes.ticks": budget}
    )
    changes |= {"episodes.fault": fault} if fault else {}
    changes = flatten(changes) | flatten(settings or {}) | flatten(groups)
    for key in changes:
        if key.partition(".")[0] in _NOT_OF_THE_GAME:
            raise InputError(f"{game}-v0: {key} is a setting of a learner or a pilot, and not of an environment")
    config = with_parts(config.model_copy(update={"network": Network(), "ppo": Ppo()}), changes, f"{game}-v0")
    own_maps = None if isinstance(maps, dict) else maps
    return Game(config, names, own_maps, ReadOptions(resolution, None, drawing, scale))


@lru_cache(maxsize=4)
def _generated(maps: Maps) -> list[FloorPlan]:
    """Kept, since `SyncVectorEnv` asks once for each environment."""
    return training_maps(maps, seed=0)
