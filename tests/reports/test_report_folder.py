import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from coverdrone import InputError
from coverdrone.core.files import locked, write_atomically
from coverdrone.reports import page
from coverdrone.reports.page import Report, require_report_folder
from coverdrone.reports.table import Table


def report(number, name="scores"):
    return Report("Title", [], [Table(name, "Scores", {"score": "d"}, [[number]])])


def score(path):
    return int(path.read_text(encoding="utf-8-sig").split()[1])


@pytest.mark.parametrize("name", ["report.html", "results.json"])
@pytest.mark.parametrize("after_a_report", [False, True])
def test_a_file_of_the_users_is_refused_before_the_work_and_after_it(tmp_path, name, after_a_report):
    if after_a_report:
        report(1).write(tmp_path)
    (tmp_path / name).write_text("mine")
    for attempt in require_report_folder, report(2).write:
        with pytest.raises(InputError, match=f"{name} is not as coverdrone wrote it"):
            attempt(tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_table_that_the_user_has_changed_is_kept(tmp_path, capsys):
    report(1).write(tmp_path)
    (tmp_path / "scores.csv").write_text("score,remark\n1,good")
    report(2).write(tmp_path)
    assert (tmp_path / "scores.csv").read_text() == "score,remark\n1,good"
    assert '"score": 2' in (tmp_path / "results.json").read_text()
    assert "Kept" in capsys.readouterr().err


def test_reports_of_different_kinds_replace_their_own_files(tmp_path):
    for number, name in enumerate(["a", "b", "b", "a"]):
        report(number, name).write(tmp_path)
    assert (score(tmp_path / "a.csv"), score(tmp_path / "b.csv")) == (3, 2)


@pytest.mark.parametrize("cut_at", ["report.html", "results.json", "scores.csv"])
def test_a_report_that_was_cut_off_is_replaced(tmp_path, monkeypatch, cut_at):
    def write_until_cut(path, content):
        if path.name == cut_at:
            raise KeyboardInterrupt
        write_atomically(path, content)

    report(1).write(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(page, "write_atomically", write_until_cut)
        report(2).write(tmp_path)
    report(3).write(tmp_path)
    assert score(tmp_path / "scores.csv") == 3


def test_the_check_makes_nothing_and_refuses_a_file(tmp_path):
    for out in tmp_path, tmp_path / "new/deep":
        require_report_folder(out)
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    for out in tmp_path / "file", tmp_path / "file/deep":
        with pytest.raises(InputError, match="file is a file"):
            require_report_folder(out)


def test_a_lock_admits_its_holder_under_any_name_and_nobody_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = "import pathlib, coverdrone.core.files as files\nwith files.locked(pathlib.Path('out')): pass"
    with locked(tmp_path / "out"), ThreadPoolExecutor(1) as thread:
        report(1).write(tmp_path / "out/../out")
        for attempt in require_report_folder, report(2).write:
            assert "another coverdrone command" in str(thread.submit(attempt, tmp_path / "out").exception())
        assert (
            b"another coverdrone command" in subprocess.run([sys.executable, "-c", other], capture_output=True).stderr
        )
    with ThreadPoolExecutor(1) as thread:
        thread.submit(report(3).write, tmp_path / "out").result()
    assert score(tmp_path / "out/scores.csv") == 3
