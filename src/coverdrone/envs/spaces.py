"""The onboard observation in the forms that Gymnasium and Stable-Baselines3 expect."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from coverdrone.onboard.lab.observation import GRID_BLOCKS, GRID_SIDE, INVALID, layout
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.rules import AnySettings, shape_of

_WIDEST_FEATURE = 100.0  # under any settings; nearly all lie within ±4
_KEYS = {
    "tof": "distances",
    "luna": "distances",
    "servo": "servo_angle",
    "features": "features",
    "ego_maps": "ego_maps",
}
_KEYS |= {"visited_grid": "visited", "frontier_grid": "frontier"}
_IMAGE_SHAPE = 1, GRID_SIDE, GRID_SIDE


class Observer:
    """A flat vector or, where there is a grid, a dict in which it is an image: only that reaches SB3's CNN."""

    def __init__(self, settings: AnySettings) -> None:
        blocks = layout(settings) if isinstance(settings, LabSettings) else {}
        self._blocks: dict[str, slice] = {}
        for name, block in blocks.items() if blocks.keys() & GRID_BLOCKS else ():
            self._blocks[_KEYS[name]] = slice(self._blocks.get(_KEYS[name], block).start, block.stop)
        parts = {key: _space(key, block.stop - block.start) for key, block in self._blocks.items()}
        self.space: spaces.Space[Any] = spaces.Dict(parts) if parts else _space("features", shape_of(settings)[0])

    def __call__(self, rows: NDArray[np.float32]) -> Any:
        """One drone's observation, or a batch. A flat one is `rows` itself."""
        if not self._blocks:
            return rows
        return {key: _FORMS.get(key, np.array)(rows[..., block]) for key, block in self._blocks.items()}


def _space(key: str, size: int) -> spaces.Space[Any]:
    if key in _FORMS:
        return spaces.Box(0, 255, _IMAGE_SHAPE, np.uint8)
    low, high = (-_WIDEST_FEATURE, _WIDEST_FEATURE) if key == "features" else (INVALID, 1.0)
    return spaces.Box(low, high, (size,), np.float32)


def _image(levels: NDArray[Any]) -> NDArray[np.uint8]:
    return levels.reshape(levels.shape[:-1] + _IMAGE_SHAPE)


_FORMS: dict[str, Callable[[NDArray[np.float32]], NDArray[Any]]] = {
    "visited": lambda shares: _image(np.negative(shares.astype(np.uint8))),  # 1 wraps round to 255
    "frontier": lambda shares: _image((shares * 255).astype(np.uint8)),
}
