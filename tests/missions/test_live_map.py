import os
import re
import sys

import numpy as np

from coverdrone import Setpoint
from coverdrone.cli.flight_display import Display
from coverdrone.missions.orders import Status
from coverdrone.onboard.flight.computer import KnownMap
from coverdrone.reports.live_map import map_lines


def room(rows, columns):
    free = np.pad(np.ones((rows, columns), bool), 1)
    return KnownMap((-0.25, -0.15), free, ~free)


def test_x_runs_to_the_right_and_y_up():
    path_m = [(0.1, 0), (0.2, 0), (0.3, 0.2), (0.4, 0.4)]
    assert map_lines(room(6, 8), path_m, 78, 24)[:-1] == ["█▀▀▀▀▀▀▀▀█", "█·····@··█", "█····░···█", "█▄H▄▄▄▄▄▄█"]


def test_any_map_fits_the_room_that_it_is_given():
    for rows, columns, width, height in np.random.default_rng(0).integers(1, [600, 600, 80, 25], (40, 4)):
        lines = map_lines(room(rows, columns), [(900, -900)], width, height)
        assert len(lines) <= height and all(len(line) <= width for line in lines)
        assert height < 2 or "@" in "".join(lines[:-1])


def test_a_terminal_keeps_the_news_and_shows_only_the_latest_map(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(sys.stderr, "fileno", lambda: 2)
    monkeypatch.setattr(os, "get_terminal_size", lambda stream: (60, 30))
    watcher = Display(1).watcher
    for side in 4, 10, 6:
        watcher.on_status(Status(side, "exploring", 0.2, 0.2, 1, 0, 50, [1.0], Setpoint()))
        watcher.on_map(room(side, side))
        watcher.on_event(f"news\n{side}")
    screen = [""]
    for up, text in re.findall(r"\r(?:\x1b\[(\d+)A)?\x1b\[[JK]([^\r]*)", capsys.readouterr().err):
        screen[-1 - int(up or 0) :] = text.split("\n")
    assert screen[:-1] == ["news?4", "news?10", "news?6", *map_lines(room(6, 6), [(0.2, 0.2)], 59, 24, (0.2, 0.2))]
    assert screen[-1].startswith("  6 s exploring")
