"""What a rollout keeps of each decision."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.numeric import Float32s


class Experience(NamedTuple):
    """A row for each drone at the first step, then for each at the second, and so on."""

    observations: Float32s  # these and the values go on for one more step, to bootstrap from
    values: Float32s
    masks: NDArray[np.bool_]
    choices: NDArray[Any]  # a number, or a velocity as it was drawn, before it was clipped to full speed
    log_probs: Float32s  # under the policy that chose
    options: NDArray[np.int64]


class Decision(NamedTuple):
    """One step of a rollout, with a row for each drone."""

    heads: Float32s
    masks: NDArray[np.bool_]
    outcomes: Float32s  # of the step before
    streams: NDArray[np.uint64]
    option_table: NDArray[np.int64]  # the option behind each choice
