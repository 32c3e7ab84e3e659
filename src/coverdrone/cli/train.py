"""`coverdrone train`."""

import itertools
import json
import shlex
from pathlib import Path

from coverdrone.cli.options import (
    Changes,
    DroneFile,
    Json,
    Resolution,
    Rules,
    Seconds,
    Steps,
    drone_file_changes,
    length_changes,
    read_maps,
)
from coverdrone.cli.output import announce_compiling, print_json, progress_bar


def train(
    recipe: str = "default",
    /,
    *,
    out: Path | None = None,
    steps: Steps = None,
    seconds: Seconds = None,
    seed: int = 0,
    maps: list[str] | None = None,
    resolution: Resolution = None,
    changes: Changes = (),
    rules: Rules = None,
    drone: DroneFile = None,
    overwrite: bool = False,
    as_json: Json = False,
) -> None:
    """Train a pilot, and write OUT/policy.onnx.

    Parameters
    ----------
    recipe
        Shipped recipes or TOML files, joined with +.
    out
        The run's folder. By default a new one under runs/.
    seed
        Chooses the maps, the starts and the first weights.
    maps
        Train on these in place of generated maps: a suite, a file or a folder. Repeatable.
    overwrite
        Replace a run that OUT already holds.
    """
    from coverdrone.core.settings import parse_changes
    from coverdrone.pilots.load import POLICY_FILE_NAME
    from coverdrone.training import run
    from coverdrone.training.recipes import resolve, train_command

    asked = [*drone_file_changes(drone, rules), *changes, *length_changes(steps, seconds)]
    asked += [f"maps.sources={json.dumps(maps, ensure_ascii=False)}"] if maps else []
    asked += [f"maps.resolution_m={resolution}"] if resolution is not None else []
    config = resolve(recipe, parse_changes(asked), rules)
    plans = read_maps(config.maps.sources, config.maps.resolution_m or None) if config.maps.sources else None
    out = out or next(path for n in itertools.count(1) if not (path := Path("runs", f"run-{n}")).exists())
    run.check_can_train(out, overwrite)
    announce_compiling(config.rules)
    with progress_bar("Training") as show:
        coverage = ""

        def report(share: float, metrics: run.Metrics) -> None:
            nonlocal coverage
            coverage = f", coverage {metrics['rollout/coverage']:.0%}" if "rollout/coverage" in metrics else coverage
            show(share, f"{metrics['steps']:,} steps, {metrics['time/fps']:,.0f}/s{coverage}")

        command = train_command(recipe, config.rules, asked, seconds, seed)
        record = run.train(
            config,
            out,
            seed=seed,
            seconds=seconds,
            overwrite=overwrite,
            command=command,
            plans=plans,
            report=report,
        )
    policy = str(out / POLICY_FILE_NAME)
    if as_json:
        print_json({"policy": policy, "steps": record.steps, "seconds": record.seconds})
    else:
        beside = "lawnmower" if config.rules == "lab" else "--rules flight"
        print(f"Wrote {policy}. To score it: coverdrone eval {shlex.quote(policy)} {beside}")
