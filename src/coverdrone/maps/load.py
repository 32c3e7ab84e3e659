"""From what a user names to floor plans."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from coverdrone.core.errors import InputError
from coverdrone.maps.folder import find_maps
from coverdrone.maps.generate import VALIDATION_SETS, validation_maps
from coverdrone.maps.movingai import read_movingai
from coverdrone.maps.options import ReadOptions
from coverdrone.maps.plan import FloorPlan
from coverdrone.maps.read import DRAWING_SUFFIXES, read_plan

Source = str | Path | FloorPlan

SUITES = ("lab", "rooms", "homes")
_SUITES_FOLDER = Path(__file__).parent / "suites"
_PART = re.compile(r"(?P<pdf>.+\.pdf)#page=(?P<page>.+)|(?P<dxf>.+\.dxf)#layers=(?P<layers>.+)", re.IGNORECASE)
_VALIDATION = re.compile(rf"validation(?:-(?P<kind>{'|'.join(VALIDATION_SETS)}))?(?::(?P<count>.*))?")


def load_maps(
    sources: Source | Sequence[Source],
    *,
    resolution_m: float | None = None,
    start_m: tuple[float, float] | None = None,
    drawing: bool = False,
    scale: str | None = None,
) -> list[FloorPlan]:
    """The plans of suites, maps of suites, files and folders, each with a name of its own.

    `resolution_m` is the scale of bare images. `start_m`, in each map's own frame, chooses its region.
    With `drawing`, an image is an architect's or estate agent's plan, whose `scale` may be such as "width=12.4".
    """
    options = ReadOptions(resolution_m, start_m, drawing, scale)
    found: list[tuple[str, FloorPlan]] = []
    for source in [sources] if isinstance(sources, Source) else sources:
        if isinstance(source, FloorPlan):
            found.append((source.name, source))
            continue
        if not isinstance(source, str | Path):
            raise InputError("a map is a suite, a file, a folder or a FloorPlan; FloorPlan.from_free takes an array")
        try:
            found += [(str(source), plan) for plan in _load(source, options)]
        except OSError as error:
            raise InputError(f"{error.filename or source}: {error.strerror}") from None
    return _named_uniquely(found)


def _load(source: str | Path, options: ReadOptions) -> list[FloorPlan]:
    # A Path drops the ./ that tells a folder called lab from the suite.
    source = f"./{source}" if isinstance(source, Path) and not source.anchor and source.exists() else str(source)
    if validation := _VALIDATION.fullmatch(source):
        return _validation(validation, options.start_m)
    shipped = {f"{path.parent.name}/{path.stem}": path for path in sorted(_SUITES_FOLDER.glob("*/*.map"))}
    if names := [name for name in shipped if source in (name, name.partition("/")[0])]:
        return [_shipped(shipped[name], name, options.start_m) for name in names]
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's raises for an unknown user
    if source and path.is_dir():
        return _folder(path, options)
    if source and path.exists():
        return [read_plan(path, _name(path, path.parent), options)]
    if (part := _PART.fullmatch(str(path))) and (file := Path(part["pdf"] or part["dxf"])).exists():
        return [read_plan(file, _name(file, file.parent), options, part["page"] or part["layers"])]
    siblings = [name for name in shipped if Path(name).parent == path.parent]
    choices = ", ".join(siblings or (*SUITES, "validation"))
    raise InputError(f"{source!r}: no such file, folder or suite; the package has {choices}")


def _shipped(path: Path, name: str, start_m: tuple[float, float] | None) -> FloorPlan:
    if start_m is not None:
        return read_plan(path, name, ReadOptions(start_m=start_m))
    raster = read_movingai(path)  # each is a single region, which spares importing SciPy to label it
    return FloorPlan(name, raster.free, raster.free.copy(), free_m2=raster.free_m2)


def _validation(source: re.Match[str], start_m: tuple[float, float] | None) -> list[FloorPlan]:
    if start_m is not None:
        raise InputError(f"{source[0]}: --start does not apply to generated maps")
    kind = source["kind"] or "all"
    if source["count"] is None:
        return validation_maps(kind)
    if not re.fullmatch(r"[1-9][0-9]{0,3}", source["count"]):
        raise InputError(f"{source[0]}: the number of maps must be a whole number from 1 to 9999")
    return validation_maps(kind, int(source["count"]))


def _folder(folder: Path, options: ReadOptions) -> list[FloorPlan]:
    maps, images = find_maps(folder, DRAWING_SUFFIXES if options.drawing else ())
    if not maps and not images:
        raise InputError(f"{folder}: no maps in this folder (ROS .yaml, images, MovingAI .map or .npy)")
    notes: tuple[str, ...] = ()
    if options.resolution_m is not None or options.drawing or not maps:
        maps = sorted(maps + images)
    elif images:  # beside real maps, an image with no scale is most likely a screenshot
        notes = (f"Passed over {len(images)} image(s) such as {images[0]}; --resolution reads them as maps.",)
    first, *rest = (read_plan(path, _name(path, folder), options) for path in maps)
    return [replace(first, notes=first.notes + notes), *rest]


def _name(path: Path, folder: Path) -> str:
    """The path from the folder without its suffix. Savers call most files `map`, which says nothing."""
    *parents, stem = path.relative_to(folder).with_suffix("").parts
    parents_or_folder = parents or [folder.resolve().name or "map"]
    if stem.lower() in ("map", parents_or_folder[-1].lower()):
        return "/".join(parents_or_folder)
    return "/".join([*(parents_or_folder if stem in SUITES else parents), stem])


def _named_uniquely(found: list[tuple[str, FloorPlan]]) -> list[FloorPlan]:
    """Where names clash, tell them apart by their source, and failing that by a number."""
    sources_by_name = Counter(name for name, _ in {(plan.name, source) for source, plan in found})
    plans: dict[str, FloorPlan] = {}
    for source, plan in found:
        name = base = plan.name if sources_by_name[plan.name] == 1 else f"{plan.name} ({source})"
        number = 1
        while name in plans:
            number += 1
            name = f"{base} #{number}"
        plans[name] = plan if name == plan.name else replace(plan, name=name)
    return list(plans.values())
