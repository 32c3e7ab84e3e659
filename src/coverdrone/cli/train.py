"""`coverdrone train`."""

import shlex
from pathlib import Path
from typing import Literal

from coverdrone.api import training
from coverdrone.cli.options import (
    Changes,
    Drawing,
    DroneFile,
    Effects,
    Json,
    Parts,
    Resolution,
    Rules,
    Scale,
    Seconds,
    Steps,
    settings_of,
)
from coverdrone.cli.output import print_json, print_lines, progress_bar
from coverdrone.cli.startup import skip_last_collection


def train(
    recipe: str | None = None,
    /,
    *,
    out: Path | None = None,
    steps: Steps = None,
    seconds: Seconds = None,
    seed: int | None = None,
    maps: list[str] | None = None,
    resolution: Resolution = None,
    drawing: Drawing = False,
    scale: Scale = None,
    changes: Changes = (),
    rules: Rules = None,
    effects: Effects = None,
    drone: DroneFile = None,
    parts: Parts = (),
    init: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    as_json: Json = False,
) -> None:
    """Train a pilot, and write OUT/policy.onnx.

    Parameters
    ----------
    recipe
        Shipped recipes, TOML files or files of parts, joined with +. By default, default.
    out
        The run's folder. By default a new one under runs/.
    seed
        Chooses the maps, the starts and the first weights. By default 0.
    maps
        Train on these in place of generated maps: a suite, a file or a folder. Repeatable.
    init
        Start from this policy's weights and, if no recipe is named, from its settings.
    resume
        Go on with the run in OUT, from its last checkpoint.
    overwrite
        Replace a run that OUT already holds.
    device
        Where to simulate and learn. auto is the CPU.
    """
    from coverdrone.core import rules as game
    from coverdrone.pilots.policy_file import PolicyFile

    with progress_bar("Training") as show:
        policy = training.train(
            recipe,
            out=out,
            steps=steps,
            seconds=seconds,
            seed=seed,
            maps=maps,
            resolution=resolution,
            drawing=drawing,
            scale=scale,
            settings=settings_of(changes),
            rules=rules,
            effects=effects,
            drone=drone,
            parts=parts,
            init=init,
            resume=resume,
            overwrite=overwrite,
            device=device,
            progress=show,
        )
    file = PolicyFile(policy)
    record = file.record
    if not file.settings.parts:
        skip_last_collection()
    if as_json:
        print_json({"policy": str(policy), "steps": record.steps, "seconds": record.seconds})
    else:
        state = "" if record.steps or init else ", untrained"
        scoring = ["coverdrone", "eval", str(policy), "frontier", *game.Rules.of(file.settings).arguments]
        for name in dict.fromkeys(part.file for part in file.settings.own("action", "observation")):
            scoring += ["--parts", str(policy.parent / name)]
        print_lines(
            f"Wrote {policy}{state}. To score it: {shlex.join([*scoring, *(['--drone', str(drone)] if drone else [])])}"
        )
