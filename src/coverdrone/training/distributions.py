"""What a network's outputs mean: a categorical choice among options, or a Gaussian over velocities.

Each is made from a minibatch's outputs and the choices that were drawn. `gradients` is the chain rule: given the
loss's gradient with respect to each row's log-probability, and the weight of its negative entropy, it returns that with
respect to the outputs.
"""

from torch import Tensor, cat

from coverdrone.onboard.flight.velocity import AXES, LOG_FIRST_STD, LOG_SQRT_TAU

_NEGLIGIBLE_LOG_PROB = -40  # an exponential that underflows is very slow


class Categorical:
    def __init__(self, logits: Tensor, choices: Tensor) -> None:
        self._choices = choices[:, None]
        log_probs = logits.log_softmax(dim=1)
        self._probs = log_probs.clamp(min=_NEGLIGIBLE_LOG_PROB).exp_()
        self._p_log_p = self._probs * log_probs
        self.log_probs = log_probs.gather(1, self._choices).squeeze(1)
        self.negative_entropy = self._p_log_p.sum(dim=1)

    def gradients(self, log_prob_gradients: Tensor, entropy_weight: float) -> Tensor:
        # Through the softmax: d log p(choice) = onehot − p, and d Σ p log p = p log p − p Σ p log p.
        shared = (log_prob_gradients + entropy_weight * self.negative_entropy)[:, None]
        gradients = (self._p_log_p * entropy_weight).addcmul_(self._probs, shared, value=-1)
        return gradients.scatter_add_(1, self._choices, log_prob_gradients[:, None])


class Gaussian:
    """Independent on each axis. The choices are as they were drawn, before they were clipped to full speed."""

    def __init__(self, outputs: Tensor, choices: Tensor) -> None:
        means, log_stds = outputs[:, :AXES], outputs[:, AXES:] + LOG_FIRST_STD
        self._stds = log_stds.exp()
        self._z = (choices - means) / self._stds
        self.log_probs = -(self._z.square() / 2 + log_stds + LOG_SQRT_TAU).sum(dim=1)
        self.negative_entropy = -(1 / 2 + log_stds + LOG_SQRT_TAU).sum(dim=1)

    def gradients(self, log_prob_gradients: Tensor, entropy_weight: float) -> Tensor:
        # d log p = z / σ for the mean, and z² − 1 for log σ, which is also all that the entropy depends on.
        outer = log_prob_gradients[:, None]
        return cat([outer * self._z / self._stds, outer * (self._z.square() - 1) - entropy_weight], dim=1)


Distribution = type[Categorical] | type[Gaussian]
