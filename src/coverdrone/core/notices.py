"""News for whoever is waiting. It goes to standard error, so that results stand alone on standard output."""

import sys


def notify(message: str) -> None:
    print(message, file=sys.stderr)
