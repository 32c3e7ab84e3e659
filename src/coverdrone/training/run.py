"""One training run, and the folder that it leaves."""

import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numba
import tomli_w

from coverdrone.core.device import CPU, Device
from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.core.files import remove_partial_files, write_atomically
from coverdrone.core.notices import notify
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.rules import VERSIONS
from coverdrone.pilots.load import POLICY_FILE_NAME
from coverdrone.pilots.policy_file import PolicyFile, PolicyRecord
from coverdrone.training.checkpoint import CHECKPOINT_FILE_NAME, Checkpoint, maps_checksum
from coverdrone.training.config import Config, parse_config
from coverdrone.training.curves import EVENTS_FILES, METRICS_FILE_NAME, Metrics, curve_writer
from coverdrone.training.journal import group
from coverdrone.training.map_pool import training_maps
from coverdrone.training.recipes import CONFIG_FORMAT

CONFIG_FILE_NAME, LAST_GOOD_FILE_NAME = "config.toml", "last-good.onnx"
_CHECKPOINT_S, _CHECKPOINT_SHARE = 1.0, 0.01  # every second, or as often as 1% of the time allows

Reporter = Callable[[float, Metrics], None]


def limit_threads(threads: int) -> None:
    import torch

    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(threads)  # second, because starting Numba's pool can reset it


def holds_run(out: Path) -> bool:
    if out.is_file():
        raise InputError(f"{out} is a file, and a run needs a folder")
    names = POLICY_FILE_NAME, CHECKPOINT_FILE_NAME, CONFIG_FILE_NAME, METRICS_FILE_NAME, EVENTS_FILES
    return any(any(out.glob(name)) for name in names)


def new_record(config: Config, seed: int, seconds: float | None, command: str) -> PolicyRecord:
    """A run of `config.ppo.steps` decisions or, if given, of `seconds`, start-up and export aside."""
    if not 0 <= seed < 2**32 or not (seconds is None or 0 < seconds < float("inf")):
        raise InputError("the seed must be from 0 to 2³² − 1, and the seconds above 0")
    return PolicyRecord(
        rules=config.rules,
        versions=VERSIONS[config.rules],
        config=config.model_dump(mode="json", exclude_none=True),
        command=command,
        seed=seed,
        commit=source_commit(),
        steps=0,
        seconds=0,
        seconds_asked=seconds,
    )


def train(
    start: PolicyRecord | Checkpoint,
    out: Path,
    *,
    plans: list[FloorPlan] | None = None,
    init: PolicyFile | None = None,
    device: Device = CPU,
    report: Reporter = lambda share, metrics: None,
) -> PolicyRecord:
    """Begin a run or go on with one. Whatever stops it, `out` holds a checkpoint that `--resume` can use."""
    require_extra("train", "training")
    from coverdrone.training.export import export, read_weights
    from coverdrone.training.ppo import Trainer

    record, stored = (start.record, start.arrays) if isinstance(start, Checkpoint) else (start, None)
    config = parse_config(record.config, str(out))
    weights, plans = read_weights(init, config) if init else None, plans or training_maps(config.maps, record.seed)
    maps = maps_checksum(plans)
    if isinstance(start, Checkpoint) and start.maps_checksum != maps:
        raise InputError(f"the maps have changed since {out} was begun, so it cannot be resumed")
    trainer = Trainer(config, plans, record.seed, device, stored)
    if weights:
        trainer.take_weights(weights)

    def progress() -> float:
        return record.seconds / record.seconds_asked if record.seconds_asked else record.steps / config.ppo.steps

    def save() -> float:
        """Returns when the next checkpoint is due."""
        began = time.perf_counter()
        Checkpoint(record, maps, trainer.arrays()).write(out)
        return began + max(_CHECKPOINT_S, (time.perf_counter() - began) / _CHECKPOINT_SHARE)

    resume = f"coverdrone train --resume --out {shlex.quote(str(out))}"
    due = save()  # first, since it is what marks the folder as this run's. An earlier policy stays until the end.
    try:
        remove_partial_files(out)
        write_atomically(
            out / CONFIG_FILE_NAME, tomli_w.dumps({"format": CONFIG_FORMAT, "base": "none"} | record.config)
        )
        with curve_writer(out, record.steps) as write:
            report(min(progress(), 1), {})
            began = time.perf_counter() - record.seconds
            while progress() < 1:
                metrics, now = trainer.iterate(progress()), time.perf_counter()
                record = record.model_copy(update={"steps": trainer.steps, "seconds": now - began})
                metrics |= {"time/fps": record.steps / record.seconds, "time/seconds": record.seconds}
                write(metrics := metrics | {"time/ticks": trainer.ticks, "steps": record.steps})
                due = save() if now > due else due
                report(min(progress(), 1), metrics)
        export(group(trainer.arrays(), "network"), record, out / POLICY_FILE_NAME)
    except FloatingPointError:
        good = Checkpoint.read(out)
        export(group(good.arrays, "network"), good.record, out / LAST_GOOD_FILE_NAME)
        raise InputError(
            f"the loss stopped being finite at step {trainer.steps:,}: lower ppo.learning_rate or a reward, "
            f"and start from step {good.record.steps:,} with --init {shlex.quote(str(out / LAST_GOOD_FILE_NAME))}"
        ) from None
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}. Once that is put right, go on with: {resume}") from None
    except KeyboardInterrupt:
        notify(f"Stopped. To go on: {resume}")
        raise
    (out / CHECKPOINT_FILE_NAME).unlink()
    return record


def source_commit() -> str:
    """The commit of the checkout that is running, or the version of an installed package."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists() or not shutil.which("git"):
        return f"version {version('coverdrone')}"
    describe = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    return subprocess.run(describe, cwd=root, capture_output=True, text=True, check=False).stdout.strip() or "unknown"
