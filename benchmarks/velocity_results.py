"""The table of continuous actions in docs/gymnasium.md: python -m benchmarks.velocity_results FOLDER

Trained policies are kept in the folder, so it can be stopped and run again.
"""

import argparse
from pathlib import Path

from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import VecNormalize

import coverdrone
from coverdrone.envs import sb3_vec_env

ID = "coverdrone:Field-v0"
SAC_STEPS = 200_000


def ours(folder, control, is_trained):
    out = folder / f"ppo-{control}-{'trained' if is_trained else 'untrained'}"
    steps = None if is_trained else 0
    return coverdrone.train("velocity", rules="field", out=out, steps=steps, settings={"control": control}, resume=True)


def sac(folder, control, is_trained):
    """In the game of the `velocity` recipe, with about the same network and discount."""
    game = {"recipe": "velocity", "control": control}
    path = folder / f"sac-{control}-{'trained' if is_trained else 'untrained'}.zip"
    if not path.exists():
        env = VecNormalize(sb3_vec_env(ID, num_envs=32, seed=0, **game), norm_obs=False, gamma=0.9)
        tuning = {"learning_rate": 1e-3, "gamma": 0.9, "ent_coef": "auto_0.05", "buffer_size": SAC_STEPS}
        model = SAC("MlpPolicy", env, policy_kwargs={"net_arch": [128, 128]}, seed=0, **tuning)
        (model.learn(SAC_STEPS) if is_trained else model).save(path)
    return coverdrone.sb3_pilot(SAC.load(path), ID, **game)


def print_row(name, pilot, maps, episodes):
    (score,) = coverdrone.evaluate(pilot, rules="field", maps=maps, episodes=episodes)
    cells = [f"{100 * share:.0f}" for share in score["coverage"].values()]
    cells += [f"{score['crashes']} of {score['flights']}", f"{score['finished']:.0%}"]
    print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--maps", default="homes")
    parser.add_argument("--episodes", type=int, default=4)
    arguments = parser.parse_args()
    trial = arguments.maps, arguments.episodes
    print("| pilot | % at 1 ideal time | 1.5 | 4 | crashes | finish |\n|---|--:|--:|--:|--:|--:|")
    print_row("`frontier`", "frontier", *trial)
    for control, words in ("velocity", "shielded"), ("bare-velocity", "bare"):
        for name, learn in ("our PPO", ours), ("SAC", sac):
            print_row(f"{name}, {words}", learn(arguments.folder, control, True), *trial)
            print_row("the same, untrained", learn(arguments.folder, control, False), *trial)
