"""The field rules in plain geometry, from their wording alone. Points are complex, in metres from the plan's corner."""

import cmath
import math
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np


def heading(degrees):
    return cmath.exp(1j * math.radians(degrees))


def panes(free):
    """Each is a set of (row, column)."""
    found = []
    for cells, place in (free, lambda a, b: (a, b)), (free.T, lambda a, b: (b, a)):
        for line in range(1, len(cells) - 1):
            thin = ~cells[line] & cells[line - 1] & cells[line + 1]
            for is_thin, run in groupby(range(len(thin)), thin.__getitem__):
                wall = [place(line, along) for along in run] if is_thin else []
                found += [frozenset(wall[first : first + 10]) for first in range(0, len(wall) - 9, 10)]
    return found


@dataclass
class PlainFloor:
    free: np.ndarray
    dark: set = field(default_factory=set)
    glass: set = field(default_factory=set)

    def __post_init__(self):
        self.cells = np.argwhere(~np.pad(self.free, 1)) - 1
        self.corners = self.cells[:, ::-1] / 10

    def gap(self, point):
        return np.hypot(*np.maximum(abs(np.array([point.real, point.imag]) - self.corners - 0.05) - 0.05, 0).T).min()

    def ray(self, point, degrees, discs, sees_glass):
        """How far it goes, and what stops it: "wall", "dark", "glass" or "disc". Every square is tried."""
        way = heading(degrees)
        faces = (np.stack([self.corners, self.corners + 0.1]) - (point.real, point.imag)) / (way.real, way.imag)
        entries, leaving = faces.min(axis=0), faces.max(axis=0).min(axis=1)
        entry = entries.max(axis=1)
        hits = []
        for number in np.flatnonzero((entry < leaving) & (entry > 0)):
            cell = tuple(self.cells[number])
            off_normal = math.degrees(math.acos(abs((way.real, way.imag)[entries[number].argmax()])))
            if cell not in self.glass or (sees_glass and off_normal <= 10):
                hits.append((entry[number], "dark" if cell in self.dark else "glass" if cell in self.glass else "wall"))
        for centre, radius in discs:
            offset = point - centre
            roots = np.roots([1, 2 * (offset * way.conjugate()).real, abs(offset) ** 2 - radius**2])
            hits += [(root.real, "disc") for root in roots if not root.imag and root.real > 0]
        return min(hits)

    def tof(self, centre, degrees, discs, *, mount=0.1, cone=25, reach=1.2):
        face = centre + mount * heading(degrees)
        rays = [self.ray(face, degrees + spread, discs, True) for spread in np.linspace(-cone / 2, cone / 2, 7)]
        hits = np.array([metres for metres, what in rays if metres <= (reach / 2 if what == "dark" else reach)])
        return np.average(hits, weights=hits**-2.0) if len(hits) else math.inf

    def luna(self, centre, degrees, discs, *, sees_glass=False):
        metres, what = self.ray(centre, degrees, discs, sees_glass)
        if metres > 8:
            return math.inf
        return math.nan if metres < 0.2 or (what == "dark" and metres > 2.5) else metres


@dataclass
class PlainBody:
    """With the draws of one flight, and no noise."""

    place: complex
    heading_deg: float
    gyro_scale: float
    gyro_bias_dps: float
    flow_scale: float
    age_s: float
    speed: float = 0.5

    def __post_init__(self):
        self.before = self.place, self.heading_deg
        self.tilt = self.velocity = self.odometry = 0j
        self.yaw_rate = self.odometry_deg = 0.0
        self.servo, self.late = 90.0, (0, 0, 0, 90)

    def fly(self, setpoint):
        (forward, left, yaw_rate, servo), self.late = self.late, setpoint
        self.before = self.place, self.heading_deg
        wish = complex(forward, left) / max(1, math.hypot(forward, left) / self.speed) * heading(self.heading_deg)
        self.tilt += (1 - math.exp(-0.1 / 0.15)) * (wish - self.tilt)
        self.velocity += (1 - math.exp(-0.1 / 0.3)) * (self.tilt - self.velocity)
        self.yaw_rate += (1 - math.exp(-0.1 / 0.3)) * (np.clip(yaw_rate, -90, 90) - self.yaw_rate)
        self.servo += np.clip(np.clip(servo, 0, 180) - self.servo, -30, 30)
        self.place += self.velocity / 10
        self.heading_deg += self.yaw_rate / 10
        self.odometry_deg += (self.gyro_scale * self.yaw_rate + self.gyro_bias_dps) / 10
        self.odometry += self.flow_scale * self.velocity / 10 * heading(self.odometry_deg - self.heading_deg)

    def ranged_from(self):
        share = self.age_s / 0.1
        return [
            share * old + (1 - share) * new
            for old, new in zip(self.before, (self.place, self.heading_deg), strict=True)
        ]
