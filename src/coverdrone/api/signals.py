"""Ctrl-C, and the other signals that ask a flight to end."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def on_signals(handle: Callable[[str], None]) -> Iterator[None]:
    def handler(number: int, frame: Any) -> None:
        handle(f"interrupted by {signal.Signals(number).name}")

    # Only the main thread may set a handler. A hang-up that nohup has asked to ignore stays ignored.
    signals = _SIGNALS if threading.current_thread() is threading.main_thread() else []
    wanted = [each for each in signals if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, handler) for each in wanted}
    try:
        yield
    finally:
        for each, old in before.items():
            signal.signal(each, old)
