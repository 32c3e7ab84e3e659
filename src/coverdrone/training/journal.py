"""Enough of each drone's past to fly its present episode again: its start, and the options since.

That is a few hundred times smaller than the maps that it has drawn, and does not depend on how they are laid out.
"""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.device import Device
from coverdrone.task.batch import DRAW_A_PLAN, RESET, WAIT, Task

Arrays = dict[str, NDArray[Any]]


def group(arrays: Arrays, name: str) -> Arrays:
    return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}


class Journal:
    def __init__(self, drones: int) -> None:
        self._pages: deque[NDArray[np.int16]] = deque([np.zeros((0, drones), np.int16)])
        self._ages = np.zeros(drones, np.int64)  # in options

    def note(self, options: NDArray[np.int16]) -> None:
        """`options` is (steps, drones)."""
        resets = options[::-1] == RESET
        self._ages = np.where(resets.any(axis=0), resets.argmax(axis=0), self._ages + len(options))
        self._pages.append(options.copy())
        spare = sum(map(len, self._pages)) - self._ages.max()
        while len(self._pages) > 1 and spare >= len(self._pages[0]):
            spare -= len(self._pages.popleft())

    def arrays(self, task: Task) -> Arrays:
        options = np.concatenate(self._pages)
        options[np.arange(len(options), 0, -1)[:, None] > self._ages] = WAIT
        return {
            "options": options,
            "ages": self._ages,
            "plans": task.device.fetch(task.world.bodies)["plan"].copy(),
            "streams": task.episodes["start_stream"].copy(),
        }

    def fly_again(self, arrays: Arrays, task: Task, device: Device) -> None:
        """Bring a new task to where the stored one was, on `device`."""
        task.episodes["plan"], task.world.streams[:] = arrays["plans"], arrays["streams"]
        task.reset(np.arange(task.drones))
        task.episodes["plan"] = DRAW_A_PLAN
        task.move_to(device)
        for options in arrays["options"]:
            task.advance(device.place(options.astype(np.int64)))
        self._pages = deque([arrays["options"]])
        self._ages = arrays["ages"]
