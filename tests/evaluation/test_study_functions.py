"""A user's training function as one arm of a study."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import coverdrone
from coverdrone import InputError
from coverdrone.evaluation.study import workers
from coverdrone.evaluation.study.seed_run import do_run
from tests.support import TINY

TRIAL = {"maps": "validation-lab:2", "episodes": 2, "budget": 60}
LEARNER = """
class Zigzag:
    def __init__(self, turns):
        self.actions = [7] + [4] * turns

    def reset(self, seed):
        self.ticks = 0

    def act(self, reading):
        self.ticks += 1
        return self.actions[self.ticks % len(self.actions)]


def learn(seed, steps, settings, folder):
    with (folder / "calls").open("a") as calls:
        calls.write("once")
    yield 0, Zigzag(0)
    yield steps, Zigzag(settings["turns"] + seed)
"""


@pytest.fixture
def in_process(monkeypatch):
    def run(jobs, workers):
        for number, job in enumerate(jobs):
            try:
                yield number, do_run(job, threads=2)
            except InputError as error:
                yield number, error

    monkeypatch.setattr(workers, "run_locally", run)


def test_a_function_in_a_file_gets_the_statistics_of_a_recipe_and_is_not_run_twice(cli):
    Path("zigzag_learner.py").write_text(LEARNER)
    words = ["study", "zigzag_learner.py:learn", "--sweep", "turns=1,5", "--steps", 9, "--out", "s", "--workers", 1]
    words += [word for key, value in TRIAL.items() for word in (f"--{key}", value)]
    report = cli(*words, "--json")
    from zigzag_learner import Zigzag

    percent = [
        100 * each["coverage"]["60"] for each in coverdrone.evaluate(*map(Zigzag, [0, 1, 2, 3, 5, 6, 7]), **TRIAL)
    ]
    assert [run["% at 60"] for run in report["runs"]] == pytest.approx(percent[1:])
    assert [(point["steps"], point["% at 60"]) for point in report["learning_curves"][:2]] == [
        (0, pytest.approx(percent[0])),
        (9, pytest.approx(percent[1])),
    ]
    interval = stats.ttest_rel(percent[4:], percent[1:4]).confidence_interval()
    (difference,) = report["differences"]
    assert [difference["change at 60 low"], difference["change at 60 high"]] == pytest.approx(
        np.clip(interval, -100, 100)
    )

    assert cli(*words, "--json") == report
    assert {path.read_text() for path in Path("s").rglob("calls")} == {"once"}
    Path("zigzag_learner.py").write_text(LEARNER.replace("[4]", "[5]"))
    cli(*words, status=2)
    assert "other code" in cli.err


def named(seed, steps, pilot):
    return pilot


def test_functions_and_recipes_are_compared_with_each_other(in_process, tmp_path):
    frontier, random = partial(named, pilot="frontier"), partial(named, pilot="random")
    options = {"seeds": 1, "baseline": random, "settings": TINY, "out": tmp_path}
    report = coverdrone.study("quick", frontier, random, **options, **TRIAL).to_json()
    assert [row["recipe"] for row in report["differences"]] == ["quick", "named pilot=frontier"]
    assert [row["recipe"] for row in report["generalisation"]] == ["quick"]
    assert [run["steps"] for run in report["runs"][1:]] == [TINY["ppo.steps"]] * 2


def test_a_mistake_in_a_function_fails_its_own_runs_and_gives_its_line(in_process, tmp_path):
    def divides(seed):
        return ["frontier"][0 // seed]

    def forgets(seed): ...

    report = coverdrone.study(divides, forgets, seeds=2, out=tmp_path, **TRIAL)
    summary = " ".join(report.summary)
    assert report.failures == 3
    assert f"test_study_functions.py, line {divides.__code__.co_firstlineno + 1})" in summary
    assert "returns a pilot" in summary


@pytest.mark.parametrize(
    ("functions", "options", "cause"),
    [
        ([lambda: 0], {}, "takes a seed"),
        ([lambda seed: 0], {"steps": 5}, "must take steps"),
        ([lambda seed: 0, lambda seed: 1], {}, "are called <lambda>"),
        (["no_such_module:learn"], {}, "No module named"),
    ],
)
def test_a_function_that_cannot_be_studied_is_refused_before_any_work(functions, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        coverdrone.study(*functions, out=tmp_path, **options, **TRIAL)
