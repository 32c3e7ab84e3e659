"""A flight as an animation or a picture: the floor, what is covered, path, rays, people and the coverage curve."""

from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle
from PIL import Image

from coverdrone.core.actions import ACTION_NAMES
from coverdrone.core.drone import TICK_S
from coverdrone.core.range_sensor import group_label, names_by_group
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.replay import Replay
from coverdrone.reports.drawing import INK, caption, house_style
from coverdrone.reports.flights import fate
from coverdrone.reports.flown_floor import FlownFloor
from coverdrone.reports.frames import CURVE_COLOUR, Panels, gif, signed_png

_FRAMES = 140
_SPEEDING_UP = 1.8  # the tick of a frame grows as this power of its number
_TRAIL_TICKS = 45
_MOST_CURVE_POINTS = 2000
_DONE_COVERAGE = 0.99
_PATH = "#14306b"
_COVERED = "#8fd3c3"
_PERSON = "#8e24aa"
_RAY_COLOURS = "#e8383d", "#ff9d00", "#6d4c41", "#43a047"  # for each group of sensors
_MOST_OWN_ACTIONS = 4  # that the readout has room for


class _Scene:
    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        episode = replay.episode
        self.coverage = 100 * episode.coverage
        self.metres = episode.metres
        self.flying = replay.surroundings is not None
        self.tick_scale = TICK_S if self.flying else 1
        done = self.coverage >= 100 * _DONE_COVERAGE
        self.last_tick = int(np.argmax(done)) if done.any() and not self.flying else len(done) - 1

        self.panels = Panels(episode.plan, replay.pilot, margin_inches=1.0)
        self._lay_chart(keys=self._lay_floor())
        on_the_floor = self.image, self.path, *self.marks, self.trail, self.rays, *self.people, self.drone
        self.panels.draw_all_but([*on_the_floor, self.curve, self.readout])

    def _lay_floor(self) -> list[Artist]:
        """Returns the keys of the legend."""
        replay = self.replay
        settings = replay.pilot.settings
        axes = self.panels.floor
        self.floor = floor = FlownFloor(replay)
        age = np.minimum(floor.first_visits / max(self.last_tick, 1), 1)
        self.covered = colormaps["GnBu"](0.33 + 0.33 * age, bytes=True)
        north_m, east_m = (blocks * floor.block_cells * CELL_M for blocks in age.shape)
        self.image = self.panels.lay_floor(floor.bare, east_m, north_m, interpolation="nearest")
        (self.path,) = axes.plot([], [], color=_PATH, linewidth=0.3, alpha=0.22)
        (self.trail,) = axes.plot([], [], color=_PATH, linewidth=1.3, label="recent path")
        self.marks = floor.draw_marks(axes)
        keys: list[Artist] = [self.trail, *axes.plot([], [], "s", color=_COVERED, label="covered")]

        groups = names_by_group(settings.drone.sensor_names if replay.ray_ends_m.shape[1] else [])
        colours: list[str] = []
        for (group, names), colour in zip(groups.items(), cycle(_RAY_COLOURS)):
            keys += axes.plot([], [], color=colour, label=group_label(group))
            colours += [colour] * len(names)
        self.rays = LineCollection([], colors=colours, linewidths=1.2 if len(colours) < 30 else 0.4)
        axes.add_collection(self.rays)

        least_radius_m = max(replay.episode.plan.size_m) / (200 if self.flying else 70)  # to be seen on any plan
        radius_m = max(settings.drone.radius_m if self.flying else 0, least_radius_m)
        self.drone = axes.add_artist(Circle((0, 0), radius_m, facecolor=_PATH, edgecolor="white"))
        self.people: list[Artist] = []
        for _ in range(replay.surroundings.people_m.shape[1] if replay.surroundings else 0):
            radius_m = max(settings.world.person_radius_m, least_radius_m)
            self.people.append(axes.add_artist(Circle((0, 0), radius_m, facecolor=_PERSON, edgecolor="white")))
        keys += axes.plot([], [], "o", color=_PERSON, label="person") if self.people else []
        return [*keys, *floor.keys(), *self.marks]

    def _lay_chart(self, keys: list[Artist]) -> None:
        axes = self.panels.chart
        axes.set(xlim=(0, max(self.last_tick, 1) * self.tick_scale), xlabel="seconds" if self.flying else "tick")
        self.panels.figure.legend(
            handles=keys, loc="outside lower center", ncols=6, columnspacing=1.2, handlelength=1.6
        )
        (self.curve,) = axes.plot([], [], color=CURVE_COLOUR, linewidth=2.2, marker="o", markevery=[-1], clip_on=False)
        # In the corner that the curve leaves empty.
        self.readout = axes.text(0.97, 0.04, "", transform=axes.transAxes, size=13, color=INK, ha="right")
        if self.coverage[self.last_tick // 2] < 45:
            self.readout.set(position=(0.04, 0.97), ha="left", va="top")

    def _words(self, tick: int) -> str:
        ending = self.replay.episode.ending
        is_over = tick == len(self.coverage) - 1 and (ending.get("crashed") or ending.get("landed"))
        lines = [fate(ending)] if is_over else []
        lines.append(f"{self.coverage[tick]:.1f}%" + (f" of {ending['coverable_m2']:,.0f} m²" if ending else ""))
        lines.append(f"{tick * TICK_S:,.0f} s" if self.flying else f"tick {tick:,}")
        lines.append(f"{self.metres[tick]:,.0f} m flown")
        own = self.replay.pilot.own_actions
        counts = np.bincount(self.replay.episode.log["action"][:tick], minlength=len(ACTION_NAMES) + len(own))
        for name, count in list(zip(own, counts[len(ACTION_NAMES) :], strict=False))[:_MOST_OWN_ACTIONS]:
            lines.append(f"{caption(name)}: {count:,} ticks")
        return "\n".join(lines)

    def frame(self, tick: int, *, whole_path: bool = False) -> Image.Image:
        path_m = self.replay.path_m[: tick + 1]
        surroundings = self.replay.surroundings
        self.image.set_data(np.where((self.floor.first_visits <= tick)[..., None], self.covered, self.floor.bare))
        self.path.set_data(*path_m[0 if whole_path else -1 :].T)
        self.trail.set_data(*path_m[-_TRAIL_TICKS:].T)
        self.rays.set_segments([[path_m[-1], end_m] for end_m in self.replay.ray_ends_m[tick]])
        self.drone.set(center=path_m[-1])
        for person, place_m in zip(self.people, surroundings.people_m[tick] if surroundings else [], strict=True):
            person.set(center=place_m)
        every = 1 + tick // _MOST_CURVE_POINTS
        ticks = np.arange(tick % every, tick + 1, every)
        self.curve.set_data(ticks * self.tick_scale, self.coverage[ticks])
        self.readout.set_text(self._words(tick))
        return self.panels.frame()


@house_style()
def flight_picture(replay: Replay) -> bytes:
    """A PNG of the end of the flight, with its whole path."""
    scene = _Scene(replay)
    return signed_png(scene.frame(scene.last_tick, whole_path=True))


@house_style()
def flight_animation(replay: Replay) -> bytes:
    """A GIF up to 99% coverage. It starts slowly enough to follow single moves, and speeds up."""
    scene = _Scene(replay)
    ticks = np.unique(np.round(np.linspace(0, 1, _FRAMES) ** _SPEEDING_UP * scene.last_tick).astype(int)).tolist()
    return gif(scene.frame, ticks)
