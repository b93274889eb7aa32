"""A scene with every kind of bulk, in which a heavy rock crushes into the terrain."""

import mujoco
import numpy as np


def sphere(rings, radius_m):
    """The vertices and faces of a lumpy ball."""
    down, around = np.meshgrid(np.arange(rings), np.arange(rings), indexing="ij")
    tilt, turn = np.pi * (down + 0.5) / rings, 2 * np.pi * around / rings
    reach_m = radius_m * (1 + 0.02 * np.sin(7 * tilt) * np.cos(5 * turn))
    points = [np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)]
    a, b = (down * rings + around)[:-1], (down * rings + (around + 1) % rings)[:-1]
    faces = np.stack([a, a + rings, b, b, a + rings, b + rings], -1)
    return np.stack([reach_m * each for each in points], -1).ravel(), faces.ravel()


def bulky_model(statue_rings=40, texture_side=300, rock_rings=12, rock_name="rock", mass_kg=500):
    spec = mujoco.MjSpec.from_string(f"""
    <mujoco>
      <option timestep="0.00125" integrator="implicitfast"/>
      <default><geom solref="0.05 1"/></default>
      <asset>
        <texture name="paint" type="2d" builtin="checker" rgb1="1 0 0" rgb2="0 0 1" mark="random"
                 random="0.3" width="{texture_side}" height="{texture_side}"/>
        <material name="paint" texture="paint"/>
        <hfield name="terrain" nrow="40" ncol="40" size="4 4 0.01 0.5"/>
      </asset>
      <worldbody>
        <geom name="terrain" type="hfield" hfield="terrain" material="paint"/>
        <body name="goal" pos="1 1 1"><geom name="goal" type="box" size=".1 .1 .1"/>
          <geom type="mesh" mesh="statue" contype="0" conaffinity="0"/></body>
        <body name="{rock_name}" pos="0 0 0.25" gravcomp="-30">
          <freejoint/><geom name="rock" type="mesh" mesh="rock" mass="{mass_kg}"/>
        </body>
      </worldbody>
    </mujoco>""")
    for name, rings in (("rock", rock_rings), ("statue", statue_rings)):
        vertices, faces = sphere(rings, 0.1)
        spec.add_mesh(name=name, uservert=vertices.tolist(), userface=faces.tolist())
    return spec.compile()


def mjb(model):
    saved = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, saved)
    return saved.tobytes()


def randomise(model, random):
    """What resets commonly draw."""
    model.body_pos[1] = random.uniform(1, 2, 3)
    model.geom_friction[:, 0] = random.uniform(0.5, 1.5, model.ngeom)
    model.geom_size[1] = random.uniform(0.05, 0.1, 3)
    model.bvh_aabb[model.body_bvhadr[1], 3:] = model.geom_size[1]
    model.body_mass[2] *= random.uniform(0.999, 1.001)
    model.opt.gravity[2] = random.uniform(-11, -9)
    model.vis.map.znear = random.uniform(0.01, 0.02)
    model.stat.center[2] = random.uniform()
