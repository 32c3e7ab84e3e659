import math
import random
import sys
from pathlib import Path

import numpy as np
import pytest

import coverdrone
from coverdrone import InputError, Setpoint, load_pilot
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.replay import replay
from coverdrone.evaluation.trial import Trial
from tests.support import box


class Relay:
    """One of our pilots, seen only through the public interface."""

    def __init__(self, pilot):
        self.reset, self.act, self._pilot = pilot.reset, pilot.act, pilot

    @property
    def pose(self):
        return self._pilot.pose


class Always:
    def __init__(self, command):
        self.act = lambda reading: command

    def reset(self, seed): ...


@pytest.mark.parametrize("rules", ["lab", "flight"])
def test_an_object_scores_what_the_pilot_inside_it_does(rules):
    maps = "validation-homes:2" if rules == "flight" else "validation:2"
    ours, own = coverdrone.evaluate(
        "default", Relay(load_pilot("default", rules)), rules=rules, maps=maps, episodes=2, budget=300
    )
    for theirs, mine in zip([own, *own["maps"]], [ours, *ours["maps"]], strict=True):
        # An object is not asked to act on the last reading, so it has one pose fewer.
        assert theirs.pop("pose_error_m", 0) == pytest.approx(mine.pop("pose_error_m", 0), rel=0.03)
    assert own == ours | {"pilot": "Relay"}
    assert 0.1 < own["coverage"]["300"] < 1


@pytest.mark.parametrize(
    "command", [Setpoint(forward_mps=5), Setpoint(left_mps=-0.3, yaw_rate_dps=5), Setpoint(math.nan)]
)
def test_a_reckless_pilot_crashes_when_scored_bare_and_never_behind_the_shield(command):
    pilot = load_pilot(Always(command), "flight")
    bare, shielded = coverdrone.evaluate(
        pilot, pilot.behind_shield(), maps="validation-homes:4", episodes=2, budget="60s"
    )
    assert (bare["crashes"], shielded["crashes"]) == (8, 0)
    assert shielded["landed"] == 1 if math.isnan(command.forward_mps) else shielded["metres"]["60s"] > 8


def test_the_shield_leaves_a_harmless_wish_alone():
    asked = Setpoint(forward_mps=0.2, yaw_rate_dps=-90, servo_deg=40)
    pilot = load_pilot(Always(asked), "flight").behind_shield()
    for tick in range(60):
        sent = pilot.act(coverdrone.Reading((math.inf,) * 7, 40, 0, 0, -9 * tick % 360, tick / 10))
    assert list(vars(sent).values()) == pytest.approx(list(vars(asked).values()))


def test_a_pilot_that_ignores_its_seed_is_drawn_as_it_was_scored():
    class Wayward(Always):
        def __init__(self): ...

        def act(self, reading):
            return Setpoint(random.uniform(-0.5, 0.5), random.uniform(-0.5, 0.5))

    pilot = load_pilot(Wayward, "flight")
    flight = replay(pilot, Trial([box(60, 60)], 1, [Budget(80)], drone=pilot.settings.drone))
    steps_mm = 1000 * np.hypot(*np.diff(flight.path_m, axis=0).T)
    np.testing.assert_allclose(steps_mm, flight.episode.log["moves"], atol=1)


MODULE = """
class Spinner:
    def reset(self, seed): self.tick = 0
    def act(self, reading):
        self.tick += 1
        return 7 if self.tick % 4 == 0 else 4
class Broken(Spinner):
    def act(self, reading): return 1 / 0
class Wild(Spinner):
    def act(self, reading): return 99
def make(): return Spinner()
ready, number = Spinner(), 3
"""


def test_module_and_name_work_in_every_command(cli):
    Path("spinners.py").write_text(MODULE)
    names = "spinners:Spinner", "spinners:make", "spinners:ready", "spinners.py:Spinner"
    few = "--maps", "lab/open", "--episodes", 2, "--budget", 40
    scores = cli("eval", *names, *few, "--json")
    assert [each.pop("pilot") for each in scores] == list(names)
    assert scores == scores[:1] * 4
    cli("analyze", "actions", names[0], *few, "--out", "actions")
    assert "75.0" in Path("actions/report.html").read_text()
    muted = cli("analyze", "channels", names[0], *few, "--json")["muting"]
    assert {row["verdict at 40"] for row in muted} == {"no effect"}
    assert "visited map" not in {row["muted"] for row in muted}
    cli("show", names[0], "--budget", 9, "--out", "spinner.png")
    for name, cause in [
        ("nowhere:Pilot", "No module named 'nowhere'"),
        ("spinners:Nobody", "has no attribute 'Nobody'"),
        ("spinners:number", "is not a pilot"),
        ("spinners:Broken", "ZeroDivisionError: division by zero (" + str(Path("spinners.py").resolve()) + ", line 8)"),
        ("spinners:Wild", "returned 99: lab rules take an action from 0 to 7"),
    ]:
        cli("eval", name, status=2)
        assert cause in cli.err
        assert cli.err.count("\n") == 1


def test_a_file_is_never_taken_for_another_module_of_its_name(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder in Path("old"), Path("new"):
        folder.mkdir()
        (folder / "twin.py").write_text(MODULE)
    Path("random.py").write_text(MODULE)
    load_pilot("old/twin.py:Spinner")
    for name, cause in [
        ("new/twin.py:Spinner", f"has come from {Path('old/twin.py').resolve()}, so rename"),
        ("random.py:Spinner", f"has come from {random.__file__}, so rename"),
        ("gone/twin.py:Spinner", "no such file"),
    ]:
        cli("eval", name, status=2)
        assert cause in cli.err


@pytest.mark.parametrize(
    ("command", "rules"), [(Setpoint(), "lab"), (-1, "lab"), (1.5, "lab"), (None, "lab"), (7, "flight")]
)
def test_a_command_of_the_wrong_kind_is_refused(command, rules):
    with pytest.raises(InputError, match=f"{rules} rules take"):
        coverdrone.evaluate(Always(command), rules=rules)
