import errno
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import onnx
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import coverdrone
from coverdrone import InputError, load_pilot
from coverdrone.pilots.policy_file import PolicyFile
from coverdrone.training import ppo, run
from coverdrone.training.checkpoint import CHECKPOINT_FILE_NAME, Checkpoint
from coverdrone.training.curves import read_metrics
from coverdrone.training.recipes import resolve
from tests.support import TINY, TINY_ARGUMENTS, box

SHORT = TINY | {"ppo.steps": 2500, "episodes.ticks": 150}
STORED = Path(__file__).parents[1] / "stored/checkpoint-format-1"


@pytest.fixture(autouse=True)
def checkpoint_each_update(monkeypatch):
    monkeypatch.setattr(run, "_CHECKPOINT_S", 0)
    monkeypatch.setattr(run, "_CHECKPOINT_SHARE", 1e9)


def weights(policy):
    return {each.name: each.raw_data for each in onnx.load(policy).graph.initializer}


def curve(folder):
    return [{key: value for key, value in each.items() if "time/" not in key} for each in read_metrics(folder)]


def stop_after(updates, error=KeyboardInterrupt):
    calls = iter(range(updates - 1))

    def progress(share, news):
        if next(calls, None) is None:
            raise error

    return progress


def interrupted(out, recipe="default", **options):
    with pytest.raises(KeyboardInterrupt):
        coverdrone.train(recipe, out=out, progress=stop_after(3), **{"settings": SHORT} | options)
    return out


@pytest.mark.parametrize("recipe", ["default+curriculum", "default+recurrent+curiosity", "flight"])
def test_a_run_stopped_again_and_again_ends_as_an_unbroken_one(recipe, tmp_path):
    whole = coverdrone.train(recipe, out=tmp_path / "whole", settings=SHORT, seed=4)
    out = interrupted(tmp_path / "broken", recipe, seed=4)
    for updates in 1, 4:
        with pytest.raises(KeyboardInterrupt):
            coverdrone.train(out=out, resume=True, progress=stop_after(updates))
    assert weights(coverdrone.train(out=out, resume=True)) == weights(whole)
    assert curve(out) == curve(whole.parent)
    plotted = EventAccumulator(str(out)).Reload().Scalars("train/approx_kl")
    assert [point.step for point in plotted] == [each["steps"] for each in curve(out)]
    assert not (out / CHECKPOINT_FILE_NAME).exists()
    assert weights(coverdrone.train(recipe, out=tmp_path / "other", settings=SHORT, seed=5)) != weights(whole)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_the_command_survives_kill_9_and_ctrl_c(cli):
    words = ["train", *TINY_ARGUMENTS, "--steps", "20000", "--out", "broken", "--resume"]
    eager = (
        "import sys, coverdrone.training.run as r, coverdrone.cli.app as a; r._CHECKPOINT_S, r._CHECKPOINT_SHARE = 0, 1"
    )
    log = Path("broken/metrics.jsonl")
    for number, stop in enumerate([signal.SIGKILL, signal.SIGINT], 1):
        with subprocess.Popen(
            [sys.executable, "-c", f"{eager}; sys.exit(a.main())", *words],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as process:
            while process.poll() is None and not (log.exists() and log.read_text().count("\n") > 10 * number):
                time.sleep(0.003)
            process.send_signal(stop)
            said = process.stderr.read()
        assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[stop]
    assert "Traceback" not in said
    assert "from step" in said
    assert "To go on: coverdrone train --resume --out broken" in said
    cli("train", "--resume", "--out", "broken")
    cli(*words[:-3], "--out", "whole")
    assert weights("broken/policy.onnx") == weights("whole/policy.onnx")
    assert not list(Path("broken").glob(".*.partial"))


@pytest.mark.parametrize("writes", [1, 2, 5, 13])
def test_a_full_disk_says_so_and_loses_nothing(writes, tmp_path, monkeypatch):
    whole, left, fsync = coverdrone.train(out=tmp_path / "whole", settings=SHORT), iter(range(writes)), os.fsync

    def filling(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"No space left on device.*--resume"):
        patch.setattr(os, "fsync", filling)
        coverdrone.train(out=tmp_path / "full", settings=SHORT)
    with (tmp_path / "full/metrics.jsonl").open("a") as log:
        log.write('{"steps": 9')
    assert weights(coverdrone.train(out=tmp_path / "full", resume=True)) == weights(whole)
    assert curve(tmp_path / "full") == curve(whole.parent)


def test_a_loss_that_turns_nan_stops_the_run_and_keeps_the_last_good_state(tmp_path, monkeypatch):
    good, iterate = Checkpoint.read(interrupted(tmp_path / "sound")), ppo.Trainer.iterate

    def poisoned(trainer, progress):
        if trainer.steps >= good.record.steps:
            trainer.task.state.weights[:] = np.nan
        return iterate(trainer, progress)

    monkeypatch.setattr(ppo.Trainer, "iterate", poisoned)
    with pytest.raises(InputError, match=f"stopped being finite.*from step {good.record.steps} with --init"):
        coverdrone.train(out=tmp_path, settings=SHORT)
    np.testing.assert_equal(Checkpoint.read(tmp_path).arrays, good.arrays)
    assert weights(tmp_path / "last-good.onnx")["value.weight"] == good.arrays["network.value.weight"].tobytes()
    assert not (tmp_path / "policy.onnx").exists()


def test_init_starts_from_a_policys_weights_and_settings(cli):
    cli("train", "--init", "default", *TINY_ARGUMENTS, "--set", "ppo.learning_rate=1e-9", "--out", "tuned")
    tuned, shipped = load_pilot("tuned").file, load_pilot("default").file
    inputs = np.ones((1, 136), np.float32), np.ones((1, 29), bool), np.zeros((1, 1), np.float32)
    np.testing.assert_allclose(tuned.run(*inputs)[0], shipped.run(*inputs)[0], atol=1e-3)
    assert tuned.record.command.endswith("--init default")
    for words, cause in [
        ("original --init tuned", "differ in their observation"),
        ("--init tuned --set network.input_units=9", "differ in their network"),
        ("--init tuned --rules flight", "for the lab rules"),
        ("--init frontier", "no policy file"),
    ]:
        cli("train", *words.split(), "--out", "other", status=2)
        assert cause in cli.err
    assert not Path("other").exists()


def test_resume_refuses_to_change_a_run(cli):
    np.save("mine.npy", ~box(9, 9).free)
    interrupted(Path("run"), maps="mine.npy", seed=2)
    kept = Path("run", CHECKPOINT_FILE_NAME).read_bytes()
    for words, cause in [
        ("--out run", "--resume or --overwrite"),
        ("--out run --resume --seed 3", "begun with seed 2, not 3"),
        ("--out run --resume --steps 9000", "ppo.steps 2500, not 9000"),
        ("--out run --resume --seconds 9", "seconds None, not 9"),
        ("original --out run --resume", "changes nothing"),
        ("--out run --resume --overwrite", "no --overwrite"),
        ("--out nowhere --resume", "no run to resume"),
        ("--resume", "--out"),
    ]:
        cli("train", *words.split(), status=2)
        assert cause in cli.err
    np.save("mine.npy", ~box(9, 10).free)
    cli("train", "--out", "run", "--resume", status=2)
    assert "maps have changed" in cli.err
    assert Path("run", CHECKPOINT_FILE_NAME).read_bytes() == kept
    np.save("mine.npy", ~box(9, 9).free)
    done = cli("train", "default", "--out", "run", "--resume", "--seed", 2, "--json")
    assert cli("train", "--out", "run", "--resume", "--json") == done
    assert "finished already" in cli.err


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"", "does not load"),
        (lambda content: content[:-100], "does not load"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (lambda content: content.replace(b'"format":"1"', b'"format":"2"'), "newer coverdrone"),
    ],
)
def test_a_bad_checkpoint_is_refused_by_its_cause(damage, cause, tmp_path):
    (tmp_path / CHECKPOINT_FILE_NAME).write_bytes(damage((STORED / CHECKPOINT_FILE_NAME).read_bytes()))
    with pytest.raises(InputError, match=cause):
        coverdrone.train(out=tmp_path, resume=True)


def test_a_run_interrupted_in_format_1_goes_on(tmp_path):
    out, stored = shutil.copytree(STORED, tmp_path / "run"), Checkpoint.read(STORED)
    trainer = ppo.Trainer(
        run.parse_config(stored.record.config, ""), coverdrone.load_maps("validation:2"), 0, stored=stored.arrays
    )
    np.testing.assert_equal(trainer.arrays(), stored.arrays)
    assert trainer.task.coverage.tolist() == json.loads((STORED / "coverage.json").read_text())
    assert load_pilot(coverdrone.train(out=out, resume=True)).file.record.steps >= 2000 > stored.record.steps > 0


def test_a_folder_takes_one_run_at_a_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = []

    def rivals(share, news):
        for options in [] if results else [{}, {"resume": True}, {"overwrite": True}, {"out": None}]:
            with ThreadPoolExecutor() as other:
                results.append(other.submit(coverdrone.train, **{"out": "runs/run-1", "settings": TINY} | options))

    policy = coverdrone.train(settings=TINY, seed=7, progress=rivals)
    assert all("another coverdrone command is writing" in str(each.exception()) for each in results[:3])
    assert (policy.parent.name, results[3].result().parent.name) == ("run-1", "run-2")
    assert load_pilot(policy).file.record.seed == 7


@pytest.mark.parametrize("out", [None, "runs/run-1"])
def test_a_run_that_another_command_made_during_start_up_is_kept(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    set_up = run.Run.__init__

    def overtaken(*arguments, **options):
        monkeypatch.setattr(run.Run, "__init__", set_up)
        coverdrone.train(out=out, settings=TINY, seed=1)
        set_up(*arguments, **options)

    monkeypatch.setattr(run.Run, "__init__", overtaken)
    with pytest.raises(InputError, match="already holds a run") if out else nullcontext():
        assert coverdrone.train(out=out, settings=TINY, seed=2).parent.name == "run-2"
    assert load_pilot("runs/run-1").file.record.seed == 1


def test_no_steps_gives_the_weights_that_training_starts_from(cli):
    assert "untrained" in cli("train", *TINY_ARGUMENTS, "--steps", 0, "--seed", 3, "--out", "blank")
    start = run.Run(run.new_record(resolve("default", TINY), 3, None, ""))._trainer.arrays()
    assert weights("blank/policy.onnx")["logits.weight"] == start["network.logits.weight"].tobytes()
    assert (load_pilot("blank").file.record.steps, curve(Path("blank"))) == (0, [])
    cli("train", "--init", "blank", status=2)
    assert "give --steps or --seconds" in cli.err


def test_a_flight_run_interrupted_in_format_1_goes_on_and_is_scored(tmp_path):
    out = shutil.copytree(STORED.with_name("flight-checkpoint-format-1"), tmp_path / "run")
    stored, before = Checkpoint.read(out), curve(out)
    resumed = run.Run(stored)._trainer.arrays()
    for name in stored.arrays.keys() - {"journal.plans", "journal.streams"}:  # those depend on how the pilot flies
        np.testing.assert_equal(resumed[name], stored.arrays[name])
    policy = coverdrone.train("flight", out=out, resume=True)
    assert load_pilot(policy, "flight").file.record.steps >= 1500 > stored.record.steps > 0
    assert curve(out)[: len(before)] == before
    (score,) = coverdrone.evaluate(policy, rules="flight", maps="validation-homes:1", episodes=1, budget="20s")
    assert (score["crashes"], score["coverage"]["20s"] > 0.02) == (0, True)


@pytest.mark.parametrize("drone", ["crazyflie", "lidar"])
def test_the_field_rules_and_a_named_drone_last_through_resume_init_and_the_recorded_command(drone, cli):
    small = TINY | {"ppo.steps": 64, "ppo.rollout_steps": 2, "ppo.minibatch": 16, "maps.count": 2}
    out = interrupted(Path("field"), rules="field", drone=drone, settings=small)
    for words, cause in ("--rules flight", "rules field, not flight"), ("--drone camera", "faces_course"):
        cli("train", "--out", out, "--resume", *words.split(), status=2)
        assert cause in cli.err
    assert f"--rules field --drone {drone}" in cli("train", "--out", out, "--resume", "--drone", drone)
    file = PolicyFile(out / "policy.onnx")
    assert file.settings == load_pilot("frontier", "field", drone=drone).settings
    cli(*shlex.split(file.record.command)[1:], "--out", "again")
    assert weights("again/policy.onnx") == weights(file.path)
    assert resolve("field/config.toml") == run.parse_config(file.record.config, "")
    for rules in "field", "flight":
        cli("train", "--init", out, "--steps", 0, "--out", f"on-{rules}", *["--rules", rules] * (rules == "flight"))
        tuned = PolicyFile(Path(f"on-{rules}/policy.onnx"))
        assert tuned.settings == load_pilot("frontier", rules, drone=drone).settings
