"""One run of a study. All its state is in its folder, so it can be stopped, moved to another machine and resumed."""

import json
import math
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

from coverdrone.core.files import locked, write_atomically
from coverdrone.core.rules import Rules
from coverdrone.evaluation.score import Score, score
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import fresh_maps
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.load import POLICY_FILE_NAME, load_pilot
from coverdrone.pilots.policy_file import PolicyFile
from coverdrone.training.checkpoint import CHECKPOINT_FILE_NAME, Checkpoint, maps_checksum
from coverdrone.training.config import Config
from coverdrone.training.map_pool import flyable, training_maps
from coverdrone.training.run import Run, limit_threads, new_record, snapshots_in

MAPS_FILE_NAME = "training-maps.crc32"
_SCORE_FILES = "score-*.json"
_GAP_MAPS = 32
_CURVE_INTERVALS = 8
_MOST_CURVE_EPISODES = 5  # on each map, so that a curve never costs much more than the final score


@dataclass(frozen=True)
class Job:
    config: Config
    seed: int
    seconds: float | None
    command: str
    own_plans: list[FloorPlan] | None  # the user's training maps, which a worker may have no way to read
    trial: Trial
    folder: Path

    @property
    def score_file(self) -> Path:
        return self.folder / _SCORE_FILES.replace("*", self.trial.fingerprint())

    @property
    def is_trained(self) -> bool:
        return (self.folder / POLICY_FILE_NAME).exists() and not (self.folder / CHECKPOINT_FILE_NAME).exists()

    @property
    def is_done(self) -> bool:
        return self.is_trained and self.score_file.exists()


@dataclass(frozen=True)
class RunScore:
    """`trained_on` and `fresh` are mean coverages at the shortest budget, on maps of the kinds trained on.

    `curve` has the steps and the mean coverage at that budget, on the trial's maps, of each policy from step 0 on.
    """

    score: Score
    trained_on: float
    fresh: float
    curve: list[tuple[int, float]] = field(default_factory=list)

    def to_json(self) -> str:
        values = {name: value for name, value in vars(self).items() if value != []}
        return json.dumps(values | {"score": self.score.to_lists()})

    @classmethod
    def from_json(cls, text: str) -> "RunScore":
        values = json.loads(text)
        return cls(Score.from_lists(values.pop("score")), **values)


def do_job(job: Job, threads: int, for_s: float = math.inf) -> None:
    """Take the run on from where its folder has it: train it, for `for_s` seconds at most, and then score it."""
    limit_threads(threads)
    plans = job.own_plans or training_maps(job.config.maps, job.seed)
    with locked(job.folder):
        if not job.is_trained:
            _train(job, plans, for_s)
        if job.is_trained:
            write_atomically(job.score_file, _score(job, plans).to_json())


def _train(job: Job, plans: list[FloorPlan], for_s: float) -> None:
    if (job.folder / CHECKPOINT_FILE_NAME).exists():
        run = Run(Checkpoint.read(job.folder), plans=plans)
    else:
        run = Run(new_record(job.config, job.seed, job.seconds, job.command), plans=plans)
    for stale in job.folder.glob(_SCORE_FILES):
        stale.unlink()
    write_atomically(job.folder / MAPS_FILE_NAME, maps_checksum(plans))
    run.train(job.folder, snapshots=_CURVE_INTERVALS, for_s=for_s)


def _score(job: Job, plans: list[FloorPlan]) -> RunScore:
    policy = job.folder / POLICY_FILE_NAME
    rules = Rules.of(job.config)

    def mean_coverage(policy: Path, plans: list[FloorPlan], episodes: int) -> float:
        trial = replace(job.trial, plans=plans, episodes=episodes, budgets=job.trial.budgets[:1])
        return float(score(load_pilot(policy, rules), trial).coverage.mean())

    maps = job.config.maps
    known = plans[:_GAP_MAPS]
    scored = list(job.trial.plans)
    fresh = scored if job.own_plans else fresh_maps(maps.kinds, len(known), maps.side_cells, job.seed)
    trained_on, unseen = (
        mean_coverage(policy, list(compress(each, flyable(each, job.config))), episodes=1) for each in (known, fresh)
    )
    policies = snapshots_in(job.folder) | {PolicyFile(policy).record.steps: policy}
    episodes = min(job.trial.episodes, _MOST_CURVE_EPISODES)
    curve = [(steps, mean_coverage(each, scored, episodes)) for steps, each in policies.items()]
    return RunScore(score(load_pilot(policy, rules), job.trial, with_curves=True), trained_on, unseen, curve)
