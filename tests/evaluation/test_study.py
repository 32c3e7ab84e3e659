import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from coverdrone import InputError
from coverdrone.core.jit import CACHE_FOLDER
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.score import Score
from coverdrone.evaluation.study.compare import difference
from coverdrone.evaluation.study.job import Job, RunScore, do_job
from coverdrone.evaluation.study.run import plan_arms, run_study
from coverdrone.evaluation.study.workers import run_locally
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.study import study_report
from coverdrone.training.recipes import resolve
from tests.support import TINY, TINY_ARGUMENTS, box

QUICK = [*TINY_ARGUMENTS, "--maps", "validation:2", "--episodes", 2, "--budget", 50, "--json"]
TRIAL = Trial([box(9, 9)], 2, [Budget(20)])


def scores(*episodes):
    coverage = np.reshape(episodes, (1, 1, -1))
    return Score(coverage, coverage, coverage, coverage[0])


def test_differences_are_paired_by_seed_or_allow_for_a_saved_pilots_noise():
    one, other = plan_arms(["original", "lean"], [], [])
    one.scores = {seed: RunScore(scores(value, value), 0, 0) for seed, value in enumerate([1.0, 5, 9, 77])}
    other.scores = {seed: RunScore(scores(value - 1, value + 1), 0, 0) for seed, value in enumerate([2.0, 7, 10])}
    paired = difference(other, one, lambda score: score.coverage[0])
    assert paired[1:] == pytest.approx(stats.ttest_rel([2, 7, 10], [1, 5, 9]).confidence_interval())
    saved = difference(other, scores(0.0, 1, 5, 6), lambda score: score.coverage[0])
    assert saved[1:] == pytest.approx(stats.ttest_ind([2, 7, 10], [0, 1, 5, 6], equal_var=False).confidence_interval())


def test_sweeps_multiply_and_may_hold_lists():
    arms = plan_arms(["default"], ["ppo.gamma=0.9, 0.8", "network.hidden_units=[8,8],[4]"], [])
    swept = [(arm.config.ppo.gamma, arm.config.network.hidden_units) for arm in arms]
    assert swept == [(0.9, (8, 8)), (0.9, (4,)), (0.8, (8, 8)), (0.8, (4,))]
    with pytest.raises(InputError, match="very same"):
        plan_arms(["default"], ["ppo.gamma=0.9,0.90"], [])


def test_a_study_keeps_finished_runs_through_an_interruption_and_a_failure(tmp_path):
    done = []

    def study(fate, trial=TRIAL, seconds=None):
        def do_jobs(jobs):
            for number, job in enumerate(jobs):
                if job.seed == 1 and fate is KeyboardInterrupt:
                    raise fate
                done.append((job.seed, "scored" if job.policy else "trained"))
                yield number, fate("no luck") if job.seed == 1 and fate else do_job(job, threads=2)

        arms = plan_arms(["default"], [], [f"{key}={value}" for key, value in TINY.items()])
        done.clear()
        run_study(arms, range(3), seconds, trial, tmp_path, do_jobs)
        return arms[0]

    with pytest.raises(KeyboardInterrupt):
        study(KeyboardInterrupt)
    arm = study(RuntimeError)
    assert (done, list(arm.scores), arm.failures) == ([(1, "trained"), (2, "trained")], [0, 2], {1: "no luck"})
    assert "default, seed 1, failed: no luck" in study_report([arm], arm.name, arm, TRIAL).summary
    assert (list(study(None).scores), done) == ([0, 1, 2], [(1, "trained")])
    study(None, Trial(TRIAL.plans, 3, TRIAL.budgets))
    assert done == [(0, "scored"), (1, "scored"), (2, "scored")]
    with pytest.raises(InputError, match="other settings"):
        study(None, seconds=1)


class Fatal:
    """Ends the worker that receives it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_worker_that_dies_loses_only_its_own_job():
    job = Job(resolve("default", TINY), 0, None, "", None, TRIAL, None)
    results = dict(run_locally([Fatal(), job], workers=1))
    assert isinstance(results[0], Exception)
    assert list(results[1])[-2:] == ["policy.onnx", job.score_file_name]


def test_the_command_compares_a_sweep_with_a_saved_pilot(cli):
    results = cli("study", "--sweep", "lookahead.width=0,2", "--baseline", "random", "--seeds", 2, "--out", "s", *QUICK)
    names = ["default lookahead.width=0", "default lookahead.width=2"]
    assert [row["recipe"] for row in results["coverage"]] == [*names, "random"]
    alone, searching, random = (row["% at 50"] for row in results["coverage"])
    assert [row["change at 50"] for row in results["differences"]] == pytest.approx(
        [alone - random, searching - random]
    )
    assert results["differences"][1]["verdict at 50"] in ("better", "within noise")
    assert [len(results[table]) for table in ("differences_by_map", "generalisation", "runs")] == [4, 2, 4]
    (policy,) = cli("eval", next(Path("s/runs").glob("*=2*/seed-1")), *QUICK[len(TINY_ARGUMENTS) :])
    assert 100 * policy["coverage"]["50"] == pytest.approx(results["runs"][-1]["% at 50"])


@pytest.fixture
def ray_address(tmp_path_factory, monkeypatch):
    """A Ray of our own on loopback, in a folder where the study's relative paths lead nowhere."""
    home = tmp_path_factory.mktemp("ray")
    # Without this file Ray asks cloud metadata addresses where it runs, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(CACHE_FOLDER.parent))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    ray = shutil.which("ray", path=Path(sys.executable).parent)
    flags = "--head --block --node-ip-address=127.0.0.1 --include-dashboard=false --disable-usage-stats --num-cpus=2"
    command = [ray, "start", *flags.split(), f"--port={port}", "--object-store-memory=100000000"]
    with (home / "log").open("w") as log:
        head = subprocess.Popen(command, cwd=home, env=os.environ | {"HOME": str(home)}, stdout=log, stderr=log)
    try:
        for _ in range(300):
            if "runtime started" in (home / "log").read_text():
                break
            time.sleep(0.2)
        yield f"127.0.0.1:{port}"
    finally:
        head.terminate()
        head.wait(60)


def test_a_study_runs_on_ray_without_a_shared_disk(cli, ray_address):
    np.save("mine.npy", ~box(12, 12).free)
    own_map = ["--set", 'maps.sources=["mine.npy"]']
    results = cli("study", "--seeds", 2, "--out", "s", "--ray", ray_address, *own_map, *QUICK)
    assert [row["seed"] for row in results["runs"]] == [0, 1]
    assert results["generalisation"][0]["% on training maps"] > 2 * results["generalisation"][0]["% on fresh maps"]
    assert Path("s/runs/default/seed-1/policy.onnx").is_file()
