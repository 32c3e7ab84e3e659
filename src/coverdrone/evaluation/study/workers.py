"""Do a study's runs in local processes or on a Ray cluster. A run that fails, or whose process dies, fails alone."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from multiprocessing import connection
from pathlib import Path
from typing import Any

import numba

from coverdrone.core.errors import InputError, one_line
from coverdrone.core.extras import require_extra
from coverdrone.core.files import locked, write_atomically
from coverdrone.evaluation.study.seed_run import SeedRun, do_run
from coverdrone.pilots.load import POLICY_FILE_NAME
from coverdrone.training.checkpoint import CHECKPOINT_FILE_NAME

Results = Generator[tuple[int, BaseException | None], None, None]
"""Each run's number, and its error if it failed, in the order in which they end. Closing it stops the workers."""

Files = dict[str, bytes]

_RAY_SHIFT_S = 60.0  # the most training that an interruption can lose; each shift costs a second or two to begin
_NO_TELEMETRY = {"RAY_USAGE_STATS_ENABLED": "0", "ORT_DISABLE_TELEMETRY": "1"}


def _end_with_study(lifeline: Any) -> None:
    """The study's end of the pipe closes when it stops, however it does."""

    def wait_and_exit() -> None:
        connection.wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait_and_exit, daemon=True).start()


def run_locally(runs: Sequence[SeedRun], workers: int | None) -> Results:
    context = multiprocessing.get_context("spawn")  # since OpenMP does not survive a fork
    lifeline, study_end = context.Pipe(duplex=False)

    def new_worker() -> ProcessPoolExecutor:
        # A pool of its own, since one death breaks a whole pool.
        return ProcessPoolExecutor(1, context, initializer=_end_with_study, initargs=(lifeline,))

    cores = numba.config.NUMBA_NUM_THREADS
    idle = [new_worker() for _ in range(min(workers or cores, len(runs)))]
    threads = max(1, cores // max(len(idle), 1))
    waiting = list(enumerate(runs))
    running: dict[Future[None], tuple[int, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                number, run = waiting.pop(0)
                worker = idle.pop()
                running[worker.submit(do_run, run, threads)] = number, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                number, worker = running.pop(future)
                error = future.exception()
                idle.append(new_worker() if isinstance(error, BrokenProcessPool) else worker)
                yield number, error
    finally:
        study_end.close()
        for worker in [*idle, *(worker for _, worker in running.values())]:
            worker.shutdown()
        lifeline.close()


def run_on_ray(runs: Sequence[SeedRun], address: str) -> Results:
    """Every node needs this version of coverdrone installed, with its `train` extra.

    There is no shared disk, so a run is done in shifts, and its folder comes back after each.
    """
    require_extra("ray", "--ray")
    os.environ.update(_NO_TELEMETRY)
    import ray

    try:
        ray.init(address, logging_level="ERROR", log_to_driver=False, runtime_env={"env_vars": _NO_TELEMETRY})
    except (ConnectionError, ValueError, RuntimeError) as error:  # the last is a mismatch of versions
        ray.shutdown()
        raise InputError(f"cannot use Ray at {address}: {one_line(error)}") from None
    try:
        remote = ray.remote(num_cpus=1, max_retries=1)(_do_shift)

        def send(run: SeedRun) -> Any:
            return remote.remote(run, _read_folder(run.folder), _RAY_SHIFT_S)

        running = {send(run): number for number, run in enumerate(runs)}
        while running:
            (done,), _ = ray.wait(list(running))
            number = running.pop(done)
            try:
                written, removed = ray.get(done)
            except ray.exceptions.RayError as error:
                yield number, getattr(error, "cause", error)
                continue
            _update_folder(runs[number].folder, written, removed)
            if runs[number].is_done:
                yield number, None
            else:
                running[send(runs[number])] = number
    finally:
        ray.shutdown()


def _do_shift(run: SeedRun, files: Files, for_s: float) -> tuple[Files, list[str]]:
    """On a node: work in a copy of the folder. Returns the files that it wrote, and the names of those it removed."""
    with tempfile.TemporaryDirectory() as name:
        _update_folder(Path(name), files, [])
        do_run(replace(run, folder=Path(name)), threads=1, for_s=for_s)
        after = _read_folder(Path(name))
    return dict(after.items() - files.items()), list(files.keys() - after.keys())


def _read_folder(folder: Path) -> Files:
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


def _update_folder(folder: Path, written: Files, removed: Sequence[str]) -> None:
    with locked(folder):
        # A checkpoint or a policy is the sign that the rest are there, and a checkpoint goes only once a policy is.
        for name in sorted(written, key=lambda name: name in (CHECKPOINT_FILE_NAME, POLICY_FILE_NAME)):
            write_atomically(folder / name, written[name])
        for name in sorted(removed, key=lambda name: name == CHECKPOINT_FILE_NAME):
            (folder / name).unlink(missing_ok=True)
