"""A flight as an animation or a picture: the floor, what is covered, path, rays, people and the coverage curve."""

import io
from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from coverdrone.core.actions import ACTION_NAMES
from coverdrone.core.drone import TICK_S
from coverdrone.core.range_sensor import group_label, names_by_group
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.replay import Replay
from coverdrone.reports.drawing import INK, SIGNATURE, caption, house_style
from coverdrone.reports.flights import fate
from coverdrone.reports.flown_floor import FlownFloor
from coverdrone.reports.table import pilot_label

_FRAMES = 140
_FRAME_MS = 80
_LAST_FRAME_MS = 2500
_SPEEDING_UP = 1.8  # the tick of a frame grows as this power of its number
_TRAIL_TICKS = 45
_MOST_CURVE_POINTS = 2000
_DONE_COVERAGE = 0.99
# A flat fits in the least size. A larger plan grows until a wall is two pixels thick, or a screen is full.
_LEAST_INCHES = 6.4, 3.7
_MOST_INCHES = 11.0, 10.0
_INCHES_PER_M = 0.19
CHART_INCHES = 3.0
_PATH, _CURVE, _COVERED, _PERSON = "#14306b", "#1f8a9e", "#8fd3c3", "#8e24aa"
_RAY_COLOURS = "#e8383d", "#ff9d00", "#6d4c41", "#43a047"  # for each group of sensors
_MOST_OWN_ACTIONS = 4  # that the readout has room for


def plan_inches(width_m: float, height_m: float) -> tuple[float, float]:
    size_m = np.array([width_m, height_m])
    inches_per_m = np.clip(_INCHES_PER_M, min(_LEAST_INCHES / size_m), min(_MOST_INCHES / size_m))
    return max(inches_per_m * width_m, 3.2), max(inches_per_m * height_m, _LEAST_INCHES[1])


class _Scene:
    def __init__(self, replay: Replay) -> None:
        self.replay, episode = replay, replay.episode
        self.coverage = 100 * episode.coverage
        self.metres = episode.metres
        self.flying = replay.surroundings is not None
        self.tick_scale = TICK_S if self.flying else 1
        done = self.coverage >= 100 * _DONE_COVERAGE
        self.last_tick = int(np.argmax(done)) if done.any() and not self.flying else len(done) - 1

        width_m, height_m = episode.plan.size_m
        wide, high = plan_inches(width_m, height_m)
        self.figure = Figure(figsize=(wide + CHART_INCHES + 0.7, high + 1.0))
        self.canvas = FigureCanvasAgg(self.figure)
        floor, chart = self.figure.subplots(1, 2, width_ratios=[wide, CHART_INCHES])
        keys = self._lay_floor(floor, width_m, height_m)
        self._lay_chart(chart, keys)
        self.moving = [self.image, self.path, *self.marks, self.trail, self.rays, *self.people, self.drone]
        self.moving += [self.curve, self.readout]
        for artist in self.moving:
            artist.set_visible(False)
        self.canvas.draw()
        self.background = self.canvas.copy_from_bbox(self.figure.bbox)

    def _lay_floor(self, axes: Axes, width_m: float, height_m: float) -> list[Artist]:
        """Returns the keys of the legend."""
        replay, settings = self.replay, self.replay.pilot.settings
        self.floor = floor = FlownFloor(replay)
        age = np.minimum(floor.first_visits / max(self.last_tick, 1), 1)
        self.covered = colormaps["GnBu"](0.33 + 0.33 * age, bytes=True)
        north_m, east_m = (blocks * floor.block_cells * CELL_M for blocks in age.shape)
        self.image = axes.imshow(floor.bare, origin="lower", extent=(0, east_m, 0, north_m), interpolation="nearest")
        axes.set_title(f"{caption(replay.episode.plan.name)}, {width_m:.1f} × {height_m:.1f} m", loc="left", color=INK)
        axes.set(autoscale_on=False, xticks=[], yticks=[], frame_on=False)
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

        least_radius_m = max(width_m, height_m) / (200 if self.flying else 70)  # to be seen on any plan
        radius_m = max(settings.drone.radius_m if self.flying else 0, least_radius_m)
        self.drone = axes.add_artist(Circle((0, 0), radius_m, facecolor=_PATH, edgecolor="white"))
        self.people: list[Artist] = []
        for _ in range(replay.surroundings.people_m.shape[1] if replay.surroundings else 0):
            radius_m = max(settings.world.person_radius_m, least_radius_m)
            self.people.append(axes.add_artist(Circle((0, 0), radius_m, facecolor=_PERSON, edgecolor="white")))
        keys += axes.plot([], [], "o", color=_PERSON, label="person") if self.people else []
        return [*keys, *floor.keys(), *self.marks]

    def _lay_chart(self, axes: Axes, keys: list[Artist]) -> None:
        axes.set(xlim=(0, max(self.last_tick, 1) * self.tick_scale), ylim=(0, 102))
        axes.set(xlabel="seconds" if self.flying else "tick", ylabel="coverage (%)")
        axes.set_title(caption(pilot_label(self.replay.pilot)), loc="left", color=INK, wrap=True)
        axes.grid(color="#e6e9ed")
        axes.set_box_aspect(1)
        axes.set_anchor("N")
        self.figure.legend(handles=keys, loc="outside lower center", ncols=6, columnspacing=1.2, handlelength=1.6)
        (self.curve,) = axes.plot([], [], color=_CURVE, linewidth=2.2, marker="o", markevery=[-1], clip_on=False)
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
        path_m, surroundings = self.replay.path_m[: tick + 1], self.replay.surroundings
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
        self.canvas.restore_region(self.background)
        for artist in self.moving:
            artist.set_visible(True)
            self.figure.draw_artist(artist)
        return Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")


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


def signed_png(image: Image.Image) -> bytes:
    file, signed = io.BytesIO(), PngInfo()
    signed.add_text("Software", SIGNATURE)
    image.save(file, "PNG", pnginfo=signed)
    return file.getvalue()


def gif(frame_at: Callable[[int], Image.Image], moments: Sequence[int]) -> bytes:
    # One palette for all, so that the file stores only what changes from frame to frame.
    samples = np.vstack([np.asarray(frame_at(moments[len(moments) * part // 4 - 1])) for part in range(1, 5)])
    palette = Image.fromarray(samples).quantize(192, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame_at(moment).quantize(palette=palette, dither=Image.Dither.NONE) for moment in moments)
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, comment=SIGNATURE)
    return file.getvalue()
