"""A simulated gas leak, and the logger that each simulated drone carries to find it."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from coverdrone.core.drone import TICK_S
from coverdrone.core.errors import InputError
from coverdrone.core.files import require_folder, write_atomically
from coverdrone.maps.plan import Frame
from coverdrone.vehicles.simulated.scene import Scene

_HEADER = b"time,drone,gas_ppm\n"
_SAMPLE_TICKS = 5
_BACKGROUND_PPM = 5.0
_PEAK_PPM = 100.0
_HALF_PEAK_M = 1.0
_NOISE_PPM = 1.0


class GasLogger:
    """It samples at each vehicle's true place. The gas thins with the distance from its source, and ignores walls."""

    def __init__(self, source_m: tuple[float, float], path: Path, seed: int) -> None:
        """Like a real logger, it adds to the file that it wrote on an earlier flight."""
        require_folder(path.parent)
        earlier = path.read_bytes() if path.exists() else _HEADER
        if not (earlier.startswith(_HEADER) and earlier.endswith(b"\n")):
            raise InputError(f"--payload {path} is there already, and is not a simulated logger's: choose a new name")
        self._path = path
        self._source_m = source_m
        self._random = np.random.default_rng(seed)

    def carry_on(self, scenes: Sequence[Scene], frame: Frame, began: datetime) -> None:
        """The source is in that frame, and `began` is the moment of the scenes' time 0."""
        if not self._path.exists():
            write_atomically(self._path, _HEADER)
        for drone, scene in enumerate(scenes, 1):
            scene.on_tick.append(partial(self._sample, drone, scene, frame, began))

    def _sample(self, drone: int, scene: Scene, frame: Frame, began: datetime) -> None:
        if round(scene.time_s / TICK_S) % _SAMPLE_TICKS == 0:
            place = scene.airframe.place
            distance_m = math.dist(frame.to_map(place.real, place.imag), self._source_m)
            gas_ppm = _BACKGROUND_PPM + _PEAK_PPM / (1 + (distance_m / _HALF_PEAK_M) ** 2)
            moment = (began + timedelta(seconds=scene.time_s)).isoformat(timespec="milliseconds")
            with self._path.open("ab") as file:  # at once, so that a sortie that is killed keeps its samples
                file.write(f"{moment},{drone},{self._random.normal(gas_ppm, _NOISE_PPM):.1f}\n".encode())
