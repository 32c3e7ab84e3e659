"""News for whoever is waiting. It goes to standard error, so that results stand alone on standard output."""

import sys

WIPE_LINE = "\r\x1b[K"
"""A message may begin with this, to take the place of a status line."""


def printable(text: str) -> str:
    """One line that is safe to show: a control character, or a byte of a name that is not UTF-8, becomes `?`."""
    return text if text.isprintable() else "".join(each if each.isprintable() else "?" for each in text)


def notify(message: str) -> None:
    wipe = WIPE_LINE * message.startswith(WIPE_LINE)
    print(wipe + printable(message.removeprefix(wipe)) + "\n", end="", file=sys.stderr)  # whole, among threads
