"""What the single and the batched environments share."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from coverdrone.core.errors import InputError
from coverdrone.core.grid import BLOCKED, ONE_CELL, VISITED
from coverdrone.core.units import CELL_M
from coverdrone.envs.games import set_up
from coverdrone.envs.spaces import Observer
from coverdrone.task.batch import COVERAGE, OPTION_TICKS, TERMS
from coverdrone.task.flight import FlightTask
from coverdrone.task.lab_rewards import RENAMED_TERMS
from coverdrone.training.map_pool import MapPool
from coverdrone.training.tasks import build_task

METADATA = {"render_modes": ["rgb_array"], "render_fps": 10}
_MOST_DRONES = 65_536
_MEASURED_IF_WEIGHED = ("useless", "approach", "nearness", "seen_cell")
_FRAME_PIXELS = 384
_FLOOR, _COVERED, _WALL, _DRONE = (255, 255, 255), (143, 211, 195), (43, 52, 64), (232, 56, 61)


class Arena:
    def __init__(self, game: str, drones: int, render_mode: str | None, options: dict[str, Any]) -> None:
        if render_mode not in (None, "rgb_array") or drones not in range(1, _MOST_DRONES + 1):
            raise InputError(f"{game}-v0: render_mode is rgb_array or None, and num_envs from 1 to {_MOST_DRONES:,}")
        chosen = set_up(game, **options)
        self.config = config = chosen.config
        pool = MapPool(chosen.plans(), config, seed=0)
        self.task = build_task(config, pool, range(drones), progress=1, discount=1)
        self.observe, self.options = Observer(config), self.task.computer.state.options
        self.action_space = spaces.Discrete(len(self.options))
        self.info_columns = {"coverage": COVERAGE, "ticks": OPTION_TICKS} | {
            name: column
            for column, (name, weight) in enumerate(config.reward, TERMS)
            if weight or name not in _MEASURED_IF_WEIGHED
        }
        self.info_columns |= {
            was: self.info_columns[now] for was, now in RENAMED_TERMS.items() if now in self.info_columns
        }

    def seed(self, i: int, rng: np.random.Generator) -> None:
        self.task.world.streams[i] = rng.integers(2**64, dtype=np.uint64)

    def bad_action(self, action: Any) -> InputError:
        return InputError(f"an action is a whole number from 0 to {len(self.options) - 1}, not {action!r}")

    def picture(self, i: int) -> NDArray[np.uint8]:
        """North is up. Every map gives a frame of the same size, as a video needs."""
        world, body = self.task.world, self.task.world.bodies[i]
        rows, columns = self.task.plans[body["plan"]].free.shape
        cells = world.floors[i, : rows * body["stride"]].reshape(rows, -1)[::-1, :columns]
        colours = np.array([_FLOOR, _COVERED, _WALL], np.uint8)[np.where(cells & BLOCKED, 2, cells & VISITED > 0)]
        scale = _FRAME_PIXELS / max(rows, columns)
        size = max(round(columns * scale), 1), max(round(rows * scale), 1)
        frame = Image.new("RGB", (_FRAME_PIXELS, _FRAME_PIXELS), _WALL)
        frame.paste(Image.fromarray(colours).resize(size, Image.Resampling.NEAREST))
        if isinstance(self.task, FlightTask):
            column, row, radius = body["x_m"] / CELL_M, body["y_m"] / CELL_M, world.spec["radius_m"][0] / CELL_M
        else:
            column, row, radius = body["x"] / ONE_CELL, body["y"] / ONE_CELL, 0.6
        centre, radius = complex(column, rows - row) * scale, max(radius * scale, 3)
        nose = centre + (radius + 8) * np.exp(-1j * np.radians(body["heading_deg"]))
        pen = ImageDraw.Draw(frame)
        pen.circle((centre.real, centre.imag), radius, _DRONE)
        pen.line([centre.real, centre.imag, nose.real, nose.imag], _DRONE, 2)
        return np.array(frame)
