"""One training run, and the folder that it leaves."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numba
import tomli_w

from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.core.files import write_atomically
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.rules import VERSIONS, shape_of
from coverdrone.pilots.load import POLICY_FILE_NAME
from coverdrone.pilots.policy_file import PolicyRecord
from coverdrone.training.config import Config
from coverdrone.training.map_pool import training_maps
from coverdrone.training.recipes import CONFIG_FORMAT

CONFIG_FILE_NAME, METRICS_FILE_NAME = "config.toml", "metrics.jsonl"
_EVENTS = "events.out.tfevents.*"

Metrics = dict[str, float]
Reporter = Callable[[float, Metrics], None]


def limit_threads(threads: int) -> None:
    import torch

    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(threads)  # second, because starting Numba's pool can reset it


def check_can_train(out: Path, overwrite: bool) -> list[Path]:
    """Returns the files of an earlier run, which this one would replace."""
    require_extra("train", "training")
    if out.is_file():
        raise InputError(f"{out} is a file, and a run needs a folder")
    names = POLICY_FILE_NAME, CONFIG_FILE_NAME, METRICS_FILE_NAME, _EVENTS
    earlier = [path for name in names for path in out.glob(name)]
    if earlier and not overwrite:
        raise InputError(f"{out} already holds a run: choose another --out, or pass --overwrite")
    return earlier


def train(
    config: Config,
    out: Path,
    *,
    seed: int = 0,
    seconds: float | None = None,
    overwrite: bool = False,
    command: str = "",
    plans: list[FloorPlan] | None = None,
    report: Reporter | None = None,
) -> PolicyRecord:
    """Train for `config.ppo.steps` decisions or, if given, for `seconds`, start-up and export aside."""
    earlier = check_can_train(out, overwrite)
    from torch.utils.tensorboard import SummaryWriter

    from coverdrone.training.export import export
    from coverdrone.training.ppo import Trainer

    if not 0 <= seed < 2**32 or not (seconds is None or 0 < seconds < float("inf")):
        raise InputError("the seed must be from 0 to 2³² − 1, and the seconds above 0")
    commit, trainer = source_commit(), Trainer(config, plans or training_maps(config.maps, seed), seed)
    trainer.task.compile()
    for path in earlier:
        if path.name != POLICY_FILE_NAME:  # which stays until there is a new one
            path.unlink()
    resolved = {"format": CONFIG_FORMAT, "base": "none"} | config.model_dump(mode="json")
    write_atomically(out / CONFIG_FILE_NAME, tomli_w.dumps(resolved))

    with SummaryWriter(str(out)) as board, (out / METRICS_FILE_NAME).open("w", buffering=1) as log:
        began, progress = time.perf_counter(), 0.0
        while progress < 1:
            metrics = trainer.iterate(progress)
            elapsed_s = time.perf_counter() - began
            progress = elapsed_s / seconds if seconds else trainer.steps / config.ppo.steps
            metrics |= {
                "time/fps": trainer.steps / elapsed_s,
                "time/ticks": trainer.ticks,
                "time/seconds": elapsed_s,
            }
            for name, value in metrics.items():
                board.add_scalar(name, value, trainer.steps)
            metrics["steps"] = trainer.steps
            print(json.dumps(metrics), file=log)
            if report:
                report(min(progress, 1), metrics)

    record = PolicyRecord(
        rules=config.rules,
        versions=VERSIONS[config.rules],
        config=config.model_dump(mode="json"),
        command=command or f"coverdrone train {CONFIG_FILE_NAME} --seed {seed} --steps {trainer.steps}",
        seed=seed,
        commit=commit,
        steps=trainer.steps,
        seconds=elapsed_s,
        seconds_asked=seconds,
    )
    export(trainer.network, shape_of(config)[0], record, out / POLICY_FILE_NAME)
    return record


def read_metrics(run: Path) -> list[Metrics]:
    return [json.loads(line) for line in (run / METRICS_FILE_NAME).read_text().splitlines()]


def source_commit() -> str:
    """The commit of the checkout that is running, or the version of an installed package."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists() or not shutil.which("git"):
        return f"version {version('coverdrone')}"
    describe = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    return subprocess.run(describe, cwd=root, capture_output=True, text=True, check=False).stdout.strip() or "unknown"
