"""`coverdrone study`."""

from pathlib import Path

from coverdrone.api import training
from coverdrone.api.options import TrialOptions
from coverdrone.cli.options import Changes, Json, Seconds, Steps, Trial, settings_of
from coverdrone.cli.output import progress_bar, publish
from coverdrone.core.notices import notify


def study(
    *recipes: str,
    out: Path,
    seeds: int = 3,
    sweep: list[str] | None = None,
    baseline: str | None = None,
    steps: Steps = None,
    seconds: Seconds = None,
    workers: int | None = None,
    ray: str | None = None,
    options: Trial = TrialOptions(),
    changes: Changes = (),
    as_json: Json = False,
) -> int:
    """Train recipes × seeds, score them on identical starts (by default on validation maps), and compare them.

    Parameters
    ----------
    recipes
        Recipes, as for train, or training functions of your own, as file.py:name. By default, default.
    out
        The study's folder. Run the command again to go on after an interruption.
    seeds
        Training seeds for each recipe.
    sweep
        key=a,b,c tries each value with each recipe. Repeatable.
    baseline
        One of the recipes, or a pilot. By default the first recipe.
    workers
        Runs at a time on this machine. By default one for each core.
    ray
        The address of a Ray cluster to run on instead.
    """
    with progress_bar("Study") as show:
        report = training.study(
            *recipes,
            out=out,
            seeds=seeds,
            sweep=sweep,
            baseline=baseline,
            steps=steps,
            seconds=seconds,
            workers=workers,
            ray=ray,
            settings=settings_of(changes),
            progress=show,
            **vars(options),
        )
    publish(report, out, as_json)
    if report.failures:
        notify(f"error: {report.failures} run(s) failed, as the report says; the same command tries them again")
    return int(report.failures > 0)
