"""Where a drone is on the atlas: scan matching, on top of the drone's own SLAM.

The SLAM is good over tens of metres, in a frame of its own. Each second the last few seconds' hits are fitted to the
known surfaces, by an iterated Kalman filter over a shift and a turn, and the SLAM's frame is moved by the result.
"""

import cmath
import itertools
import math
from collections import deque

import numpy as np

from coverdrone.core.jit import Records
from coverdrone.core.numeric import Floats
from coverdrone.core.rigid import Rigid
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.estimation.axes import first_axis
from coverdrone.onboard.flight.estimation.estimator import MOST_HITS
from coverdrone.onboard.flight.estimation.frame import move_frame
from coverdrone.onboard.flight.estimation.state import HEADING, RANGE_AGE
from coverdrone.onboard.team.drawing import draw_hits
from coverdrone.onboard.team.surfaces import HIT, fit_scan, learn_surfaces, take_hits, tally_rays
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.brief import MOST_DRONES

MATCH_TICKS = 10
_WINDOW_MATCHES = 4  # a hit takes part in so many
_MOST_WAITING_TICKS = 150
_WORTH = 0.5  # of a hit in all of them together, since hits on one wall share their errors
_ITERATIONS = 3

# Standard deviations of x_m, y_m and radians.
_AT_THE_MARK = np.array([0.16, 0.16, math.radians(7)])
_WHEN_LOST = np.array([0.3, 0.3, math.radians(4)])
_DRIFT = np.array([0.02, 0.02, math.radians(0.2)])  # between two matches
# The first look may have taken a cupboard for the wall behind it, so this much uncertainty is added again a few times.
_SECOND_THOUGHT, _SECOND_THOUGHT_MATCHES = np.array([0.15, 0.15, math.radians(2)]), (3, 7, 14, 28)
_CONES_DRIFT = 2.0  # times that, for a drone with no ray
_SHARP_CONE_M = 1.2  # any further, and a cone's echo is too vague to map or to judge a plan by
_SEARCH_STEPS = np.array([0.12, 0.12, math.radians(2.5)])  # a sigma of more than one step is searched on a grid
_SEARCH_SIGMAS = 2.2
_SETTLING_MATCHES = 16  # in which the SLAM learns the ranges' age, and the mark's true place is found

_SNAP_SIGMAS = 2.0  # walls that are this near to the building's axes, by the heading's doubt, are taken to follow them
_SNAPPED = math.radians(1.5)
_LONG_WALL_MATCHES = 45  # with a plan, the first long wall has the last word on the heading if it is found so soon
_STRETCH_MATCHES, _MOST_STRETCHES = 40, 1000
_TALLY_WITHIN_M = 4.0
_NEW_SURFACE_M = 0.15  # from any that is known


def move_scan(scan: Records, move: Rigid) -> None:
    scan["place_m"] = move(scan["place_m"])
    scan["ray"] *= move.turn


def _capped(covariance: Floats, most_sigmas: Floats) -> Floats:
    shrink = np.minimum(most_sigmas / np.sqrt(covariance.diagonal()), 1)
    return np.asarray(covariance * np.outer(shrink, shrink))


class Localiser:
    def __init__(self, atlas: Atlas, computer: FlightComputer, number: int, mark: Rigid) -> None:
        self._atlas = atlas
        self._computer = computer
        self._number = number
        self._ekf = computer.state.estimator.filters[0]
        self._mean = self._ekf["mean"]
        self._hits = np.zeros(MOST_HITS * _MOST_WAITING_TICKS, HIT)
        self._taken = self._used = 0
        self._batch_ends: deque[int] = deque()
        self.has_rays = not computer.state.sensors["cone_deg"].all()
        self._covariance = np.diag(_AT_THE_MARK**2)
        self._equations = np.zeros((3, 4))
        self._matches = 0
        self._first_pose = self.pose
        self.to_atlas = Rigid()
        """From the frame that the SLAM would have had on its own."""
        self.guessed = Rigid()
        """A correction that is not yet made."""
        self.mark = mark
        """Its best estimate."""
        self._move(mark @ self._first_pose.inverse)
        self._last_place_m = mark.shift_m
        self._age_s = self._first_yaw_rate = 0.0
        self._awaits_long_wall = bool(atlas.plan)  # with none, a late turn would set its map against the last sortie's
        self._squared_by = self._unsquared_sigma = 0.0  # in radians: its turns so far, and the doubt before them

    @property
    def pose(self) -> Rigid:
        x_m, y_m, heading = self._mean[: HEADING + 1].tolist()
        return Rigid(complex(x_m, y_m), cmath.rect(1, heading))

    def take_hits(self) -> None:
        """On each tick."""
        state = self._computer.state
        sensors = state.estimator.sensors
        self._taken = take_hits(self._hits, self._taken, self._ekf, sensors, state.readings[0], state.usable[0])

    @property
    def _stretch(self) -> int:
        """What marks the surfels that it draws, and is not matched to. It changes, so its older ones close loops."""
        return 1 + self._number + MOST_DRONES * (self._matches // _STRETCH_MATCHES % _MOST_STRETCHES)

    @property
    def fresh(self) -> Records:
        """The hits of the sharpest kind that are new since `keep`, with their residuals at the last match."""
        fresh = self._hits[self._used : self._taken]
        return fresh[fresh["is_ray"] if self.has_rays else fresh["range_m"] < _SHARP_CONE_M]

    def guess(self) -> None:
        """Before the first match, from too few hits to be bound by."""
        place_m, scan = self.pose.shift_m, self._hits[: self._taken]
        self.guessed, _ = self._refined(scan, place_m, self._searched(scan, place_m))

    def match(self) -> Records:
        """Correct the pose."""
        self._undo_age_turn()
        place_m, scan = self.pose.shift_m, self._hits[: self._taken]
        self._predict(place_m)
        if self._atlas.plan and self._matches in _SECOND_THOUGHT_MATCHES:
            self._covariance = self._covariance + np.diag(_SECOND_THOUGHT**2)
        correction, self._covariance = self._refined(scan, place_m, self._searched(scan, place_m))
        self.guessed = Rigid()
        self._move(correction)
        move_scan(scan, correction)
        is_first_long_wall = self._awaits_long_wall and bool(self._ekf["direction_support_m"].any())
        if self._matches < (_LONG_WALL_MATCHES if is_first_long_wall else _SETTLING_MATCHES):
            self._square_up(may_overrule=is_first_long_wall)
        self._awaits_long_wall &= not is_first_long_wall
        return self.fresh

    def keep(self, fresh: Records) -> None:
        """Put those hits on the atlas, and slide the window on."""
        if not self._atlas.plan:  # beside a plan, they would only pass one drone's error on to the next
            learn_surfaces(self._atlas.surfels, self._stretch, fresh[abs(fresh["residual_m"]) > _NEW_SURFACE_M])
        near = fresh[fresh["range_m"] < _TALLY_WITHIN_M]
        tally_rays(self._atlas.tallies, near)
        draw_hits(self._atlas.chart, self._atlas.tallies, near)
        if not self._matches:
            self._first_yaw_rate = float(self._ekf["yaw_rate"])
        self._matches += 1
        self._age_s = float(self._mean[RANGE_AGE])
        self._batch_ends.append(self._taken)
        if len(self._batch_ends) == _WINDOW_MATCHES:
            dropped = self._batch_ends.popleft()
            self._hits[: self._taken - dropped] = self._hits[dropped : self._taken]
            self._batch_ends = deque(end - dropped for end in self._batch_ends)
            self._taken -= dropped
        self._used = self._taken

    def doubt_everything(self) -> None:
        self._covariance = np.diag(_WHEN_LOST**2)

    def _square_up(self, may_overrule: bool = False) -> None:
        """Turn so that the walls follow the atlas's axes, unless a match with known surfaces has ruled that out.

        Earlier turns may have followed a short wall that was only furniture, so a long one can overrule them.
        """
        atlas = self._atlas
        axis = complex(*first_axis(self._ekf, self._computer.state.estimator.walls[0], 0.0, 0.0))
        if not axis:
            return
        # Marks are usually measured along the walls. With a plan whose walls agree on no axis, that tells nothing.
        skew = cmath.phase(((atlas.axis or 1) / axis) ** 4) / 4
        sigma = math.sqrt(self._covariance[2, 2])
        is_plausible = sigma > _SNAPPED and abs(skew) < _SNAP_SIGMAS * sigma
        overrules = may_overrule and abs(self._squared_by + skew) < _SNAP_SIGMAS * self._unsquared_sigma
        if (atlas.axis or not atlas.plan_box) and (is_plausible or overrules):
            self._squared_by, self._unsquared_sigma = self._squared_by + skew, self._unsquared_sigma or sigma
            turn = Rigid.about(self.mark.shift_m, 0j, skew)
            self._move(turn)
            move_scan(self._hits[: self._taken], turn)
            self._covariance = _capped(self._covariance, np.array([math.inf, math.inf, _SNAPPED]))
            axis *= turn.turn
        atlas.axis = atlas.axis or axis

    def _move(self, move: Rigid) -> None:
        move_frame(self._computer.state.estimator, 0, move)
        self.to_atlas = move @ self.to_atlas
        if self._matches < _SETTLING_MATCHES:
            self.mark = self.to_atlas @ self._first_pose

    def _undo_age_turn(self) -> None:
        """As the SLAM learns the ranges' age, it turns the walls of its first look. But those were matched."""
        if 0 < self._matches < _SETTLING_MATCHES:
            angle = (self._mean[RANGE_AGE] - self._age_s) * self._first_yaw_rate
            self._move(Rigid.about(self.mark.shift_m, 0j, angle))

    def _predict(self, place_m: complex) -> None:
        step_m = place_m - self._last_place_m
        self._last_place_m = place_m
        jacobian = np.array([[1, 0, -step_m.imag], [0, 1, step_m.real], [0, 0, 1]])
        drift = _DRIFT * (1 if self.has_rays else _CONES_DRIFT)
        covariance = jacobian @ self._covariance @ jacobian.T + np.diag(drift**2)
        self._covariance = _capped(covariance, np.maximum(_WHEN_LOST, _AT_THE_MARK))

    def _fit(self, scan: Records, place_m: complex, move: Floats, covariance: Floats) -> float:
        return fit_scan(self._atlas.surfels, self._stretch, scan, place_m, move, covariance, self._equations)

    def _searched(self, scan: Records, place_m: complex) -> Floats:
        """The likeliest move on a grid that spans the uncertainty."""
        sigmas = np.sqrt(self._covariance.diagonal())
        still = np.zeros(3)
        if (sigmas < _SEARCH_STEPS).all() or not self._fit(scan, place_m, still, self._covariance):
            return still
        counts = (_SEARCH_SIGMAS * sigmas / _SEARCH_STEPS + 0.5).astype(int)
        moves = np.array(list(itertools.product(*(range(-count, count + 1) for count in counts)))) * _SEARCH_STEPS
        blur = np.diag((_SEARCH_STEPS / 3) ** 2)
        sharpest = scan[scan["is_ray"]] if self.has_rays else scan
        fits = np.array([self._fit(sharpest, place_m, move, blur) for move in moves])
        surprise = np.einsum("ni,ij,nj->n", moves, np.linalg.inv(self._covariance), moves) / 2
        return np.asarray(moves[np.argmax(_WORTH * fits - surprise)])

    def _refined(self, scan: Records, place_m: complex, move: Floats) -> tuple[Rigid, Floats]:
        """Gauss-Newton, from that move. Returns the correction, and the covariance that is left."""
        prior = np.linalg.inv(self._covariance)
        blur = _capped(self._covariance, _SEARCH_STEPS / 2)
        worth = _WORTH / (_WINDOW_MATCHES if self._matches else 1)
        for _ in range(_ITERATIONS):
            self._fit(scan, place_m, move, blur)
            covariance = np.linalg.inv(prior + worth * self._equations[:, :3])
            move = move + covariance @ (worth * self._equations[:, 3] - prior @ move)
            blur = blur / 2
        return Rigid.about(place_m, complex(move[0], move[1]), move[2]), covariance.astype(float)
