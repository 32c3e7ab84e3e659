import multiprocessing
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import coverdrone
from coverdrone import InputError
from coverdrone.core.files import locked
from coverdrone.core.jit import CACHE_FOLDER
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.score import Score
from coverdrone.evaluation.study import workers
from coverdrone.evaluation.study.compare import difference
from coverdrone.evaluation.study.run import plan_arms, run_study
from coverdrone.evaluation.study.seed_run import Effort, RunScore, SeedRun, do_run
from coverdrone.evaluation.study.workers import run_locally
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.study import study_report
from coverdrone.training import run
from coverdrone.training.ppo import Trainer
from coverdrone.training.recipes import resolve
from tests.support import TINY, TINY_ARGUMENTS, box

QUICK = [*TINY_ARGUMENTS, "--maps", "validation:2", "--episodes", 2, "--budget", 50, "--json"]
TRIAL = Trial([box(9, 9)], 2, [Budget(20)])


def scores(*episodes):
    coverage = np.reshape(episodes, (1, 1, -1))
    return Score(coverage, coverage, coverage, coverage[0])


def test_differences_are_paired_by_seed_or_allow_for_a_saved_pilots_noise():
    one, other = plan_arms(["original", "lean"], [], {})
    one.scores = {seed: RunScore(scores(value, value), 0, 0) for seed, value in enumerate([1.0, 5, 9, 77])}
    other.scores = {seed: RunScore(scores(value - 1, value + 1), 0, 0) for seed, value in enumerate([2.0, 7, 10])}
    paired = difference(other, one, lambda score: score.coverage[0])
    assert paired[1:] == pytest.approx(stats.ttest_rel([2, 7, 10], [1, 5, 9]).confidence_interval())
    saved = difference(other, scores(0.0, 1, 5, 6), lambda score: score.coverage[0])
    assert saved[1:] == pytest.approx(stats.ttest_ind([2, 7, 10], [0, 1, 5, 6], equal_var=False).confidence_interval())


def test_sweeps_multiply_and_may_hold_lists():
    arms = plan_arms(["default"], ["ppo.gamma=0.9, 0.8", "network.hidden_units=[8,8],[4]"], {})
    swept = [(arm.config.ppo.gamma, arm.config.network.hidden_units) for arm in arms]
    assert swept == [(0.9, (8, 8)), (0.9, (4,)), (0.8, (8, 8)), (0.8, (4,))]
    with pytest.raises(InputError, match="very same"):
        plan_arms(["default"], ["ppo.gamma=0.9,0.90"], {})


def tiny_arms(*recipes, **changes):
    return plan_arms(recipes, [], TINY | changes)


def in_process(jobs):
    for number, job in enumerate(jobs):
        yield number, do_run(job, threads=2)


def test_a_study_keeps_finished_runs_through_an_interruption_and_a_failure(tmp_path):
    done = []

    def study(fate, trial=TRIAL, seconds=None):
        def do_runs(jobs):
            for number, job in enumerate(jobs):
                if job.seed == 1 and fate is KeyboardInterrupt:
                    raise fate
                done.append((job.seed, "scored" if job.is_trained else "trained"))
                yield number, fate("no luck") if job.seed == 1 and fate else do_run(job, threads=2)

        arms = tiny_arms("default")
        done.clear()
        run_study(arms, range(3), seconds, trial, tmp_path, do_runs)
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


def test_the_run_in_progress_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "_CHECKPOINT_S", 0)
    monkeypatch.setattr(run, "_CHECKPOINT_SHARE", 1e9)
    iterate = Trainer.iterate
    begun_at = []

    def stopping_once(trainer, progress):
        begun_at.append(trainer.steps)
        if len(begun_at) == 4:
            raise KeyboardInterrupt
        return iterate(trainer, progress)

    def study(name):
        arms = tiny_arms("quick", **{"ppo.steps": 1500})
        run_study(arms, range(1), None, TRIAL, tmp_path / name, in_process)
        return arms[0].scores[0].to_json()

    whole = study("whole")
    monkeypatch.setattr(Trainer, "iterate", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        study("broken")
    assert study("broken") == whole
    assert begun_at[4] == begun_at[3] > 0


def test_a_run_is_not_reused_once_its_training_map_has_changed(tmp_path):
    def study(side):
        np.save(tmp_path / "mine.npy", ~box(side, 9).free)
        arms = tiny_arms("quick", **{"maps.sources": [str(tmp_path / "mine.npy")]})
        run_study(arms, range(1), None, TRIAL, tmp_path, in_process)
        return (tmp_path / "runs/quick/seed-0/policy.onnx").stat().st_mtime_ns

    trained = study(9)
    with pytest.raises(InputError, match=r"mine\.npy has changed since"):
        study(10)
    assert study(9) == trained


def test_a_learning_curve_rises_from_the_untrained_policys_score_to_the_final_one(tmp_path):
    trial = Trial(coverdrone.load_maps("validation:6"), 2, [Budget(300), Budget(400)])
    arms = plan_arms(["quick"], ["ppo.steps=0,50000"], {})
    run_study(arms, range(1), None, trial, tmp_path, in_process)
    results = study_report(arms, arms[0].name, arms[0], trial).to_json()
    untrained, *curve = results["learning_curves"]
    coverage = [point["% at 300"] for point in curve]
    assert [untrained["steps"], curve[0]["steps"], len(curve)] == [0, 0, 9]
    assert [coverage[0], coverage[-1]] == pytest.approx([row["% at 300"] for row in results["coverage"]])
    assert coverage[-1] > coverage[0] + 5


def test_arms_with_no_seed_in_common_are_not_compared():
    one, other = plan_arms(["original", "lean"], [], {})
    for seed, arm in enumerate([one, other]):
        arm.scores[seed] = RunScore(scores(0.2, 0.4), 0, 0)
        arm.efforts[seed] = Effort(0, 0)
    summary = study_report([one, other], one.name, one, TRIAL).summary
    assert summary[1:] == ["lean cannot be compared with original: no seed finished in both."]


def test_a_folder_that_cannot_be_written_is_refused_before_any_training(cli, monkeypatch):
    monkeypatch.setattr(workers, "run_locally", lambda *_, **__: pytest.fail("it began to train"))
    Path("file").write_text("mine")
    cli("study", "--out", "file", status=2)
    assert "file is a file" in cli.err
    with locked(Path("busy")), ThreadPoolExecutor() as other, pytest.raises(InputError, match="another coverdrone"):
        other.submit(coverdrone.study, out="busy").result()


class Fatal:
    """Ends the worker that receives it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_worker_that_dies_loses_only_its_own_job_and_none_outlives_the_study(tmp_path):
    job = SeedRun(resolve("default", TINY), 0, None, "", None, TRIAL, tmp_path / "short")
    endless = replace(job, seconds=1e6, folder=tmp_path / "endless")
    with closing(run_locally([Fatal(), endless, job], workers=2)) as results:
        (died, error), finished = next(results), next(results)
    assert (died, type(error), finished, job.is_done) == (0, BrokenProcessPool, (2, None), True)
    assert not multiprocessing.active_children()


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
    last_run = [row["% at 50"] for row in results["episodes"] if (row["recipe"], row["seed"]) == (names[1], 1)]
    assert (len(last_run), np.mean(last_run)) == (4, pytest.approx(results["runs"][-1]["% at 50"]))
    (end,) = (row for row in results["curves"] if [*row.values()][:4] == [names[1], "coverage", "ticks", 50])
    assert [end["%"], end["% low"]] == pytest.approx([searching, results["coverage"][1]["% at 50 low"]])


def test_a_study_labels_its_arms_and_compares_the_floor_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "run_locally", lambda jobs, **_: in_process(jobs))
    options = {"maps": box(30, 30), "episodes": 2, "budget": 9, "seen": True, "label": ["Mapper", "Chance"]}
    report = coverdrone.study("mapping", baseline="random", seeds=1, settings=TINY, out=tmp_path, **options).to_json()
    assert [row["recipe"] for row in report["seen"]] == options["label"]
    ours, theirs = (row["% at 9"] for row in report["seen"])
    assert report["seen_differences"][0]["change at 9"] == pytest.approx(ours - theirs)
    assert ours > report["coverage"][0]["% at 9"]
    assert (tmp_path / "runs/mapping/seed-0").is_dir()


def test_a_study_under_the_field_rules_flies_its_drone_and_world_in_every_score(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "run_locally", lambda jobs, workers: in_process(jobs))
    trial = {"rules": "field", "drone": "crazyflie", "maps": "validation-homes:1", "episodes": 2, "budget": "10s"}
    settings = TINY | {"ppo.steps": 0, "drone.tof_noise_m": 0.03}
    report = coverdrone.study(out=tmp_path, seeds=1, baseline="frontier", settings=settings, **trial).to_json()
    pilots = tmp_path / "runs/default/seed-0", "frontier"
    scored = coverdrone.evaluate(*pilots, settings={"drone.tof_noise_m": 0.03}, **trial)
    assert [row["% at 10s"] for row in report["coverage"]] == pytest.approx(
        [100 * each["coverage"]["10s"] for each in scored]
    )


def test_a_study_in_format_1_keeps_its_finished_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workers, "run_locally", lambda jobs, workers: in_process(jobs))
    folder = shutil.copytree(Path(__file__).parents[1] / "stored/study-run-format-1", Path("runs/quick/seed-0"))
    (folder / "room.npy").rename("room.npy")
    policy = (folder / "policy.onnx").read_bytes()
    stored = RunScore.from_json(next(folder.glob("score-*")).read_text())
    options = {"maps": "validation:2", "budget": 50, "episodes": 2}
    settings = TINY | {"ppo.steps": 1500, "ppo.precision": "float32", "maps.count": 3, "maps.sources": ["room.npy"]}
    settings |= {"network.input_units": 8, "network.hidden_units": [8]}
    report = coverdrone.study("quick", out=".", seeds=1, settings=settings, **options).to_json()
    assert (folder / "policy.onnx").read_bytes() == policy
    assert [point["% at 50"] for point in report["learning_curves"]] == [100 * stored.score.coverage.mean()]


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
    variables = os.environ | {"HOME": str(home), "ORT_DISABLE_TELEMETRY": "0"}  # as if coverdrone had not started it
    with (home / "log").open("w") as log:
        head = subprocess.Popen(command, cwd=home, env=variables, stdout=log, stderr=log)
    try:
        for _ in range(300):
            if "runtime started" in (home / "log").read_text():
                break
            time.sleep(0.2)
        yield f"127.0.0.1:{port}"
    finally:
        head.terminate()
        head.wait(60)


@pytest.mark.slow
def test_a_study_runs_on_ray_in_shifts_without_a_shared_disk(cli, ray_address, monkeypatch):
    import ray

    with monkeypatch.context() as patch:
        patch.setattr(ray, "__version__", "0.1")
        cli("study", "--out", "s", "--ray", ray_address, *QUICK, status=2)
    assert "Version mismatch" in cli.err.splitlines()[-1]
    assert "Traceback" not in cli.err

    update_folder = workers._update_folder
    checkpoints, switches = [], []

    def noting(folder, written, removed):
        if not checkpoints:
            switches.append(ray.get(ray.remote(lambda: os.environ["ORT_DISABLE_TELEMETRY"]).remote()))
        checkpoints.append("checkpoint.safetensors" in written)
        update_folder(folder, written, removed)

    monkeypatch.setattr(workers, "_update_folder", noting)
    monkeypatch.setattr(workers, "_RAY_SHIFT_S", 1e-9)
    np.save("mine.npy", ~box(12, 12).free)
    own_map = ["--set", 'maps.sources=["mine.npy"]']
    results = cli("study", "--seeds", 2, "--out", "s", "--ray", ray_address, *own_map, *QUICK)
    assert [row["seed"] for row in results["runs"]] == [0, 1]
    assert results["generalisation"][0]["% on training maps"] > 2 * results["generalisation"][0]["% on fresh maps"]
    assert (any(checkpoints), switches) == (True, ["1"])
    folder = Path("s/runs/default/seed-1")
    assert [len(list(folder.glob(name))) for name in ("policy.onnx", "events*", "checkpoint*")] == [1, 1, 0]
