"""Observations and actions in the forms that Gymnasium and Stable-Baselines3 expect."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.envs.extras import EXTRAS, read_extras
from coverdrone.envs.names import feature_labels, names_of
from coverdrone.onboard.flight.velocity import AXES, velocity_options
from coverdrone.onboard.lab.observation import GRID_SIDE, INVALID
from coverdrone.onboard.rules import AnyComputer, AnySettings, channel_blocks, choices, is_continuous, shape_of

_WIDEST_FEATURE = 100.0  # under any settings; nearly all lie within ±4
_SHARES = {"tof": "distances", "luna": "distances", "servo": "servo_angle"}
_IMAGES = {"visited_grid": "visited", "frontier_grid": "frontier"}
_IMAGE_SHAPE = 1, GRID_SIDE, GRID_SIDE
_ALL = slice(None)


class Observer:
    """A flat vector or, with a map or an extra, a dict. A grid is then an image, since only that reaches SB3's CNN."""

    def __init__(self, settings: AnySettings, extras: Sequence[str] = ()) -> None:
        blocks = channel_blocks(settings)
        self._extras = extras
        self._ego_shape = settings.ego_maps.shape
        self._blocks = {"features": slice(0, shape_of(settings)[0])}
        if blocks.keys() & {*_IMAGES, "ego_maps"}:
            self._blocks = {}
            keys = _SHARES | _IMAGES | dict.fromkeys(feature_labels(settings), "features")
            settings.require_new_names("observation", keys.values())
            for name, block in blocks.items():
                key = keys.get(name, name)
                self._blocks[key] = slice(self._blocks.get(key, block).start, block.stop)
        self._is_flat = list(self._blocks) == ["features"] and not extras
        parts = {key: self._space(key, block.stop - block.start) for key, block in self._blocks.items()}
        for name in extras:
            if name in parts:
                raise InputError(f"{name} names both an extra and an observation of your own")
            parts[name] = EXTRAS[name].space(settings)
        self.space: spaces.Space[Any] = parts["features"] if self._is_flat else spaces.Dict(parts)
        self.feature_names = names_of(settings, self._blocks.get("features", slice(0, 0)))

    def __call__(self, rows: NDArray[np.float32], computer: Any = None, drones: slice = _ALL) -> Any:
        """A batch, from those drones' rows of onboard observations. A flat one is `rows` itself."""
        if self._is_flat:
            return rows
        seen = {key: self._form(key, rows[:, block]) for key, block in self._blocks.items()}
        return seen | read_extras(self._extras, computer, drones)

    def one(self, computer: AnyComputer, i: int) -> Any:
        """A copy of what drone `i` sees."""
        rows = computer.state.observations
        return rows[i].copy() if self._is_flat else row_of(self(rows[i : i + 1], computer, slice(i, i + 1)), 0)

    def _space(self, key: str, size: int) -> spaces.Space[Any]:
        if key in _IMAGES.values():
            return spaces.Box(0, 255, _IMAGE_SHAPE, np.uint8)
        if key == "ego_maps":
            return spaces.Box(0, 1, self._ego_shape, np.float32)
        low, high = (INVALID, 1.0) if key in _SHARES.values() else (-_WIDEST_FEATURE, _WIDEST_FEATURE)
        return spaces.Box(low, high, (size,), np.float32)

    def _form(self, key: str, values: NDArray[np.float32]) -> NDArray[Any]:
        if key == "visited":
            return np.negative(values.astype(np.uint8)).reshape(-1, *_IMAGE_SHAPE)  # 1 wraps round to 255
        if key == "frontier":
            return (values * 255).astype(np.uint8).reshape(-1, *_IMAGE_SHAPE)
        return values.reshape(-1, *self._ego_shape).copy() if key == "ego_maps" else values.copy()


def row_of(batch: Any, i: int) -> Any:
    """A view of one observation of a batch."""
    return {key: rows[i] for key, rows in batch.items()} if isinstance(batch, dict) else batch[i]


class Actions:
    """From an environment's actions to the task's options."""

    def __init__(self, settings: AnySettings) -> None:
        self.are_continuous = is_continuous(settings)
        self.table = np.array(choices(settings), np.int64)
        self._numbers = range(len(self.table))

    def new_space(self) -> spaces.Space[Any]:
        """Each environment needs its own, since a space keeps a random stream."""
        return spaces.Box(-1, 1, (AXES,), np.float32) if self.are_continuous else spaces.Discrete(len(self.table))

    def option(self, action: Any) -> int:
        if self.are_continuous:
            return int(self.velocities([action], 1)[0])
        try:
            return int(self.table[self._numbers.index(operator.index(action))])
        except (TypeError, ValueError):
            raise self.refusal(action) from None

    def velocities(self, actions: Any, count: int) -> NDArray[np.int64]:
        try:
            shares = np.asarray(actions, np.float32)
        except (TypeError, ValueError):
            shares = np.zeros(0, np.float32)
        if shares.shape != (count, AXES) or not np.isfinite(shares).all():
            raise InputError(f"an action is {AXES} finite numbers, ahead and left, and there must be {count} of them")
        return np.asarray(velocity_options(shares, np))

    def masks(self, computer: AnyComputer, drones: int | slice = _ALL) -> NDArray[np.bool_]:
        if self.are_continuous:
            raise InputError("continuous actions have no masks")
        return np.array(computer.state.masks[drones])

    def mask_info(self, computer: AnyComputer, drones: int | slice = _ALL) -> dict[str, NDArray[np.int8]]:
        return {} if self.are_continuous else {"action_mask": computer.state.masks[drones].astype(np.int8)}

    def refusal(self, action: Any) -> InputError:
        return InputError(f"an action is a whole number from 0 to {len(self.table) - 1}, not {action!r}")
