"""`job new`, `job rehearse`, and jobs in `eval` and `show`."""

import json
import math
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from coverdrone import Job
from coverdrone.reports import frames
from tests.support import box

ROOT = Path(__file__).parents[2]


@pytest.fixture
def flat(cli):
    """A room of 3 × 3 m, and a store of 3 × 2 m behind a gap of 0.3 m."""
    free = box(30, 51).free.copy()
    free[:, 31] = False
    free[14:17, 31] = True
    np.save("flat.npy", ~free)
    return "flat.npy"


def test_a_rehearsal_tells_the_batteries_and_the_floor_out_of_reach_and_changes_nothing(cli, flat):
    cli("job", "new", "job", "--plan", flat, "--battery", 150, "--mark", "1.5,1.5,0", "--keep-out", "bed=0,0,3.1,0.6")
    files = {path: path.read_bytes() for path in Path("job").iterdir()}
    told = cli("job", "rehearse", "job", "--pilot", "frontier", "--json")
    (totals,) = told["rehearsal"]
    assert (totals["batteries"], totals["crashes"], totals["done"]) == (1, 0, "yes")
    assert 7.5 / 30 < totals["minutes"] < 80 / 60  # no quicker than the ideal pace, and well short of the reserve
    assert totals["out of reach m²"] == pytest.approx(6 + 1.5, abs=0.6)
    assert {gap["why"] for gap in told["gaps"]} >= {"too narrow for the drone", "kept out"}
    assert files == {path: path.read_bytes() for path in Path("job").iterdir()}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("job new other --cover 0,0,1,1", "write a name"),
        ("job new other --cover a=0,0,1", "two or more corners"),
        ("job new other --cover a=0,0,1,1 --cover a=1,1,2,2", "two zones"),
        ("job new other --cover a=0,0,1,nan", "finite"),
        ("job new other --plan flat.npy --mark -9,1,0", "outside the plan"),
        ("job new other --drawing", "none is named"),
        ("job rehearse job", "--on MAP"),
        ("job rehearse job --on flat.npy --drones 9", "from 1 to 8"),
        ("fly --job job --lockstep", "--lockstep MAP"),
        ("eval default --drones 2", "add --job"),
        ("eval default --job plan --budget 30s", "single flights"),
    ],
)
def test_a_bad_option_is_named(cli, flat, words, cause):
    Job.create("job")
    cli(*words.split(), status=2)
    assert cause in cli.err and not Path("other").exists()


def test_show_draws_the_job_that_eval_scores(cli, flat, monkeypatch):
    captions = []
    monkeypatch.setattr(frames, "caption", lambda name: captions.append(name) or name)
    job = "--job", "plan", "--battery", 80
    (score,) = cli("eval", "frontier", "--maps", flat, "--episodes", 1, *job, "--json")
    assert (score["jobs"], score["reached"], score["crashes"], score["battery_s"]) == (1, 1, 0, 80)
    assert 1 < score["pace"] < 4
    story = cli("show", "frontier", flat, *job, "--out", "job.png", "--label", "mine")
    assert f"{score['minutes']:.1f} minutes aloft" in story
    assert "mine" in captions
    pixels = np.asarray(Image.open("job.png"))
    assert (pixels == (0x8F, 0xD3, 0xC3)).all(axis=2).mean() > 0.1  # the first sortie's colour


@pytest.mark.slow
def test_the_readmes_job_finds_the_leak_in_two_batteries(cli):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    shutil.copytree(ROOT / "examples", "examples")
    for command in re.findall(r"^coverdrone (.* jobs/demo\b.*)", readme, re.MULTILINE):
        cli(*shlex.split(command))
    job = Job("jobs/demo")
    assert job.done and [sortie.flights[0].ending for sortie in job.sorties] == ["battery", "done"]
    (gas,) = json.loads(Path("reports/demo/results.json").read_text())["measurements"]
    assert math.dist((gas["peak x m"], gas["peak y m"]), (3.5, 7.8)) < 0.5
