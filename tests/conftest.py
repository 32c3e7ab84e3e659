import json

import pytest

from coverdrone.cli.app import main

# Each compiles in its own way. Begun first, they keep two workers from compiling the same kernels at the same time,
# and leave the short files to even out the end.
FIRST_FILES = "test_installed.py", "test_cuda.py", "test_act.py", "test_ptx.py"


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (*FIRST_FILES, item.path.name).index(item.path.name))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns its output, parsed if it is JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main([str(word) for word in words]) == status, capsys.readouterr().err
        out, run.err = capsys.readouterr()
        return json.loads(out) if "--json" in words and out else out

    return run
