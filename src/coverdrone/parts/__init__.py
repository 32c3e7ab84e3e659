"""Your own actions, observations, rewards and networks: all that a file of parts imports. See docs/parts.md."""

from coverdrone.core.actions import BACK, FORWARD, LEFT, RIGHT, SCAN, SWEEP, TURN_LEFT, TURN_RIGHT, Move
from coverdrone.core.reading import Setpoint
from coverdrone.parts.bridges import FREE, TRAVEL, UNKNOWN, VISITED, WALL, Course
from coverdrone.parts.declare import action, network, observation, reward
from coverdrone.parts.files import supply
from coverdrone.parts.view import Drones

__all__ = [
    "BACK",
    "FORWARD",
    "FREE",
    "LEFT",
    "RIGHT",
    "SCAN",
    "SWEEP",
    "TRAVEL",
    "TURN_LEFT",
    "TURN_RIGHT",
    "UNKNOWN",
    "VISITED",
    "WALL",
    "Course",
    "Drones",
    "Move",
    "Setpoint",
    "action",
    "network",
    "observation",
    "reward",
    "supply",
]
