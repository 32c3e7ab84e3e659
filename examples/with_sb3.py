"""Train with Stable-Baselines3 on the batched simulator, and score its model like any other pilot."""

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import coverdrone
from coverdrone.envs import sb3_vec_env

env = VecNormalize(sb3_vec_env("coverdrone:Lab-v0", num_envs=128), norm_obs=False)
model = PPO("MlpPolicy", env, n_steps=32, batch_size=1024, n_epochs=3, learning_rate=3e-3, gamma=0.95, seed=0)
model.learn(150_000)

for score in coverdrone.evaluate(coverdrone.sb3_pilot(model), "random", episodes=2, budget=1000):
    print(f"{score['pilot']}: {score['coverage']['1000']:.0%} in 1,000 ticks")
