"""One training run, and the folder that it leaves."""

import math
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numba
import tomli_w

from coverdrone.core.device import CPU, Device
from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.core.files import locked, remove_partial_files, require_folder, write_atomically
from coverdrone.core.notices import notify
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.rules import VERSIONS
from coverdrone.parts.files import definition_of
from coverdrone.pilots.load import POLICY_FILE_NAME
from coverdrone.pilots.policy_file import SEARCH, PolicyFile, PolicyRecord
from coverdrone.training.checkpoint import CHECKPOINT_FILE_NAME, Checkpoint, maps_checksum
from coverdrone.training.config import Config, parse_config
from coverdrone.training.curves import Metrics, curve_writer
from coverdrone.training.journal import Arrays, group
from coverdrone.training.map_pool import training_maps
from coverdrone.training.recipes import CONFIG_FORMAT

CONFIG_FILE_NAME, LAST_GOOD_FILE_NAME = "config.toml", "last-good.onnx"
_RUNS = Path("runs")
_CHECKPOINT_S, _CHECKPOINT_SHARE = 1.0, 0.01  # every second, or as often as 1% of the time allows

Reporter = Callable[[float, Metrics], None]


def limit_threads(threads: int) -> None:
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    if find_spec("torch"):  # a user's own learner may do without
        import torch

        torch.set_num_threads(threads)  # second, because starting Numba's pool can reset it


def new_run_folder() -> Path:
    """The first free `runs/run-N`. Making it is what claims it, so two commands never get the same one."""
    require_folder(_RUNS)
    number = 1
    while True:
        try:
            (folder := _RUNS / f"run-{number}").mkdir(parents=True)
            return folder
        except FileExistsError:
            number += 1


def snapshots_in(out: Path) -> dict[int, Path]:
    """The policies that a run kept on its way, in order of their steps."""
    names = (re.fullmatch(r"step-([0-9]+)\.onnx", path.name) for path in out.iterdir())
    return dict(sorted((int(name[1]), out / name[0]) for name in names if name))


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


class Run:
    """A new run, or one that goes on from a checkpoint. Making it checks every input, and writes nothing."""

    def __init__(
        self,
        start: PolicyRecord | Checkpoint,
        *,
        plans: list[FloorPlan] | None = None,
        init: PolicyFile | None = None,
        device: Device = CPU,
    ) -> None:
        require_extra("train", "training")
        from coverdrone.training.export import read_weights, require_exportable
        from coverdrone.training.ppo import Trainer
        from coverdrone.training.search import SearchTrainer

        self.record, stored = (start.record, start.arrays) if isinstance(start, Checkpoint) else (start, None)
        self.config = parse_config(self.record.config, "the run's settings")
        weights = read_weights(init, self.config) if init else None
        plans = plans or training_maps(self.config.maps, self.record.seed)
        self._maps_checksum = maps_checksum(plans)
        if isinstance(start, Checkpoint) and start.maps_checksum != self._maps_checksum:
            raise InputError("the maps have changed since this run was begun, so it cannot be resumed")
        trainer = SearchTrainer if self.config.search.every_steps else Trainer
        self._trainer = trainer(self.config, plans, self.record.seed, device, stored)
        require_exportable(self.config, self.record.seed)
        if weights:
            self._trainer.take_weights(weights)

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        if self.record.seconds_asked:
            return min(self.record.seconds / self.record.seconds_asked, 1)
        return min(self.record.steps / self.config.ppo.steps, 1) if self.config.ppo.steps else 1

    def train(
        self, out: Path, report: Reporter = lambda share, metrics: None, *, snapshots: int = 0, for_s: float = math.inf
    ) -> None:
        """To the end, or else `for_s` seconds. Whatever stops it, `out` holds a checkpoint that `--resume` can use.

        It keeps `snapshots` policies on the way, at even intervals from step 0.
        """
        sources = self._sources(out)
        supplied = [word for path in sources for word in ("--parts", str(path))]
        resume = shlex.join(["coverdrone", "train", "--resume", "--out", str(out), *supplied])
        with locked(out):
            # First, since it is what marks the folder as this run's. An earlier policy stays until the end.
            checkpoint_due = self._save(out)
            try:
                for path, text in sources.items():
                    write_atomically(path, text)
                self._prepare(out, snapshots)
                self._learn(out, report, snapshots, self.record.seconds + for_s, checkpoint_due)
                if self.progress < 1:
                    self._save(out)
                    return
                self._export(out / POLICY_FILE_NAME)
            except FloatingPointError:
                raise self._diverged(out) from None
            except OSError as error:
                raise InputError(f"{out}: {error.strerror}. Once that is put right, go on with: {resume}") from None
            except KeyboardInterrupt:
                notify(f"Stopped. To go on: {resume}")
                raise
            (out / CHECKPOINT_FILE_NAME).unlink()

    def _sources(self, out: Path) -> dict[Path, bytes]:
        """A run keeps a copy of each of the user's files of parts, so that its policy can always be flown."""
        sources: dict[Path, bytes] = {}
        for part in self.config.parts:
            copy = out / part.file
            text = definition_of(part).source.text
            is_foreign = copy.exists() and copy.read_bytes() != text and not (out / CONFIG_FILE_NAME).exists()
            if sources.setdefault(copy, text) != text or is_foreign:
                raise InputError(f"{copy} is to be the run's copy of its parts, and another file has that name")
        return sources

    def _prepare(self, out: Path, snapshots: int) -> None:
        remove_partial_files(out)
        config = {"format": CONFIG_FORMAT, "base": "none"} | self.record.config
        write_atomically(out / CONFIG_FILE_NAME, tomli_w.dumps(config))
        if snapshots:
            for steps, path in snapshots_in(out).items():
                if steps > self.record.steps:  # from the work that an interruption lost
                    path.unlink()
            if not self.record.steps:
                self._export(out / "step-0.onnx")

    def _learn(self, out: Path, report: Reporter, snapshots: int, until_s: float, checkpoint_due: float) -> None:
        with curve_writer(out, self.record.steps) as write:
            report(self.progress, {})
            began = time.perf_counter() - self.record.seconds
            while self.progress < 1 and self.record.seconds < until_s:
                interval = int(self.progress * snapshots)
                metrics = self._trainer.iterate(self.progress)
                now = time.perf_counter()
                steps, seconds = self._trainer.steps, now - began
                self.record = self.record.model_copy(update={"steps": steps, "seconds": seconds})
                metrics |= {"time/fps": steps / seconds, "time/seconds": seconds, "time/ticks": self._trainer.ticks}
                write(metrics := metrics | {"steps": steps})
                if interval < int(self.progress * snapshots) < snapshots:
                    self._export(out / f"step-{steps}.onnx")
                    began += time.perf_counter() - now  # which is no part of the training's seconds
                if now > checkpoint_due:
                    checkpoint_due = self._save(out)
                report(self.progress, metrics)

    def _save(self, out: Path) -> float:
        """Returns when the next checkpoint is due."""
        began = time.perf_counter()
        Checkpoint(self.record, self._maps_checksum, self._trainer.arrays()).write(out)
        return began + max(_CHECKPOINT_S, (time.perf_counter() - began) / _CHECKPOINT_SHARE)

    def _export(self, path: Path) -> None:
        _export(self._trainer.arrays(), self.record, path)

    def _diverged(self, out: Path) -> InputError:
        good = Checkpoint.read(out)
        _export(good.arrays, good.record, out / LAST_GOOD_FILE_NAME)
        return InputError(
            f"the loss stopped being finite at step {self._trainer.steps:,}: lower ppo.learning_rate or a reward, "
            f"and start from step {good.record.steps:,} with --init {shlex.quote(str(out / LAST_GOOD_FILE_NAME))}"
        )


def _export(arrays: Arrays, record: PolicyRecord, path: Path) -> None:
    from coverdrone.training.export import export

    export(group(arrays, "network"), record, path, group(arrays, SEARCH))


def source_commit() -> str:
    """The commit of the checkout that is running, or the version of an installed package."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists() or not shutil.which("git"):
        return f"version {version('coverdrone')}"
    describe = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    return subprocess.run(describe, cwd=root, capture_output=True, text=True, check=False).stdout.strip() or "unknown"
