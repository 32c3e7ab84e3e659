"""What each environment is, and what its keyword arguments change."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from coverdrone.core.drone_file import drone_changes
from coverdrone.core.errors import InputError
from coverdrone.core.settings import flatten
from coverdrone.maps.load import load_maps
from coverdrone.maps.options import ReadOptions
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED
from coverdrone.training.config import Config, FlightConfig, LabConfig, Maps, Network, Ppo
from coverdrone.training.map_pool import training_maps
from coverdrone.training.recipes import resolve

GAMES: dict[str, tuple[type[Config], dict[str, Any]]] = {
    "Lab": (
        LabConfig,
        {
            "observation": NOTHING_OBSERVED.model_dump() | {"features": True},
            "actions.mask_useless": True,
            "maps.kinds": ["obstacles", "rooms", "corridors", "open"],
        },
    ),
    "LabGrid": (LabConfig, {"actions.mask_useless": True}),
    "Flight": (
        FlightConfig,
        {"episodes.ticks": 10**8, "maps": {"kinds": ["home", "furnished"], "count": 32, "side_cells": [55, 110]}},
    ),
}
_NOT_OF_THE_GAME = ("network", "ppo", "lookahead")


@dataclass(frozen=True)
class Game:
    config: Config
    own_maps: Any
    map_options: ReadOptions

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
    settings: dict[str, Any] | None = None,
    **groups: Any,
) -> Game:
    kind, own = GAMES[game]
    rules = kind.model_fields["rules"].default
    config = kind().changed(own) if recipe is None else resolve(str(recipe), rules=rules)
    changes = {"drone": drone} if isinstance(drone, dict) else drone_changes(drone, rules)
    changes |= ({"maps": maps} if isinstance(maps, dict) else {}) | (
        {} if budget is None else {"episodes.ticks": budget}
    )
    changes |= {"episodes.fault": fault} if fault else {}
    changes = flatten(changes) | flatten(settings or {}) | flatten(groups)
    for key in changes:
        if key.partition(".")[0] in _NOT_OF_THE_GAME:
            raise InputError(f"{game}-v0: {key} is a setting of a learner or a pilot, and not of an environment")
    config = config.model_copy(update={"network": Network(), "ppo": Ppo()}).changed(changes, f"{game}-v0")
    return Game(config, None if isinstance(maps, dict) else maps, ReadOptions(resolution, None, drawing, scale))


@lru_cache(maxsize=4)
def _generated(maps: Maps) -> list[FloorPlan]:
    """Kept, since `SyncVectorEnv` asks once for each environment."""
    return training_maps(maps, seed=0)
