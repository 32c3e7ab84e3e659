"""`coverdrone map` and `coverdrone recipes`."""

from pathlib import Path

from coverdrone.api.options import read_maps
from coverdrone.cli.options import Json, Resolution, Start
from coverdrone.cli.output import print_json
from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify


def describe_map(
    file: str,
    /,
    *,
    resolution: Resolution = None,
    start: Start = None,
    out: Path | None = None,
    as_json: Json = False,
) -> None:
    """Show what was understood of a map.

    Parameters
    ----------
    file
        A ROS .yaml, an image, a MovingAI .map, a .npy, a folder of them or a suite.
    out
        Also save the picture, as a .png.
    """
    from coverdrone.core.files import write_atomically
    from coverdrone.maps.summary import summarize
    from coverdrone.reports.plan_text import plan_text

    plans = read_maps([file], resolution, start)
    if out:
        from coverdrone.reports.drawing import require_replaceable
        from coverdrone.reports.plan_picture import plan_picture

        if len(plans) > 1 or out.suffix.lower() != ".png":
            raise InputError(f"--out {out}: a picture is of one map, and its name must end in .png")
        require_replaceable(out)
        write_atomically(out, plan_picture(plans[0]))
        notify(f"Wrote {out}")
    if as_json:
        print_json(summarize(plans[0]) if len(plans) == 1 else [summarize(plan) for plan in plans])
    else:
        print(*map(plan_text, plans), sep="\n\n")


def recipes(*, as_json: Json = False) -> None:
    """List the shipped recipes. Join them with +, as in default+augmented."""
    from dataclasses import asdict

    from coverdrone.training.recipes import shipped_recipes

    if as_json:
        print_json([asdict(recipe) for recipe in shipped_recipes()])
    else:
        print(*(f"{recipe.name:<18}{recipe.about}" for recipe in shipped_recipes()), sep="\n")
