"""PyBullet lets a fast ball through a thin wall with no contact. Shapes and poses show it."""

import pybullet

import simhealth

DT_S = 1 / 240
FLOOR_M, WALL_M, BALL_M = [5, 5, 0.1], [0.005, 1, 1], 0.01

pybullet.connect(pybullet.DIRECT)
pybullet.setGravity(0, 0, -9.8)
# PyBullet numbers its bodies from 0, so they are the parts in this order.
parts: list[simhealth.Part] = [
    {"name": "floor", "kind": "static", "shape": {"type": "box", "half_widths_m": FLOOR_M}},
    {"name": "wall", "kind": "static", "shape": {"type": "box", "half_widths_m": WALL_M}},
    {"name": "ball", "shape": {"type": "sphere", "radius_m": BALL_M}},
]
for half_widths_m, place in (FLOOR_M, [0, 0, -0.1]), (WALL_M, [0.5, 0, 1]):
    box = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=half_widths_m)
    pybullet.createMultiBody(0, box, basePosition=place)
sphere = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=BALL_M)
ball = pybullet.createMultiBody(0.1, sphere, basePosition=[0, 0, 1])
pybullet.resetBaseVelocity(ball, [35, 0, 0])

with simhealth.Run(parts, dt_s=DT_S, engine="pybullet", name="ball") as run:
    for step in range(20):
        # A step's contacts are those of the poses that it starts from.
        poses = [pybullet.getBasePositionAndOrientation(body) for body in range(len(parts))]
        pybullet.stepSimulation()
        contacts = pybullet.getContactPoints()
        run.frame(
            step * DT_S,
            a=[contact[1] for contact in contacts],
            b=[contact[2] for contact in contacts],
            dist_m=[contact[8] for contact in contacts],
            positions_m=[position for position, _ in poses],
            quats_xyzw=[quat for _, quat in poses],
        )
    world = run.health()
print(world["status"], *world["seen_flags"], "-", world["problem"])
