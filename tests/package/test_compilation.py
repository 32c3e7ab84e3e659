"""What the compiling of kernels promises, and so what it assumes of Numba."""

import gc
import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core import event

from coverdrone.core.jit import inlined, per_drone, record

PROGRAM = """
from typing import NamedTuple

import numpy as np

from coverdrone.core.device import CPU
from coverdrone.core.jit import inlined, over_drones, per_drone


class Inner(NamedTuple):
    is_on: bool
    sums: np.ndarray


@inlined
def add(sums, i, amount):
    sums[i] += amount


@per_drone
def step(inner, i, amount):
    if inner.is_on:
        add(inner.sums, i, amount * i)


@over_drones
def kernel(outer, amount, first, end):
    for i in range(first, end):
        step(outer[1], i, amount)


def sums_of(drones, room):
    run = CPU.prepare(kernel, drones, (0, Inner(False, np.zeros(0))), 0.0)
    sums = np.zeros(room)
    for is_on in True, False, True:
        run((0, Inner(is_on, sums)), 0.5)
    return sums.tolist()
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs a line after the program, with three threads, bounds checking and a cache of its own."""
    folder = tmp_path_factory.mktemp("compilation")
    (folder / "program.py").write_text(PROGRAM)
    settings = {"NUMBA_CACHE_DIR": str(folder), "NUMBA_NUM_THREADS": "3", "NUMBA_BOUNDSCHECK": "1"}

    def run(line):
        command = sys.executable, "-c", f"from program import *; {line}"
        return subprocess.run(
            command, cwd=folder, env=os.environ | settings, capture_output=True, text=True, check=False
        )

    return run


def test_threads_share_out_nested_tuples_and_a_second_run_compiles_nothing(python):
    first = python("print(sums_of(7, 8))")
    second = python(
        "from numba.core import event; event.register('numba:compile', seen := event.RecordingListener()); "
        "print(sums_of(7, 8)); assert not seen.buffer"
    )
    assert first.stdout == second.stdout == f"{[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0]}\n", first.stderr
    assert second.stderr == ""


def test_bounds_are_checked_in_what_a_kernel_calls_on_one_thread_and_on_several(python):
    several, one = python("sums_of(7, 6); sums_of(1, 0)").stderr.split("in sums_of")[-2:]
    assert "IndexError" in several
    assert "IndexError" in one


class Pair(NamedTuple):
    rows: np.ndarray
    scale: float


@pytest.fixture
def chain(monkeypatch):
    """Three functions, each calling the one before. They are new, and are not cached."""
    monkeypatch.setattr("coverdrone.core.jit.CACHE_FOLDER", None)

    @inlined
    def scaled(pair, i):
        return pair.rows[i].x * pair.scale

    @per_drone
    def ends(pair):
        return scaled(pair, 0) + scaled(pair, 2)

    @per_drone
    def doubled(pair):
        return 2 * ends(pair)

    return scaled, ends, doubled


PAIR = Pair(np.array([(1.0,), (2.0,), (4.0,)], record(x=np.float64)), 10.0)


def test_what_a_kernel_calls_is_translated_once_and_gets_no_machine_code_of_its_own(chain):
    scaled, ends, doubled = chain
    thresholds = gc.get_threshold()
    with event.install_recorder("numba:compile") as recorder:
        assert doubled(PAIR) == 100
    translated = [each.data["dispatcher"].py_func for _, each in recorder.buffer if each.is_start]
    assert [translated.count(function.py_func) for function in chain] == [1, 1, 1]
    assert scaled.signatures == ends.signatures == []
    assert gc.get_threshold() == thresholds


def test_python_and_plain_numba_can_call_any_of_them(chain):
    scaled, ends, doubled = chain
    assert numba.njit(lambda pair: doubled(pair) + scaled(pair, i=1))(PAIR) == 120
    assert (scaled(PAIR, 1), ends(PAIR), doubled(PAIR)) == (20, 50, 100)


def test_what_a_kernel_calls_can_print(monkeypatch, capsys):
    monkeypatch.setattr("coverdrone.core.jit.CACHE_FOLDER", None)
    show = per_drone(lambda x: print("x is", x))
    per_drone(lambda x: show(x + 1))(2)
    assert capsys.readouterr().out == "x is 3\n"


class State(NamedTuple):
    """Large enough to be passed by its address."""

    first: np.ndarray
    second: np.ndarray
    third: np.ndarray
    totals: np.ndarray
    pair: Pair
    is_on: bool


class Outer(NamedTuple):
    state: State
    first: np.ndarray
    second: np.ndarray
    third: np.ndarray
    fourth: np.ndarray


def test_a_large_tuple_is_passed_by_address_and_read_afresh_at_each_call(monkeypatch):
    monkeypatch.setattr("coverdrone.core.jit.CACHE_FOLDER", None)

    @per_drone
    def add_up(state):
        if state.is_on:
            state.totals[0] += state.first[0] + state.third[-1] + state.pair.scale

    through_outer = per_drone(lambda outer: add_up(outer.state))
    totals = np.zeros(1)
    for number, is_on in enumerate([True, False, True]):
        arrays = [np.full(number + 1, value * 10.0**number) for value in (1, 2, 3)]
        state = State(*arrays, totals, PAIR, is_on)
        add_up(state)
        through_outer(Outer(state, *arrays, totals))
    assert totals[0] == 2 * (14 + 410)
    assert "&State" in add_up.inspect_llvm(add_up.signatures[0]).replace("_26", "&")
