"""PufferLib's trainer, as a second peer for training speed. It is no part of `dev`, and is timed only if installed.

This is written for `pufferlib-core` 3.0.23. Its wheel needs a CUDA build of torch 2.9: for any other, compile the
`extensions/pufferlib.cpp` that it ships in place of its `_C`.
"""

import gymnasium as gym
import numpy as np
import pufferlib
import torch
from pufferlib.pufferl import PuffeRL

from coverdrone.training.network import Network
from coverdrone.training.recipes import resolve

_TYPICAL_HIGH_REWARD = 50  # it clips rewards to ±1, and scales none
_NEVER = 10**12


class OurEnv(pufferlib.PufferEnv):
    def __init__(self, recipe, drones):
        self.env = gym.make_vec("coverdrone:Lab-v0", drones, recipe=recipe)
        self.single_observation_space = self.env.single_observation_space
        self.single_action_space = self.env.single_action_space
        self.num_agents = drones
        super().__init__()

    def reset(self, seed=None):
        self.observations, _ = self.env.reset(seed=seed)
        return self.observations, []

    def step(self, actions):
        self.observations, rewards, terminated, self.truncations, _ = self.env.step(actions)
        self.rewards = rewards.astype(np.float32) / _TYPICAL_HIGH_REWARD
        self.terminals = terminated | self.truncations
        return self.observations, self.rewards, self.terminals, self.truncations, []


class OurNetworkPolicy(Network):
    """This trainer has no masks, so it is spared those."""

    def forward(self, observations, state):
        return super().forward(observations, torch.tensor(True), torch.zeros(0))[:2]

    forward_eval = forward


class QuietTrainer(PuffeRL):
    """It is spared its dashboard too, as ours is timed without its progress bar."""

    def print_dashboard(self, clear=False):
        self.utilization.stop()


def learning_work(recipe, updates):
    """One of our recipes, on our simulator, with the same network, batch and epochs, in single precision."""
    config = resolve(recipe)
    ppo = config.ppo
    ours = {
        "bptt_horizon": ppo.rollout_steps,
        "minibatch_size": ppo.minibatch,
        "max_minibatch_size": ppo.minibatch,
        "update_epochs": ppo.epochs,
        "learning_rate": ppo.learning_rate,
        "gamma": ppo.gamma,
        "gae_lambda": ppo.gae_lambda,
        "clip_coef": ppo.clip,
        "vf_coef": ppo.value_weight,
        "ent_coef": ppo.entropy,
        "max_grad_norm": ppo.max_gradient,
    }
    adam = {"optimizer": "adam", "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_eps": 1e-5}
    plain_ppo = {"prio_alpha": 0, "prio_beta0": 1, "vtrace_rho_clip": 1, "vtrace_c_clip": 1, "vf_clip_coef": _NEVER}
    off = dict.fromkeys(["torch_deterministic", "cpu_offload", "use_rnn", "compile", "anneal_lr"], False)
    run = {"seed": 0, "device": "cpu", "precision": "float32", "batch_size": "auto"}
    run |= {"total_timesteps": _NEVER, "checkpoint_interval": _NEVER}
    trainer = QuietTrainer(ours | adam | plain_ppo | off | run, OurEnv(recipe, ppo.drones), OurNetworkPolicy(config))

    def work():
        before = trainer.global_step
        for _ in range(updates):
            trainer.evaluate()
            trainer.train()
        return trainer.global_step - before

    return work
