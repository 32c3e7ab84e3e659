"""Lay out a study's runs, and do those that its folder does not hold yet."""

import hashlib
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from coverdrone.core.errors import InputError
from coverdrone.core.files import write_atomically
from coverdrone.core.settings import parse_changes
from coverdrone.evaluation.study.job import Job, RunScore
from coverdrone.evaluation.study.workers import Results
from coverdrone.evaluation.trial import Trial
from coverdrone.pilots.load import POLICY_FILE_NAME
from coverdrone.pilots.policy_file import PolicyFile
from coverdrone.training.config import Config, parse_config
from coverdrone.training.curves import Metrics, read_metrics
from coverdrone.training.map_pool import require_fit, training_maps
from coverdrone.training.recipes import resolve, train_command


@dataclass
class Arm:
    """One set of settings, and what came of each seed."""

    name: str
    config: Config
    recipe: str
    changes: list[str]
    scores: dict[int, RunScore] = field(default_factory=dict)
    curves: dict[int, list[Metrics]] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)

    def folder(self, out: Path, seed: int) -> Path:
        plain = re.sub(r"[^\w+=-]", "_", self.name, flags=re.ASCII)[:80]
        suffix = "" if plain == self.name else "-" + hashlib.sha256(self.name.encode()).hexdigest()[:6]
        return out / "runs" / (plain + suffix) / f"seed-{seed}"


def plan_arms(
    recipes: Sequence[str], sweeps: Sequence[str], changes: Sequence[str], rules: str | None = None
) -> list[Arm]:
    """Each recipe with each combination of the `key=a,b,c` sweeps. `changes` are `key=value`, for all."""
    axes = []
    for sweep in sweeps:
        key, _, values = sweep.partition("=")
        if not values.strip():
            raise InputError(f"--sweep {sweep!r}: write it as key=a,b,c")
        axes.append([f"{key.strip()}={value.strip()}" for value in re.split(r",(?![^[]*\])", values)])
    arms: list[Arm] = []
    for recipe, *swept in itertools.product(recipes, *axes):
        asked = [*changes, *swept]
        arm = Arm(" ".join([recipe, *swept]), resolve(recipe, parse_changes(asked), rules), recipe, asked)
        for other in arms:
            if other.config == arm.config:
                raise InputError(f"{other.name} and {arm.name} have the very same settings")
            if other.config.rules != arm.config.rules:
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
    """Fill in the arms. A finished run is read from `out`, and is scored again only if the trial has changed."""
    runs = [(arm, job, arm.folder(out, job.seed)) for arm in arms for job in _jobs(arm, seeds, seconds, trial, out)]
    pending = [
        (arm, job, folder) for arm, job, folder in runs if not (job.policy and (folder / job.score_file_name).exists())
    ]
    pending.sort(key=lambda run: run[1].seed)  # so that an interrupted study has every arm
    report(0 if pending else 1, f"{len(pending)} of {len(runs)} runs to do")
    for count, (number, result) in enumerate(do_jobs([job for _, job, _ in pending]) if pending else (), 1):
        arm, job, folder = pending[number]
        if isinstance(result, BaseException):
            arm.failures[job.seed] = " ".join(str(result).split()) or type(result).__name__
        else:
            for name, content in result.items():
                write_atomically(folder / name, content)
        report(count / len(pending), f"{arm.name}, seed {job.seed}: {arm.failures.get(job.seed, 'done')}")
    for arm, job, folder in runs:
        if job.seed not in arm.failures:
            arm.scores[job.seed] = RunScore.from_json((folder / job.score_file_name).read_text())
            arm.curves[job.seed] = read_metrics(folder)


def _jobs(arm: Arm, seeds: range, seconds: float | None, trial: Trial, out: Path) -> list[Job]:
    own_plans = training_maps(arm.config.maps, 0) if arm.config.maps.sources else None
    require_fit([*trial.plans, *(own_plans or [])], arm.config)
    jobs = []
    for seed in seeds:
        path, policy = arm.folder(out, seed) / POLICY_FILE_NAME, None
        if path.exists():
            record, policy = PolicyFile(path).record, path.read_bytes()
            if (parse_config(record.config, str(path)), record.seconds_asked) != (arm.config, seconds):
                raise InputError(f"{path.parent} was trained with other settings: choose another --out")
        command = train_command(arm.recipe, arm.config.rules, parse_changes(arm.changes), seconds, seed)
        jobs.append(Job(arm.config, seed, seconds, command, own_plans, trial, policy))
    return jobs
