"""Say how to install an optional part."""

import re
import sys
from importlib.metadata import requires
from importlib.util import find_spec

from coverdrone.core.errors import InputError

_MODULES = {
    "train": ("torch", "onnx", "onnxscript", "safetensors", "tensorboard"),
    "sb3": ("stable_baselines3", "greenlet"),
    "team": ("pettingzoo",),
    "ray": ("ray",),
    "fly": ("pymavlink", "serial"),
    "crazyflie": ("cflib",),
    "vehicle": ("pymavlink", "mujoco"),
    "drawings": ("pypdfium2", "ezdxf"),
    "cuda": ("numba_cuda",),
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require_extra(extra: str, purpose: str) -> None:
    """The command names the extra's own packages, so it works however coverdrone itself was installed."""
    if not has_extra(extra):
        lines = [line for line in requires("coverdrone") or () if re.search(f"extra == ['\"]{extra}['\"]", line)]
        packages = " ".join(f'"{line.partition(";")[0].strip()}"' for line in lines)
        raise InputError(f"{purpose} needs coverdrone[{extra}]: run {sys.executable} -m pip install {packages}")
