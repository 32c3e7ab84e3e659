"""The grid and the constants that everything shares.

x is east, y is north and headings are anticlockwise from east. Arrays are indexed [y, x], row 0 south.
"""

CELL_M = 0.1
GRAVITY_MPS2 = 9.81

LONGEST_SIDE_M = 1500
"""Of any map. A drone's own map holds it, so whatever is read can also be flown."""

ROUNDING = 1e-9
"""Slack for a comparison that exact arithmetic would pass: in floating point, 0.2 + 0.1 is more than 0.3."""
