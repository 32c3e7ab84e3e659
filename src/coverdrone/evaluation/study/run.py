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

from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify
from coverdrone.core.rules import Rules
from coverdrone.core.settings import parse_changes
from coverdrone.evaluation.study.job import MAPS_FILE_NAME, Job, RunScore
from coverdrone.evaluation.study.workers import Results
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.load import POLICY_FILE_NAME
from coverdrone.pilots.policy_file import PolicyFile, PolicyRecord
from coverdrone.training.checkpoint import maps_checksum
from coverdrone.training.config import Config, parse_config
from coverdrone.training.map_pool import training_maps
from coverdrone.training.recipes import resolve, train_command
from coverdrone.training.resume import find_run


@dataclass
class Arm:
    """One set of settings, and what came of each seed."""

    name: str
    config: Config
    recipe: str
    changes: dict[str, Any]
    scores: dict[int, RunScore] = field(default_factory=dict)
    records: dict[int, PolicyRecord] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)

    @cached_property
    def own_plans(self) -> list[FloorPlan] | None:
        """The user's training maps, read once, so that every seed gets the same."""
        return training_maps(self.config.maps, 0) if self.config.maps.sources else None

    def folder(self, out: Path, seed: int) -> Path:
        plain = re.sub(r"[^\w+=-]", "_", self.name, flags=re.ASCII)[:80]
        suffix = "" if plain == self.name else "-" + hashlib.sha256(os.fsencode(self.name)).hexdigest()[:6]
        return out / "runs" / (plain + suffix) / f"seed-{seed}"


def plan_arms(
    recipes: Sequence[str], sweeps: Sequence[str], changes: dict[str, Any], rules: Rules | None = None
) -> list[Arm]:
    """Each recipe with each combination of the `key=a,b,c` sweeps. `changes` are for all."""
    axes = []
    for sweep in sweeps:
        key, _, values = sweep.partition("=")
        if not values.strip():
            raise InputError(f"--sweep {sweep!r}: write it as key=a,b,c")
        axes.append([f"{key.strip()}={value.strip()}" for value in re.split(r",(?![^[]*\])", values)])
    arms: list[Arm] = []
    for recipe, *swept in itertools.product(recipes, *axes):
        asked = changes | parse_changes(swept)
        arm = Arm(" ".join([recipe, *swept]), resolve(recipe, asked, rules), recipe, asked)
        for other in arms:
            if other.config == arm.config:
                raise InputError(f"{other.name} and {arm.name} have the very same settings")
            if Rules.of(other.config) != Rules.of(arm.config):
                raise InputError(f"{other.name} and {arm.name} are for different rules")
        arms.append(arm)
    return arms


def run_study(
    arms: Sequence[Arm],
    seeds: range,
    seconds: float | None,
    trial: Trial,
    out: Path,
    do_jobs: Callable[[Sequence[Job]], Results],
    report: Callable[[float, str], None] = lambda share, news: None,
) -> None:
    """Fill in the arms. A run goes on from what `out` holds, and is scored again only if the trial has changed."""
    runs = [(arm, _job(arm, seed, seconds, trial, out)) for arm in arms for seed in seeds]
    for _, job in runs:
        _require_same_run(job)
    pending = [(arm, job) for arm, job in runs if not job.is_done]
    pending.sort(key=lambda run: run[1].seed)  # so that an interrupted study has every arm
    report(0 if pending else 1, f"{len(pending)} of {len(runs)} runs to do")
    if pending:
        with closing(do_jobs([job for _, job in pending])) as results:
            for count, (number, error) in enumerate(results, 1):
                arm, job = pending[number]
                if error:
                    arm.failures[job.seed] = " ".join(str(error).split()) or type(error).__name__
                report(count / len(pending), f"{arm.name}, seed {job.seed}: {arm.failures.get(job.seed, 'done')}")
    for arm, job in runs:
        if job.seed not in arm.failures:
            arm.scores[job.seed] = RunScore.from_json(job.score_file.read_text())
            arm.records[job.seed] = PolicyFile(job.folder / POLICY_FILE_NAME).record


def _job(arm: Arm, seed: int, seconds: float | None, trial: Trial, out: Path) -> Job:
    command = train_command(arm.recipe, Rules.of(arm.config), arm.changes, seconds, seed)
    return Job(arm.config, seed, seconds, command, arm.own_plans, trial, arm.folder(out, seed))


def _require_same_run(job: Job) -> None:
    """Whatever the job's folder holds, finished or not, must be this job's own work."""
    if not (earlier := find_run(job.folder)):
        return
    record = earlier.record
    was = parse_config(record.config, str(job.folder)), record.seconds_asked, record.seed
    if was != (job.config, job.seconds, job.seed):
        raise InputError(f"{job.folder} was trained with other settings: choose another --out")
    if not job.own_plans:
        return
    if not (checksum := job.folder / MAPS_FILE_NAME).exists():
        notify(f"{job.folder} has no checksum of its training maps: if they have changed since, choose another --out")
    elif checksum.read_text() != maps_checksum(job.own_plans):
        maps = ", ".join(job.config.maps.sources)
        raise InputError(f"{maps} has changed since {job.folder} was trained on it: choose another --out")
