"""The grid that everything shares.

x is east, y is north and headings are anticlockwise from east. Arrays are indexed [y, x], row 0 south.
"""

CELL_M = 0.1
