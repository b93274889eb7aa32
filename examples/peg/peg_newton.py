"""The peg's worlds on Newton, with its own collisions and its MuJoCo solver.

The bore is the staves on a CPU, and an SDF where there is CUDA. The SDF has never been run.
"""

import math
from pathlib import Path
from typing import Any

import mujoco
import newton
import numpy as np
import warp as wp

import simhealth.newton

wp.config.log_level = wp.LOG_WARNING

XML = Path(__file__).parent / "peg.xml"
CONTACTS, CONSTRAINTS = 192, 576  # for each world; the first impact needs about 130 contacts
GAP_M = 1e-5  # Newton's default would make a contact of every stave.
SIDES = 360
VOXEL_M = 5e-5


def revolve(profile: list[tuple[float, float]]) -> newton.Mesh:
    """The solid that an anticlockwise outline of (radius, z) sweeps about z."""
    angles = np.linspace(0, math.tau, SIDES, endpoint=False)
    vertices = [(r * math.cos(a), r * math.sin(a), z) for r, z in profile for a in angles]
    faces = []
    for ring, (radius, _) in enumerate(profile):
        following = (ring + 1) % len(profile)
        for side in range(SIDES):
            a, b = (ring * SIDES + each % SIDES for each in (side, side + 1))
            d, c = (following * SIDES + each % SIDES for each in (side, side + 1))
            faces += [a, b, c] if radius else []
            faces += [a, c, d] if profile[following][0] else []
    return newton.Mesh(vertices, faces)


def use_meshes(builder: newton.ModelBuilder) -> None:
    """Makes the first stave the whole bore. Newton uses SDFs between meshes, so the peg is one."""
    walls = [i for i, label in enumerate(builder.shape_label) if "/wall" in label]
    peg = builder.shape_label.index("peg/worldbody/peg/peg")
    outlines = {
        walls[0]: [(0.0061, 0.0), (0.0101, 0.0), (0.0101, 0.02), (0.0061, 0.02)],
        peg: [(0.0, -0.02), (0.006, -0.02), (0.006, 0.02), (0.0, 0.02)],
    }
    for shape, outline in outlines.items():
        mesh = revolve(outline)
        if wp.get_device().is_cuda:
            mesh.build_sdf(target_voxel_size=VOXEL_M, narrow_band_range=(-5e-4, 5e-4), margin=5e-4)
        builder.shape_type[shape] = newton.GeoType.MESH
        builder.shape_source[shape] = mesh
        builder.shape_scale[shape] = (1.0, 1.0, 1.0)
        builder.shape_transform[shape] = wp.transform_identity()
    for shape in walls[1:]:
        builder.shape_flags[shape] &= ~int(newton.ShapeFlags.COLLIDE_SHAPES)


def build_world(host_model: mujoco.MjModel, meshes: bool) -> newton.ModelBuilder:
    """peg.xml with the host model's softness. Newton cannot read <replicate>, so MuJoCo does."""
    spec = mujoco.MjSpec.from_file(str(XML))
    for geom in spec.geoms:
        geom.solref, geom.solimp = host_model.geom_solref[0], host_model.geom_solimp[0]
    for unread in (*spec.keys, *spec.actuators):
        spec.delete(unread)
    builder = newton.ModelBuilder()
    newton.solvers.SolverMuJoCo.register_custom_attributes(builder)
    builder.add_mjcf(spec.to_xml())
    builder.shape_gap = [GAP_M] * builder.shape_count
    if meshes:
        use_meshes(builder)
    return builder


@wp.kernel  # type: ignore[untyped-decorator]
def push_top(
    poses: wp.array(dtype=wp.transform),  # type: ignore[valid-type]
    top: wp.vec3,
    force: wp.vec3,
    wrenches: wp.array(dtype=wp.spatial_vector),  # type: ignore[valid-type]
) -> None:
    peg = wp.tid()
    wrenches[peg] = wp.spatial_vector(force, wp.cross(wp.transform_vector(poses[peg], top), force))


class Worlds:
    def __init__(
        self, host_model: mujoco.MjModel, starts: list[mujoco.MjData], meshes: bool | None = None
    ) -> None:
        builder = newton.ModelBuilder()
        meshes = wp.get_device().is_cuda if meshes is None else meshes
        builder.replicate(build_world(host_model, meshes), len(starts))
        self.model = model = builder.finalize()
        self._dt_s = host_model.opt.timestep
        self._push = wp.vec3(*host_model.site("top").pos), wp.vec3(*starts[0].ctrl, 0)
        self._pipeline = newton.CollisionPipeline(model, rigid_contact_max=CONTACTS * len(starts))
        self._contacts = self._pipeline.contacts()
        self._solver = newton.solvers.SolverMuJoCo(
            model, use_mujoco_contacts=False, nconmax=CONTACTS, njmax=CONSTRAINTS
        )
        self._control = model.control()
        self.judged, self._state = model.state(), model.state()
        # Newton puts a quaternion's w last.
        poses = np.array([start.qpos[[0, 1, 2, 4, 5, 6, 3]] for start in starts], np.float32)
        self._state.joint_q.assign(poses.ravel())
        newton.eval_fk(model, self._state.joint_q, self._state.joint_qd, self._state)
        with wp.ScopedCapture() as capture:
            self._advance()
        self._step = capture.graph

    def _advance(self) -> None:
        """Leaves the step's start, which its contacts belong to, in `judged`."""
        start = self.judged
        start.assign(self._state)
        wp.launch(push_top, start.body_count, [start.body_q, *self._push, start.body_f])
        self._pipeline.collide(start, self._contacts)
        self._solver.step(start, self._state, self._control, self._contacts, self._dt_s)

    def watch(self, **options: Any) -> simhealth.newton.Watch:
        return simhealth.newton.watch(
            self.model, dt_s=self._dt_s, pipeline=self._pipeline, **options
        )

    def step(self, steps: int, watch: simhealth.newton.Watch | None = None) -> None:
        for _ in range(steps):
            wp.capture_launch(self._step)
            if watch:
                watch.observe(self.judged, self._contacts)
