"""An environment's frame: the true floor, what is covered, and who is on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from coverdrone.core.grid import BLOCKED, ONE_CELL, VISITED
from coverdrone.core.units import CELL_M
from coverdrone.task.batch import Task
from coverdrone.task.flight import FlightTask

_FRAME_PIXELS = 384
_FLOOR = (255, 255, 255)
_COVERED = (143, 211, 195)
_WALL = (43, 52, 64)
_DRONE = (232, 56, 61)
_PERSON = (74, 111, 214)
_POINT_CELLS = 0.6  # the radius that the lab's drone is drawn with
_LEAST_RADIUS_PIXELS = 3
_NOSE_PIXELS = 8

Mover = tuple[complex, float, float, tuple[int, int, int]]
"""Its place and its radius in cells, its heading in degrees, and its colour."""


def picture(task: Task, site: int) -> NDArray[np.uint8]:
    """North is up. Every map gives a frame of the same size, as a video needs."""
    world = task.world
    bodies = world.bodies.reshape(len(world.floors), -1)[site]
    rows, columns = task.plans[bodies[0]["plan"]].free.shape
    cells = world.floors[site, : rows * bodies[0]["stride"]].reshape(rows, -1)[::-1, :columns]
    colours = np.array([_FLOOR, _COVERED, _WALL], np.uint8)[np.where(cells & BLOCKED, 2, cells & VISITED > 0)]
    scale = _FRAME_PIXELS / max(rows, columns)
    size = max(round(columns * scale), 1), max(round(rows * scale), 1)
    frame = Image.new("RGB", (_FRAME_PIXELS, _FRAME_PIXELS), _WALL)
    frame.paste(Image.fromarray(colours).resize(size, Image.Resampling.NEAREST))
    pen = ImageDraw.Draw(frame)
    for place, radius_cells, heading_deg, colour in _movers(task, site, bodies):
        centre = complex(place.real, rows - place.imag) * scale
        radius = max(radius_cells * scale, _LEAST_RADIUS_PIXELS)
        nose = centre + (radius + _NOSE_PIXELS) * np.exp(-1j * np.radians(heading_deg))
        pen.circle((centre.real, centre.imag), radius, colour)
        pen.line([centre.real, centre.imag, nose.real, nose.imag], colour, 2)
    return np.array(frame)


def _movers(task: Task, site: int, bodies: Any) -> list[Mover]:
    if not isinstance(task, FlightTask):
        return [
            (complex(each["x"], each["y"]) / ONE_CELL, _POINT_CELLS, each["heading_deg"], _DRONE) for each in bodies
        ]
    world = task.world
    discs = [(each, each["radius_m"], _PERSON) for each in world.discs[site, : world.sites["discs"][site]]]
    discs += [(each, world.spec["radius_m"][0], _DRONE) for each in bodies]
    return [
        (complex(each["x_m"], each["y_m"]) / CELL_M, radius_m / CELL_M, each["heading_deg"], colour)
        for each, radius_m, colour in discs
    ]
