"""What a pilot does with its ticks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import ACTION_NAMES, SWEEP, TURN_LEFT, TURN_RIGHT
from coverdrone.core.errors import InputError
from coverdrone.core.jit import Records
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import fly
from coverdrone.evaluation.statistics import Estimate, mean
from coverdrone.evaluation.trial import Trial
from coverdrone.pilots.pilot import Pilot


@dataclass(frozen=True)
class ActionAnalysis:
    """One pilot within one budget, over all its episodes."""

    pilot: Pilot[Any]
    budget: Budget
    counts: NDArray[np.int64]
    new_cells: NDArray[np.float64]  # by action
    sweep_cells: NDArray[np.int64]  # new cells of each call of action 7
    own_cells: dict[str, NDArray[np.int64]]  # new cells of each tick of the user's actions, which follow the eight
    transitions: NDArray[np.int64]  # [this action, the next]
    turn_bias: Estimate  # from −1, always right, to 1, always left


def analyze_actions(pilot: Pilot[Any], trial: Trial) -> list[ActionAnalysis]:
    if pilot.turns_for_free:
        raise InputError(f"{pilot.name} is a path of cells and takes no actions, so there are none to analyse")
    episodes = list(fly(pilot, trial))
    return [
        count_actions(pilot, budget, [episode.log_within(budget, trial) for episode in episodes])
        for budget in trial.budgets
    ]


def count_actions(pilot: Pilot[Any], budget: Budget, logs: list[Records]) -> ActionAnalysis:
    ticks = np.concatenate(logs)
    new_cells = ticks["new_cells"].astype(np.int64)
    own = dict(enumerate(pilot.own_actions, len(ACTION_NAMES)))
    actions = len(ACTION_NAMES) + len(own)
    counts = np.array([np.bincount(log["action"], minlength=actions) for log in logs])
    pairs = np.concatenate([log["action"][:-1].astype(np.int64) * actions + log["action"][1:] for log in logs])
    left, right = counts[:, TURN_LEFT], counts[:, TURN_RIGHT]
    return ActionAnalysis(
        pilot,
        budget,
        counts=counts.sum(axis=0),
        new_cells=np.bincount(ticks["action"], ticks["new_cells"], actions).astype(np.float64),
        sweep_cells=new_cells[ticks["action"] == SWEEP],
        own_cells={name: new_cells[ticks["action"] == number] for number, name in own.items()},
        transitions=np.bincount(pairs, minlength=actions**2).reshape(actions, actions),
        turn_bias=mean((left - right) / np.maximum(left + right, 1)).within(-1, 1),
    )
