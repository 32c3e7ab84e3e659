import json

import pytest

from coverdrone.cli.app import main


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns its output, parsed if it is JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main([str(word) for word in words]) == status, capsys.readouterr().err
        out, run.err = capsys.readouterr()
        return json.loads(out) if "--json" in words and out else out

    return run
