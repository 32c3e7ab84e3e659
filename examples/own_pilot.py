"""Your own pilot is any object with `reset` and `act`. This one sweeps, and then turns toward open space.

python examples/own_pilot.py
coverdrone eval examples/own_pilot.py:Bouncer frontier
"""

import random

import coverdrone

TURN_LEFT, TURN_RIGHT, SWEEP = 4, 5, 7


class Bouncer:
    def reset(self, seed):
        self.rng, self.turns = random.Random(seed), []

    def act(self, reading):
        ahead_m, left_m, *_, right_m, _luna_m = reading.ranges_m
        if self.turns:
            return self.turns.pop()
        if ahead_m > 0.2:
            self.turns = [TURN_LEFT if left_m > right_m else TURN_RIGHT] * self.rng.randint(1, 6)
            return SWEEP
        return TURN_LEFT


if __name__ == "__main__":
    for score in coverdrone.evaluate(Bouncer(), "random", "frontier", episodes=2, budget=1000):
        print(f"{score['pilot']}: {score['coverage']['1000']:.0%} in 1,000 ticks")
    coverdrone.show(Bouncer(), "lab/mixed-a", budget=1000, out="bouncer.png")
