"""Each mistake in a part is one line, with the file and the line."""

import re
from pathlib import Path

import numpy as np
import pytest

from coverdrone.parts import definition, supply
from tests.parts.support import config_with, task_of
from tests.support import TINY_ARGUMENTS

OBSERVATION, ACTION, REWARD = "@observation(size=2)\ndef f(d):\n ", "@action\ndef f(d):\n ", "@reward\ndef f(s):\n "
NETWORK = """from torch import nn; L = nn.Linear
@network
class F(nn.Module):
 def __init__(s, shapes, choices): super().__init__(); s.a, s.b, s.c = L(6, choices), L(6, 1), nn.Dropout()
 def forward(s, blocks): x = blocks["tof"]; """
MISTAKES = [
    ("def f(:\n pass", 3, "SyntaxError"),
    ("\nimport no_such_module", 3, "ModuleNotFoundError"),
    ("raise SystemExit", 3, "SystemExit"),
    ("import coverdrone\ncoverdrone.train(parts=__file__)", 4, "under if __name__"),
    ("@observation(3)\ndef f(d): ...", 3, "by name"),
    ("@observation(size=0)\ndef f(d): ...", 4, "greater than or equal to 1"),
    ("@reward(weight=np.nan)\ndef f(d): ...", 4, "finite"),
    ("@action\ndef f(): ...", 4, "TypeError"),
    (OBSERVATION + "return d.ranges_m[:, 7:9][:, 1]", 5, "IndexError"),
    (OBSERVATION + "return d.ranges_m + 'm'", 5, "ufunc 'add'"),
    (OBSERVATION + "return d.coverage", 5, "AttributeError"),
    (OBSERVATION + "d.x_m = 0", 5, "AttributeError"),
    (OBSERVATION + "return d.block('patch')", 5, "no block 'patch'"),
    (OBSERVATION + "return d.cells_at(1, 2)", 5, "a row for each"),
    (OBSERVATION + "return d.room([0, np.nan])", 5, "finite bearings"),
    (OBSERVATION + "return d.room([0, 1, 2])", 4, r"the shape \(7, 3\) for 7 drones, not \(7, 2\)"),
    (OBSERVATION + "return [d.x_m, d.y_m]", 4, r"the shape \(2, 7\)"),
    (OBSERVATION + "return [d.x_m, 1]", 4, "inhomogeneous"),
    (OBSERVATION + "d.x_m", 4, "returned NoneType"),
    (OBSERVATION + "return d.ranges_m[:, :2]", 4, "returned inf"),
    (OBSERVATION + "return d.room([0, 1]) * 1e300", 4, "returned inf"),
    (OBSERVATION + "return d.room([0, 90]) - d.x_m.mean()", 4, "differently beside others"),
    (REWARD + "return np.log(s.coverage - 2)", 4, "returned nan"),
    (REWARD + "return s.new_cells.sum()", 4, r"the shape \(\)"),
    (REWARD + "return s.term('luck')", 5, "no shipped term"),
    (REWARD + "return np.random.rand(len(s))", 4, "no random numbers"),
    (ACTION + "if d.room() > 3:\n  return SWEEP", 5, "use np.where"),
    (ACTION + "Move(cells=4)", 4, "not None"),
    (ACTION + "return 8", 4, "from 0 to 7"),
    (ACTION + "return [FORWARD, FORWARD]", 4, "from 0 to 7"),
    (ACTION + "return Course(15)", 4, "the lab rules take"),
    (ACTION + "return Move(cells=np.ones(2))", 4, "one for each of the 7 drones"),
    (ACTION + "return Move(cells=len(d))", 4, "differently beside others"),
    (ACTION + "yield SCAN\n yield Move(cells=np.nan)", 6, "nan"),
    (ACTION + "yield Move(turn_deg='left')", 5, "left"),
    (ACTION + "d.stop(3)\n yield SCAN", 5, "True or False"),
    (ACTION + "while True:\n  yield SCAN", 6, "not ended after 500 commands"),
    (ACTION + "while True: pass", 5, "this loop does not end"),
    (NETWORK + "return s.a(x[:, :3]), s.b(x)", 7, "RuntimeError"),
    (NETWORK + "return s.a(x)", 5, "two tensors"),
    (NETWORK + "return s.b(x), s.a(x)", 5, "returned the shapes"),
    (NETWORK + "return s.a(x) / 0, s.b(x)", 5, "nan or inf"),
    (NETWORK + "return s.a(s.c(x)), s.b(x)", 5, "no dropout"),
    (NETWORK + "return s.a(x), x[:, 0]", 5, "b.weight gets no gradient"),
]


@pytest.mark.parametrize(("text", "line", "cause"), MISTAKES)
def test_a_mistake_is_found_before_anything_is_written(write, cli, monkeypatch, text, line, cause):
    monkeypatch.setattr(definition, "_MOST_INSTRUCTIONS", 10_000)
    cli("train", f"original+{write(text)}", "--out", "run", *TINY_ARGUMENTS, status=2)
    assert re.fullmatch(rf"error: \S*mine\.py, line {line}: .*{cause}.*\n", cli.err)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("text", "recipe", "cause"),
    [
        ("x = 1", "original+mine.py", "has no parts"),
        (ACTION + "...", "original+mine.py:g", "no part 'g': it has f"),
        (ACTION + "...", "original+yours.py", "no file of parts"),
        (ACTION + "...", "mine.py", "add network-only"),
        ("@observation\ndef features(d): ...", "original+mine.py", "that name is taken"),
        ("@observation\ndef motion(d): ...", "flight+mine.py", "that name is taken"),
        ("@reward\ndef bump(s): ...", "mine.py", "that name is taken"),
        (ACTION + "...", "original+mine.py+other.py", "each have a part called f"),
    ],
)
def test_parts_that_do_not_fit_are_refused(write, cli, text, recipe, cause):
    write(text)
    write(REWARD + "...", "other.py")
    cli("train", recipe, status=2)
    assert cause in cli.err


def test_no_move_however_wild_leaves_the_floor(write):
    file = write("""
        WILD = np.array([0, -1, 0.5, 511, 512, 719, -1e9, 2.0**63, 1e300, -1e-300])
        @action
        def wild(drones):
            picks = drones.ticks + np.arange(4)[:, None] * (drones.ticks // 10)
            return Move(*WILD[picks % 10])
    """)
    task = task_of(config_with(file))
    for _ in range(200):
        task.advance(np.full(task.drones, task.computer.state.options[-1]))
        x_m, y_m, heading_deg, servo_deg = task.computer.state.readings[:, :4].T
        assert min(*x_m, *y_m) > 0.1 and max(*x_m, *y_m) < 4.1
        assert min(*heading_deg, *servo_deg) >= 0 and max(heading_deg) < 360 and max(servo_deg) < 180


def test_only_a_change_to_a_parts_own_code_changes_its_digest(write):
    text = "FAR = 4\nTABLE = [1]\nTABLE[0] = 2\ndef cells():\n return FAR * TABLE[0]\n"
    text += ACTION + "return Move(cells())"

    def digest(text):
        return supply(write(text) + ":f")[0].part.digest

    same = [
        text.replace("FAR = 4", "import math\nFAR = (\n4)  # cells"),
        text.replace("def f(d):", "def f(d):\n 'About.'"),
        text + "\nNEAR = FAR - 3\n@action\ndef g(d):\n return Move(NEAR)\nif __name__ == '__main__':\n f(0)",
    ]
    changed = [text.replace(*pair) for pair in [("4", "5"), ("= 2", "= 3"), ("*", "+"), ("Move(", "Move(1, ")]]
    changed += [text.replace("FAR = 4", f"from math import {name} as FAR") for name in ("e", "pi")]
    assert {digest(each) for each in same} == {digest(text)}
    assert len({digest(each) for each in [text, *changed]}) == 1 + len(changed)
