"""Keep a job's survey in step with its logs. The logs are the record, and the survey can be made again from them."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from coverdrone.core.errors import InputError
from coverdrone.core.files import locked, remove_partial_files
from coverdrone.core.notices import notify
from coverdrone.missions.job.arrays import DamagedError, JobProgress, read_survey, write_survey
from coverdrone.missions.job.history import Sortie, find_sorties, last_number, log_path
from coverdrone.missions.job.rebuild import flown_again
from coverdrone.missions.job.sortie import OpenSortie
from coverdrone.pilots.team.brief import Brief, Mark
from coverdrone.pilots.team.survey import Survey

SURVEY = "survey.npz"
SORTIES = "sorties"
_BATTERY_CHANGE = timedelta(minutes=1)

_UNDER_WAY: dict[Path, OpenSortie] = {}
"""This process's, by their job's folder. The lock cannot tell of them, since its holder may take it again."""


class Ledger:
    def __init__(self, folder: Path, brief: Brief) -> None:
        self._folder = folder.resolve()
        self._brief = brief
        self._zones_crc = zlib.crc32(repr((brief.cover, brief.keep_out)).encode())

    def sorties(self) -> list[Sortie]:
        return find_sorties(self._folder / SORTIES)

    def progress(self) -> JobProgress | None:
        """Up to the last tick that is logged. If that takes more than the saved survey, it is saved where it can be."""
        saved = self._saved()
        if under_way := _UNDER_WAY.get(self._folder):
            return self._with(saved, under_way.number, under_way.survey())
        if not self._not_taken_in(saved):
            return saved
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self._folder))
            except (InputError, OSError):  # another process is flying, or the folder is read-only
                return self._caught_up(saved)
            progress = self._caught_up(self._saved())
            with suppress(OSError):
                self._save(progress)
            return progress

    def rebuild(self) -> None:
        with self._held():
            if progress := self._caught_up(None):
                self._save(progress)
            else:
                (self._folder / SURVEY).unlink(missing_ok=True)

    @contextmanager
    def open_sortie(self, marks: tuple[Mark, ...], is_simulated: bool | None) -> Iterator[OpenSortie]:
        with self._held():
            before = self.progress()
            last = next(reversed(self.sorties()), None)
            _refuse_mixing(last, is_simulated)
            number = 1 + max(last_number(self._folder / SORTIES), _last_taken_in(before))
            path_of = partial(log_path, self._folder / SORTIES, number)
            survey = before and before.survey
            sortie = OpenSortie(number, self._brief, survey, marks, path_of, _earliest_after(last), is_simulated)
            _UNDER_WAY[self._folder] = sortie
            try:
                yield sortie
            finally:
                del _UNDER_WAY[self._folder]
                sortie.close()
                if sortie.turns and not sortie.is_torn:
                    self._save(self._with(before, number, sortie.survey()))

    @contextmanager
    def _held(self) -> Iterator[None]:
        with locked(self._folder):
            if self._folder in _UNDER_WAY:
                raise InputError(f"a sortie of {self._folder} is under way: give all its drones' starts to that one")
            remove_partial_files(self._folder)
            yield

    def _saved(self) -> JobProgress | None:
        try:
            saved = read_survey(self._folder / SURVEY, self._brief.plan)
        except FileNotFoundError:
            return None
        except DamagedError as error:
            notify(f"{error}. It is made again from the logs.")
            return None
        if saved.zones_crc != self._zones_crc:  # job.toml has been edited
            return saved._replace(survey=replace(saved.survey, is_done=False))
        return saved

    def _save(self, progress: JobProgress | None) -> None:
        if progress:
            write_survey(self._folder / SURVEY, progress)

    def _not_taken_in(self, progress: JobProgress | None) -> list[Sortie]:
        return [sortie for sortie in self.sorties() if sortie.number > _last_taken_in(progress)]

    def _caught_up(self, progress: JobProgress | None) -> JobProgress | None:
        for sortie in self._not_taken_in(progress):
            before = progress and progress.survey
            progress = self._with(progress, sortie.number, flown_again(sortie, self._brief, before) or before)
        return progress

    def _with(self, progress: JobProgress | None, number: int, survey: Survey | None) -> JobProgress | None:
        """After one more sortie."""
        if survey is None:
            return progress
        earlier_m2 = progress.covered_m2 if progress else {}
        return JobProgress(survey, earlier_m2 | {number: survey.covered_m2}, self._zones_crc)


def _last_taken_in(progress: JobProgress | None) -> int:
    return max(progress.covered_m2, default=0) if progress else 0


def _refuse_mixing(last: Sortie | None, is_simulated: bool | None) -> None:
    """A report would otherwise count floor as covered that no real drone has flown over."""
    if last and {last.is_simulated, is_simulated} == {True, False}:
        was, wanted = ("simulated", "real") if last.is_simulated else ("real", "simulated")
        raise InputError(f"this job's sorties are {was}, so a {wanted} one needs a new job; `job rehearse` needs none")


def _earliest_after(last: Sortie | None) -> datetime:
    """A simulation outruns the clock. Sorties may not overlap, or a measurement's time would fit two places."""
    now = datetime.now().astimezone()
    return last.ended + _BATTERY_CHANGE if last and last.ended > now else now
