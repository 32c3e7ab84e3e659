"""The decorators that make a function or a class a part. Each leaves it as it is, so parts can call each other."""

import inspect
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from coverdrone.core.part_settings import Kind

_MARK = "coverdrone_part"


class Declaration(NamedTuple):
    kind: Kind
    shape: tuple[int, ...] = ()
    weight: float = 0.0
    allowed: Callable[..., Any] | None = None


def action(function: Any = None, /, *, allowed: Callable[..., Any] | None = None) -> Any:
    """`function(drones)` returns one command, or yields several. `allowed(drones)` says which drones may choose it."""
    return _declare(function, Declaration("action", allowed=allowed))


def observation(function: Any = None, /, *, size: int | tuple[int, ...] = 1) -> Any:
    """`function(drones)` returns `size` numbers for each drone. `size` may be a shape."""
    shape = tuple(map(operator.index, size if isinstance(size, tuple | list) else [size]))
    return _declare(function, Declaration("observation", shape))


def reward(function: Any = None, /, *, weight: float = 1.0) -> Any:
    """`function(step)` returns a number for each drone, once a decision."""
    return _declare(function, Declaration("reward", weight=float(weight)))


def network(module: Any, /) -> Any:
    """A torch module, made as `module(shapes, choices)`, that maps a dict of blocks to logits and values."""
    return _declare(module, Declaration("network"))


def declaration_of(value: Any) -> Declaration | None:
    # Not by `getattr`, which would make a part of every class that derives from one.
    return vars(value).get(_MARK) if inspect.isfunction(value) or inspect.isclass(value) else None


def _declare(function: Any, declaration: Declaration) -> Any:
    if function is None:
        return lambda function: _declare(function, declaration)
    if not (inspect.isfunction(function) or inspect.isclass(function)):
        raise TypeError(f"@{declaration.kind} goes on a function or a class, and takes its options by name")
    setattr(function, _MARK, declaration)
    return function
