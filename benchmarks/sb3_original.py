"""The `original` recipe on Stable-Baselines3: the fixed baseline for training speed."""

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

from benchmarks.plain_env import PlainLabEnv


class GridAndNumbers(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, features_dim=128)
        convolutions = nn.Conv2d(1, 16, 8, stride=4), nn.ReLU(), nn.Conv2d(16, 32, 4, stride=2), nn.ReLU()
        self.grid = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(32 * 6 * 6, 64), nn.ReLU())
        self.numbers = nn.Sequential(nn.Linear(8, 64), nn.ReLU())

    def forward(self, observations):
        numbers = torch.cat([observations["distances"], observations["servo_angle"]], dim=1)
        return torch.cat([self.grid(observations["visited"]), self.numbers(numbers)], dim=1)


def build_model(plans):
    envs = VecNormalize(DummyVecEnv([lambda: PlainLabEnv(plans)] * 16), norm_obs=False)
    network = {"features_extractor_class": GridAndNumbers, "net_arch": {"pi": [64, 64], "vf": [64, 64]}}
    settings = {"n_steps": 512, "batch_size": 256, "n_epochs": 4, "learning_rate": 3e-4, "ent_coef": 0.01}
    return PPO("MultiInputPolicy", envs, policy_kwargs=network, seed=0, device="cpu", **settings)
