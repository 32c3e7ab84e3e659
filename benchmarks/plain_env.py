"""The lab rules as one would first write them: a plain-Python Gymnasium environment, in floating point.

It shares no code with the kernels. The benchmarks time it, and the tests use it as their reference.
"""

import math

import gymnasium as gym
import numpy as np

TOF_REACH, LUNA_REACH = 12, 64  # cells


class PlainLabEnv(gym.Env):
    """The original observation and reward, on plans of up to 64×64 cells."""

    def __init__(self, plans, budget=1000, stop_coverage=0.95):
        self.plans, self.budget, self.stop_coverage = plans, budget, stop_coverage
        self.action_space = gym.spaces.Discrete(8)
        self.observation_space = gym.spaces.Dict(
            distances=gym.spaces.Box(0, 1, (7,)),
            servo_angle=gym.spaces.Box(0, 1, (1,)),
            visited=gym.spaces.Box(0, 1, (1, 64, 64)),
        )

    def reset(self, *, seed=None, options=None):
        """`options` may fix the start: `plan`, `x` and `y` in cells, and `heading` in degrees."""
        super().reset(seed=seed)
        start = options or self._draw_start()
        self.free = start["plan"].free.tolist()
        self.rows, self.columns = start["plan"].free.shape
        self.free_cells = start["plan"].region_cells
        self.x, self.y, self.heading, self.servo, self.tick = start["x"], start["y"], start["heading"], 90, 0
        self.visited = np.zeros((max(self.rows, 64), max(self.columns, 64)), np.float32)
        self.visited[int(self.y), int(self.x)] = self.visited_cells = 1
        return self._observe(), {}

    def step(self, action):
        self.tick += 1
        before, self.moves, self.bumped = self.visited_cells, 0, False
        if action < 4:
            self._move(self.heading + (0, 180, 90, -90)[action], 1)
        elif action < 6:
            self.heading = (self.heading + (15 if action == 4 else -15)) % 360
        elif action == 6:
            self.servo = (self.servo + 30) % 180
        else:
            self._move(self.heading, 64)
        reward = float(self.visited_cells - before - self.bumped)
        terminated = self.visited_cells / self.free_cells > self.stop_coverage
        return self._observe(), reward, terminated, self.tick >= self.budget, {}

    def _draw_start(self):
        rng = self.np_random
        plan = self.plans[rng.integers(len(self.plans))]
        y, x = (rng.choice(np.argwhere(plan.region)) + rng.uniform(0.1, 0.9, 2)).tolist()
        return {"plan": plan, "x": x, "y": y, "heading": 15 * int(rng.integers(24))}

    def _is_free(self, column, row):
        return 0 <= row < self.rows and 0 <= column < self.columns and self.free[row][column]

    def _move(self, direction, most):
        dx, dy = math.cos(math.radians(direction)), math.sin(math.radians(direction))
        column, row = math.floor(self.x), math.floor(self.y)
        for _ in range(most):
            to_column, to_row = math.floor(self.x + dx), math.floor(self.y + dy)
            diagonal = to_column != column and to_row != row
            if not self._is_free(to_column, to_row) or (
                diagonal and not self._is_free(to_column, row) and not self._is_free(column, to_row)
            ):
                self.bumped = True
                return
            self.x, self.y, column, row = self.x + dx, self.y + dy, to_column, to_row
            self.moves += 1
            if not self.visited[row, column]:
                self.visited[row, column] = 1
                self.visited_cells += 1

    def _cast(self, direction, reach):
        dx, dy = math.cos(math.radians(direction)), math.sin(math.radians(direction))
        column, row = math.floor(self.x), math.floor(self.y)
        step_x, step_y = (1 if dx > 0 else -1), (1 if dy > 0 else -1)
        next_x = (column + (dx > 0) - self.x) / dx if dx else math.inf
        next_y = (row + (dy > 0) - self.y) / dy if dy else math.inf
        while True:
            if next_x < next_y:
                distance, column, next_x = next_x, column + step_x, next_x + step_x / dx
            else:
                distance, row, next_y = next_y, row + step_y, next_y + step_y / dy
            if distance > reach:
                return math.inf
            if not self._is_free(column, row):
                return distance

    def _observe(self):
        self.ranges = [self._cast(self.heading + 60 * number, TOF_REACH) for number in range(6)]
        self.ranges.append(self._cast(self.heading + self.servo - 90, LUNA_REACH))
        shares = [min(r / reach, 1) for r, reach in zip(self.ranges, [TOF_REACH] * 6 + [LUNA_REACH], strict=True)]
        return {
            "distances": np.array(shares, np.float32),
            "servo_angle": np.array([self.servo / 180], np.float32),
            "visited": self.visited[None, :64, :64].copy(),
        }
