"""`coverdrone map` and `coverdrone recipes`."""

from pathlib import Path

from coverdrone.api.arguments import read_maps
from coverdrone.cli.options import Drawing, Json, Resolution, Scale, Start
from coverdrone.cli.output import print_json, print_lines
from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify


def describe_map(
    file: str,
    /,
    *,
    resolution: Resolution = None,
    drawing: Drawing = False,
    scale: Scale = None,
    start: Start = None,
    drone: str | None = None,
    out: Path | None = None,
    as_json: Json = False,
) -> None:
    """Show what was understood of a map, and how much of its floor counts under the flight rules.

    Parameters
    ----------
    file
        A ROS .yaml, an image, a PDF, a DXF, a MovingAI .map, a .npy, a folder of them or a suite.
    drone
        A drone file or a name. Its size decides how much floor is coverable.
    out
        Also save the picture, as a .png. Of a drawing, it shows what was understood over it, on a grid of metres.
    """
    from coverdrone.core.drone_file import read_drone_file
    from coverdrone.core.files import write_atomically
    from coverdrone.reports.plan_floor import CountedFloor
    from coverdrone.reports.plan_text import plan_lines

    body = read_drone_file(drone)
    floors = [CountedFloor.of(plan, body) for plan in read_maps([file], resolution, start, drawing, scale)]
    if out:
        from coverdrone.reports.drawing import require_replaceable
        from coverdrone.reports.plan_picture import plan_picture

        if len(floors) > 1 or out.suffix.lower() != ".png":
            raise InputError(f"--out {out}: a picture is of one map, and its name must end in .png")
        require_replaceable(out)
        write_atomically(out, plan_picture(floors[0]))
        notify(f"Wrote {out}")
    if as_json:
        print_json(floors[0].facts() if len(floors) == 1 else [floor.facts() for floor in floors])
    else:
        print_lines(*[line for floor in floors for line in ("", *plan_lines(floor))][1:])


def recipes(*, as_json: Json = False) -> None:
    """List the shipped recipes. Join them with +, as in default+augmented."""
    from dataclasses import asdict

    from coverdrone.training.recipes import shipped_recipes

    if as_json:
        print_json([asdict(recipe) for recipe in shipped_recipes()])
    else:
        print_lines(*(f"{recipe.name:<18}{recipe.about}" for recipe in shipped_recipes()))
