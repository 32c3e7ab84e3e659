"""Try a user's parts on a few drones before any work begins, which finds most mistakes at once."""

from collections.abc import Callable, Sequence

import numpy as np

from coverdrone.parts.definition import catching_endless_loops
from coverdrone.parts.files import definition_of
from coverdrone.task.batch import WAIT, Task
from coverdrone.training.config import Config

_DRONES = 7  # unlike the usual sizes of a block, so that swapped axes show
_ROUNDS = 4
_STEPS_A_ROUND = 4  # of shipped options, before the user's are tried. All told they outlast a flight's first look
_MIXES_DRONES = "it treats a drone differently beside others: mind the axis of each sum, and use no random numbers"


def rehearse(config: Config, new_task: Callable[[Sequence[int]], Task]) -> None:
    """The last of several drones must fare just as it does alone, or a pilot would not fly as it was trained."""
    definitions = {part.name: definition_of(part) for part in config.own("action", "observation", "reward")}
    actions = config.own("action")
    with catching_endless_loops(list(definitions.values())):
        tasks = new_task(range(_DRONES)), new_task([_DRONES - 1])
        options = tasks[0].computer.state.options
        last_shipped = len(options) - len(actions) - 1
        rounds = np.random.default_rng(0).integers(last_shipped + 1, size=(_ROUNDS, _STEPS_A_ROUND))
        for choice in [each for shipped in rounds for each in (*shipped, *range(last_shipped + 1, len(options)))]:
            for task in tasks:
                is_allowed = task.computer.state.masks[:, choice] | (choice <= last_shipped)
                task.advance(np.where(is_allowed, options[choice], WAIT))
            together, alone = (task.computer.state.readings[-1] for task in tasks)
            if choice > last_shipped and not np.allclose(together, alone, equal_nan=True):
                raise definitions[actions[choice - len(options)].name].mistake(_MIXES_DRONES)
            together, alone = (task.parts.results(-1) for task in tasks)
            for name, values in together.items():
                if not np.allclose(values, alone[name], rtol=1e-4, atol=1e-5):
                    raise definitions[name].mistake(_MIXES_DRONES)
