"""One run of a study, from values to files, so that it can be done on any machine."""

import json
import tempfile
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from coverdrone.evaluation.score import Score, score
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.generate import fresh_maps
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.load import POLICY_FILE_NAME, load_pilot
from coverdrone.training.config import Config
from coverdrone.training.map_pool import flyable, training_maps
from coverdrone.training.run import limit_threads, new_record, train

_GAP_MAPS = 32

Files = dict[str, bytes]


@dataclass(frozen=True)
class Job:
    config: Config
    seed: int
    seconds: float | None
    command: str
    own_plans: list[FloorPlan] | None  # the user's training maps, which a worker may have no way to read
    trial: Trial
    policy: bytes | None  # if it is trained already, and needs only scoring

    @property
    def score_file_name(self) -> str:
        return f"score-{self.trial.fingerprint()}.json"


@dataclass(frozen=True)
class RunScore:
    """`trained_on` and `fresh` are mean coverages at the shortest budget, on maps of the kinds trained on."""

    score: Score
    trained_on: float
    fresh: float

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: str) -> "RunScore":
        values = json.loads(text)
        arrays = values.pop("score")
        outcomes = {name: np.array(array) for name, array in arrays.pop("outcomes", {}).items()}
        return cls(Score(**{name: np.array(array) for name, array in arrays.items()}, outcomes=outcomes), **values)


def do_job(job: Job, threads: int) -> Files:
    """The files of the run's folder, the score last."""
    limit_threads(threads)
    plans = job.own_plans or training_maps(job.config.maps, job.seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if job.policy is None:
            train(new_record(job.config, job.seed, job.seconds, job.command), folder, plans=plans)
        files = {path.name: path.read_bytes() for path in sorted(folder.iterdir(), key=_policy_last)}
        (folder / POLICY_FILE_NAME).write_bytes(job.policy or files[POLICY_FILE_NAME])
        pilot = load_pilot(folder, job.config.rules)
    maps, known = job.config.maps, plans[:_GAP_MAPS]
    fresh = job.trial.plans if job.own_plans else fresh_maps(maps.kinds, len(known), maps.side_cells, job.seed)
    short = replace(job.trial, episodes=1, budgets=job.trial.budgets[:1])
    trained_on, unseen = (
        float(score(pilot, replace(short, plans=list(compress(each, flyable(each, job.config))))).coverage.mean())
        for each in (known, fresh)
    )
    return files | {job.score_file_name: RunScore(score(pilot, job.trial), trained_on, unseen).to_json().encode()}


def _policy_last(path: Path) -> bool:
    # Files are stored in order, and a policy is the sign that the rest are there.
    return path.name == POLICY_FILE_NAME
