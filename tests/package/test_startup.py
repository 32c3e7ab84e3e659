"""The command as a process: what it leaves behind, how it ends, and what it can print."""

import os
import signal
import subprocess
import sys

import pytest

import coverdrone
from coverdrone.core.jit import CACHE_FOLDER
from tests.support import TINY, TINY_ARGUMENTS

# Runs the command with a Ctrl-C planted in the import of one module.
INTERRUPTER = """
import signal, sys, time

class Swallower:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class Finder:
    def find_spec(self, name, *others):
        if name != {module!r}:
            return None
        if {how!r} == "swallowed":
            Swallower()
            for _ in range(1000):
                time.sleep(0.01)
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if {how!r} == "disguised":
                raise ImportError("initialization failed") from None
            raise

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
"""
SCRIPT = "import sys\nfrom coverdrone.cli.app import main\nsys.exit(main())"


def python(*words, cwd, **variables):
    environment = {key: value for key, value in (os.environ | variables).items() if value is not None}
    return subprocess.run([sys.executable, *words], cwd=cwd, env=environment, capture_output=True, check=False)


@pytest.mark.parametrize(
    ("launch", "module", "how"),
    [
        (["-m", "coverdrone"], "gymnasium", "plain"),
        (["bin/coverdrone"], "gymnasium", "swallowed"),
        (["bin/coverdrone"], "cyclopts", "plain"),
        (["-m", "coverdrone"], "pydantic", "disguised"),
    ],
)
def test_ctrl_c_during_an_import_ends_the_command_quietly(tmp_path, launch, module, how):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/coverdrone").write_text(SCRIPT)
    (tmp_path / "sitecustomize.py").write_text(INTERRUPTER.format(module=module, how=how))
    path = os.pathsep.join([str(tmp_path), *sys.path])
    result = python(*launch, "recipes", cwd=tmp_path, PYTHONPATH=path)
    assert (result.stdout, result.stderr) == (b"", b"")
    assert result.returncode in (130, -signal.SIGINT)


def test_a_host_program_keeps_its_own_signals_and_streams(tmp_path):
    state = "signal.getsignal(signal.SIGINT), sys.excepthook, sys.stdout.errors"
    (tmp_path / "host.py").write_text(
        f"import signal, sys\nbefore = {state}\nimport coverdrone\nassert before == ({state})"
    )
    assert python("-m", "host", "coverdrone", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(("encoding", "area"), [("cp1252", "m²"), ("ascii", "m2")])
def test_output_is_legible_in_a_narrow_encoding(tmp_path, encoding, area):
    result = python("-m", "coverdrone", "map", "lab/open", cwd=tmp_path, PYTHONIOENCODING=encoding)
    text = result.stdout.decode(encoding)
    assert result.returncode == 0
    assert area in text
    assert "####" in text
    assert "?" not in text


def test_flying_a_policy_stores_no_telemetry(tmp_path):
    """ONNX Runtime would write a device id and an event store here."""
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "TMPDIR"], str(tmp_path))
    script = (
        "import os, coverdrone\n"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'\n"  # so that a failing test sends nothing
        "coverdrone.load_pilot('default')"
    )
    kernels = str(CACHE_FOLDER.parent)
    result = python("-c", script, cwd=tmp_path, ORT_DISABLE_TELEMETRY=None, NUMBA_CACHE_DIR=kernels, **folders)
    assert result.returncode == 0, result.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_events_are_off_before_a_policy_loads_even_if_the_host_imported_onnx_runtime_first(monkeypatch):
    from coverdrone.pilots.policy_file import onnxruntime

    calls = []
    session = onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *a, **k: calls.append("load") or session(*a, **k))
    coverdrone.load_pilot("default")
    assert calls[:2] == ["off", "load"]


def test_training_imports_nothing_slow_that_it_can_do_without(tmp_path):
    coverdrone.train(out=tmp_path / "traced", settings=TINY)  # the first export of a network does need them
    result = python("-X", "importtime", "-m", "coverdrone", "train", *TINY_ARGUMENTS, cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert result.returncode == 0
    assert imported & {"torch", "torch._dynamo", "sympy", "onnx", "matplotlib"} == {"torch"}
