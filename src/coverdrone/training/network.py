"""The network: (observations, mask, state) → (logits, value, state).

Training stops short at its heads, and leaves the rest to `kernels`.
"""

from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from coverdrone.onboard.lab.observation import GRID_BLOCKS, GRID_SIDE
from coverdrone.onboard.rules import channel_blocks, fan_of, shape_of
from coverdrone.parts.files import definition_of
from coverdrone.training.config import Config
from coverdrone.training.kernels.heads import Sweeps, masked, scored
from coverdrone.training.own_network import OwnNetwork, Think

_GRID_UNITS = 64


class GridBranch(nn.Module):
    """16 filters of 8×8 with stride 4, 32 of 4×4 with stride 2, then 64 units."""

    def __init__(self) -> None:
        super().__init__()
        # Taking four columns as four channels is the same 8×8 filter, in a layout that runs twice as fast.
        self.first = nn.Conv2d(4, 16, (8, 2), stride=(4, 1))
        self.second = nn.Conv2d(16, 32, 4, stride=2)
        self.units = nn.Linear(32 * 6 * 6, _GRID_UNITS)

    def forward(self, grids: Tensor) -> Tensor:
        images = grids.contiguous().view(-1, GRID_SIDE, GRID_SIDE // 4, 4).permute(0, 3, 1, 2)
        filtered = self.second(self.first(images).relu_()).relu_()
        return functional.relu(self.units(filtered.permute(0, 2, 3, 1).flatten(1)))


class Network(nn.Module):
    """An actor and a critic, initialised orthogonally with a nearly uniform policy, as is usual for PPO."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        settings = config.network
        inputs, outputs = shape_of(config)
        self.grid_blocks = [block for name, block in channel_blocks(config).items() if name in GRID_BLOCKS]
        self.number_count = inputs - len(self.grid_blocks) * GRID_SIDE**2
        self.grids = nn.ModuleList(GridBranch() for _ in self.grid_blocks)
        self.numbers = nn.Linear(self.number_count, settings.input_units) if self.number_count else None
        width = len(self.grids) * _GRID_UNITS + settings.input_units * bool(self.numbers)
        self.state_size = settings.recurrent_units or 1
        self.memory = nn.GRUCell(width, settings.recurrent_units) if settings.recurrent_units else None
        widths = [width + settings.recurrent_units, *settings.hidden_units]
        self.actor = _layers(widths, settings.activation)
        self.critic = None if settings.shared else _layers(widths, settings.activation)
        self.logits, self.value = nn.Linear(widths[-1], outputs), nn.Linear(widths[-1], 1)
        init_gains: dict[nn.Module, float] = {self.logits: 0.01, self.value: 1.0}
        self.sweeps, self.scored_sweeps = None, Sweeps()
        if settings.scores_sweeps:
            fan = fan_of(config)
            self.scored_sweeps = Sweeps(fan.first_choice, fan.directions, fan.block.start, fan.features)
            self.sweeps = nn.ModuleDict({"weights": nn.Linear(widths[-1], fan.features)})
            init_gains[self.sweeps["weights"]] = 0.01
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                nn.init.orthogonal_(layer.weight, init_gains.get(layer, 2**0.5))
                nn.init.zeros_(layer.bias)
        if self.sweeps is not None and settings.first_weights:
            self.sweeps["weights"].bias.data = torch.tensor(settings.first_weights)

    def forward(self, observations: Tensor, mask: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        heads, state = self.with_weights_fixed()(observations, state)
        logits, weights, value = heads.split([self.logits.out_features, self.scored_sweeps.features, 1], dim=1)
        if self.sweeps is not None:
            logits = self._score_sweeps(logits, weights, observations)
        return masked(logits, mask), value.squeeze(1), state.clone()  # an output of its own, even if unused

    def with_weights_fixed(self) -> Think:
        """(observations, state) → (heads, state), for as long as the weights stay as they are."""
        last_layer = self._last_layer()

        def think(observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
            encoded = self._encode(observations)
            if self.memory is not None:
                state = self.memory(encoded, state.to(encoded.dtype))
                encoded = torch.cat([encoded, state], dim=1)
            return self._heads(encoded, *last_layer), state

        return think

    def replay(self, observations: Tensor, state: Tensor, carries: Tensor) -> Tensor:
        """The heads of (steps × sequences) rows. `carries` is 0 where that step reset the drone."""
        encoded = self._encode(observations)
        if self.memory is not None:
            states = []
            for step, carry in zip(encoded.split(len(state)), carries.split(len(state)), strict=True):
                states.append(self.memory(step, state.to(step.dtype)))
                state = states[-1] * carry[:, None]
            encoded = torch.cat([encoded, torch.cat(states)], dim=1)
        return self._heads(encoded, *self._last_layer())

    def _encode(self, observations: Tensor) -> Tensor:
        parts = [branch(observations[:, block]) for branch, block in zip(self.grids, self.grid_blocks, strict=True)]
        if self.numbers is not None:
            parts.append(self.numbers(observations[:, : self.number_count]).relu_())
        return torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]

    def _last_layer(self) -> tuple[Tensor, Tensor]:
        """One weight and bias for all the heads that follow the actor: each alone is too narrow to be efficient."""
        sweep_weights = [cast(nn.Linear, self.sweeps["weights"])] if self.sweeps else []
        layers = [self.logits, *sweep_weights, *([] if self.critic else [self.value])]
        return torch.cat([layer.weight for layer in layers]), torch.cat([layer.bias for layer in layers])

    def _heads(self, encoded: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        heads = functional.linear(self.actor(encoded), weight, bias)
        if self.critic:
            heads = torch.cat([heads, self.value(self.critic(encoded))], dim=1)
        return heads.float()

    def _score_sweeps(self, logits: Tensor, weights: Tensor, observations: Tensor) -> Tensor:
        first_choice, directions, first_feature, count = self.scored_sweeps
        features = observations[:, first_feature : first_feature + count * directions].float()
        before, sweeps, after = logits.tensor_split([first_choice, first_choice + directions], dim=1)
        sweeps = scored(sweeps, weights.split(1, dim=1), features.split(directions, dim=1), 1)
        return torch.cat([before, sweeps, after], dim=1)


AnyNetwork = Network | OwnNetwork


def build_network(config: Config) -> AnyNetwork:
    own = config.own("network")
    return OwnNetwork(config, definition_of(own[0])) if own else Network(config)


def _layers(widths: list[int], activation: str) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.Tanh() if activation == "tanh" else nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)
