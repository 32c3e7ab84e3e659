"""Stable-Baselines3's PPO, as the peer for training speed."""

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

from benchmarks.plain_env import PlainLabEnv
from coverdrone.core.device import CPU
from coverdrone.envs import sb3_vec_env
from coverdrone.training.network import Network
from coverdrone.training.ppo import is_quick_in_bfloat16
from coverdrone.training.recipes import resolve


class GridAndNumbers(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, features_dim=128)
        convolutions = nn.Conv2d(1, 16, 8, stride=4), nn.ReLU(), nn.Conv2d(16, 32, 4, stride=2), nn.ReLU()
        self.grid = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(32 * 6 * 6, 64), nn.ReLU())
        self.numbers = nn.Sequential(nn.Linear(8, 64), nn.ReLU())

    def forward(self, observations):
        numbers = torch.cat([observations["distances"], observations["servo_angle"]], dim=1)
        return torch.cat([self.grid(observations["visited"]), self.numbers(numbers)], dim=1)


def original_on_sb3(plans):
    """The `original` recipe, on the plain environment."""
    envs = VecNormalize(DummyVecEnv([lambda: PlainLabEnv(plans)] * 16), norm_obs=False)
    network = {"features_extractor_class": GridAndNumbers, "net_arch": {"pi": [64, 64], "vf": [64, 64]}}
    settings = {"n_steps": 512, "batch_size": 256, "n_epochs": 4, "learning_rate": 3e-4, "ent_coef": 0.01}
    return PPO("MultiInputPolicy", envs, policy_kwargs=network, seed=0, device="cpu", **settings)


class OurNetworkPolicy(ActorCriticPolicy):
    """Our own network. This PPO has no masks, so it is spared those."""

    def __init__(self, *arguments, config, halved, **options):
        super().__init__(*arguments, net_arch=[], **options)
        self.network, self.halved = Network(config), halved
        self.optimizer = torch.optim.Adam(self.network.parameters(), config.ppo.learning_rate, eps=1e-5, fused=True)

    def _think(self, observations):
        with torch.autocast("cpu", torch.bfloat16, enabled=self.halved):
            logits, values, _ = self.network(observations, torch.tensor(True), torch.zeros(0))
        return self.action_dist.proba_distribution(logits), values[:, None]

    def forward(self, observations, deterministic=False):
        distribution, values = self._think(observations)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, observations, actions):
        distribution, values = self._think(observations)
        return values, distribution.log_prob(actions), distribution.entropy()

    def predict_values(self, observations):
        return self._think(observations)[1]


def recipe_on_sb3(recipe, halved=True, **options):
    """One of our recipes, on our simulator, with the same network, batch and epochs."""
    config = resolve(recipe)
    ppo, game = config.ppo, "Flight" if config.rules == "flight" else "Lab"
    env = VecNormalize(sb3_vec_env(f"coverdrone:{game}-v0", ppo.drones, recipe=recipe, **options), norm_obs=False)
    return PPO(
        OurNetworkPolicy,
        env,
        policy_kwargs={"config": config, "halved": halved and is_quick_in_bfloat16(CPU)},
        n_steps=ppo.rollout_steps,
        batch_size=ppo.minibatch,
        n_epochs=ppo.epochs,
        learning_rate=ppo.learning_rate,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        ent_coef=ppo.entropy,
        seed=0,
        device="cpu",
    )


def learning_work(model, updates):
    """Work that goes on with its episodes from call to call, as our trainer does."""
    steps = updates * model.n_steps * model.n_envs
    return lambda: model.learn(steps, reset_num_timesteps=False) and steps
