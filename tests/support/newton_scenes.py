"""Small Newton models. They share their kinds of shape, so that few kernels are compiled."""

import itertools

import newton
import numpy as np
import warp as wp

import simhealth

DT_S = 0.002
TILT = wp.quat_from_axis_angle(wp.normalize(wp.vec3(1.0, 2.0, 0.0)), 0.4)
CORNERS = np.array(list(itertools.product((-0.05, 0.05), (-0.04, 0.04), (-0.03, 0.03))))
FACES = [0, 1, 3, 0, 3, 2, 4, 6, 7, 4, 7, 5, 0, 4, 5, 0, 5, 1, 2, 3, 7, 2, 7, 6, 0, 2, 6, 0, 6, 4]
FACES += [1, 5, 7, 1, 7, 3]


def rotation(q):
    return np.array(wp.quat_to_matrix(wp.quat(*q))).reshape(3, 3)


# How to add each shape, and how far it reaches below its centre, given the world's z in its frame.
SHAPES = {
    "sphere": (lambda b, i, **k: b.add_shape_sphere(i, radius=0.05, **k), lambda up: 0.05),
    "capsule": (
        lambda b, i, **k: b.add_shape_capsule(i, radius=0.02, half_height=0.04, **k),
        lambda up: 0.02 + 0.04 * abs(up[2]),
    ),
    "box": (
        lambda b, i, **k: b.add_shape_box(i, hx=0.05, hy=0.04, hz=0.03, **k),
        lambda up: (CORNERS @ up).max(),
    ),
    "hull": (
        lambda b, i, **k: b.add_shape_convex_hull(i, mesh=newton.Mesh(CORNERS, FACES), **k),
        lambda up: (CORNERS @ up).max(),
    ),
    "cone": (
        lambda b, i, **k: b.add_shape_cone(i, radius=0.03, half_height=0.05, **k),
        lambda up: 0.05 * up[2] + 0.03 * np.hypot(*up[:2]),
    ),
}


def one_body(shape="sphere", height_m=0.05, margin_m=0.0, **shape_options):
    builder = newton.ModelBuilder()
    body = builder.add_body(xform=wp.transform((0, 0, height_m), wp.quat_identity()), label="part")
    config = builder.ShapeConfig(margin=margin_m)
    SHAPES[shape][0](builder, body, label=shape, cfg=config, **shape_options)
    return builder


class Scene:
    def __init__(self, worlds, ground=True, pool=None, **room):
        builder = newton.ModelBuilder()
        for world, copies in itertools.groupby(worlds):
            builder.replicate(world, len(list(copies)))
        if ground:
            builder.add_ground_plane(label="ground")
        self.model = builder.finalize()
        self.state, self.next = self.model.state(), self.model.state()
        self.pipeline = newton.CollisionPipeline(self.model, rigid_contact_max=pool, **room)
        self.contacts = self.pipeline.contacts()

    def watch(self, **options):
        options = {"server": None, "pipeline": self.pipeline, **options}
        self.w = simhealth.newton.watch(self.model, dt_s=DT_S, **options)
        return self.w

    def observe(self):
        self.pipeline.collide(self.state, self.contacts)
        return self.w.observe(self.state, self.contacts).tolist()

    def edit(self, array, index, value):
        values = array.numpy().copy()
        values[index] = value
        array.assign(values)

    def step(self, solver):
        solver.step(self.state, self.next, self.model.control(), self.contacts, DT_S)
        self.state, self.next = self.next, self.state


def on_terrain(relief_m, depth_m=0.0015, closed=False):
    """A ball in the flat middle of a mesh whose two ends rise by `relief_m`."""
    builder = one_body(height_m=0.05 - depth_m)
    if closed:
        mesh = newton.Mesh(CORNERS * [20, 30, relief_m / 0.06] - [0, 0, relief_m / 2], FACES)
    else:
        vertices = [(x, y, relief_m * (abs(x) > 1)) for x in (-3, -1, 0.9, 3) for y in (-1, 2)]
        faces = [i + corner for i in (0, 2, 4) for corner in (0, 2, 3, 0, 3, 1)]
        mesh = newton.Mesh(vertices, faces, compute_inertia=False)
    builder.add_shape_mesh(-1, mesh=mesh, label="terrain")
    return builder
