"""A job's folder, and its pilots as a user's program drives them."""

import errno
import itertools
import shutil
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from coverdrone import InputError, Job, Reading, load_maps, replay
from coverdrone.core.files import locked
from coverdrone.missions.flight_log import LogWriter
from coverdrone.missions.job import recorder
from tests.missions.site import HALL, MARKS, Simulator, same_surveys

STORED = Path(__file__).parents[1] / "stored" / "job-format-1"
EDITED = 'site = "hall"\ncreated = 2025-03-14 09:30:00Z\n'


@pytest.fixture
def job(tmp_path):
    return Job.create(tmp_path / "job", HALL, battery=40)


def fly(job, ticks=10_000, drones=1, pilot="frontier"):
    with job.sortie(pilot, starts=MARKS[:drones]) as pilots:
        return Simulator(pilots).fly(ticks)


def test_a_job_keeps_its_plan_and_drone_when_their_files_go(tmp_path):
    np.save(tmp_path / "floor.npy", ~HALL.free)
    (tmp_path / "mine.toml").write_text("endurance_s = 99\n[calibration.tof2]\nscale = 1.02\n")
    zones = {'the "café"': [(1, 1), (3, 2)]}
    Job.create(tmp_path / "job", tmp_path / "floor.npy", tmp_path / "mine.toml", marks=MARKS, cover=zones)
    (tmp_path / "floor.npy").unlink()
    (tmp_path / "mine.toml").unlink()
    job = Job(tmp_path / "job")
    assert np.array_equal(job.plan.free, HALL.free)
    assert (job.drone.endurance_s, job.drone.calibration["tof2"].scale) == (99, 1.02)
    assert (job.site, job.marks, job.done, job.covered_m2, job.sorties) == ("job", tuple(MARKS), False, 0, [])
    assert job.cover == {'the "café"': ((1, 1), (3, 1), (3, 2), (1, 2))}
    assert job.load_pilot("frontier").settings.drone.odometry_scale_error == 0.03  # the field rules', as it has none


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"plan": "homes"}, "one plan"),
        ({"plan": "nowhere.yaml"}, "no such file"),
        ({"drone": "kite"}, "no drone"),
        ({"battery": 4}, "at least 10"),
        ({"marks": [(1, 2)]}, "marks"),
        ({"marks": [(0.05, 2, 0)]}, "mark"),
        ({"cover": {"knot": [(1, 1), (2, 2), (2, 1), (1, 2)]}}, "crosses itself"),
        ({"keep_out": {"yard": [(20, 20), (30, 30)]}}, "none of the plan's floor"),
        ({"keep_out": {"all": [(0, 0), (30, 30)]}}, "hold all the floor"),
        ({"cover": {"desk": [(1, 1), (2, 2)]}, "keep_out": {"west": [(0, 0), (3, 5)]}}, "hold all the floor"),
    ],
)
def test_a_bad_job_is_refused_and_leaves_nothing(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        Job.create(tmp_path / "job", **{"plan": HALL} | options)
    assert not list(tmp_path.iterdir())


def test_a_job_is_never_made_over_another(job):
    with pytest.raises(InputError, match="there already"):
        Job.create(job.path, load_maps("homes/home-a")[0])
    assert Job(job.path).plan.name == "hall"


def test_sorties_add_up_and_their_logs_give_the_same_survey_again(job):
    first = fly(job, drones=2)
    after_one_m2 = job.covered_m2
    assert after_one_m2 == pytest.approx(first.covered_m2, rel=0.1)
    fly(Job(job.path), ticks=150, pilot="default")
    survey = job.survey
    assert job.covered_by_sortie_m2 == {1: after_one_m2, 2: survey.covered_m2}
    assert survey.covered_m2 > after_one_m2

    one, two = job.sorties
    assert one.ended < two.started  # though it was flown in less time than it lasted
    assert [flight.mark for flight in one.flights] == MARKS
    assert {one.flights[0].ending, two.flights[0].ending} <= {"battery", "done", "cut short"}
    assert one.flights[0].ending != "cut short" == two.flights[0].ending
    for flight, truth in zip(one.flights, first.paths, strict=True):
        assert abs(flight.path[:, 1:3] - truth).max() < 0.5

    (job.path / "survey.npz").unlink()
    assert same_surveys(Job(job.path).survey, survey)
    (job.path / "survey.npz").write_bytes(b"PK damaged")
    assert same_surveys(Job(job.path).survey, survey)
    assert "not checked" in replay(two.logs[0]).summary[0]

    shutil.rmtree(two.logs[0].parent)
    job.rebuild()
    assert job.covered_m2 == after_one_m2


def test_a_sortie_that_is_killed_loses_only_its_last_seconds(job, tmp_path):
    with job.sortie("frontier", starts=MARKS) as pilots:
        simulator = Simulator(pilots).fly(80)
        earlier_m2 = job.covered_m2
        simulator.fly(25)
        shutil.copytree(job.path, tmp_path / "killed")  # all that the operating system has been given
    with next((tmp_path / "killed").rglob("drone-2.jsonl")).open("a") as log:
        log.write('{"reading":[0.3')
    (tmp_path / "killed/sorties/002").mkdir()
    (tmp_path / "killed/sorties/002/drone-1.jsonl").write_text('{"kind":"coverdrone fl')
    killed = Job(tmp_path / "killed")
    assert 0 < earlier_m2 <= killed.covered_m2 <= job.covered_m2
    assert [len(flight.path) >= 85 for flight in killed.sorties[0].flights] == [True, True]
    fly(killed, ticks=5)
    assert [sortie.number for sortie in killed.sorties] == [1, 3]


def test_an_exception_in_the_block_keeps_what_was_flown_and_frees_the_job(job):
    with pytest.raises(ZeroDivisionError), job.sortie("frontier", starts=MARKS) as pilots:
        Simulator(pilots[:1]).fly(60)  # the second is never called
        with pytest.raises(InputError, match="7 ranges"):
            pilots[0].act(Reading([1.0], 90, 0, 0, 0, 6))
        with pytest.raises(InputError, match="flies once"):
            pilots[0].reset(1)
        raise ZeroDivisionError
    assert job.covered_m2 > 0.5
    assert [(flight.drone, len(flight.path)) for flight in job.sorties[0].flights] == [(1, 60)]
    with pytest.raises(InputError, match="sortie is over"):
        pilots[1].act(Reading([1.0] * 7, 90, 0, 0, 0, 0))
    with job.sortie("frontier"):  # from the last sortie's marks, and never flown
        pass
    assert len(job.sorties) == 1


def test_one_sortie_at_a_time_and_a_reader_need_not_wait(job):
    fly(job, ticks=30)
    covered_m2 = job.covered_m2
    with job.sortie("frontier"), pytest.raises(InputError, match="under way"):
        fly(Job(job.path))
    (job.path / "survey.npz").unlink()
    is_locked, may_end = threading.Event(), threading.Event()

    def hold():  # to the lock, another thread is another process
        with locked(job.path):
            is_locked.set()
            may_end.wait()

    (holder := threading.Thread(target=hold)).start()
    try:
        is_locked.wait()
        assert job.covered_m2 == covered_m2
        with pytest.raises(InputError, match="another coverdrone"):
            fly(job)
        assert not (job.path / "survey.npz").exists()
    finally:
        may_end.set()
        holder.join()


@pytest.mark.parametrize("is_freed", [True, False])
def test_a_full_disk_stops_no_pilot_and_loses_nothing_if_it_is_freed(job, monkeypatch, is_freed):
    def refuse(log, values):
        raise OSError(errno.ENOSPC, "No space left on device")

    try:
        with job.sortie("frontier", starts=MARKS[:1]) as pilots:
            simulator = Simulator(pilots).fly(75)
            monkeypatch.setattr(LogWriter, "_write", refuse)
            simulator.fly(35)
            if is_freed:
                monkeypatch.undo()
    except OSError as error:
        assert not is_freed and error.filename.endswith("drone-1.jsonl")
    monkeypatch.undo()
    ticks = len(job.sorties[0].flights[0].path)
    assert ticks == 110 if is_freed else 60 <= ticks <= 75
    assert job.covered_m2 > 0


def test_a_flight_in_real_time_never_waits_for_the_disk(job, monkeypatch):
    seconds = itertools.count(step=0.1)
    monkeypatch.setattr(recorder, "time", type("Clock", (), {"monotonic": lambda: next(seconds)}))
    monkeypatch.setattr(recorder, "_SAVING_S", 0.01)
    writers, write = [], LogWriter._write
    monkeypatch.setattr(LogWriter, "_write", lambda *given: (writers.append(threading.get_ident()), write(*given)))
    with job.sortie("frontier", starts=MARKS[:1]) as pilots:
        Simulator(pilots).fly(50)
        while len(writers) < 51:
            time.sleep(0.01)
        assert threading.get_ident() not in writers


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("job.toml", "format = 2", "upgrade"),
        ("job.toml", "", "site"),
        ("job.toml", EDITED + "has_plan = false", "has a plan"),
        ("job.toml", EDITED + "has_plan = true\ncover.yard = [[20, 20], [30, 30]]", "none of the plan's floor"),
        ("plan.npz", "", "plan.npz is damaged"),
    ],
)
def test_a_damaged_or_newer_job_names_the_cause(job, name, content, cause):
    (job.path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        fly(Job(job.path))


def test_a_pickle_in_a_job_is_never_loaded(job):
    np.savez(job.path / "plan.npz", record=np.array([{}], object))
    with pytest.raises(InputError, match="allow_pickle"):
        fly(Job(job.path))


def test_a_job_in_format_1_opens_whole_and_flies_on(tmp_path):
    job = Job(shutil.copytree(STORED, tmp_path / "job"))
    assert (job.site, job.marks, job.drone.endurance_s) == ("The hall", tuple(MARKS), 60)
    assert (list(job.cover), job.keep_out["stage"][2]) == (["west end"], (8, 1.5))
    assert np.array_equal(job.plan.free, HALL.free)
    assert [(flight.mark, len(flight.path)) for flight in job.sorties[0].flights] == [(mark, 70) for mark in MARKS]
    stored = np.load(STORED / "survey.npz")["covered"]
    assert job.covered_by_sortie_m2 == {1: pytest.approx(stored.sum() / 100)} and stored.any()
    with job.sortie("frontier", starts=np.float32(MARKS[:1])) as pilots:
        Simulator(pilots).fly(110)
    assert job.survey.covered[stored].all() and job.survey.covered.sum() > stored.sum()


def test_a_job_whose_zones_are_edited_is_no_longer_done_and_is_rebuilt_as_it_was_flown(tmp_path):
    job = Job.create(tmp_path / "job", HALL, cover={"corner": [(1, 1), (2, 2)]})
    fly(job)
    assert job.done
    text = (job.path / "job.toml").read_text()
    text = text.replace("[cover]", "[cover]\nfar = [[6, 3], [7, 4]]")
    (job.path / "job.toml").write_text(text.replace("[keep_out]", "[keep_out]\nold_mark = [[1, 1], [1.6, 1.6]]"))
    edited = Job(job.path)
    survey = edited.survey
    assert not edited.done
    edited.rebuild()
    assert same_surveys(edited.survey, survey)
