"""`coverdrone study`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from coverdrone.cli.options import Changes, Json, Seconds, Steps, TrialOptions, drone_file_changes, length_changes
from coverdrone.cli.output import notify, progress_bar, publish

_AT_LEAST_ONE = Parameter(validator=validators.Number(gte=1, lte=10_000))


def study(
    *recipes: str,
    out: Path,
    seeds: Annotated[int, _AT_LEAST_ONE] = 3,
    sweep: list[str] | None = None,
    baseline: str | None = None,
    steps: Steps = None,
    seconds: Seconds = None,
    workers: Annotated[int | None, _AT_LEAST_ONE] = None,
    ray: str | None = None,
    options: TrialOptions = TrialOptions(),
    changes: Changes = (),
    as_json: Json = False,
) -> int:
    """Train recipes × seeds, score them on identical starts (by default on validation maps), and compare them.

    Parameters
    ----------
    recipes
        Recipes, as for train. By default, default.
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
    from coverdrone.core.extras import require_extra
    from coverdrone.evaluation.score import score
    from coverdrone.evaluation.study.run import plan_arms, run_study
    from coverdrone.evaluation.study.workers import run_locally, run_on_ray
    from coverdrone.reports.study import study_report
    from coverdrone.reports.table import pilot_label

    asked = [*drone_file_changes(options.drone, options.rules), *changes, *length_changes(steps, seconds)]
    arms = plan_arms(recipes or ["default"], sweep or [], asked, options.rules)
    first, name = arms[0].config, baseline or arms[0].name
    trial = options.trial(first, maps=["validation" if first.rules == "lab" else "validation-homes"])
    if not ray:
        require_extra("train", "training")
    if not (arm := next((arm for arm in arms if arm.name == name), None)):
        (pilot,) = replace(options, rules=first.rules).pilots([name])
        name = pilot_label(pilot)
    reference = arm or score(pilot, trial)
    do_jobs = partial(run_on_ray, address=ray) if ray else partial(run_locally, workers=workers)
    with progress_bar("Study") as show:
        run_study(arms, range(seeds), seconds, trial, out, do_jobs, show)
    publish(study_report(arms, name, reference, trial), out, as_json)
    if failures := sum(len(arm.failures) for arm in arms):
        notify(f"error: {failures} run(s) failed, as the report says; the same command tries them again")
    return int(failures > 0)
