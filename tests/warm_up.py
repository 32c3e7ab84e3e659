"""Compile the kernels that most tests need. In one process, the functions that they share are translated once."""

import coverdrone


class ThroughAct:
    """As on a vehicle."""

    def __init__(self, rules):
        pilot = coverdrone.load_pilot("default", rules)
        self.reset = pilot.reset
        self.act = pilot.act


for rules in "lab", "flight":
    for pilot in "default", "frontier", ThroughAct(rules):
        coverdrone.evaluate(pilot, rules=rules, maps="lab/open", episodes=2, budget=20)
