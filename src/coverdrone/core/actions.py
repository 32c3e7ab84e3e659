"""The eight actions of the lab rules."""

FORWARD, BACK, LEFT, RIGHT, TURN_LEFT, TURN_RIGHT, SCAN, SWEEP = range(8)
ACTION_NAMES = ("forward", "back", "left", "right", "turn left", "turn right", "scan", "sweep")
STEP_BEARINGS_DEG = (0, 180, 90, 270)
"""Which way each of the four unit moves goes, from the heading."""
