"""CREEP and hopping contacts of rigid bodies on a free joint, as creep.c, grip.c and hops.c."""

import warp as wp

from .panel import (
    M,
    Panel,
    Subject,
    is_sample,
    quat_of,
    reading_of,
    report_held,
    report_once,
    steps_in,
)
from .solver import Tree

wp.set_module_options({"enable_backward": False})

# In place of a geom's object.
NO_OBJECT = -1
UNKNOWN_SPEED = -2  # It is a conveyor, or on a mocap body.
MAX_TOUCHES = 32

_SAMPLE_PERIOD_S = 0.02
_WINDOW_SAMPLES = 5
_FRICTION_IN_USE = 0.9
_DECAY_PER_S = 10.0
_PATIENCE_STEPS = 12
_LEAST_HOP = 0.05
_LEAST_HOP_TO_TRAVEL = 4.0
_MOST_COSINE = 0.35
_LEAST_ROCKING_RAD_S = 0.002
_ELLIPTIC = 1
_SPHERE, _CYLINDER, _MESH = 2, 5, 7
_Friction = wp.types.vector(5, wp.float32)


@wp.struct
class Touches:
    geom_objects: wp.array[int]
    counts: wp.array2d[int]
    rows: wp.array3d[int]
    nacon: wp.array[int]
    contact_geom: wp.array[wp.vec2i]
    contact_worldid: wp.array[int]
    contact_efc_address: wp.array2d[int]


@wp.kernel
def list_touches(panel: Panel, g: Touches) -> None:
    """Gives each object the rows of its active contacts with other geoms."""
    row = wp.tid()
    if row >= g.nacon[0] or g.contact_efc_address[row, 0] < 0:
        return
    pair, world = g.contact_geom[row], g.contact_worldid[row]
    if wp.min(pair) < 0 or wp.max(pair) >= g.geom_objects.shape[0]:
        return
    objects = wp.vec2i(g.geom_objects[pair[0]], g.geom_objects[pair[1]])
    if wp.min(objects) == UNKNOWN_SPEED or world < 0 or world >= g.counts.shape[0]:
        return
    for side in range(2):
        if objects[side] >= 0:
            place = wp.atomic_add(g.counts, world, objects[side], 1)
            if place < MAX_TOUCHES:
                g.rows[world, objects[side], place] = row


@wp.struct
class Creep:
    """The mark is a point that the object and its holder had in common, in each one's frame."""

    is_marked: int
    pair: wp.vec2i
    on_object: wp.vec3
    on_holder: wp.vec3
    window_start: int
    start_drift_m: float
    slid_m: float
    creep_m_s: float
    subject: Subject


@wp.struct
class Hops:
    patience: int  # 0 if no pair is followed.
    pair: wp.vec2i
    count: int
    point: wp.vec3  # From the smaller geom, after the last jump.
    place: wp.vec3  # Of that geom, from the other.
    jump: wp.vec3
    subject: Subject


@wp.struct
class Grip:
    """`pair` and `point` are those of the contact whose friction takes the most power."""

    creep_m_s: float
    pair: wp.vec2i
    point: wp.vec3


@wp.struct
class Objects:
    trees: wp.array[Tree]
    geom_objects: wp.array[int]
    counts: wp.array2d[int]
    rows: wp.array3d[int]
    creeps: wp.array2d[Creep]
    hops: wp.array2d[Hops]
    cone: int
    geom_type: wp.array[int]
    geom_bodyid: wp.array[int]
    geom_rbound: wp.array2d[float]
    body_rootid: wp.array[int]
    body_weldid: wp.array[int]
    geom_xpos: wp.array2d[wp.vec3]
    xpos: wp.array2d[wp.vec3]
    xquat: wp.array2d[wp.vec4]
    cvel: wp.array2d[wp.spatial_vector]
    subtree_com: wp.array2d[wp.vec3]
    qacc: wp.array2d[float]
    qfrc_constraint: wp.array2d[float]
    efc_force: wp.array2d[float]
    contact_geom: wp.array[wp.vec2i]
    contact_pos: wp.array[wp.vec3]
    contact_frame: wp.array[wp.mat33]
    contact_friction: wp.array[_Friction]
    contact_dim: wp.array[int]
    contact_efc_address: wp.array2d[int]


@wp.func
def _motion_at(g: Objects, world: int, geom: int, point: wp.vec3) -> wp.spatial_vector:
    body = g.geom_bodyid[geom]
    spin = wp.spatial_top(g.cvel[world, body])
    arm = point - g.subtree_com[world, g.body_rootid[body]]
    return wp.spatial_vector(spin, wp.spatial_bottom(g.cvel[world, body]) + wp.cross(spin, arm))


@wp.func
def _pose(g: Objects, world: int, geom: int) -> wp.transform:
    body = g.geom_bodyid[geom]
    return wp.transform(g.xpos[world, body], quat_of(g.xquat[world, body]))


@wp.func
def _efc_force(g: Objects, world: int, row: int, index: int) -> float:
    address = g.contact_efc_address[row, index]
    if address < 0 or address >= g.efc_force.shape[1]:
        return 0.0
    return g.efc_force[world, address]


@wp.func
def _force(g: Objects, world: int, row: int) -> wp.vec4:
    """In the contact's frame, and then the least normal force that could bear its friction."""
    force, friction = wp.vec4(), g.contact_friction[row]
    if g.cone == _ELLIPTIC or g.contact_dim[row] == 1:
        force[0] = _efc_force(g, world, row, 0)
    for axis in range(g.contact_dim[row] - 1):
        share = float(0.0)
        if g.cone != _ELLIPTIC:
            one, other = (
                _efc_force(g, world, row, 2 * axis),
                _efc_force(g, world, row, 2 * axis + 1),
            )
            share = one - other
            force[0] += one + other
            force[3] += wp.abs(share)
        elif friction[axis] > 0.0:
            share = _efc_force(g, world, row, axis + 1) / friction[axis]
            force[3] = wp.length(wp.vec2(force[3], share))
        if axis < 2:
            force[axis + 1] = share * friction[axis]
    return force


@wp.func
def _vec_at(numbers: wp.array[float], first: int) -> wp.vec3:
    return wp.vec3(numbers[first], numbers[first + 1], numbers[first + 2])


@wp.func
def _find_grip(g: Objects, world: int, index: int, count: int) -> Grip:
    grip, tree = Grip(), g.trees[index]
    centre = g.subtree_com[world, tree.bodies[0]]
    force_n, torque_nm, main_slip = wp.vec3(), wp.vec3(), wp.vec3()
    # The normal force, the friction in use, and slip and roll weighted by the normal force.
    sums, friction_w, main_w = wp.vec4(), float(0.0), float(0.0)
    for touch in range(count):
        row = g.rows[world, index, touch]
        pair = g.contact_geom[row]
        point = g.contact_pos[row]
        frame = g.contact_frame[row]
        force = _force(g, world, row)
        push = wp.vec3(force[0], force[1], force[2]) * frame
        if g.geom_objects[pair[0]] == index:
            push = -push
        else:
            pair = wp.vec2i(pair[1], pair[0])
        motion = _motion_at(g, world, pair[0], point) - _motion_at(g, world, pair[1], point)
        slip = wp.spatial_bottom(motion) - frame[0] * wp.dot(wp.spatial_bottom(motion), frame[0])
        tilt_rad_s = wp.length(wp.cross(wp.spatial_top(motion), frame[0]))
        roll_m_s = tilt_rad_s * wp.abs(wp.dot(point - centre, frame[0]))
        sums += wp.vec4(force[0], force[3], force[0] * wp.length(slip), force[0] * roll_m_s)
        force_n += push
        torque_nm += wp.cross(point - centre, push)
        power_w = -wp.dot(push, slip)
        friction_w += power_w
        if power_w > main_w:
            main_w = power_w
            main_slip = slip
            grip.pair = pair
            grip.point = point
    if not (main_w > 0.0 and sums[1] < _FRICTION_IN_USE * sums[0]) or sums[3] > 2.0 * sums[2]:
        return grip
    held_n = _vec_at(g.qfrc_constraint[world], tree.dofs[0])
    if not wp.length(force_n - held_n) <= 0.1 * wp.length(held_n):
        return grip
    whole = _motion_at(g, world, grip.pair[0], centre) - _motion_at(g, world, grip.pair[1], centre)
    if -wp.dot(wp.spatial_vector(torque_nm, force_n), whole) < friction_w / 2.0:
        return grip
    braking = -wp.dot(_vec_at(g.qacc[world], tree.dofs[0]), main_slip)
    holder_moves = g.body_weldid[g.geom_bodyid[grip.pair[1]]] != 0
    if holder_moves or braking <= _DECAY_PER_S * wp.length_sq(main_slip):
        grip.creep_m_s = sums[2] / sums[0]
    return grip


@wp.func
def _follow_creep(panel: Panel, g: Objects, world: int, before: Creep, grip: Grip) -> Creep:
    creep, tick, period = before, panel.ticks[world], steps_in(panel, _SAMPLE_PERIOD_S)
    speed_m_s = wp.where(grip.creep_m_s > panel.floors[M.CREEP_M_S] / 2.0, grip.creep_m_s, 0.0)
    if creep.is_marked != 0:
        creep.slid_m += speed_m_s * float(period) * panel.timestep[0]
        if tick % (period * _WINDOW_SAMPLES) == 0:
            own = wp.transform_point(_pose(g, world, creep.pair[0]), creep.on_object)
            held = wp.transform_point(_pose(g, world, creep.pair[1]), creep.on_holder)
            crept_m = wp.min(creep.slid_m, wp.length(own - held) - creep.start_drift_m)
            creep.creep_m_s = crept_m / (float(tick - creep.window_start) * panel.timestep[0])
            creep.is_marked = int(crept_m > 0.0)
            creep.window_start = tick
            creep.start_drift_m = wp.length(own - held)
            creep.slid_m = 0.0
        found = reading_of(M.CREEP_M_S, creep.pair[0], creep.pair[1], creep.creep_m_s, 0.0)
        creep.subject = report_held(panel, world, creep.subject, found)
    if creep.is_marked == 0 and speed_m_s > 0.0:
        creep = Creep()
        creep.is_marked = 1
        creep.pair = grip.pair
        creep.window_start = tick
        own_frame = wp.transform_inverse(_pose(g, world, grip.pair[0]))
        holder_frame = wp.transform_inverse(_pose(g, world, grip.pair[1]))
        creep.on_object = wp.transform_point(own_frame, grip.point)
        creep.on_holder = wp.transform_point(holder_frame, grip.point)
    return creep


@wp.func
def _may_hop(g: Objects, pair: wp.vec2i) -> bool:
    a, b = g.geom_type[pair[0]], g.geom_type[pair[1]]
    if a == _SPHERE or b == _SPHERE:
        return False
    return a == _MESH or a == _CYLINDER or b == _MESH or b == _CYLINDER


@wp.func
def _follow_hops(panel: Panel, g: Objects, world: int, before: Hops, row: int) -> Hops:
    hops = before
    pair = g.contact_geom[row]
    spot = g.contact_pos[row]
    reaches_m = g.geom_rbound[world % g.geom_rbound.shape[0]]
    small, large = pair[1], pair[0]
    if reaches_m[large] > 0.0 and reaches_m[large] < reaches_m[small]:  # A plane's is 0.
        small, large = pair[0], pair[1]
    point = spot - g.geom_xpos[world, small]
    place = g.geom_xpos[world, small] - g.geom_xpos[world, large]
    jump = point - hops.point
    if hops.patience == 0 or wp.length_sq(hops.pair - pair) != 0:
        hops.patience = _PATIENCE_STEPS
        hops.pair = pair
        hops.count = 0
        jump = wp.vec3()
    elif wp.length(jump) <= _LEAST_HOP * reaches_m[small]:
        return hops
    motion = _motion_at(g, world, small, spot) - _motion_at(g, world, large, spot)
    rocking_rad_s = wp.length(wp.cross(wp.spatial_top(motion), g.contact_frame[row][0]))
    turns = wp.dot(jump, hops.jump) <= _MOST_COSINE * wp.length(jump) * wp.length(hops.jump)
    leaps = wp.length(jump) > _LEAST_HOP_TO_TRAVEL * wp.length(place - hops.place)
    hops.point = point
    hops.place = place
    hops.jump = jump
    if turns and leaps and rocking_rad_s > _LEAST_ROCKING_RAD_S:
        hops.count += 1
        hops.patience = _PATIENCE_STEPS + 1
        if float(hops.count) > panel.floors[M.HOP_STEPS]:
            found = reading_of(M.HOP_STEPS, pair[0], pair[1], float(hops.count), 0.0)
            hops.subject = report_once(panel, world, hops.subject, found)
    return hops


@wp.kernel
def read_objects(panel: Panel, g: Objects) -> None:
    world, index = wp.tid()
    count = wp.min(g.counts[world, index], MAX_TOUCHES)
    g.counts[world, index] = 0
    if panel.ticks[world] == 0:
        g.creeps[world, index] = Creep()
        g.hops[world, index] = Hops()
    if count == 1 and _may_hop(g, g.contact_geom[g.rows[world, index, 0]]):
        row = g.rows[world, index, 0]
        g.hops[world, index] = _follow_hops(panel, g, world, g.hops[world, index], row)
    g.hops[world, index].patience = wp.max(g.hops[world, index].patience - 1, 0)
    if wp.isfinite(panel.floors[M.CREEP_M_S]) and is_sample(panel, world, _SAMPLE_PERIOD_S):
        grip = _find_grip(g, world, index, count)
        g.creeps[world, index] = _follow_creep(panel, g, world, g.creeps[world, index], grip)
