"""The onboard computers of a batch of drones under the lab rules."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import FIRST_CODE, Move, eight_moves, move_of
from coverdrone.core.jit import inlined
from coverdrone.core.reading import RANGES_M
from coverdrone.core.sensors import RAY_SLOTS, ray_table
from coverdrone.core.units import CELL_M
from coverdrone.onboard.keeper import MapKeeper
from coverdrone.onboard.lab.controller import DONE, command, go_on_with_region, restart
from coverdrone.onboard.lab.memory import remember
from coverdrone.onboard.lab.observation import GRID_SIDE, layout, observe
from coverdrone.onboard.lab.options import choices
from coverdrone.onboard.lab.route import FOLLOWING, IDLE
from coverdrone.onboard.lab.settings import LabSettings, Observation
from coverdrone.onboard.lab.state import DRONE, PARAMS, LabState


@inlined
def perceive(state: LabState, i: int) -> bool:
    """Take in a reading. Returns whether a decision is due, and if so prepares its observation."""
    remember(state, i)
    go_on_with_region(state, i)
    due = bool(state.drones[i].closing_action == DONE)
    if due:
        observe(state, i)
    return due


class LabComputer(MapKeeper):
    state: LabState
    layers = ("maps", "floods", "votes")

    def __init__(
        self, settings: LabSettings, drones: int, *, forget_visits: bool = False, may_doubt: bool = True
    ) -> None:
        self.settings = settings
        blocks = layout(settings)
        options = choices(settings)
        rays = ray_table(settings.drone, settings.lab.turn_deg)
        params = np.zeros(1, PARAMS)
        params["turn_deg"] = settings.lab.turn_deg
        params["headings"] = settings.lab.headings
        params["sweep_moves"] = settings.lab.sweep_moves
        params["patience_ticks"] = settings.actions.patience_ticks
        params["forget_visits"] = forget_visits
        params["may_doubt"] = may_doubt
        params["mask_useless"] = settings.actions.mask_useless
        params["opening_scans"] = settings.actions.opening_scans
        params["ego"] = settings.ego_maps.as_record()
        for name in (*Observation.model_fields, "regions", "ego_maps"):
            params[name] = blocks[name].start if name in blocks else -1
        self.state = LabState(
            params=params,
            rays=rays,
            options=np.array(options, np.int64),
            drones=np.zeros(drones, DRONE),
            maps=np.zeros((drones, 0), np.uint8),
            floods=np.zeros((drones, 0), np.uint16),
            votes=np.zeros((drones, 0), np.int8),
            queues=np.zeros((drones, 0), np.int32),
            readings=np.zeros((drones, RANGES_M + rays.shape[1])),
            followed_m=np.zeros((drones, RAY_SLOTS + 1)),
            observations=np.zeros((drones, max((block.stop for block in blocks.values()), default=0)), np.float32),
            masks=np.ones((drones, len(options)), np.bool_),
        )
        sight_cells = math.ceil(rays["reach_m"].max() / CELL_M)
        # One option can fly a whole sweep and then look, and a plan can wander over unseen floor.
        super().__init__(
            max(sight_cells + settings.lab.sweep_moves, settings.lookahead.unseen_cells), max(sight_cells, GRID_SIDE)
        )

    def _scratch(self, side: int) -> dict[str, NDArray[Any]]:
        return {"queues": np.zeros((len(self.boxes), 8 * side), np.int32)}

    def _readdress(self, drone: Any, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> None:
        if drone["stage"] == FOLLOWING:
            drone["goal"] = targets[sources == drone["goal"]][0]
        else:
            drone["stage"] = IDLE

    def restart(self, i: int) -> None:
        restart(self.state, i)

    def perceive(self, i: int) -> bool:
        return perceive(self.state, i)

    def command(self, i: int, option: int) -> int | Move:
        """A `Move` only where it is none of the eight actions."""
        action = command(self.state, i, option)
        if action < FIRST_CODE:
            return action
        rules = self.settings.lab
        eight = list(eight_moves(rules.turn_deg, rules.scan_deg, rules.sweep_moves).values())
        return eight.index(move) if (move := move_of(action)) in eight else move
