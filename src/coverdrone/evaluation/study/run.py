"""Lay out a study's runs, and do those that its folder does not hold yet."""

import hashlib
import itertools
import os
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError, one_line
from coverdrone.core.notices import Progress, notify, silently
from coverdrone.core.rules import Rules
from coverdrone.core.settings import parse_changes
from coverdrone.evaluation.study.own import FunctionRun, Learner
from coverdrone.evaluation.study.seed_run import Effort, RunScore, SeedRun
from coverdrone.evaluation.study.workers import Results
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.plan import FloorPlan
from coverdrone.training.config import Config
from coverdrone.training.map_pool import training_maps
from coverdrone.training.recipes import resolve, train_command

_OF_THE_GAME = ("lab", "drone", "world", "fence")  # the groups of settings that every pilot of a study must share
_STEPS = "ppo.steps"


@dataclass
class Arm:
    """One set of settings, and what came of each seed."""

    name: str
    config: Config
    recipe: str
    changes: dict[str, Any]
    learner: Learner | None = None  # a user's training function, in place of the recipe
    scores: dict[int, RunScore] = field(default_factory=dict)
    efforts: dict[int, Effort] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)

    @cached_property
    def own_plans(self) -> list[FloorPlan] | None:
        """The user's training maps, read once, so that every seed gets the same."""
        return training_maps(self.config.maps, 0) if self.config.maps.sources else None

    def folder(self, out: Path, seed: int) -> Path:
        plain = re.sub(r"[^\w+=-]", "_", self.name, flags=re.ASCII)[:80]
        suffix = "" if plain == self.name else "-" + hashlib.sha256(os.fsencode(self.name)).hexdigest()[:6]
        return out / "runs" / (plain + suffix) / f"seed-{seed}"


def game_changes(changes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in changes.items() if key.partition(".")[0] in _OF_THE_GAME}


def plan_arms(
    recipes: Sequence[str | Learner], sweeps: Sequence[str], changes: dict[str, Any], rules: Rules | None = None
) -> list[Arm]:
    """Each recipe with each combination of the `key=a,b,c` sweeps. `changes` are for all."""
    axes = []
    for sweep in sweeps:
        key, _, values = sweep.partition("=")
        if not values.strip():
            raise InputError(f"--sweep {sweep!r}: write it as key=a,b,c")
        axes.append([f"{key.strip()}={value.strip()}" for value in re.split(r",(?![^[]*\])", values)])
    arms: list[Arm] = []
    for recipe in recipes:
        if isinstance(recipe, Learner):
            planned = _learner_arms(recipe, axes, changes, rules or study_rules(recipes))
        else:
            planned = [_recipe_arm(recipe, swept, changes, rules) for swept in itertools.product(*axes)]
        for arm in planned:
            _require_fair_rival(arm, arms)
            arms.append(arm)
    return arms


def study_rules(recipes: Sequence[str | Learner]) -> Rules:
    """Where none are asked for: those of the first recipe."""
    return Rules.of(resolve(next((each for each in recipes if isinstance(each, str)), "default")))


def _recipe_arm(recipe: str, swept: Sequence[str], changes: dict[str, Any], rules: Rules | None) -> Arm:
    asked = changes | parse_changes(swept)
    return Arm(" ".join([recipe, *swept]), resolve(recipe, asked, rules), recipe, asked)


def _learner_arms(learner: Learner, axes: list[list[str]], changes: dict[str, Any], rules: Rules) -> list[Arm]:
    """A function that takes no `settings` is swept only over the steps and the game."""
    if "settings" not in learner.takes:
        keys = dict.fromkeys([*changes, *(axis[0].partition("=")[0] for axis in axes)])
        lost = [key for key in keys if key != _STEPS and key not in game_changes(keys)]
        if lost:
            notify(f"{learner.name} takes no settings, so it is not told of {', '.join(lost)}")
        changes = {key: value for key, value in changes.items() if key not in lost}
        axes = [axis for axis in axes if axis[0].partition("=")[0] not in lost]
    arms = []
    for swept in itertools.product(*axes):
        asked = changes | parse_changes(swept)
        config = resolve("default", game_changes(asked), rules)
        arms.append(Arm(" ".join([learner.name, *swept]), config, "", asked, learner))
    return arms


def _require_fair_rival(arm: Arm, others: Sequence[Arm]) -> None:
    for other in others:
        if not (arm.learner or other.learner) and other.config == arm.config:
            raise InputError(f"{other.name} and {arm.name} have the very same settings")
        if other.name == arm.name:
            raise InputError(f"two of the study's training functions or recipes are called {arm.name}")
        if Rules.of(other.config) != Rules.of(arm.config):
            raise InputError(f"{other.name} and {arm.name} are for different rules")


def run_study(
    arms: Sequence[Arm],
    seeds: range,
    seconds: float | None,
    trial: Trial,
    out: Path,
    do_runs: Callable[[Sequence[SeedRun]], Results],
    progress: Progress = silently,
) -> None:
    """Fill in the arms. A run goes on from what `out` holds, and is scored again only if the trial has changed."""
    runs = [(arm, _seed_run(arm, seed, seconds, trial, out)) for arm in arms for seed in seeds]
    for _, run in runs:
        run.require_same_run()
    pending = [(arm, run) for arm, run in runs if not run.is_done]
    pending.sort(key=lambda pair: pair[1].seed)  # so that an interrupted study has every arm
    progress(0 if pending else 1, f"{len(pending)} of {len(runs)} runs to do")
    if pending:
        with closing(do_runs([run for _, run in pending])) as results:
            for count, (number, error) in enumerate(results, 1):
                arm, run = pending[number]
                if error:
                    arm.failures[run.seed] = one_line(error) or type(error).__name__
                progress(count / len(pending), f"{arm.name}, seed {run.seed}: {arm.failures.get(run.seed, 'done')}")
    for arm, run in runs:
        if run.seed not in arm.failures:
            arm.scores[run.seed] = RunScore.from_json(run.score_file.read_text())
            arm.efforts[run.seed] = run.effort()


def _seed_run(arm: Arm, seed: int, seconds: float | None, trial: Trial, out: Path) -> SeedRun:
    folder = arm.folder(out, seed)
    if not arm.learner:
        command = train_command(arm.recipe, Rules.of(arm.config), arm.changes, seconds, seed)
        return SeedRun(arm.config, seed, seconds, command, arm.own_plans, trial, folder)
    settings = dict(arm.changes)
    length = {"steps": settings.pop(_STEPS, None), "seconds": seconds}
    arguments = {name: value for name, value in length.items() if value is not None}
    for name in arguments.keys() - arm.learner.takes:
        raise InputError(f"the study trains for so many {name}, so {arm.learner.name} must take {name} too")
    arguments |= {"settings": settings} if "settings" in arm.learner.takes else {}
    return FunctionRun(
        arm.config, seed, seconds, "", None, trial, folder, arm.learner, arguments, game_changes(settings)
    )
