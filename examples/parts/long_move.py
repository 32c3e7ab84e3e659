"""The original study's discovery: one action that flies until it meets a wall."""

from coverdrone.parts import Move, action


@action
def long_move(drones):
    return Move(cells=64)
