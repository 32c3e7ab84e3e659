"""The error that blames the input rather than the program."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or argument is unusable. The message is one line and names the cause."""


@contextmanager
def errors_from(source: object) -> Iterator[None]:
    """An `InputError` within is made to begin with its source, such as a file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def unknown_format(path: object, written_in: object) -> InputError:
    return InputError(f"{path}: format {written_in!r} is not one that this coverdrone reads; upgrade to open it")


def one_line(error: object) -> str:
    return " ".join(str(error).split())
