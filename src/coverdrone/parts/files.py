"""Run the files of parts that the user supplies, and find the code that settings name.

Only `supply` runs a user's file. A policy, a checkpoint or a log can name a part, and no more.
"""

import ast
import copyreg
import inspect
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from coverdrone.core.errors import InputError, errors_from
from coverdrone.core.part_settings import Part, WithParts
from coverdrone.core.settings import flatten
from coverdrone.parts.declare import declaration_of
from coverdrone.parts.definition import Definition, Source, cause_of, line_of
from coverdrone.parts.digest import Outline

Changed = TypeVar("Changed", bound=WithParts)
Files = Any
"""`file.py`, `file.py:name,name`, a module or a part itself, or a list of those."""

PARTS_FILE = re.compile(r"(?P<path>.+\.py)(:(?P<names>\w+(,\w+)*))?", re.DOTALL)
_MOST_BYTES = 2**20

_supplied: dict[tuple[str, str], Definition] = {}
_running: set[Path] = set()


def as_texts(files: Files) -> list[str]:
    """As a command line would name them. A run must be able to copy its parts, so each has to be in a file."""
    texts = []
    for each in files if isinstance(files, list | tuple) else [files] if files else []:
        if declaration_of(each):
            module = each.__globals__ if inspect.isfunction(each) else vars(sys.modules[each.__module__])
            file = module.get("__file__") or ""
            if not Path(file).is_file():
                raise InputError(f"{each.__name__} must be in a file, which in a notebook %%writefile makes")
            each = f"{file}:{each.__name__}"
        texts.append(str(getattr(each, "__file__", each)))
    return texts


def supply(files: Files) -> list[Definition]:
    """Run `file.py`, or several, so that policies can find its parts. `file.py:a,b` returns only those named."""
    definitions: list[Definition] = []
    for request in as_texts(files):
        if not (match := PARTS_FILE.fullmatch(request)):
            raise InputError(f"parts are given as file.py or file.py:name,name, not as {request!r}")
        path = Path(match["path"]).expanduser().absolute()
        if not path.is_file():
            raise InputError(f"no file of parts {match['path']!r}")
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path}: too large for a file of parts, which may be 1 MiB")
        found = _take_in(Source(path, path.read_bytes()))
        for name in match["names"].split(",") if match["names"] else found:
            if name not in found:
                raise InputError(f"{path} has no part {name!r}: it has {', '.join(found)}")
            definitions.append(found[name])
    return definitions


def with_parts(settings: Changed, changes: dict[str, Any], source: str = "--set") -> Changed:
    """As `settings.changed`, for changes that are the user's own: the files in their `parts` are run and added."""
    changes = flatten(changes)
    asked = changes.pop("parts", None) or []
    parts = {part.name: part for part in settings.parts}
    for each in asked if isinstance(asked, list | tuple) else [asked]:
        for part in [Part.parse(each, source)] if isinstance(each, dict) else [new.part for new in supply(each)]:
            if part.name not in parts or parts[part.name].digest != part.digest:  # which keeps a weight that was set
                parts[part.name] = part
    return settings.changed({"parts": [part.model_dump() for part in parts.values()]} | changes, source)


def definition_of(part: Part) -> Definition:
    found = _supplied.get((part.name, part.digest))
    if not found or (found.part.kind, found.part.shape) != (part.kind, part.shape):
        raise InputError(
            f"the {part.kind} {part.name} is needed, from {part.file}: if you trust that file, give it with --parts, "
            "or parts= in Python. The run's folder has a copy"
        )
    return found


def require_supplied(parts: Iterable[Part], given: Sequence[Definition], who: object) -> None:
    """`given` is what the user has just supplied, which outweighs older code of the same name."""
    for part in parts:
        known = given if (part.name, part.digest) in _supplied else [*given, *_supplied.values()]
        namesakes = [each for each in known if each.part.name == part.name]
        if namesakes and all(each.part.digest != part.digest for each in namesakes):
            raise namesakes[0].mistake(f"it has changed since {who} was trained. The run's folder has the old one")
        with errors_from(who):
            definition_of(part)


def _take_in(source: Source) -> dict[str, Definition]:
    if source.path in _running:
        raise InputError('a file of parts is run to find them, so put its own work under if __name__ == "__main__"')
    _running.add(source.path)
    try:
        found = _run(source)
    finally:
        _running.remove(source.path)
    _supplied.update({(name, each.part.digest): each for name, each in found.items()})
    return found


@cache
def _run(source: Source) -> dict[str, Definition]:
    path = source.path
    module = ModuleType(f"coverdrone_parts_{abs(hash(source))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and torch look for it there
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        tree = ast.parse(source.text, str(path))
        exec(compile(tree, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path}, line {line_of(error, path) or 1}: {cause_of(error)}") from error
    outline = Outline(tree)
    file = path.name.encode(errors="replace").decode()  # as a config can hold it
    found = {}
    for name, code in vars(module).items():
        if not name.startswith("_") and (declared := declaration_of(code)):
            record: dict[str, Any] = {"kind": declared.kind, "shape": declared.shape, "weight": declared.weight}
            record |= {"name": name, "file": file, "digest": outline.digest(name)}
            part = Part.parse(record, f"{path}, line {outline.line(name)}: {name}")
            found[name] = Definition(part, code, declared.allowed, source, outline.line(name))
    if not found:
        raise InputError(f"{path} has no parts: mark each with @action, @observation, @reward or @network")
    return found


# A worker process gets its settings by pickle, perhaps on another machine. So a part takes its file along.


def _definition_in(source: Source, name: str) -> Definition:
    return _take_in(source)[name]


def _part_with(record: dict[str, Any], definition: Definition | None) -> Part:
    return Part(**record)


copyreg.pickle(Definition, lambda each: (_definition_in, (each.source, each.part.name)))
copyreg.pickle(Part, lambda part: (_part_with, (part.model_dump(), _supplied.get((part.name, part.digest)))))
