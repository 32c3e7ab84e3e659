"""A part's code, and the one way to call it, which traces any mistake to its file and line."""

import itertools
import math
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError, one_line
from coverdrone.core.part_settings import Part

_MOST_INSTRUCTIONS = 20_000_000  # in one call, for a few drones: a few seconds
_HINTS = {
    "truth value of an array": "A part is given many drones at once: use np.where, np.minimum, & and |",
    "-dimensional arrays can be converted": "A part is given many drones at once: use NumPy's functions",
}


@dataclass(frozen=True)
class Source:
    path: Path
    text: bytes


@dataclass(frozen=True)
class Definition:
    part: Part
    code: Callable[..., Any]
    allowed: Callable[..., Any] | None
    source: Source
    line: int

    def mistake(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.source.path}, line {line or self.line}: {self.part.kind} {self.part.name}: {cause}")

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            with np.errstate(all="ignore"):  # what is not finite is refused when it is returned
                return function(*arguments)
        except (Exception, SystemExit) as error:
            raise self.mistake(cause_of(error), line_of(error, self.source.path)) from error

    def numbers(self, values: Any, drones: int, shape: tuple[int, ...] = ()) -> NDArray[np.float32]:
        """What it returned, as (drones, numbers). It must be finite, and have that shape or be flat."""
        array = values if type(values) is np.ndarray else self.call(np.asarray, values)
        if array.dtype.kind not in "biuf":
            raise self.mistake(f"returned {type(values).__name__}, where an array of numbers is needed")
        size = math.prod(shape)
        if array.shape not in ((drones, *shape), (drones, size)) and (size > 1 or array.shape != (drones,)):
            raise self.mistake(f"returned the shape {array.shape} for {drones} drones, not {(drones, *shape)}")
        numbers: NDArray[np.float32] = self.call(array.astype, np.float32).reshape(drones, size)
        if array.dtype.kind == "f" and not np.isfinite(numbers).all():
            value = numbers[~np.isfinite(numbers)][0]
            raise self.mistake(f"returned {value}. A range may be inf or nan: see np.nan_to_num")
        return numbers


def cause_of(error: BaseException) -> str:
    text = one_line(error.msg if isinstance(error, SyntaxError) else error)
    hint = next((hint for sign, hint in _HINTS.items() if sign in text), None)
    return f"{type(error).__name__}: {text.partition('. ')[0]}. {hint}" if hint else f"{type(error).__name__}: {text}"


def line_of(error: BaseException, path: Path) -> int | None:
    """The last line of that file on the way to the error."""
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return error.lineno
    frames = traceback.walk_tb(error.__traceback__)
    return next((line for frame, line in reversed(list(frames)) if frame.f_code.co_filename == str(path)), None)


@contextmanager
def catching_endless_loops(definitions: list[Definition]) -> Iterator[None]:
    """Counts the instructions that their files run, which is too slow for more than a rehearsal."""
    files = {str(each.source.path) for each in definitions}

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename not in files:
            return None
        frame.f_trace_opcodes = True  # a loop on one line begins no new one
        instructions = itertools.count()

        def on_instruction(frame: FrameType, event: str, argument: Any) -> Any:
            if next(instructions) > _MOST_INSTRUCTIONS:
                raise RuntimeError("this loop does not end")
            return on_instruction

        return on_instruction

    debugger = sys.gettrace()
    sys.settrace(debugger or on_call)
    try:
        yield
    finally:
        sys.settrace(debugger)
