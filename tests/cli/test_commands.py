import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from coverdrone import load_pilot
from coverdrone.api.options import RulesName
from coverdrone.core.rules import RULES
from tests.support import TINY_ARGUMENTS, box

HOUSE = Path(__file__).parents[3] / "shared/maps/ros/aws_small_house/map.yaml"


def test_train_records_its_command_and_never_overwrites_unasked(cli):
    np.save("mine.npy", ~box(9, 9).free)
    policy = Path(cli("train", "--seed", 3, "--maps", "mine.npy", *TINY_ARGUMENTS, "--json")["policy"])
    record, content = load_pilot(policy).file.record, policy.read_bytes()
    assert (policy.parent, record.seed, record.config["maps"]["sources"]) == (Path("runs/run-1"), 3, ["mine.npy"])
    cli("train", "--out", policy.parent, *TINY_ARGUMENTS, status=2)
    assert "already holds a run" in cli.err
    assert policy.read_bytes() == content

    cli(*shlex.split(record.command)[1:], "--out", policy.parent, "--overwrite")
    assert policy.read_bytes() != content
    inputs = np.ones((1, 136), np.float32), np.ones((1, 29), bool), np.zeros((1, 1), np.float32)
    Path("first.onnx").write_bytes(content)
    np.testing.assert_array_equal(
        load_pilot(policy).file.run(*inputs)[0], load_pilot("first.onnx").file.run(*inputs)[0]
    )


def test_the_options_offer_every_set_of_rules():
    assert get_args(RulesName) == tuple(RULES)


def test_eval_marks_the_lawnmower_and_shows_metres_and_each_map(cli):
    printed = cli("eval", "random", "lawnmower")
    assert all(words in printed for words in ("lawnmower (known map, exempt from turning)", "metres", "lab/open", "±"))
    random, mower = cli("eval", "random", "lawnmower", "--json")
    assert list(mower["coverage"]) == ["1000", "3000", "5000"]
    assert mower["metres"]["1000"] == pytest.approx(100)
    assert mower["coverage"]["1000"] == pytest.approx(1000 / 3750, abs=0.015)
    assert (random["t95"], random["known_map"], mower["known_map"]) == (None, False, True)


@pytest.mark.skipif(not HOUSE.exists(), reason="the sample maps are other people's data, and are not shipped")
def test_default_covers_a_real_house(cli):
    (default,) = cli("eval", "default", "--maps", HOUSE, "--budget", "1/cell", "--episodes", 2, "--json")
    assert default["coverage"]["1/cell"] > 0.99
    assert cli("map", HOUSE, "--json")["free_m2"] == pytest.approx(157.55, rel=0.01)


def test_show_draws_the_floor_filling_up(cli):
    cli("show", "frontier", "lab/open", "--budget", 30, "--out", "flight.gif")
    with Image.open("flight.gif") as animation:
        bare = []
        for frame in 0, animation.n_frames - 1:
            animation.seek(frame)
            bare.append((np.asarray(animation.convert("L"))[:, :400] > 245).sum())
        assert animation.n_frames == 31
    assert bare[0] > bare[1] + 2000


@pytest.mark.parametrize("command", [["show", "lawnmower", "lab/open"], ["map", "lab/open"]])
def test_a_picture_replaces_its_own_kind_and_no_other_file(cli, command):
    for _ in range(2):
        cli(*command, "--out", "ours.png")
    Image.new("L", (4, 4)).save("plan.png")
    cli(*command, "--out", "plan.png", status=2)
    assert Image.open("plan.png").size == (4, 4)


def test_recipes_and_map_describe_themselves(cli):
    assert {"default", "original", "augmented"} <= {recipe["name"] for recipe in cli("recipes", "--json")}
    free = box(4, 9).free.copy()
    free[:, 3] = False
    np.save("two.npy", ~free)
    assert "free 0.32 m², reachable 0.24 m²" in cli("map", "two.npy")
    assert cli("map", "two.npy", "--start=0.15,0.15", "--json")["reachable_m2"] == 0.08


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("eval", "at least one pilot"),
        ("eval nobody", "no pilot 'nobody'"),
        ("eval random --maps nowhere", "no such file"),
        ("eval random --episodes 0", "episodes"),
        ("eval random --rules water", "rules"),
        ("eval random --effects fog", "no effect 'fog'"),
        ("eval random --rules flight --effects gyro", "field rules"),
        ("eval random --fence fence.toml", "--fence is for flights"),
        ("eval random --take-off 1,1,0", "--take-off is for flights"),
        ("eval frontier --rules field --drone kite", "no drone 'kite'"),
        ("eval frontier --rules field --set fence.radius_m=0.3", "the fence must leave"),
        ("eval random --budget 1,500", "comma"),
        ("eval random --start 1", "X,Y"),
        ("eval lookahead --set lookahead.width=0", "at least 1"),
        ("eval random --set nonsense", "key=value"),
        ("show random --out flight.mp4", ".gif or .png"),
        ("train nothing", "no recipe 'nothing'"),
        ("train --steps 5 --seconds 5", "not both"),
        ("train --seconds nan", "seconds"),
        ("train --seed=-1", "seed"),
        ("train --set ppo.gama=1", "ppo.gama: no such setting"),
        ("train original --maps homes", "larger than the 64×64 grid"),
        ("analyze actions lawnmower", "takes no actions"),
        ("study --out s --sweep ppo.gamma", "key=a,b,c"),
        ("hover", "hover"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, words, cause):
    assert cli(*words.split(), status=2) == ""
    (line,) = cli.err.strip().splitlines()
    assert line.startswith("error: ")
    assert cause in line
    assert not list(Path().iterdir())


def test_eval_and_show_work_without_torch(tmp_path):
    script = """
import sys
sys.modules.update(torch=None, onnx=None, onnxscript=None, tensorboard=None)
from coverdrone.cli.app import main
print([main(words.split()) for words in ("eval default --budget 9", "show default --budget 9", "train")])
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "[0, 0, 2]"
    assert f'{sys.executable} -m pip install "onnx>=' in result.stderr
