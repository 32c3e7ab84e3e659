"""What a user says of a map file that the file does not."""

from typing import NamedTuple


class ReadOptions(NamedTuple):
    """The keyword arguments of `load_maps`."""

    resolution_m: float | None = None
    start_m: tuple[float, float] | None = None
    drawing: bool = False
    scale: str | None = None
