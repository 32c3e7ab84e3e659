"""The maps that a run trains on, and how likely each is at a reset."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.maps.generate import generate_maps
from coverdrone.maps.load import load_maps
from coverdrone.maps.plan import FloorPlan
from coverdrone.maps.transform import orientations, random_crop
from coverdrone.onboard.lab.observation import GRID_BLOCKS, GRID_SIDE
from coverdrone.onboard.rules import AnySettings, channel_blocks
from coverdrone.training.config import Config, Maps

_FIRST_LESSON_SHARE = 0.25  # of the maps, which a curriculum begins with
_ORIENTATIONS = 8  # four turns, each also mirrored
_CROPS_PER_MAP = 8


def training_maps(maps: Maps, seed: int) -> list[FloorPlan]:
    if maps.sources:
        return load_maps(maps.sources, resolution_m=maps.resolution_m or None, drawing=maps.drawing, scale=maps.scale)
    return generate_maps(maps.kinds, maps.count, maps.side_cells, seed)


def require_fit(plans: Sequence[FloorPlan], settings: AnySettings) -> None:
    if channel_blocks(settings).keys() & GRID_BLOCKS:
        for plan in plans:
            if max(plan.free.shape) > GRID_SIDE:
                raise InputError(
                    f"map {plan.name} is larger than the {GRID_SIDE}×{GRID_SIDE} grid that this recipe sees"
                )


def flyable(plans: Sequence[FloorPlan], config: Config) -> NDArray[np.bool_]:
    """Which plans have room for a start. A generated or cropped one may not, and is passed over."""
    fits = np.ones(len(plans), bool)
    for number, plan in enumerate(plans):
        try:
            config.require_start(plan)
        except InputError:
            fits[number] = False
    if not fits.any():
        config.require_start(plans[0])
    return fits


def _clutter(plan: FloorPlan) -> float:
    """Wall edges for each free cell."""
    region = np.pad(plan.region, 1)
    return float(sum(np.count_nonzero(np.diff(region, axis=axis)) for axis in (0, 1)) / plan.region_cells)


class MapPool:
    """Each map with its turned, mirrored and cropped forms."""

    def __init__(self, originals: list[FloorPlan], config: Config, seed: int) -> None:
        require_fit(originals, config)
        maps = config.maps
        rng = np.random.default_rng(seed)
        ranks = np.argsort(np.argsort([_clutter(plan) for plan in originals])) / len(originals)
        entries = []
        for plan, rank in zip(originals, ranks, strict=True):
            forms = [(plan, 1 - maps.turn_and_mirror)]
            forms += [
                (form, maps.turn_and_mirror / _ORIENTATIONS) for form in orientations(plan) if maps.turn_and_mirror
            ]
            crops = _CROPS_PER_MAP // _ORIENTATIONS if maps.turn_and_mirror else _CROPS_PER_MAP
            for form, prob in forms:
                if prob and maps.crop < 1:
                    entries.append((form, prob * (1 - maps.crop), rank))
                if prob and maps.crop:
                    entries += [(random_crop(form, rng), prob * maps.crop / crops, rank) for _ in range(crops)]
        entries = list(compress(entries, flyable([plan for plan, _, _ in entries], config)))
        self.plans: list[FloorPlan] = [plan for plan, _, _ in entries]
        self._probs, self._ranks = np.array([entry[1:] for entry in entries]).T
        self._curriculum = maps.curriculum

    def probs(self, progress: float) -> NDArray[np.float64]:
        """A curriculum begins with the most open maps, and admits the rest at a steady rate."""
        taught = progress / self._curriculum if self._curriculum else 1
        return np.where(
            self._ranks - self._ranks.min() < _FIRST_LESSON_SHARE + (1 - _FIRST_LESSON_SHARE) * taught, self._probs, 0
        )
