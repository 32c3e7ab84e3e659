"""Teach a small indoor drone to cover a floor it has never seen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coverdrone.core.errors import InputError
    from coverdrone.core.reading import Reading, Setpoint
    from coverdrone.pilots.load import load_pilot

__all__ = ["InputError", "Reading", "Setpoint", "load_pilot"]

_HOMES = {
    "InputError": "core.errors",
    "Reading": "core.reading",
    "Setpoint": "core.reading",
    "load_pilot": "pilots.load",
}


def __getattr__(name: str) -> Any:
    # On first use, so that `--help` does not wait for Numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'coverdrone' has no attribute {name!r}")
    return getattr(import_module(f"coverdrone.{_HOMES[name]}"), name)
