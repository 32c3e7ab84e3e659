"""Choose where a run trains."""

from typing import TYPE_CHECKING, Any, Literal

import numba

from coverdrone.core.device import CPU, Device
from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra

if TYPE_CHECKING:
    from torch import Tensor

DeviceName = Literal["auto", "cpu", "cuda"]


def choose_device(name: DeviceName) -> tuple[Device, str]:
    """The device, and a few words on it. `auto` is the CPU for as long as the kernels have not run on a GPU."""
    if name in ("auto", "cpu"):
        return CPU, f"the CPU, with {numba.get_num_threads()} thread(s)"
    if name != "cuda":
        raise InputError(f"unknown device {name!r}: choose auto, cpu or cuda")
    require_extra("cuda", "--device cuda")
    import torch

    if not torch.cuda.is_available():
        cause = "finds no NVIDIA GPU or driver" if torch.version.cuda else "was built without CUDA"
        raise InputError(f"--device cuda: this PyTorch {cause}")
    from coverdrone.core.cuda import Cuda

    return Cuda(), torch.cuda.get_device_name()


def as_tensor(array: Any, device: Device) -> "Tensor":
    """An array that is placed on the device, as a tensor over the same memory."""
    import torch

    return torch.as_tensor(array, device=device.name)
