"""Several simulated vehicles in one world, each flown in lockstep by a thread of its own."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from coverdrone.vehicles.simulated.scene import Scene


class SharedWorld:
    """One thread runs at a time, and after each tick that is the one whose vehicle is furthest behind.

    So no vehicle is ever more than a tick from another, and the same flight can be flown again.
    """

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._scenes = dict(enumerate(scenes))
        self._turns = [threading.Semaphore(0) for _ in scenes]
        for number, scene in enumerate(scenes):
            scene.share_world(scenes)
            scene.on_tick.append(partial(self._give_way, number))
        self._wake_next()

    @contextmanager
    def turns_of(self, number: int) -> Iterator[None]:
        """Each vehicle's thread must enter this once, and step its vehicle only inside it."""
        self._turns[number].acquire()
        try:
            yield
        finally:
            del self._scenes[number]
            self._wake_next()

    def _give_way(self, number: int) -> None:
        self._wake_next()
        self._turns[number].acquire()

    def _wake_next(self) -> None:
        if self._scenes:
            self._turns[min(self._scenes, key=lambda number: self._scenes[number].time_s)].release()
