"""Kernels that lay Newton's state out as the collector reads it: by world, and as MuJoCo would."""

# Warp reads these annotations at run time, and its types are not those of a type checker.
# mypy: disable-error-code="valid-type, no-untyped-def, untyped-decorator, no-any-return"

import warp as wp

wp.set_module_options({"enable_backward": False})


@wp.struct
class Layout:
    """See Shapes. A slot that a world leaves empty names its stand-in i as -1 - i."""

    slot_shapes: wp.array2d(dtype=int)
    slot_bodies: wp.array2d(dtype=int)
    shape_geom: wp.array(dtype=int)
    shape_world: wp.array(dtype=int)
    shape_body: wp.array(dtype=int)


@wp.struct
class Counter:
    """A buffer of Newton's has dropped something if these counts add up to more than `room`."""

    counts: wp.array(dtype=int)
    room: int


@wp.func
def _item(slot: int) -> int:
    return wp.where(slot < 0, -1 - slot, slot)


@wp.func
def _pose(body_q: wp.array(dtype=wp.transform), body: int) -> wp.transform:
    if body < 0:
        return wp.transform_identity()
    return body_q[body]


@wp.func
def _wxyz(q: wp.quat) -> wp.quat:
    return wp.quat(q[3], q[0], q[1], q[2])


@wp.kernel
def place_geoms(
    layout: Layout,
    body_q: wp.array(dtype=wp.transform),
    shape_scale: wp.array(dtype=wp.vec3),
    shape_transform: wp.array(dtype=wp.transform),
    geom_xpos: wp.array2d(dtype=wp.vec3),
    geom_xquat: wp.array2d(dtype=wp.quat),
    geom_size: wp.array2d(dtype=wp.vec3),
    geom_pos: wp.array2d(dtype=wp.vec3),
    geom_quat: wp.array2d(dtype=wp.quat),
    resized: wp.array(dtype=int),
):
    world, geom = wp.tid()
    shape = _item(layout.slot_shapes[world, geom])
    offset = shape_transform[shape]
    pose = _pose(body_q, layout.shape_body[shape]) * offset
    geom_xpos[world, geom] = pose.p
    geom_xquat[world, geom] = _wxyz(pose.q)

    size = shape_scale[shape]
    quat = _wxyz(offset.q)
    same_offset = offset.p == geom_pos[world, geom] and quat == geom_quat[world, geom]
    if not (same_offset and size == geom_size[world, geom]):
        geom_size[world, geom] = size
        geom_pos[world, geom] = offset.p
        geom_quat[world, geom] = quat
        resized[0] = 1


@wp.kernel
def place_bodies(
    layout: Layout,
    body_q: wp.array(dtype=wp.transform),
    body_qd: wp.array(dtype=wp.spatial_vector),
    body_com: wp.array(dtype=wp.vec3),
    masses: wp.array(dtype=float),
    qpos: wp.array2d(dtype=wp.transform),
    qvel: wp.array2d(dtype=wp.spatial_vector),
    cvel: wp.array2d(dtype=wp.spatial_vector),
    subtree_com: wp.array2d(dtype=wp.vec3),
    body_mass: wp.array2d(dtype=float),
    resized: wp.array(dtype=int),
):
    world, slot = wp.tid()
    body = layout.slot_bodies[world, slot]
    mass = masses[_item(body)]
    if mass != body_mass[world, slot + 1]:
        body_mass[world, slot + 1] = mass
        resized[0] = 1
    # A world must not take on the NaN of another, whose body fills a slot that it leaves empty.
    if body >= 0:
        velocity = body_qd[body]
        qpos[world, slot] = body_q[body]
        qvel[world, slot] = velocity
        # Newton puts the linear part first, and MuJoCo the angular.
        cvel[world, slot + 1] = wp.spatial_vector(
            wp.spatial_bottom(velocity), wp.spatial_top(velocity)
        )
        subtree_com[world, slot + 1] = wp.transform_point(body_q[body], body_com[body])


@wp.kernel
def place_contacts(
    layout: Layout,
    body_q: wp.array(dtype=wp.transform),
    shape_margin: wp.array(dtype=float),
    count: wp.array(dtype=int),
    shape0: wp.array(dtype=int),
    shape1: wp.array(dtype=int),
    point0: wp.array(dtype=wp.vec3),
    point1: wp.array(dtype=wp.vec3),
    margin0: wp.array(dtype=float),
    margin1: wp.array(dtype=float),
    normals: wp.array(dtype=wp.vec3),
    dist: wp.array(dtype=float),
    geom: wp.array(dtype=wp.vec2i),
    frame: wp.array(dtype=wp.vec3),
    pos: wp.array(dtype=wp.vec3),
    worldid: wp.array(dtype=int),
    is_rigid: wp.array(dtype=int),
):
    row = wp.tid()
    if row >= count[0]:
        return
    a = shape0[row]
    b = shape1[row]
    is_rigid[row] = wp.where(wp.min(a, b) >= 0, 1, 0)
    if wp.min(a, b) < 0 or wp.max(a, b) >= layout.shape_geom.shape[0]:
        # If it counts as rigid, the collector refuses this geom.
        geom[row] = wp.vec2i(wp.max(a, b))
        worldid[row] = 0
        return
    geom[row] = wp.vec2i(layout.shape_geom[a], layout.shape_geom[b])
    worldid[row] = wp.max(wp.max(layout.shape_world[a], layout.shape_world[b]), 0)

    # A contact's margin is a rounded shape's radius plus the shape's own margin, which is no part
    # of its surface. SolverMuJoCo gives points on the surfaces, and leaves both at 0.
    normal = normals[row]
    pose_a = _pose(body_q, layout.shape_body[a])
    pose_b = _pose(body_q, layout.shape_body[b])
    start = wp.transform_vector(pose_a, point0[row])
    start += wp.max(margin0[row] - shape_margin[a], 0.0) * normal
    end = wp.transform_vector(pose_b, point1[row])
    end -= wp.max(margin1[row] - shape_margin[b], 0.0) * normal
    # The large terms cancel first, so that float32 keeps micrometres far from the origin.
    apart = (pose_b.p - pose_a.p) + (end - start)
    dist[row] = wp.dot(apart, normal)
    frame[row] = normal
    pos[row] = pose_a.p + start + 0.5 * apart


@wp.kernel
def read_counters(
    counters: wp.array(dtype=Counter),
    reducer_overflow: wp.array(dtype=int),
    count: wp.array(dtype=int),
    ncon: wp.array(dtype=int),
    overflow: wp.array(dtype=int),
):
    """Nothing says whose contacts were dropped, so they may be any world's."""
    world = wp.tid()
    dropped = reducer_overflow[0]
    for i in range(counters.shape[0]):
        counter = counters[i]
        total = int(0)
        for k in range(counter.counts.shape[0]):
            total += counter.counts[k]
        if total > counter.room:
            dropped = 1
    overflow[world] = dropped
    if world == 0:
        ncon[0] = count[0]
