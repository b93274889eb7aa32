"""Judges what mujoco.rollout returns, which says nothing of a blow-up or a crossing."""

import mujoco
import mujoco.rollout
import numpy as np

import simhealth

model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody>
  <geom name="wall" type="box" size=".005 1 1" pos=".5 0 0"/>
  <body><joint name="x" type="slide" axis="1 0 0"/><geom name="ball" size=".01" mass=".1"/></body>
</worldbody><actuator><motor joint="x"/></actuator></mujoco>""")
data = mujoco.MjData(model)

# A state is the time, qpos and qvel. The second ball is shot at the wall, and the third gets a
# force that blows the simulation up.
starts = np.array([[0, 0, 0.2], [0, 0, 30], [0, 0, 0.2]])
controls = np.zeros((3, 500, model.nu))
controls[2, 200] = 5e9
states, _ = mujoco.rollout.rollout(model, data, starts, controls)

t_s = states[..., 0]
qpos = states[..., 1 : 1 + model.nq]
qvel = states[..., 1 + model.nq : 1 + model.nq + model.nv]
for world in simhealth.judge(model, qpos, qvel, t_s=t_s, name="rollout"):
    print(world["world"], world["worst_status"], *world["seen_flags"], world["problem"] or "")
