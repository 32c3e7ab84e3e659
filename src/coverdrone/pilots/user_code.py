"""Import what a user names as `module:name` or `file.py:name`, and trace its errors to their line."""

import importlib
import operator
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError

IMPORT_PATH = re.compile(r"(?P<module>.+\.py|[\w.]{2,}):(?P<name>[\w.]+)")


def import_agent(path: re.Match[str]) -> Any:
    """A class or a function is called to make it."""
    found = import_object(path)
    with blaming(path[0]):
        return found() if isinstance(found, type) or (callable(found) and not hasattr(found, "act")) else found


def import_object(path: re.Match[str]) -> Any:
    file = Path(path["module"]).expanduser().resolve() if path["module"].endswith(".py") else None
    folder = str(file.parent if file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    with blaming(path[0]):
        module = importlib.import_module(file.stem if file else path["module"])
        # Python keeps one module of each name, so it may hand back a namesake from another folder.
        if file and Path(origin := getattr(module, "__file__", None) or "Python itself").resolve() != file:
            cause = f"a module called {file.stem} has come from {origin}, so rename this file"
            raise InputError(cause if file.exists() else "no such file")
        return operator.attrgetter(path["name"])(module)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise blamed(name, error) from error


def blamed(name: str, error: Exception) -> InputError:
    """One line, with the place in the user's code."""
    ours = (str(Path(__file__).parents[1]) + os.sep, contextmanager.__code__.co_filename, importlib.__file__, "<frozen")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return InputError(f"{name}: {kind}{error}{place}")
