"""Tell whether a Stable-Baselines3 model saw and acted through something that its pilot would lack."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.onboard.rules import AnySettings, channel_blocks

# These change neither what a model sees nor what its actions do. The pilot applies a `VecNormalize` itself.
_OURS = {"CoverEnv", "Sb3VecEnv", "Relay"}
_SB3 = {"DummyVecEnv", "SubprocVecEnv", "Monitor", "VecMonitor", "VecCheckNan", "VecVideoRecorder", "VecNormalize"}
_GYMNASIUM = {"OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "RecordEpisodeStatistics", "NormalizeReward"}
_GYMNASIUM |= {"RecordVideo", "RenderCollection", "HumanRendering"}

_PATCH_LEVELS = np.array([-1, 0, 0.6, 0.8, 1, 1.2, 1.4], np.float32)  # a wall, a visited cell, and the open ones
_SHARES = ("tof", "luna", "servo", "length")  # the blocks that lie between −1 and 1
_COUNTS = ("sweep_new", "sweep_length", "near_new", "far_new", "length")  # and those that are never negative


def require_same_wrappers(env: Any, flown: Sequence[str], ignored: Sequence[type]) -> None:
    """`env` is what the model trained in, if it still has that, and `flown` names the layers that its pilot has."""
    if env is None:
        return
    trained = list(layer_names(env))
    known = _OURS | _SB3 | _GYMNASIUM | {kind.__name__ for kind in (*ignored, *_reward_wrappers())}
    lacked = [name for name in dict.fromkeys(trained) if name not in known and name not in flown]
    lacked += ["a second VecNormalize"] * (trained.count("VecNormalize") > 1)
    if lacked:
        raise InputError(
            f"sb3_pilot cannot reproduce {', '.join(lacked)}, which this model's environment is wrapped in. "
            "Pass what wrapped it as wrap=, or name in ignore_wrappers=[...] any that changes neither "
            "observations nor actions"
        )
    if added := [name for name in flown if name not in known and name not in trained]:
        raise InputError(f"wrap adds {', '.join(added)}, which this model's environment is not wrapped in")


def require_plain_observations(model: Any, settings: AnySettings) -> None:
    """A saved model keeps no environment, but it does keep the last observations that it trained on."""
    seen = model._last_obs
    if seen is not None and not _could_be_plain(seen, model.observation_space, settings):
        culprit = "a wrapper" if model._last_original_obs is None else "a VecNormalize or another wrapper"
        raise InputError(
            f"this model was trained on observations that {culprit} had changed, which its file does not keep: "
            "pass a VecNormalize as normalizer=, and any other as wrap="
        )


def require_no_normalizer(model: Any) -> None:
    """An on-policy model keeps a copy of some observations only if it was behind a `VecNormalize`."""
    if model._last_original_obs is not None and not hasattr(model, "replay_buffer"):
        raise InputError("this model was trained behind a VecNormalize: pass it as normalizer=, or make it in wrap")


def layer_names(env: Any) -> Iterator[str]:
    """From the outside in. Names, since the environments may be in other processes."""
    while hasattr(env, "venv"):
        yield type(env).__name__
        env = env.venv
    yield type(env).__name__
    if hasattr(env, "envs") or hasattr(env, "remotes"):
        for text in env.env_method("__str__"):  # such as <Monitor<OrderEnforcing<CoverEnv<Lab-v0>>>>
            yield from re.findall(r"<(\w+)(?=<| instance>)", text)


def _reward_wrappers(base: type[Any] = gymnasium.RewardWrapper) -> Iterator[type]:
    """Those that keep to their job."""
    for kind in base.__subclasses__():
        if kind.step is base.step and kind.reset is base.reset:
            yield kind
            yield from _reward_wrappers(kind)


def _could_be_plain(seen: Any, space: gymnasium.Space[Any], settings: AnySettings) -> bool:
    if isinstance(space, gymnasium.spaces.Dict):
        return all(space[key].contains(row) for key, rows in seen.items() for row in rows)
    for name, block in channel_blocks(settings).items():
        values = seen[:, block]
        if (name in _SHARES and np.abs(values).max() > 1) or (name in _COUNTS and values.min() < 0):
            return False
        if name == "patch" and not np.isin(values, _PATCH_LEVELS).all():
            return False
    return True
