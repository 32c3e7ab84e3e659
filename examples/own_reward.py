"""Your own reward: weigh the built-in terms, or compute anything else from `info` in a wrapper."""

import gymnasium as gym

import coverdrone

# Weights are settings, for our trainer and for the environments alike.
weights = {"reward.bump": -2, "reward.outline": -0.3}
policy = coverdrone.train("default+network-only", out="runs/careful", steps=200_000, settings=weights, overwrite=True)
(score,) = coverdrone.evaluate(policy, episodes=2, budget=1000)
print(f"careful: {score['coverage']['1000']:.0%} in 1,000 ticks, with {score['bumps']['1000']:.0f} bumps")


class Milestones(gym.Wrapper):
    """One point for each whole percent of the floor, and nothing else."""

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        self.percent = int(100 * info["coverage"])
        return observation, info

    def step(self, action):
        observation, _, terminated, truncated, info = self.env.step(action)
        before, self.percent = self.percent, int(100 * info["coverage"])
        return observation, self.percent - before, terminated, truncated, info


env = Milestones(gym.make("coverdrone:Lab-v0", budget=500))
_, info = env.reset(seed=0)
env.action_space.seed(0)
total, over = 0, False
while not over:
    _, reward, terminated, truncated, info = env.step(env.action_space.sample(info["action_mask"]))
    total, over = total + reward, terminated or truncated
print(f"random: {info['coverage']:.0%} in 500 ticks, for {total} points")
