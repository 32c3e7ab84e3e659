"""The error that blames the input rather than the program."""


class InputError(ValueError):
    """A file, setting or argument is unusable. The message is one line and names the cause."""
