"""Your own reward term. Try: coverdrone train quick+examples/parts/retracing.py --set reward.retraced_m=-5"""

import numpy as np

from coverdrone.parts import reward

CELL_M = 0.1


@reward(weight=-10)
def retraced_m(step):
    """A tick costs the same however far it goes. This charges for the metres that cover nothing new."""
    return np.maximum(step.moved_m - CELL_M * step.new_cells, 0)
