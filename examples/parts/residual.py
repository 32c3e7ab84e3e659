"""Your own network. Try: coverdrone train quick+examples/parts/residual.py"""

import math

import torch
from torch import nn

from coverdrone.parts import network


@network
class Residual(nn.Module):
    def __init__(self, shapes, choices):
        super().__init__()
        self.first = nn.Linear(sum(map(math.prod, shapes.values())), 64)
        self.block = nn.Sequential(nn.LayerNorm(64), nn.Linear(64, 64), nn.GELU())
        self.logits = nn.Linear(64, choices)
        self.value = nn.Linear(64, 1)

    def forward(self, blocks):
        hidden = self.first(torch.cat([block.flatten(1) for block in blocks.values()], dim=1))
        hidden = hidden + self.block(hidden)
        return self.logits(hidden), self.value(hidden)
