"""Do jobs in local processes or on a Ray cluster. A job that fails, or whose process dies, fails alone."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

import numba

from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.evaluation.study.job import Files, Job, do_job

Results = Iterator[tuple[int, Files | BaseException]]
"""Each job's number, with its files or its error, in the order in which they finish."""


def _end_with_parent() -> None:
    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait_and_exit, daemon=True).start()


def _new_worker() -> ProcessPoolExecutor:
    # A pool of its own, since one death breaks a whole pool. Spawned, since OpenMP does not survive a fork.
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_end_with_parent)


def run_locally(jobs: Sequence[Job], workers: int | None) -> Results:
    cores = numba.config.NUMBA_NUM_THREADS
    idle = [_new_worker() for _ in range(min(workers or cores, len(jobs)))]
    threads, waiting = max(1, cores // max(len(idle), 1)), list(enumerate(jobs))
    running: dict[Future[Files], tuple[int, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                (number, job), worker = waiting.pop(0), idle.pop()
                running[worker.submit(do_job, job, threads)] = number, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                (number, worker), error = running.pop(future), future.exception()
                idle.append(_new_worker() if isinstance(error, BrokenProcessPool) else worker)
                yield number, error or future.result()
    finally:
        for worker in [*idle, *(worker for _, worker in running.values())]:
            worker.shutdown(wait=False, cancel_futures=True)


def run_on_ray(jobs: Sequence[Job], address: str) -> Results:
    """Every node needs this version of coverdrone installed, with its `train` extra."""
    require_extra("ray", "--ray")
    import ray

    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, logging_level="ERROR", log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"cannot reach Ray at {address}: {error}") from None
    try:
        remote = ray.remote(num_cpus=1, max_retries=1)(do_job)
        running = {remote.remote(job, 1): number for number, job in enumerate(jobs)}
        while running:
            (done,), _ = ray.wait(list(running))
            try:
                result = ray.get(done)
            except ray.exceptions.RayError as error:
                result = getattr(error, "cause", error)
            yield running.pop(done), result
    finally:
        ray.shutdown()
