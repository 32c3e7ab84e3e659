import textwrap
from pathlib import Path

import pytest

from coverdrone.parts import files


@pytest.fixture(autouse=True)
def nothing_supplied(monkeypatch):
    monkeypatch.setattr(files, "_supplied", {})


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file of parts, whose own text begins on line 3."""
    monkeypatch.chdir(tmp_path)

    def write(text, name="mine.py"):
        Path(name).write_text(f"import numpy as np\nfrom coverdrone.parts import *\n{textwrap.dedent(text).strip()}\n")
        return name

    return write
