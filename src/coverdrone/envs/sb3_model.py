"""A trained Stable-Baselines3 model as a pilot."""

from collections.abc import Callable, Sequence
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.envs.games import Game, game_named, set_up
from coverdrone.envs.sb3_policy import AsPolicyFile, Sb3Policy
from coverdrone.envs.sb3_wrappers import (
    layer_names,
    require_no_normalizer,
    require_plain_observations,
    require_same_wrappers,
)
from coverdrone.envs.spaces import Actions, Observer
from coverdrone.onboard.rules import AnySettings, is_continuous, parse_settings
from coverdrone.pilots.policy import PolicyPilot, TrainedPilot

_TOLD_BY_SPACES = ("Lab", "LabGrid", "Flight")  # Field-v0 has the spaces and the pilots of Flight-v0


def sb3_pilot(
    model: Any,
    id: str | None = None,
    *,
    wrap: Callable[[Any], Any] | None = None,
    deterministic: bool = False,
    normalizer: Any = None,
    ignore_wrappers: Sequence[type] = (),
    **options: Any,
) -> TrainedPilot:
    """Fly a model in what it was trained in: its own environment if it still has one, or else `id` and `options`.

    `id` may be left out where the model's spaces tell. `wrap` is the function that put the model's wrappers round an
    environment, or round a `VecEnv`. `normalizer` is the `VecNormalize` that it was trained behind. Any other wrapper
    that may change observations or actions is refused, unless it is among `ignore_wrappers`.
    """
    if not hasattr(model, "policy"):
        raise InputError(f"sb3_pilot takes a loaded Stable-Baselines3 model, not a {type(model).__name__}")
    env = model.get_env()
    normalizer = normalizer or model.get_vec_normalize_env()
    games = _games(env, id, options)
    if wrap is not None:
        return _wrapped_pilot(model, games, wrap, deterministic, normalizer, ignore_wrappers)
    require_same_wrappers(env, [], ignore_wrappers)
    game = _only([game for game in games if _fits(model, *_spaces(game))])
    settings = _settings(game)
    if not (normalizer and normalizer.norm_obs):
        require_plain_observations(model, settings)
    if game.extras or is_continuous(settings):
        return _wrapped_pilot(model, [game], _unwrapped, deterministic, normalizer, ignore_wrappers)
    return PolicyPilot(type(model).__name__, AsPolicyFile(Sb3Policy(model, deterministic, normalizer), settings))


def _unwrapped(env: Any) -> Any:
    return env


def _wrapped_pilot(
    model: Any, games: list[Game], wrap: Any, deterministic: bool, normalizer: Any, ignored: Sequence[type]
) -> TrainedPilot:
    require_extra("sb3", "sb3_pilot")
    from coverdrone.envs.sb3_wrapped import Stack, WrappedPilot

    fitting = []
    errors = []
    for stack in (Stack(game, wrap, normalizer) for game in games):
        try:
            fitting += [stack] * _fits(model, stack.example.observation_space, stack.example.action_space)
        except InputError as error:  # which a wrapper that is meant for another of the games may well raise
            errors.append(error)
    if errors and not fitting:
        raise errors[0]
    stack = _only(fitting)
    layers = list(layer_names(stack.example))
    require_same_wrappers(model.get_env(), layers, ignored)
    if "VecNormalize" in layers:
        normalizer = None
    elif not normalizer and wrap is not _unwrapped:
        require_no_normalizer(model)
    policy = Sb3Policy(model, deterministic, normalizer)
    return WrappedPilot(type(model).__name__, _settings(stack.game), stack, policy)


def _games(env: Any, id: str | None, options: dict[str, Any]) -> list[Game]:
    """Those that the model may have trained in."""
    if id:
        return [set_up(game_named(id), **options)]
    if options:
        raise InputError("sb3_pilot needs the id of the environment that those options are for")
    if env is not None and env.has_attr("arena"):
        return [env.get_attr("arena", 0)[0].game]
    return [set_up(name) for name in _TOLD_BY_SPACES]


def _spaces(game: Game) -> tuple[Any, Any]:
    return Observer(game.config, game.extras).space, Actions(game.config).new_space()


def _fits(model: Any, observation_space: Any, action_space: Any) -> bool:
    return bool(model.observation_space == observation_space and model.action_space == action_space)


def _only(fitting: list[Any]) -> Any:
    if len(fitting) != 1:
        cause = "fit several environments" if fitting else "are not that environment's"
        raise InputError(
            f"the model's spaces {cause}: pass the id and the options that it trained with, and its wrappers as wrap="
        )
    return fitting[0]


def _settings(game: Game) -> AnySettings:
    """A model chooses for itself, so it gets none of the search that a recipe may name for our own policies."""
    return parse_settings(game.config.rules, game.config.model_dump(exclude={"lookahead"}), "sb3_pilot")
