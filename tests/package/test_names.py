"""Every command, given files whose names hold an escape sequence, a line break and a byte that is not UTF-8."""

import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from tests.calibration.test_fit import bench, write_log
from tests.pilots.test_policy_file import SHIPPED
from tests.support import TINY_ARGUMENTS, box

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")

NAME = "caf\udce9\x1b[2J\nforged"
PLAN = f"{NAME}.npy"
SHORT = "--maps", PLAN, "--budget", 9


@pytest.fixture
def run(cli):
    np.save(PLAN, ~box(30, 30).free)
    shutil.copy(SHIPPED, f"{NAME}.onnx")

    def run(*words, status=0):
        texts = [cli(*words, status=status) + cli.err]
        for path in Path().rglob("*"):
            if path.suffix in (".html", ".csv", ".json", ".toml"):
                texts.append(path.read_text(encoding="utf-8"))
        assert "caf" in texts[0]
        assert not any("\x1b" in text or "\nforged" in text for text in texts)

    return run


@pytest.mark.parametrize(
    "words",
    [
        ("map", PLAN, "--out", f"{NAME}.png"),
        ("eval", f"{NAME}.onnx", *SHORT),
        ("analyze", "actions", f"{NAME}.onnx", *SHORT, "--out", NAME),
    ],
    ids=lambda words: words[0],
)
def test_a_name_is_harmless_in_results(run, words):
    run(*words)


@pytest.mark.parametrize("command", ["map", "eval", "show", "train", "calibrate", "replay", "vehicle", NAME], ids=ascii)
def test_a_name_is_harmless_in_an_error(run, command):
    run(command, f"{NAME}.missing", status=2)


def test_a_name_is_harmless_in_calibration(run):
    Path(write_log(tof0=bench(each=10))).rename(f"{NAME}.csv")
    run("calibrate", f"{NAME}.csv", "--out", f"{NAME}.toml")


def test_a_name_is_harmless_in_a_flight_and_its_replay(run):
    run("fly", "frontier", "--lockstep", PLAN, "--arm", "--time-limit", 1, "--log", f"{NAME}.jsonl", status=1)
    run("replay", f"{NAME}.jsonl")


def test_a_name_is_harmless_in_a_picture(run):
    run("show", f"{NAME}.onnx", *SHORT, "--out", f"{NAME}.png")


def test_a_name_is_harmless_in_training(run):
    run("train", "--maps", PLAN, "--out", NAME, *TINY_ARGUMENTS)
    assert tomllib.loads(Path(NAME, "config.toml").read_text())["maps"]["sources"][0].startswith("caf")
    run("train", "--out", NAME, "--resume")
