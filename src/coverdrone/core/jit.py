"""Compile the kernels.

A `per_drone` function is scalar and cannot allocate, so a CPU loop and a CUDA kernel can both call it.
An `over_drones` function is the loop around one, from a first drone to an end, which a `Device` runs.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray
from platformdirs import user_cache_path

from coverdrone.core.linking import Compiled
from coverdrone.core.notices import notify

Function = TypeVar("Function", bound=Callable[..., Any])
Records = NDArray[Any]
"""A structured array with a row for each drone. Kernels read its fields as attributes."""


def _cache_folder() -> Path | None:
    """Numba does not notice an edit to a callee in another file, so the folder is named after them all."""
    digest = hashlib.sha256(f"boundscheck={numba.config.BOUNDSCHECK}".encode())
    for layer in ("core", "world", "onboard", "task", "training/kernels"):
        for source in sorted((Path(__file__).parents[1] / layer).rglob("*.py")):
            digest.update(source.read_bytes())
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("coverdrone")) / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


CACHE_FOLDER = _cache_folder()


_FUNCTIONS_WORTH_A_NOTICE = 12  # fewer compile in a second or two


class _Announcer(event.Listener):  # type: ignore[misc]
    """Numba starts a compilation only for what is not in the cache."""

    functions = 0

    def on_start(self, compilation: Any) -> None:
        if not compilation.data["dispatcher"].py_func.__module__.startswith("coverdrone."):
            return
        self.functions += 1
        if self.functions == (_FUNCTIONS_WORTH_A_NOTICE if CACHE_FOLDER else 1):
            how_often = "once" if CACHE_FOLDER else "each time, until NUMBA_CACHE_DIR names a writable folder"
            notify(f"Compiling the kernels. This takes up to a minute, {how_often}.")

    def on_end(self, compilation: Any) -> None: ...


event.register("numba:compile", _Announcer())


def _compile(function: Function, **options: bool | str) -> Function:
    # Without Numba's runtime there is no allocation, and no reference counting for threads to fight over.
    shared = {"nopython": True, "nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    # Unless it is told, a function takes `forceinline` from its caller.
    return cast(Function, Compiled(function, shared | {"forceinline": False} | options, CACHE_FOLDER))


def per_drone(function: Function) -> Function:
    """It is compiled once and called, never inlined. That is what keeps a large kernel quick to compile."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """A `per_drone` function for the innermost loops, where a call would cost more than the work."""
    return _compile(function, forceinline=True)


def spliced(function: Function) -> Function:
    """Put in its caller before that is compiled, which is the only way to return a tuple that holds records."""
    return _compile(function, inline="always")


def over_drones(function: Function) -> Function:
    return _compile(function)


def addressable(function: Function) -> Function:
    """Also a C function, which compiled code can call by its address."""
    return _compile(function, no_cfunc_wrapper=False)


def threaded(function: Function) -> Function:
    return _compile(function, parallel=True)


def record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)
