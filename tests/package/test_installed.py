"""The package as users get it: built, installed outside the checkout, and never written to."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import coverdrone
from tests.support import TINY_ARGUMENTS

ROOT = Path(__file__).parents[2]
PIP = sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"
OFFLINE = "--no-index", "--no-deps", "--no-build-isolation"


def run(*words, cwd, status=0, **variables):
    result = subprocess.run(words, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def files(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, folder)
    for words in "init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m Test":
        run("git", *words.split(), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def site(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", "dist", ".", cwd=source)
    run(*PIP, "install", *OFFLINE, "--target", folder, *source.glob("dist/*.whl"), cwd=folder)
    for path in folder.rglob("*"):
        path.chmod(path.stat().st_mode & ~0o222)
    yield folder
    for path in folder.rglob("*"):
        path.chmod(path.stat().st_mode | 0o200)


@pytest.fixture(scope="module")
def installed(site, tmp_path_factory):
    """The two tests below share one compilation, so both run with bounds checking."""
    cache = tmp_path_factory.mktemp("cache")
    return {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(cache), "NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1"}


def test_a_wheel_and_a_git_url_both_install_every_file(source, site, tmp_path):
    run(*PIP, "install", *OFFLINE, "--target", tmp_path, f"git+{source.as_uri()}", cwd=tmp_path)
    assert files(tmp_path / "coverdrone") == files(site / "coverdrone") == files(ROOT / "src/coverdrone")


def test_the_main_job_runs_from_a_read_only_install(site, installed, tmp_path):
    before, command = files(site), (sys.executable, site / "bin/coverdrone")
    first = run(*command, "train", "--out", "run", *TINY_ARGUMENTS, cwd=tmp_path, **installed)
    assert first.stderr.startswith("Compiling")
    assert coverdrone.load_pilot(tmp_path / "run").file.record.commit.startswith("version ")
    words = "eval", "run", "--set", "lookahead.width=0", "--episodes", "1", "--json"
    again = run(*command, *words, cwd=tmp_path, **installed)
    assert json.loads(again.stdout)[0]["coverage"]["5000"] > 0.7
    assert again.stderr == ""
    assert files(site) == before


def test_no_public_input_indexes_outside_an_array(installed, tmp_path):
    checks = shutil.copy(Path(__file__).with_name("hostile_inputs.py"), tmp_path)
    variables = installed | {"NUMBA_OPT": "0"}  # optimising would take longer than these run
    result = run(sys.executable, "-m", "pytest", "-q", "--tb=short", checks, cwd=tmp_path, **variables)
    assert " passed" in result.stdout


def test_it_works_with_nowhere_to_keep_compiled_code(tmp_path):
    (tmp_path / "file").touch()
    script = "from coverdrone.core.plane import length; print(length(3.0, 4.0))"
    result = run(sys.executable, "-c", script, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "file/cache"))
    assert result.stdout == "5.0\n"
    assert "each time, until NUMBA_CACHE_DIR" in result.stderr


def test_help_imports_nothing_slow(tmp_path):
    result = run(sys.executable, "-X", "importtime", "-m", "coverdrone", "--help", cwd=tmp_path)
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"numba", "torch", "scipy", "matplotlib", "onnxruntime", "pydantic", "pymavlink"}
