"""A trained Stable-Baselines3 model as a pilot."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError
from coverdrone.envs.games import GAMES, game_named, set_up
from coverdrone.envs.sb3_wrappers import require_plain_env, require_plain_observations
from coverdrone.envs.spaces import Observer
from coverdrone.onboard.rules import AnySettings, choices, parse_settings
from coverdrone.pilots.policy import PolicyPilot
from coverdrone.pilots.policy_file import Floats
from coverdrone.training.config import Config

_NEVER = -1e4


def sb3_pilot(
    model: Any,
    id: str | None = None,
    *,
    deterministic: bool = False,
    normalizer: Any = None,
    ignore_wrappers: Sequence[type] = (),
    **options: Any,
) -> PolicyPilot:
    """Fly a model in what it was trained in: its own environment if it still has one, or else `id` and `options`.

    `id` may be left out where the model's spaces tell. `normalizer` is the `VecNormalize` that it was trained behind.
    Any other wrapper that may change observations or actions is refused, unless it is among `ignore_wrappers`.
    """
    if not hasattr(model, "policy"):
        raise InputError(f"sb3_pilot takes a loaded Stable-Baselines3 model, not a {type(model).__name__}")
    env = model.get_env()
    if env is not None:
        require_plain_env(env, ignore_wrappers)
    if id is None and not options and env is not None and env.has_attr("arena"):
        configs = [env.get_attr("arena", 0)[0].config]
    else:
        if options and not id:
            raise InputError("sb3_pilot needs the id of the environment that those options are for")
        configs = [set_up(name, **options).config for name in ([game_named(id)] if id else GAMES)]
    config = next((config for config in configs if _fits(model, config)), None)
    if config is None:
        raise InputError(
            "the model's spaces are not that environment's: pass the id and the options that it trained with. "
            "A wrapper that changes the spaces cannot be reproduced"
        )
    # It chooses for itself, so it gets none of the search that a recipe may name for our own policies.
    settings = parse_settings(config.rules, config.model_dump(exclude={"lookahead"}), "sb3_pilot")
    normalizer = normalizer or model.get_vec_normalize_env()
    if not (normalizer and normalizer.norm_obs):
        require_plain_observations(model, settings)
    return PolicyPilot(type(model).__name__, _Model(model, settings, deterministic, normalizer))


def _fits(model: Any, config: Config) -> bool:
    same_actions = getattr(model.action_space, "n", None) == len(choices(config))
    return same_actions and bool(model.observation_space == Observer(config).space)


class _Model:
    """Gives logits as a policy file does, so its choices are drawn from the pilot's own seed."""

    state_size = 1

    def __init__(self, model: Any, settings: AnySettings, deterministic: bool, normalizer: Any) -> None:
        self.settings = settings
        self._policy = model.policy
        self._normalizer = normalizer
        self._observe = Observer(settings)
        self._has_distribution = hasattr(self._policy, "get_distribution")
        self._is_deterministic = deterministic
        takes = inspect.signature(self._policy.get_distribution).parameters if self._has_distribution else {}
        if "lstm_states" in takes:
            raise InputError("sb3_pilot keeps no recurrent state: give that model a reset and an act of your own")
        self._takes_masks = "action_masks" in takes
        self._policy.set_training_mode(False)

    def run(self, observations: Floats, masks: NDArray[np.bool_], states: Floats) -> tuple[Floats, Floats, Floats]:
        seen = self._observe(observations)
        seen = self._normalizer.normalize_obs(seen) if self._normalizer else seen
        if self._has_distribution:
            tensors = self._policy.obs_to_tensor(seen)[0]
            categorical = self._policy.get_distribution(tensors, *[masks] * self._takes_masks).distribution
            logits = categorical.logits.detach().cpu().numpy()
            best = logits.argmax(axis=1)
        else:
            best = self._policy.predict(seen, deterministic=True)[0]
        if self._is_deterministic or not self._has_distribution:
            logits = np.where(np.arange(masks.shape[1]) == best[:, None], 0, _NEVER)
        return np.ascontiguousarray(logits, np.float32), np.zeros(len(masks), np.float32), states
