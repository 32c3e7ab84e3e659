import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LEAST_PERCENT = {
    "own_pilot": {"Bouncer": 25, "frontier": 75},
    "own_reward": {"careful": 65, "random": 2},
    "own_building": {"office": 90},
    "with_sb3": {"PPO": 30},
}


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_the_example_runs_and_its_pilots_cover_floor(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    printed = dict(re.findall(r"(\w+): (\d+)%", capsys.readouterr().out))
    for name, least in LEAST_PERCENT[example.stem].items():
        assert int(printed[name]) >= least, printed
