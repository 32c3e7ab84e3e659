"""What a network's outputs mean: a categorical choice among options, or a Gaussian over velocities.

Each has a kernel that draws a step of a rollout, and one that finds the loss's gradients for a minibatch.
"""

import math
from typing import NamedTuple

import numpy as np

from coverdrone.core.device import Kernel
from coverdrone.core.jit import over_drones
from coverdrone.onboard.flight.velocity import AXES, LOG_FIRST_STD, LOG_SQRT_TAU, sample_velocities
from coverdrone.onboard.sampling import exponentiate, sample
from coverdrone.task.batch import RESET, TERMINATED, TRUNCATED
from coverdrone.training.kernels.experience import Decision, Experience
from coverdrone.training.kernels.heads import VALUE, Sweeps, write_logits, write_weight_gradients
from coverdrone.training.kernels.loss import Minibatch, Objective, ppo_loss


@over_drones
def _draw_choices(kept: Experience, now: Decision, sweeps: Sweeps, first_row: int, first: int, end: int) -> None:
    for i in range(first, end):
        row = first_row + i
        write_logits(now.heads[i], kept.observations[row], now.masks[i], sweeps)
        logits = now.heads[i, : kept.masks.shape[1]]
        kept.choices[row], kept.log_probs[row] = sample(logits, now.streams, i)
        is_over = now.outcomes[i, TERMINATED] != now.outcomes[i, TRUNCATED]
        kept.options[row] = RESET if is_over else now.option_table[kept.choices[row]]
        kept.values[row] = now.heads[i, VALUE]
        for choice in range(len(logits)):
            kept.masks[row, choice] = now.masks[i, choice]


@over_drones
def _categorical_gradients(
    kept: Experience, batch: Minibatch, sweeps: Sweeps, objective: Objective, first: int, end: int
) -> None:
    entropy_weight = np.float32(objective.entropy_weight / objective.rows)
    for i in range(first, min(end, objective.rows)):
        row, gradients = batch.rows[i], batch.gradients[i]
        write_logits(batch.heads[i], batch.observations[i], kept.masks[row], sweeps)
        logits = batch.heads[i, : kept.masks.shape[1]]
        probs = gradients  # until each is replaced
        top, total = exponentiate(logits, probs)
        log_total, share = np.float32(top + math.log(total)), np.float32(1 / total)
        negative_entropy = np.float32(0)
        for choice in range(len(logits)):
            negative_entropy += probs[choice] * share * (logits[choice] - log_total)
        log_ratio = logits[kept.choices[row]] - log_total - kept.log_probs[row]
        of_log_prob = np.float32(ppo_loss(batch, objective, i, log_ratio, float(negative_entropy)))
        # Through the softmax: d log p(choice) = onehot − p, and d Σ p log p = p log p − p Σ p log p.
        for choice in range(len(logits)):
            surprise = logits[choice] - log_total - negative_entropy
            gradients[choice] = probs[choice] * share * (entropy_weight * surprise - of_log_prob)
        gradients[kept.choices[row]] += of_log_prob
        write_weight_gradients(gradients, batch.observations[i], sweeps)


@over_drones
def _draw_velocities(kept: Experience, now: Decision, sweeps: Sweeps, first_row: int, first: int, end: int) -> None:
    """The rollout packs them into options."""
    sample_velocities(now.heads, now.streams, kept.choices[first_row:], kept.log_probs[first_row:], first, end)
    for i in range(first, end):
        kept.values[first_row + i] = now.heads[i, VALUE]


@over_drones
def _gaussian_gradients(
    kept: Experience, batch: Minibatch, sweeps: Sweeps, objective: Objective, first: int, end: int
) -> None:
    """Each axis is independent."""
    for i in range(first, min(end, objective.rows)):
        row, outputs, gradients = batch.rows[i], batch.heads[i], batch.gradients[i]
        log_prob = negative_entropy = 0.0
        for axis in range(AXES):
            log_std = outputs[AXES + axis] + LOG_FIRST_STD
            std = math.exp(log_std)
            z = (kept.choices[row, axis] - outputs[axis]) / std
            log_prob -= z**2 / 2 + log_std + LOG_SQRT_TAU
            negative_entropy -= 1 / 2 + log_std + LOG_SQRT_TAU
            # d log p = z / σ for the mean, and z² − 1 for log σ, which is also all that the entropy depends on.
            gradients[axis], gradients[AXES + axis] = z / std, z**2 - 1
        of_log_prob = ppo_loss(batch, objective, i, log_prob - kept.log_probs[row], negative_entropy)
        for axis in range(AXES):
            gradients[axis] *= of_log_prob
            gradients[AXES + axis] = gradients[AXES + axis] * of_log_prob - objective.entropy_weight / objective.rows


class Distribution(NamedTuple):
    draw: Kernel
    find_gradients: Kernel


CATEGORICAL = Distribution(_draw_choices, _categorical_gradients)
GAUSSIAN = Distribution(_draw_velocities, _gaussian_gradients)
