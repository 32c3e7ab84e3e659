"""The grid that everything shares.

x is east, y is north and headings are anticlockwise from east. Arrays are indexed [y, x], row 0 south.
"""

CELL_M = 0.1

LONGEST_SIDE_M = 1500
"""Of any map. A drone's own map holds it, so whatever is read can also be flown."""

ROUNDING = 1e-9
"""Slack for a comparison that exact arithmetic would pass: in floating point, 0.2 + 0.1 is more than 0.3."""
