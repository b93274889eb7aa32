"""The peg's worlds on MuJoCo Warp."""

from typing import Any

import mujoco
import mujoco_warp
import numpy as np
import warp as wp

import simhealth.warp

wp.config.log_level = wp.LOG_WARNING

# For each world. A leaning peg touches a few staves, but its bounds reach them all.
CONTACTS, CONSTRAINTS = 128, 384


class Worlds:
    def __init__(self, host_model: mujoco.MjModel, starts: list[mujoco.MjData]) -> None:
        self._host_model = host_model
        self.model = mujoco_warp.put_model(host_model)
        self.data = mujoco_warp.make_data(
            host_model, nworld=len(starts), nconmax=CONTACTS, njmax=CONSTRAINTS
        )
        self.data.qpos.assign(np.array([start.qpos for start in starts], np.float32))
        self.data.ctrl.assign(np.array([start.ctrl for start in starts], np.float32))
        with wp.ScopedCapture() as capture:
            mujoco_warp.step(self.model, self.data)
        self._step = capture.graph

    def watch(self, **options: Any) -> simhealth.warp.Watch:
        return simhealth.warp.watch(self._host_model, self.model, self.data, **options)

    def step(self, steps: int, watch: simhealth.warp.Watch | None = None) -> None:
        for _ in range(steps):
            wp.capture_launch(self._step)
            if watch:
                watch.observe()
