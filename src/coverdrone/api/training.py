"""Train pilots, one at a time or as a study."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from coverdrone.api.arguments import read_maps, several
from coverdrone.api.options import TrialOptions
from coverdrone.core.errors import InputError
from coverdrone.core.files import locked
from coverdrone.core.notices import Progress, notify, silently

if TYPE_CHECKING:
    from coverdrone.core.rules import Rules, RulesName
    from coverdrone.parts.files import Files
    from coverdrone.pilots.policy_file import PolicyFile, PolicyRecord
    from coverdrone.reports.page import Report


def train(
    recipe: str | Path | None = None,
    *,
    out: str | Path | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    maps: Any = None,
    resolution: float | None = None,
    drawing: bool = False,
    scale: str | None = None,
    settings: dict[str, Any] | None = None,
    rules: "RulesName | None" = None,
    effects: str | Sequence[str] | None = None,
    drone: str | Path | None = None,
    parts: "Files" = None,
    init: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    progress: Progress = silently,
) -> Path:
    """Train as `coverdrone train` does, and return the policy file."""
    from coverdrone.core.extras import require_extra
    from coverdrone.core.rules import Rules
    from coverdrone.parts.files import require_supplied, supply, with_parts
    from coverdrone.pilots.load import POLICY_FILE_NAME
    from coverdrone.training.checkpoint import Checkpoint
    from coverdrone.training.config import parse_config
    from coverdrone.training.devices import choose_device
    from coverdrone.training.recipes import parts_in, resolve, train_command
    from coverdrone.training.resume import find_run, require_no_run, require_same_run
    from coverdrone.training.run import Run, new_record, new_run_folder

    require_extra("train", "training")
    if resume and (overwrite or not out):
        raise InputError("--resume goes on with the run in --out, so it needs that and takes no --overwrite")
    asked = Rules.named(rules, effects) if rules or effects else None
    folder = Path(out) if out else None
    recipe = None if recipe is None else str(recipe)
    # A folder is locked before it is read. A new one is made, and locked, only once the input is known to be sound.
    with locked(folder) if folder and folder.exists() else nullcontext():
        earlier = find_run(folder) if folder and resume else None
        if folder and not (earlier or overwrite):
            require_no_run(folder, resume)
        policy = _policy_file(init, asked) if init and not earlier else None
        base = earlier or policy
        stored = parse_config(base.record.config, str(folder if earlier else init)) if base else None
        under = asked or Rules.of(stored or resolve(recipe or "default"))
        changes = _changes(settings, steps, seconds, drone, under, parts)
        changes |= _map_changes(maps, resolution, drawing, scale)

        start: Checkpoint | PolicyRecord
        if folder and earlier and stored:
            require_same_run(earlier.record, folder, recipe, under, changes, seconds, seed)
            if not isinstance(earlier, Checkpoint):
                notify(f"{folder} is finished already.")
                return folder / POLICY_FILE_NAME
            if stored.parts:
                require_supplied(stored.parts, supply([*parts_in(recipe), *several(changes.get("parts"))]), folder)
            start, config = earlier, stored
        else:
            if resume and not (recipe or policy or changes or seconds):
                raise InputError(f"{folder} holds no run to resume")
            if stored and not recipe:
                if not (stored.ppo.steps or seconds or "ppo.steps" in changes):
                    raise InputError(f"--init {init} was made with --steps 0: give --steps or --seconds")
                config = with_parts(stored, under.preset | changes)
            else:
                config = resolve(recipe := recipe or "default", changes, under)
            extras = [*(["--init", str(init)] if init else []), *(["--device", device] if device == "cuda" else [])]
            command = train_command(recipe, Rules.of(config), changes, seconds, seed or 0, *extras)
            start = new_record(config, seed or 0, seconds, command)
        own = config.maps
        plans = read_maps(own.sources, own.resolution_m or None, None, own.drawing, own.scale) if own.sources else None
        chosen, about = choose_device(device)
        run = Run(start, plans=plans, init=policy, device=chosen)

        folder = folder or new_run_folder()
        with locked(folder):
            if not (earlier or overwrite):
                require_no_run(folder, resume)  # another command may have made one meanwhile
            opening = f"Training on {about}" + (f", from step {earlier.record.steps:,}." if earlier else ".")
            run.train(folder, _reporter(opening, progress))
    return folder / POLICY_FILE_NAME


def study(
    *recipes: str | Path | Callable[..., Any],
    out: str | Path,
    seeds: int = 3,
    sweep: str | Sequence[str] | None = None,
    baseline: Any = None,
    steps: int | None = None,
    seconds: float | None = None,
    workers: int | None = None,
    ray: str | None = None,
    settings: dict[str, Any] | None = None,
    progress: Progress = silently,
    **options: Any,
) -> "Report":
    """Run `coverdrone study`, and return its report. Its `failures` counts the runs that failed."""
    from coverdrone.core.extras import require_extra
    from coverdrone.core.rules import Rules
    from coverdrone.evaluation.score import score
    from coverdrone.evaluation.study.own import function_name, learner_named
    from coverdrone.evaluation.study.run import game_changes, plan_arms, run_study, study_rules
    from coverdrone.evaluation.study.workers import run_locally, run_on_ray
    from coverdrone.pilots.load import load_pilot
    from coverdrone.reports.page import require_report_folder
    from coverdrone.reports.study import study_report
    from coverdrone.reports.table import pilot_label
    from coverdrone.training.map_pool import require_fit

    asked = TrialOptions.of(options)
    require_report_folder(out)
    if seeds not in range(1, 10_001) or workers not in (None, *range(1, 10_001)):
        raise InputError("--seeds and --workers are whole numbers from 1 to 10,000")
    names = [learner_named(recipe) or str(recipe) for recipe in recipes] or ["default"]
    under = asked.asked_rules or study_rules(names)
    changes = _changes(settings, steps, seconds, asked.drone, under, asked.parts)
    changes |= asked.fence_changes(settings) if under.flies else {}
    arms = plan_arms(names, several(sweep), changes, asked.asked_rules)
    rules = Rules.of(arms[0].config)
    name = function_name(baseline) if callable(baseline) and baseline in recipes else baseline or arms[0].name
    trial = asked.trial(arms[0].config, maps=[rules.validation_suite])
    for each in arms:
        require_fit([*trial.plans, *(each.own_plans or [])], each.config)
    if not (ray or all(each.learner for each in arms)):
        require_extra("train", "training")
    arm = next((arm for arm in arms if arm.name == name), None)
    labels = asked.labels(len(arms) + (not arm), "recipe" if arm else "recipe, and then the baseline")
    if not arm:
        pilot = load_pilot(name, rules, settings=game_changes(changes))
        pilot.label = labels[-1] if labels else ""
    reference = arm or score(pilot, trial, with_curves=True)
    do_runs = partial(run_on_ray, address=ray) if ray else partial(run_locally, workers=workers)
    with locked(Path(out)):
        run_study(arms, range(seeds), seconds, trial, Path(out), do_runs, progress)
        for each, label in zip(arms, labels, strict=False):  # only now, since a run's folder is named after its arm
            each.name = label
        name = arm.name if arm else pilot_label(pilot)
        report = replace(study_report(arms, name, reference, trial), failures=sum(len(arm.failures) for arm in arms))
        report.write(Path(out), asked.plots)
    return report


def _reporter(opening: str, progress: Progress) -> Callable[[float, dict[str, float]], None]:
    coverage = ""

    def report(share: float, metrics: dict[str, float]) -> None:
        nonlocal coverage
        if not metrics:
            notify(opening)
            return
        coverage = f", coverage {metrics['rollout/coverage']:.0%}" if "rollout/coverage" in metrics else coverage
        progress(share, f"{metrics['steps']:,} steps, {metrics['time/fps']:,.0f}/s{coverage}")

    return report


def _changes(
    settings: dict[str, Any] | None,
    steps: int | None,
    seconds: float | None,
    drone: str | Path | None,
    rules: "Rules",
    parts: "Files",
) -> dict[str, Any]:
    """A drone file is spelled out too, so that a run's command holds all of it."""
    from coverdrone.core.drone_file import drone_changes
    from coverdrone.core.settings import flatten
    from coverdrone.parts.files import as_texts

    if steps is not None and seconds is not None:
        raise InputError("give --steps or --seconds, not both")
    length = {} if steps is None else {"ppo.steps": steps}
    return (
        drone_changes(drone, rules.family)
        | ({"parts": as_texts(parts)} if parts else {})
        | flatten(settings or {})
        | length
    )


def _map_changes(maps: Any, resolution_m: float | None, drawing: bool, scale: str | None) -> dict[str, Any]:
    sources = several(maps)
    if not all(isinstance(source, str | Path) for source in sources):
        raise InputError("a run records where its maps are, so give files: numpy.save(file, ~plan.free) writes one")
    changes = {
        "maps.sources": list(map(os.fspath, sources)) or None,
        "maps.resolution_m": resolution_m,
        "maps.drawing": drawing or None,
        "maps.scale": scale,
    }
    return {key: value for key, value in changes.items() if value is not None}


def _policy_file(name: str | Path, rules: "Rules | None") -> "PolicyFile":
    from coverdrone.pilots.load import find_pilot
    from coverdrone.pilots.policy_file import PolicyFile

    file = getattr(find_pilot(name, rules), "file", None)
    if not isinstance(file, PolicyFile):
        raise InputError(f"--init {name}: that pilot has no policy file to take weights from")
    if rules and rules.family != file.record.rules:
        raise InputError(f"--init {name}: that policy is for the {file.record.rules} rules, not the {rules} rules")
    return file
