"""One seed of a study's arm. All its state is in its folder, so it can be stopped, moved and resumed."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from coverdrone.core.errors import InputError
from coverdrone.core.files import locked, write_atomically
from coverdrone.core.notices import notify
from coverdrone.core.rules import Rules
from coverdrone.evaluation.score import Score, score
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import fresh_maps
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.load import POLICY_FILE_NAME, load_pilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.policy_file import PolicyFile
from coverdrone.training.checkpoint import CHECKPOINT_FILE_NAME, Checkpoint, maps_checksum
from coverdrone.training.config import Config, parse_config
from coverdrone.training.map_pool import flyable, training_maps
from coverdrone.training.resume import find_run
from coverdrone.training.run import Run, limit_threads, new_record, snapshots_in

MAPS_FILE_NAME = "training-maps.crc32"
_SCORE_FILES = "score-*.json"
_GAP_MAPS = 32
_CURVE_INTERVALS = 8
_MOST_CURVE_EPISODES = 5  # on each map, so that a curve never costs much more than the final score


class Effort(NamedTuple):
    """What a run's training took."""

    steps: int
    seconds: float


@dataclass(frozen=True)
class SeedRun:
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

    def require_same_run(self) -> None:
        """Whatever the folder holds, finished or not, must be this run's own work."""
        if not (earlier := find_run(self.folder)):
            return
        record = earlier.record
        was = parse_config(record.config, str(self.folder)), record.seconds_asked, record.seed
        if was != (self.config, self.seconds, self.seed):
            raise InputError(f"{self.folder} was trained with other settings: choose another --out")
        if not self.own_plans:
            return
        if not (checksum := self.folder / MAPS_FILE_NAME).exists():
            notify(
                f"{self.folder} has no checksum of its training maps: if they have changed since, choose another --out"
            )
        elif checksum.read_text() != maps_checksum(self.own_plans):
            maps = ", ".join(self.config.maps.sources)
            raise InputError(f"{maps} has changed since {self.folder} was trained on it: choose another --out")

    def effort(self) -> Effort:
        record = PolicyFile(self.folder / POLICY_FILE_NAME).record
        return Effort(record.steps, record.seconds)

    def work(self, for_s: float) -> None:
        plans = self.own_plans or training_maps(self.config.maps, self.seed)
        if not self.is_trained:
            _train(self, plans, for_s)
        if self.is_trained:
            write_atomically(self.score_file, _score(self, plans).to_json())

    def forget_scores(self) -> None:
        for stale in self.folder.glob(_SCORE_FILES):
            stale.unlink()

    def curve_coverage(self, pilot: Pilot[Any]) -> float:
        return _mean_coverage(pilot, self.trial, self.trial.plans, min(self.trial.episodes, _MOST_CURVE_EPISODES))


@dataclass(frozen=True)
class RunScore:
    """`trained_on` and `fresh` are mean coverages at the shortest budget, on maps of the kinds trained on.
    They are `None` for a user's training function, whose maps are not known.

    `curve` has the steps and the mean coverage at that budget, on the trial's maps, of each policy from step 0 on.
    """

    score: Score
    trained_on: float | None
    fresh: float | None
    curve: list[tuple[int, float]] = field(default_factory=list)

    def to_json(self) -> str:
        values = {name: value for name, value in vars(self).items() if value != []}
        return json.dumps(values | {"score": self.score.to_lists()})

    @classmethod
    def from_json(cls, text: str) -> "RunScore":
        values = json.loads(text)
        return cls(Score.from_lists(values.pop("score")), **values)


def do_run(run: SeedRun, threads: int, for_s: float = math.inf) -> None:
    """Take the run on from where its folder has it: train it, for `for_s` seconds at most, and then score it."""
    limit_threads(threads)
    with locked(run.folder):
        run.work(for_s)


def _train(run: SeedRun, plans: list[FloorPlan], for_s: float) -> None:
    is_begun = (run.folder / CHECKPOINT_FILE_NAME).exists()
    start = Checkpoint.read(run.folder) if is_begun else new_record(run.config, run.seed, run.seconds, run.command)
    training = Run(start, plans=plans)
    run.forget_scores()
    write_atomically(run.folder / MAPS_FILE_NAME, maps_checksum(plans))
    training.train(run.folder, snapshots=_CURVE_INTERVALS, for_s=for_s)


def _score(run: SeedRun, plans: list[FloorPlan]) -> RunScore:
    policy = run.folder / POLICY_FILE_NAME
    rules = Rules.of(run.config)
    pilot = load_pilot(policy, rules)
    maps = run.config.maps
    known = plans[:_GAP_MAPS]
    fresh = list(run.trial.plans) if run.own_plans else fresh_maps(maps.kinds, len(known), maps.side_cells, run.seed)
    trained_on, unseen = (
        _mean_coverage(pilot, run.trial, list(compress(each, flyable(each, run.config))), episodes=1)
        for each in (known, fresh)
    )
    policies = snapshots_in(run.folder) | {run.effort().steps: policy}
    curve = [(steps, run.curve_coverage(load_pilot(each, rules))) for steps, each in policies.items()]
    return RunScore(score(pilot, run.trial, with_curves=True), trained_on, unseen, curve)


def _mean_coverage(pilot: Pilot[Any], trial: Trial, plans: Sequence[FloorPlan], episodes: int) -> float:
    """At the shortest budget."""
    return float(
        score(pilot, replace(trial, plans=plans, episodes=episodes, budgets=trial.budgets[:1])).coverage.mean()
    )
