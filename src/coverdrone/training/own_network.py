"""A user's torch module, in the shape that the trainer and the policy file expect."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from coverdrone.onboard.lab.observation import GRID_BLOCKS, GRID_SIDE
from coverdrone.onboard.rules import channel_blocks, shape_of
from coverdrone.parts.definition import Definition, catching_endless_loops
from coverdrone.training.config import Config
from coverdrone.training.kernels.heads import VALUE, Sweeps, masked

Think = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

_TRIAL_ROWS = 3


class OwnNetwork(nn.Module):
    """It has no memory. The module is given the blocks by name, and the mask is applied to what it returns."""

    state_size = 1
    memory = None
    scored_sweeps = Sweeps()

    def __init__(self, config: Config, definition: Definition) -> None:
        super().__init__()
        self.definition = definition
        self.blocks = channel_blocks(config)
        own = {part.name: part.shape for part in config.own("observation")}
        known = dict.fromkeys(GRID_BLOCKS, (1, GRID_SIDE, GRID_SIDE)) | own
        self.shapes = {name: known.get(name, (block.stop - block.start,)) for name, block in self.blocks.items()}
        inputs, self.choices = shape_of(config)
        with catching_endless_loops([definition]):
            self.own = definition.call(definition.code, dict(self.shapes), self.choices)
            self._try_out(torch.rand(_TRIAL_ROWS, inputs, generator=torch.Generator().manual_seed(0)))

    def forward(self, observations: Tensor, mask: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        heads = self.replay(observations, state, state)
        return masked(heads[:, :VALUE], mask), heads[:, VALUE], state.clone()

    def with_weights_fixed(self) -> Think:
        return lambda observations, state: (self.replay(observations, state, state), state)

    def replay(self, observations: Tensor, state: Tensor, carries: Tensor) -> Tensor:
        logits, values = self._outputs(observations)
        return torch.cat([logits.float(), values.float().reshape(-1, 1)], dim=1)

    def _outputs(self, observations: Tensor) -> Any:
        # Copies, so that a module which works in place cannot spoil the rollout.
        blocks = {name: observations[:, at].clone().unflatten(1, self.shapes[name]) for name, at in self.blocks.items()}
        return self.definition.call(self.own, blocks)

    def _try_out(self, observations: Tensor) -> None:
        """Refuse what would train wrongly, or would not be the same in its policy file."""
        mistake = self.definition.mistake
        if not isinstance(self.own, nn.Module) or not list(self.own.parameters()):
            raise mistake("it must be a torch.nn.Module with weights to learn")
        outputs = self._outputs(observations)
        if not (isinstance(outputs, tuple | list) and len(outputs) == 2 and all(map(torch.is_tensor, outputs))):
            raise mistake("forward must return two tensors, the logits and the values")
        logits, values = outputs
        if logits.shape != (_TRIAL_ROWS, self.choices) or values.shape not in ((_TRIAL_ROWS,), (_TRIAL_ROWS, 1)):
            shapes = f"{tuple(logits.shape)} and {tuple(values.shape)}"
            raise mistake(f"returned the shapes {shapes}, not {(_TRIAL_ROWS, self.choices)} and {(_TRIAL_ROWS,)}")
        if not (logits.isfinite().all() and values.isfinite().all()):
            raise mistake("returned nan or inf")
        if not torch.allclose(self._outputs(observations[:-1])[0], logits[:-1], atol=1e-4):
            raise mistake("a drone's logits must depend on its own blocks alone, so no dropout or batch normalisation")
        self.definition.call((logits.sum() + values.sum()).backward)
        for name, weights in self.own.named_parameters():
            if weights.grad is None:
                raise mistake(f"{name} gets no gradient: use it, remove it or make it a buffer")
        self.zero_grad()
