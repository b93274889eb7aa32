"""The kernels that ask whether a step could raise a flag or run a clock. pairs.py has the last.

Where threads meet, they only add, take a maximum or set bits, so the answers do not depend on
their order. A kernel reads no bit of `reasons` that another of its own threads may set.
"""

import warp as wp

from .clearance import is_primitive, is_round, primitive
from .tables import (
    DEEP_ROW,
    POSE_SLOT,
    POSES,
    SCANS,
    STARTS,
    STEPS,
    WARY,
    C,
    Contacts,
    Field,
    Geom,
    Motion,
    Plan,
    Pose,
    Shape,
    Step,
    Worlds,
)

wp.set_module_options({"enable_backward": False})

# The host decides in float64, so each question is asked a little early.
EARLY = 0.98
_HUGE = 0.98e10
_TYPE_CONSTRAINT = 1
_TYPE_SPECULATIVE = 4
# A quiet step names its geoms in 16 bits.
_MAX_QUIET_GEOM = 0xFFFF
LAST_ROW = 0x7FFFFFFF


@wp.func
def _has_bad_number(numbers: wp.array2d[wp.float32], world: int) -> bool:
    bad = wp.int32(0)
    for index in range(numbers.shape[1]):
        bad += wp.where(wp.abs(numbers[world, index]) <= _HUGE, 0, 1)
    return bad > 0


@wp.func
def _skipped_steps(now: float, before: float, timestep: float) -> bool:
    """As pool.c counts them."""
    steps = (wp.float64(now) - wp.float64(before)) / wp.float64(timestep)
    return steps >= wp.float64(1.5) and wp.abs(now) * 1.1920929e-7 < timestep / 4.0


@wp.kernel
def ask_worlds(step: Step, worlds: Worlds, counters: wp.array[wp.int64]) -> None:
    world = wp.tid()
    if world == 0:
        counters[SCANS] = counters[SCANS] + wp.int64(1)
        counters[POSE_SLOT] = counters[SCANS] % wp.int64(POSES)
        counters[STEPS] = counters[STEPS] + wp.int64(1)
    reasons = worlds.owed[world]
    owed = wp.int32(0)
    diverged = step.diverged.shape[0] > 0 and step.diverged[world] != 0
    if step.time.shape[0] > 0:
        # Not in one statement, in which Warp would put off the reads until after the write.
        now = step.time[world]
        before = worlds.time[world]
        worlds.time[world] = now
        worlds.time_before[world] = before
        if now < before and diverged and (reasons & C.RESET) == 0:
            # The engine reset itself, and the host starts the sweep at the step after that.
            reasons |= C.FRESH
            owed = C.FRESH
        elif now < before:
            reasons |= C.FRESH | STARTS
        elif _skipped_steps(now, before, step.timestep[world % step.timestep.shape[0]]):
            reasons |= C.FRESH
        elif not wp.isfinite(now):
            reasons |= C.ASKED
    if diverged or step.ncon[0] > worlds.contact_places.shape[0]:
        reasons |= C.ASKED
    if step.overflow.shape[0] > 0 and step.overflow[world] != 0:
        reasons |= C.ASKED
    if _has_bad_number(step.qpos, world) or _has_bad_number(step.qvel, world):
        reasons |= C.BAD_NUMBER
    if reasons & STARTS:
        reasons &= ~C.UNSCREENED
    age = wp.min(worlds.age[world] + 1, 2)
    if reasons & C.FRESH:
        reasons |= WARY
        age = 0
    worlds.reasons[world] = reasons
    worlds.owed[world] = owed
    worlds.age[world] = age
    worlds.deepest[world] = wp.int64(0)
    worlds.contact_count[world] = 0
    worlds.deep_count[world] = 0
    worlds.geom_count[world] = 0


@wp.func
def read_pose(step: Step, world: int, geom: int) -> Pose:
    pose = Pose()
    pose.pos = step.geom_xpos[world, geom]
    if step.geom_xquat.shape[0] > 0:
        q = step.geom_xquat[world, geom]
        pose.turn = wp.mat33(q[0], q[1], q[2], q[3], 0.0, 0.0, 0.0, 0.0, 0.0)
    else:
        pose.turn = step.geom_xmat[world, geom]
    return pose


@wp.func
def _hash_sizes(fields: wp.array[Field], world: int, geom: int, slot: int) -> wp.vec2ul:
    """Of the world's own sizes, and of those that all share.

    The first slot also stands for the sizes that are not a geom's.
    """
    hashes = wp.vec2ul(wp.uint64(1))
    for index in range(fields.shape[0]):
        field = fields[index]
        first, end = geom, geom + 1
        if field.scope == C.OF_WORLD:
            first, end = 0, wp.where(slot == 0, field.words.shape[1], 0)
        if field.when == C.RESIZED:
            which = wp.where(field.words.shape[0] == 1, 1, 0)
            mixed = hashes[which]
            for row in range(first, end):
                for column in range(field.words.shape[2]):
                    word = wp.uint32(field.words[world % field.words.shape[0], row, column])
                    mixed = (
                        (mixed ^ wp.uint64(word)) * wp.uint64(0x2545F491) * wp.uint64(0x4F6CDD1D)
                    )
                    mixed ^= mixed >> wp.uint64(29)
            hashes[which] = mixed
    return hashes


@wp.func
def _outgrown_by(step: Step, world: int, geom: int, shape: Shape) -> float:
    excess = wp.float32(0.0)
    if step.geom_rbound.shape[0] > 0:
        radius = step.geom_rbound[world % step.geom_rbound.shape[0], geom]
        excess = wp.where(radius > 0.0, shape.outer - radius, 0.0)
    if step.geom_aabb.shape[0] > 0:
        box = step.geom_aabb[world % step.geom_aabb.shape[0], geom]
        beyond = shape.half + wp.abs(wp.spatial_top(box)) - wp.spatial_bottom(box)
        excess = wp.max(excess, wp.max(beyond))
    return excess


@wp.func
def _scenery_has_moved(plan: Plan, step: Step, world: int, slot: int) -> bool:
    """The world's slots share the work."""
    moved = wp.int32(0)
    for index in range(slot, plan.scenery.shape[0], plan.tracked.shape[0]):
        geom = plan.scenery[index]
        pose, planned = read_pose(step, world, geom), plan.scenery_poses[index]
        size = step.geom_size[world % step.geom_size.shape[0], geom]
        same = pose.pos == planned.pos and pose.turn == planned.turn
        moved += wp.where(same and size == plan.scenery_sizes[index], 0, 1)
    return moved > 0


@wp.func
def _measure(plan: Plan, step: Step, worlds: Worlds, world: int, slot: int) -> int:
    """Takes up an episode's size for a geom, and returns what that gives reason for."""
    geom = plan.tracked[slot]
    planned = plan.geoms[geom]
    shape = planned.shape
    reasons = wp.where(plan.unscreened[world] != 0, C.UNSCREENED, 0)
    if is_primitive(shape.kind):
        shape = primitive(shape.kind, step.geom_size[world % step.geom_size.shape[0], geom])
        if shape.inner < planned.half_thickness:
            reasons |= C.THINNER
        if _outgrown_by(step, world, geom, shape) > wp.min(plan.thinnest, shape.inner) / 4.0:
            reasons |= C.UNSCREENED
    elif step.geom_dataid.shape[0] > 0:
        asset = step.geom_dataid[world % step.geom_dataid.shape[0], geom]
        reasons |= wp.where(asset != planned.asset, C.UNSCREENED, 0)
    if _scenery_has_moved(plan, step, world, slot):
        reasons |= C.MOVED
    worlds.shapes[world, slot] = shape
    return reasons


@wp.func
def _motion(shape: Shape, pose: Pose, before: Pose, has_quaternion: bool) -> Motion:
    """This runs for every geom at every step, so it only bounds the turn."""
    change = pose.turn - before.turn
    # The squared chord of any one axis. A matrix's three come to twice the longest one's.
    chord_squared = wp.ddot(change, change) * wp.where(has_quaternion, 4.0, 0.5)
    motion = Motion()
    motion.pos = pose.pos
    motion.travel = pose.pos - before.pos
    distance_squared = wp.length_sq(motion.travel)
    sway_squared = shape.swing * shape.swing * chord_squared
    motion.sway = wp.sqrt(2.0 * sway_squared)
    motion.reach = shape.outer + 2.0 * wp.sqrt(distance_squared)  # Twice, as a path may bow.
    moved_squared = distance_squared + wp.where(is_round(shape.kind), 1.0, 2.0) * sway_squared
    motion.is_fast = wp.where(2.0 * moved_squared > EARLY * shape.inner * shape.inner, 1, 0)
    return motion


@wp.func
def pose_slot(counters: wp.array[wp.int64], steps_ago: int) -> int:
    slot = int(counters[POSE_SLOT]) - steps_ago
    return wp.where(slot < 0, slot + POSES, slot)


@wp.kernel
def ask_geoms(
    plan: Plan, step: Step, worlds: Worlds, fields: wp.array[Field], counters: wp.array[wp.int64]
) -> None:
    world, lane = wp.tid()
    reasons = worlds.reasons[world]
    if reasons & STARTS:
        for slot in range(lane, plan.tracked.shape[0], plan.lanes):
            found = _measure(plan, step, worlds, world, slot)
            sizes = _hash_sizes(fields, world, plan.tracked[slot], slot)
            if sizes[0] != worlds.size_hashes[world, slot][0]:
                found |= C.RESIZED
            if sizes[1] != worlds.size_hashes[world, slot][1]:
                found |= C.RESIZED | C.THINNER
            worlds.size_hashes[world, slot] = sizes
            wp.atomic_or(worlds.reasons, world, found)
    poses = worlds.poses[pose_slot(counters, 0), world]
    earlier = worlds.poses[pose_slot(counters, wp.where(reasons & C.FRESH, 0, 1)), world]
    has_quaternion = step.geom_xquat.shape[0] > 0
    for slot in range(lane, plan.tracked.shape[0], plan.lanes):
        pose = read_pose(step, world, plan.tracked[slot])
        poses[slot] = pose
        shape = worlds.shapes[world, slot]
        worlds.motions[world, slot] = _motion(shape, pose, earlier[slot], has_quaternion)
        worlds.geom_places[world, slot] = -1


@wp.func
def involve(worlds: Worlds, world: int, slot: int) -> None:
    """Gives a geom a place in its world's record, if there is to be one."""
    if slot < 0:
        return
    if wp.atomic_cas(worlds.geom_places, world, slot, -1, 0) == -1:
        place = wp.atomic_add(worlds.geom_count, world, 1)
        wp.atomic_exch(worlds.geom_places, world, slot, place)


@wp.func
def geom_in_world(plan: Plan, worlds: Worlds, world: int, index: int) -> Geom:
    geom = plan.geoms[index]
    if plan.slots[index] >= 0:
        geom.shape = worlds.shapes[world, plan.slots[index]]
    return geom


@wp.func
def _half_thickness(geom: Geom) -> float:
    """The plan may not know yet that this world's geom is thinner than any before."""
    if is_primitive(geom.shape.kind):
        return wp.min(geom.half_thickness, geom.shape.inner)
    return geom.half_thickness


@wp.func
def _velocity(step: Step, world: int, geom: Geom, point: wp.vec3) -> wp.vec3:
    twist = step.cvel[world, geom.body]
    arm = point - step.subtree_com[world, geom.root]
    return wp.spatial_bottom(twist) + wp.cross(wp.spatial_top(twist), arm)


@wp.func
def _has_margin(step: Step, contacts: Contacts, world: int, row: int) -> bool:
    band = wp.float32(0.0)
    if contacts.includemargin.shape[0] > 0:
        band = contacts.includemargin[row]
    if step.geom_gap.shape[0] > 0:
        pair, own = contacts.geom[row], world % step.geom_gap.shape[0]
        band = wp.max(band, wp.max(step.geom_gap[own, pair[0]], step.geom_gap[own, pair[1]]))
    return band > 0.0


@wp.func
def _ask_overlap(
    plan: Plan, step: Step, contacts: Contacts, worlds: Worlds, world: int, row: int
) -> int:
    pair, depth = contacts.geom[row], -contacts.dist[row]
    a, b = geom_in_world(plan, worlds, world, pair[0]), geom_in_world(plan, worlds, world, pair[1])
    on_terrain = a.shape.kind == C.HEIGHTFIELD or b.shape.kind == C.HEIGHTFIELD
    if on_terrain and (a.has_gap_pair != 0 or _has_margin(step, contacts, world, row)):
        return C.ASKED | WARY  # Its depth is not the engine's, and only the host can tell it.
    half_thickness = wp.min(_half_thickness(a), _half_thickness(b))
    quiet = wp.float32(-1.0)
    if a.row >= 0:
        quiet = plan.pairs[a.row, pair[1]].quiet
    elif b.row >= 0:
        quiet = plan.pairs[b.row, pair[0]].quiet
    reasons = wp.int32(0)
    if depth > wp.min(quiet, half_thickness) or wp.max(pair[0], pair[1]) > _MAX_QUIET_GEOM:
        reasons = C.ASKED
    elif plan.raises_fast != 0:
        point = contacts.pos[row]
        relative = _velocity(step, world, a, point) - _velocity(step, world, b, point)
        timestep = step.timestep[world % step.timestep.shape[0]]
        if wp.dot(relative, contacts.frame[row]) * timestep > EARLY * half_thickness:
            reasons = C.ASKED
    can_cross = a.shape.kind != C.PLANE and b.shape.kind != C.PLANE
    if can_cross and depth > EARLY * plan.deep_share * wp.min(a.shape.inner, b.shape.inner):
        reasons |= WARY
    return reasons


@wp.kernel
def ask_contacts(plan: Plan, step: Step, contacts: Contacts, worlds: Worlds) -> None:
    row = wp.tid()
    if row >= step.ncon[0]:
        return
    world, kind = contacts.worldid[row], contacts.type[row]
    if (kind & _TYPE_CONSTRAINT) == 0 or world < 0 or world >= worlds.reasons.shape[0]:
        worlds.contact_places[row] = -1
        return
    worlds.contact_places[row] = wp.atomic_add(worlds.contact_count, world, 1)
    pair, dist = contacts.geom[row], contacts.dist[row]
    is_speculative = (kind & _TYPE_SPECULATIVE) != 0
    if dist >= 0.0 and dist < wp.inf and not is_speculative:
        return
    if wp.min(pair[0], pair[1]) < 0 or wp.max(pair[0], pair[1]) >= plan.geoms.shape[0]:
        wp.atomic_or(worlds.reasons, world, C.FLEX)
        return
    reasons = wp.int32(0)
    if is_speculative:
        pass  # It has no depth, but a record needs its geoms to say how far apart they are.
    elif not wp.isfinite(dist):
        reasons = C.ASKED
    else:
        depth_bits = wp.int64(wp.cast(-dist, wp.int32))
        wp.atomic_max(
            worlds.deepest, world, (depth_bits << wp.int64(32)) | wp.int64(LAST_ROW - row)
        )
        reasons = _ask_overlap(plan, step, contacts, worlds, world, row)
    if reasons != 0:
        wp.atomic_or(worlds.reasons, world, reasons)
    if reasons & WARY:
        worlds.contact_places[row] = worlds.contact_places[row] | DEEP_ROW
        wp.atomic_add(worlds.deep_count, world, 1)
    if is_speculative or (reasons & C.ASKED) != 0:
        involve(worlds, world, plan.slots[pair[0]])
        involve(worlds, world, plan.slots[pair[1]])
