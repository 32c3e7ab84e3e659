"""Read settings files, and write any file safely."""

import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError, unknown_format

LOCK_NAME = ".coverdrone.lock"
_MOST_TOML_BYTES = 2**20


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader sees all of the old file or all of the new. In text, a byte of a name that is not UTF-8 becomes `?`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def require_folder(folder: Path) -> None:
    """Refuse a folder that could not be made or written to. This makes nothing."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file: name a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"no permission to write to {nearest}: name another folder")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other processes and threads from writing to it. Its holder may lock it again.

    The lock goes with the process, however it ends. Its empty file may stay behind, and means nothing.
    """
    from filelock import FileLock, Timeout

    require_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder.resolve() / LOCK_NAME, is_singleton=True).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another coverdrone command is writing to {folder}: wait, or choose another folder") from None
    with held:
        yield


def remove_partial_files(folder: Path) -> None:
    """What `write_atomically` leaves if its process is killed."""
    for partial in folder.glob(".*.[0-9]*.partial"):
        partial.unlink()


def read_toml(
    path: Path, kind: str, version: int, *migrations: Callable[[dict[str, Any]], dict[str, Any]]
) -> dict[str, Any]:
    """A settings file's table. Its `format` key, which may be left out, is checked and dropped.

    The first of the `migrations` takes format 1 to format 2, and so on.
    """
    if path.stat().st_size > _MOST_TOML_BYTES:
        raise InputError(f"{path}: too large for a {kind}, which may be 1 MiB")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text, which TOML must be") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    if not isinstance(written_in := table.pop("format", version), int):
        raise InputError(f"{path}: format must be a whole number with no quotes, such as {version}")
    if not 1 <= written_in <= version:
        raise unknown_format(path, written_in)
    for migrate in migrations[written_in - 1 :]:
        table = migrate(table)
    return table
