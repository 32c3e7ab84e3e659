"""The onboard computers of a batch of drones: their state, and the part of its upkeep that allocates."""

import math

import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.core.jit import inlined, per_drone
from coverdrone.core.reading import RANGES_M
from coverdrone.core.sensors import beam_table
from coverdrone.core.units import CELL_M
from coverdrone.onboard.lab.controller import DONE
from coverdrone.onboard.lab.memory import RIM_CELLS, remember
from coverdrone.onboard.lab.observation import layout, observation_size, observe
from coverdrone.onboard.lab.options import choices
from coverdrone.onboard.lab.route import FOLLOWING, IDLE
from coverdrone.onboard.lab.settings import Observation, OnboardSettings
from coverdrone.onboard.lab.state import DRONE, FIXED, OnboardState

_WIDEST_CELLS = 8000
_STAGGER_CELLS = 8  # rows a power of two apart would all fall in the same few cache sets


@per_drone
def widest_cells(state: OnboardState) -> int:
    """The longest side of any drone's box of known cells."""
    widest = 0
    for i in range(len(state.drones)):
        drone = state.drones[i]
        widest = max(widest, drone.east - drone.west, drone.north - drone.south)
    return widest + 1


@inlined
def perceive(state: OnboardState, i: int) -> bool:
    """Take in a reading. Returns whether a decision is due, and if so prepares its observation."""
    remember(state, i)
    due = bool(state.drones[i].closing_action == DONE)
    if due:
        observe(state, i)
    return due


def _move_map(old: OnboardState, new: OnboardState, i: np.intp, stride: int) -> None:
    drone = old.drones[i]
    rows = np.arange(drone["south"] - RIM_CELLS, drone["north"] + RIM_CELLS + 1)[:, None]
    columns = np.arange(drone["west"] - RIM_CELLS, drone["east"] + RIM_CELLS + 1)
    sources = (rows * old.fixed["stride"] + columns) % old.maps.shape[1]
    targets = (rows * stride + columns) % new.maps.shape[1]
    new.maps[i, targets], new.floods[i, targets] = old.maps[i, sources], old.floods[i, sources]
    if drone["stage"] == FOLLOWING:
        drone["goal"] = targets[sources == drone["goal"]][0]
    else:
        drone["stage"] = IDLE


class Computer:
    """Owns the state. A drone does not know the building's size, so its map grows between kernel calls."""

    def __init__(self, settings: OnboardSettings, drones: int, *, forget_visits: bool = False) -> None:
        self.settings = settings
        blocks, options, beams = layout(settings), choices(settings), beam_table(settings.drone)
        fixed = np.zeros(1, FIXED)
        fixed["turn_deg"], fixed["headings"] = settings.lab.turn_deg, settings.lab.headings
        fixed["sweep_moves"], fixed["patience_ticks"] = (
            settings.lab.sweep_moves,
            settings.actions.patience_ticks,
        )
        fixed["forget_visits"], fixed["mask_useless"] = forget_visits, settings.actions.mask_useless
        fixed["opening_scans"] = settings.actions.opening_scans
        for name in Observation.model_fields:
            fixed[name] = blocks[name].start if name in blocks else -1
        self.state = OnboardState(
            fixed=fixed,
            beams=beams,
            options=np.array(options, np.int64),
            drones=np.zeros(drones, DRONE),
            maps=np.zeros((drones, 0), np.uint8),
            floods=np.zeros((drones, 0), np.uint16),
            queues=np.zeros((drones, 0), np.int32),
            readings=np.zeros((drones, RANGES_M + beams.shape[1])),
            observations=np.zeros((drones, observation_size(settings)), np.float32),
            masks=np.ones((drones, len(options)), np.bool_),
        )
        sight_cells = math.ceil(beams["reach_m"].max() / CELL_M)
        # One option can fly a whole sweep and then look, and a plan can wander over unseen floor.
        self._headroom_cells = (
            max(sight_cells + settings.lab.sweep_moves, settings.lookahead.unseen_cells) + 2 * RIM_CELLS
        )
        self._room_cells = 0
        self.make_room(sight_cells)

    def span_with(self, x_m: float, y_m: float) -> int:
        """How wide the first drone's box of known cells would be if it held this point."""
        drone, column, row = self.state.drones[0], int(x_m // CELL_M), int(y_m // CELL_M)
        reaches = column - drone["west"], drone["east"] - column, row - drone["south"], drone["north"] - row
        return int(max(reaches)) if drone["ticks"] else 0

    def make_room(self, cells: int = 0) -> None:
        """Grow the maps if the next option could outrun them, or if they cannot hold a box this wide."""
        cells = max(cells, widest_cells(self.state))
        if cells <= self._room_cells:
            return
        if cells > _WIDEST_CELLS:
            raise InputError(f"the readings span more than {_WIDEST_CELLS * CELL_M:.0f} m, the most that a map holds")
        side = 1 << (cells + self._headroom_cells + _STAGGER_CELLS).bit_length()
        old, stride = self.state, side - _STAGGER_CELLS
        shape = len(old.drones), side * side
        self.state = old._replace(
            maps=np.zeros(shape, np.uint8),
            floods=np.zeros(shape, np.uint16),
            queues=np.zeros((len(old.drones), 8 * side), np.int32),
        )
        for i in np.flatnonzero(old.drones["ticks"]):
            _move_map(old, self.state, i, stride)
        old.fixed["stride"] = stride
        self._room_cells = stride - self._headroom_cells
