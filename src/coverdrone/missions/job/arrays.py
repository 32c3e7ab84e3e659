"""A job's plan and survey, each as a NumPy archive of plain arrays and one JSON record. Nothing is pickled."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError, unknown_format
from coverdrone.core.files import write_atomically
from coverdrone.core.settings import Settings
from coverdrone.maps.plan import Backdrop, FloorPlan, Frame
from coverdrone.pilots.team.survey import Survey

ARCHIVE_FORMAT = 1
_MOST_BYTES = 2**31  # unpacked: a dozen layers of the largest plan
_MASKS = "floor", "walls", "glass", "seen", "covered"
_MEMORY = "memory."

Arrays = dict[str, NDArray[Any]]


class DamagedError(InputError):
    """A stored file is not as it was written."""


class JobProgress(NamedTuple):
    survey: Survey
    covered_m2: dict[int, float]  # after each sortie that it has taken in, by its number
    zones_crc: int  # of the zones that `is_done` was judged by


class _PlanRecord(Settings):
    name: str
    frame: Frame
    free_m2: float | None
    notes: tuple[str, ...]
    drawing_m: tuple[tuple[float, float], tuple[float, float]] | None = None  # its origin and its size


class _SurveyRecord(Settings):
    frame: Frame
    is_done: bool
    covered_m2: dict[int, float]
    zones_crc: int


def write_plan(path: Path, plan: FloorPlan) -> None:
    record: dict[str, Any] = {
        "name": plan.name,
        "frame": asdict(plan.frame),
        "free_m2": plan.free_m2,
        "notes": plan.notes,
    }
    arrays: Arrays = {"free": plan.free, "region": plan.region}
    if drawing := plan.backdrop:
        record["drawing_m"] = drawing.origin_m, drawing.size_m
        arrays |= {"drawing_grey": drawing.grey, "drawing_walls": drawing.walls}
    _write(path, record, arrays)


def read_plan(path: Path) -> FloorPlan:
    with _opened(path) as (values, arrays):
        record = _PlanRecord.parse(values, "its record")
        plan = FloorPlan(record.name, arrays["free"], arrays["region"], record.frame, record.free_m2, record.notes)
        drawing = record.drawing_m and Backdrop(arrays["drawing_grey"], arrays["drawing_walls"], *record.drawing_m)
        return replace(plan, backdrop=drawing)


def write_survey(path: Path, progress: JobProgress) -> None:
    survey = progress.survey
    record = {
        "frame": asdict(survey.frame),
        "is_done": bool(survey.is_done),
        "covered_m2": progress.covered_m2,
        "zones_crc": progress.zones_crc,
    }
    memory = {_MEMORY + name: array for name, array in survey.memory.items()}
    _write(path, record, {name: getattr(survey, name) for name in _MASKS} | memory)


def read_survey(path: Path, plan: FloorPlan | None) -> JobProgress:
    with _opened(path) as (values, arrays):
        record = _SurveyRecord.parse(values, "its record")
        masks = {name: arrays[name] for name in _MASKS}
        rows, columns = (plan.free if plan else masks["floor"]).shape
        if any(mask.dtype != np.bool_ or mask.shape != (rows, columns) for mask in masks.values()):
            raise ValueError("its masks do not fit the plan, or one another")
        memory = {name.removeprefix(_MEMORY): array for name, array in arrays.items() if name.startswith(_MEMORY)}
        survey = Survey(record.frame, **masks, is_done=record.is_done, memory=memory)
        return JobProgress(survey, record.covered_m2, record.zones_crc)


def _write(path: Path, record: dict[str, Any], arrays: Arrays) -> None:
    archive = io.BytesIO()
    text = json.dumps({"format": ARCHIVE_FORMAT} | record)
    named: dict[str, Any] = arrays | {"record": np.array(text)}
    np.savez_compressed(archive, **named)
    write_atomically(path, archive.getvalue())


@contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Whatever is found amiss inside the block counts as damage too."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise ValueError(f"it would unpack to more than {_MOST_BYTES >> 30} GiB")
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        record = json.loads(str(arrays.pop("record")))
        written_in = record.pop("format")
        if written_in == ARCHIVE_FORMAT:
            yield record, arrays
            return
    except (AttributeError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise DamagedError(f"{path} is damaged: {error}") from None
    raise unknown_format(path, written_in)
