"""A flight computer whose map is drawn by hand, and whole flights watched tick by tick."""

import numpy as np

from coverdrone import load_pilot
from coverdrone.core.grid import VISITED, Grid
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.score import score
from coverdrone.evaluation.trial import Trial
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.mapping import FREE, WALL, Chart, set_flags
from coverdrone.onboard.flight.routes import Router
from coverdrone.onboard.flight.settings import FlightSettings

COVERED = FREE | VISITED


def room(rows, columns, floor=COVERED):
    return np.pad(np.full((rows - 2, columns - 2), floor), 1, constant_values=WALL)


class DrawnMap:
    """`flags` is indexed [row, column], with its corner at the origin."""

    def __init__(self, flags):
        computer = FlightComputer(FlightSettings(), 1)
        computer.make_room(max(flags.shape))
        computer.restart(0)
        state = computer.state
        self.own, self.params = own, params = state.stages[0], state.params[0]
        self.grid = Grid(state.maps[0], params["mapping"]["stride"])
        own["mapping"]["north"], own["mapping"]["east"] = flags.shape
        self.chart = Chart(self.grid, state.crowding[0], own["mapping"], params["mapping"])
        for (row, column), each in np.ndenumerate(flags):
            set_flags(self.chart, row * self.grid.stride + column, int(each), 0)
        arrays = state.crowding[0], state.costs[0], Grid(state.shunning[0], 0), state.heaps[0], state.paths[0]
        self.router = Router(own["route"], params["terrain"], self.grid, own["mapping"], *arrays)
        self.shape = flags.shape
        own["route"]["cells_left"] = 10**9

    def flags(self):
        rows, columns = np.indices(self.shape)
        return self.grid.cells[rows * self.grid.stride + columns]

    def path(self):
        """The column and row of each cell, from the drone to the goal."""
        return self.router.path[: self.own["route"]["path_cells"]][::-1].copy()

    def put_drone(self, x_m, y_m):
        place = self.own["place"]
        place["x_m"] = place["stop_x_m"] = x_m
        place["y_m"] = place["stop_y_m"] = y_m
        place["axis_x"] = 1.0


def missions(plans, episodes=1, rules="flight", drone=None, **settings):
    """The outcomes of whole missions by `frontier`. In a setting's name, `__` stands for a dot."""
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    pilot = load_pilot("frontier", rules, drone=drone, settings=settings)
    return score(pilot, Trial(plans, episodes, [Budget.parse("4x")], stop_coverage=1, drone=pilot.settings.drone))
