"""News for whoever is waiting. It goes to standard error, so that results stand alone on standard output."""

import sys
from collections.abc import Callable

WIPE_LINE = "\r\x1b[K"
"""A message may begin with this, to take the place of a status line."""

Progress = Callable[[float, str], None]
"""Takes the share done, and a few words of news."""


def silently(share: float, news: str) -> None: ...


def printable(text: str) -> str:
    """One line that is safe to show: a control character, or a byte of a name that is not UTF-8, becomes `?`."""
    return text if text.isprintable() else "".join(each if each.isprintable() else "?" for each in text)


def notify(message: str) -> None:
    wipe = WIPE_LINE * message.startswith(WIPE_LINE)
    print(wipe + printable(message.removeprefix(wipe)) + "\n", end="", file=sys.stderr)  # whole, among threads
