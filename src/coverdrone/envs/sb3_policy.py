"""Ask a Stable-Baselines3 model what to do. Its choices are drawn from the pilot's own seed, and not from torch's."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Float32s
from coverdrone.envs.spaces import Observer
from coverdrone.onboard.rules import AnySettings

_NEVER = -1e4


class Sb3Policy:
    """A model that has no distribution, as DQN and TD3 have none, takes its best action."""

    def __init__(self, model: Any, deterministic: bool, normalizer: Any) -> None:
        self._policy = model.policy
        self._normalizer = normalizer
        self._is_actor_critic = hasattr(self._policy, "get_distribution")
        is_sac = hasattr(getattr(self._policy, "actor", None), "get_action_dist_params")
        self.samples = not deterministic and (self._is_actor_critic or is_sac)
        takes = inspect.signature(self._policy.get_distribution).parameters if self._is_actor_critic else {}
        if "lstm_states" in takes:
            raise InputError("sb3_pilot keeps no recurrent state: give that model a reset and an act of your own")
        if self.samples and model.use_sde:
            raise InputError("sb3_pilot draws no state-dependent noise: pass deterministic=True")
        self.takes_masks = "action_masks" in takes
        self._policy.set_training_mode(False)

    def choose(self, seen: Any, masks: NDArray[np.bool_], rngs: Sequence[np.random.Generator]) -> NDArray[Any]:
        """An action for each row, drawn from that row's generator."""
        if not self.samples:
            masked = {"action_masks": masks} if self.takes_masks else {}
            return np.asarray(self._policy.predict(self._normalised(seen), deterministic=True, **masked)[0])
        space = self._policy.action_space
        if self._is_actor_critic:
            drawn = _draw(self._distribution(seen, masks), rngs).reshape(-1, *space.shape)
            return np.asarray(drawn.clip(space.low, space.high) if hasattr(space, "low") else drawn, space.dtype)
        means, log_stds, _ = self._policy.actor.get_action_dist_params(self._tensors(seen))
        squashed = np.tanh(_draw_normal(means, log_stds.exp(), rngs)).reshape(-1, *space.shape)
        return np.asarray(self._policy.unscale_action(squashed), space.dtype)

    def logits(self, seen: Any, masks: NDArray[np.bool_]) -> Float32s:
        """Of a plain choice among options."""
        if self.samples:
            return _array(self._distribution(seen, masks).logits)
        return np.where(np.arange(masks.shape[1]) == self.choose(seen, masks, [])[:, None], 0, _NEVER)

    def _distribution(self, seen: Any, masks: NDArray[np.bool_]) -> Any:
        """One of torch's, or a list of them."""
        ours = self._policy.get_distribution(self._tensors(seen), *[masks] * self.takes_masks)
        return getattr(ours, "distributions", None) or ours.distribution

    def _tensors(self, seen: Any) -> Any:
        return self._policy.obs_to_tensor(self._normalised(seen))[0]

    def _normalised(self, seen: Any) -> Any:
        return self._normalizer.normalize_obs(seen) if self._normalizer else seen


def _draw(distribution: Any, rngs: Sequence[np.random.Generator]) -> NDArray[Any]:
    """For each kind of action space: `MultiDiscrete`, `Box`, `MultiBinary` and `Discrete`."""
    if isinstance(distribution, list):
        return np.stack([_draw(each, rngs) for each in distribution], axis=1)
    if hasattr(distribution, "scale"):
        return _draw_normal(distribution.loc, distribution.scale, rngs)
    logits = _array(distribution.logits)
    if len(distribution.batch_shape) > 1:
        return np.asarray(logits + [rng.logistic(size=logits.shape[1]) for rng in rngs] > 0)
    return np.asarray((logits + [rng.gumbel(size=logits.shape[1]) for rng in rngs]).argmax(axis=1))


def _draw_normal(means: Any, stds: Any, rngs: Sequence[np.random.Generator]) -> NDArray[Any]:
    return np.asarray(_array(means) + _array(stds) * [rng.standard_normal(means.shape[1]) for rng in rngs])


def _array(tensor: Any) -> Float32s:
    return np.asarray(tensor.detach().cpu().numpy())


class AsPolicyFile:
    """A model with no wrappers gives logits as a policy file does, so all the same analyses apply to it."""

    state_size = 1

    def __init__(self, policy: Sb3Policy, settings: AnySettings) -> None:
        self.settings = settings
        self.search_weights: dict[str, Float32s] = {}
        self._policy = policy
        self._observe = Observer(settings)

    def run(
        self, observations: Float32s, masks: NDArray[np.bool_], states: Float32s
    ) -> tuple[Float32s, Float32s, Float32s]:
        logits = self._policy.logits(self._observe(observations), masks)
        return np.ascontiguousarray(logits, np.float32), np.zeros(len(masks), np.float32), states
