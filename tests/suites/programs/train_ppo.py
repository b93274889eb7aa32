"""Usage: train_ppo.py START_METHOD

Trains PPO briefly on two worker processes. Its last line of output is JSON: a hash of the weights,
and the return and length of each episode that ended.
"""

import hashlib
import json
import sys

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

if __name__ == "__main__":
    workers = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": sys.argv[1]}}
    envs = make_vec_env("Hopper-v5", n_envs=2, seed=0, **workers)
    agent = PPO("MlpPolicy", envs, n_steps=256, n_epochs=2, seed=0, device="cpu").learn(1024)
    weights = agent.policy.parameters_to_vector().tobytes()
    returns = sum(envs.env_method("get_episode_rewards"), [])  # noqa: RUF017
    lengths = sum(envs.env_method("get_episode_lengths"), [])  # noqa: RUF017
    envs.close()
    episodes = list(zip(map(float, returns), lengths, strict=True))
    print(json.dumps({"hash": hashlib.sha256(weights).hexdigest(), "episodes": episodes}))
