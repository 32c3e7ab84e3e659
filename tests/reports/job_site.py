"""A made-up building and what a job found in it, drawn cell by cell.

+--------+--------+--------+
|  hall  d office d store  |   each room is 4 m square, and each door `d` is 1 m wide
+-- n ---+--------+--------+
| closet |                     `n` is 0.5 m wide
+--------+
"""

from contextlib import closing
from datetime import datetime

import numpy as np

from coverdrone import Reading, Setpoint
from coverdrone.maps.plan import FloorPlan, Frame
from coverdrone.missions.flight_log import JobPart, LogHeader, LogWriter, Tick
from coverdrone.missions.job.arrays import JobProgress, write_survey
from coverdrone.missions.job.history import ENDING_EVENT, log_path
from coverdrone.missions.shielded_pilot import Pose
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.pilots.team.survey import Survey

HALL, OFFICE, STORE = (np.s_[22:62, west : west + 40] for west in (1, 42, 83))
CLOSET = np.s_[1:21, 1:41]
OFFICE_DOOR, STORE_DOOR = np.s_[37:47, 41], np.s_[37:47, 82]
MARK = 2.0, 4.0, 0.0


def mask(*parts):
    cells = np.zeros((63, 124), bool)
    for part in parts:
        cells[part] = True
    return cells


FREE = mask(HALL, OFFICE, STORE, CLOSET, OFFICE_DOOR, STORE_DOOR, np.s_[21, 18:23])


def plan(frame=None):
    return FloorPlan("site", FREE, FREE, frame or Frame())


def survey(covered, *, added=None, gone=None, frame=None, is_done=True):
    added = mask() if added is None else added
    floor = (FREE if gone is None else FREE | gone) & ~added
    return Survey(frame or Frame(), floor, added, mask(), ~mask(), covered & floor, is_done)


def rectangle(west_m, south_m, east_m, north_m):
    return (west_m, south_m), (east_m, south_m), (east_m, north_m), (west_m, north_m)


STARTED = datetime.fromisoformat("2025-03-04T09:30:00+01:00")


def sweep(room, speed_mps=0.5):
    """Rows of time_s, x_m, y_m and heading_deg, along lanes 1 m apart."""
    rows, columns = room
    ends_m = columns.start / 10 + 0.5, columns.stop / 10 - 0.5
    lanes_m = np.arange(rows.start / 10 + 0.5, rows.stop / 10, 1.0)
    corners = np.array([(x_m, y_m) for lane, y_m in enumerate(lanes_m) for x_m in ends_m[:: (-1) ** lane]])
    reached_s = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()) / speed_mps
    times_s = np.arange(0, reached_s[-1], 0.1).round(1)
    return np.column_stack([times_s, *(np.interp(times_s, reached_s, axis) for axis in corners.T), 0 * times_s])


def add_sortie(job, paths, found, started=STARTED, ending="battery"):
    """As if each drone had flown one of the paths, and `found` were all that the job then knew."""
    number = len(job.sorties) + 1
    covered_m2 = job.covered_by_sortie_m2 | {number: found.covered_m2}
    write_survey(job.path / "survey.npz", JobProgress(found, covered_m2, job._ledger._zones_crc))
    marks = [tuple(path[0, 1:]) for path in paths]
    for drone, path in enumerate(paths, 1):
        part = JobPart(marks=marks, drone=drone)
        header = LogHeader(pilot="default", settings=FlightSettings(), started=started.isoformat(), job=part)
        with closing(LogWriter(log_path(job.path / "sorties", number, drone), header)) as log:
            for time_s, *pose in path.tolist():
                log.tick(Tick(Reading((1.0,) * 7, 90.0, *pose, time_s), Setpoint(), Pose(*pose)))
            if ending:
                log.event(time_s, "end", f"it ended on {ending}")
                log.event(time_s, ENDING_EVENT, ending)
