"""The kernel that asks whether any pair of geoms could be on its way through each other."""

import warp as wp

from .clearance import Path, bend_of, rotation, test_pair
from .questions import EARLY, geom_in_world, involve, pose_slot, read_pose
from .tables import WARY, C, Plan, Step, Worlds

wp.set_module_options({"enable_backward": False})


@wp.func
def _path(plan: Plan, step: Step, worlds: Worlds, world: int, index: int, earlier: int) -> Path:
    """`earlier` is the slot of the poses from which the step began."""
    pose = read_pose(step, world, index)
    before = pose
    path = Path()
    slot = plan.slots[index]
    if slot >= 0 and slot < plan.pairs.shape[0]:
        before = worlds.poses[earlier, world, slot]
    path.geom = geom_in_world(plan, worlds, world, index)
    path.pos = pose.pos
    path.pos_before = before.pos
    path.mat = rotation(pose, step.geom_xquat.shape[0] > 0)
    path.mat_before = rotation(before, step.geom_xquat.shape[0] > 0)
    spin = wp.length(wp.spatial_top(step.cvel[world, path.geom.body]))
    path.bend = bend_of(path, spin * step.timestep[world % step.timestep.shape[0]])
    return path


@wp.func
def _next_neighbour(
    plan: Plan, worlds: Worlds, world: int, slot: int, first: int, wary: bool
) -> int:
    """The first slot from `first` that must be tested, or one past the last."""
    motions, shapes = worlds.motions[world], worlds.shapes[world]
    own = motions[slot]
    for other in range(first, plan.tracked.shape[0]):
        near = motions[other]
        reach = (own.reach + near.reach) / EARLY
        if not wp.length_sq(own.pos - near.pos) <= reach * reach:
            continue
        if plan.pairs[slot, plan.tracked[other]].collides == 0 or shapes[other].kind == C.PLANE:
            continue
        if other >= plan.pairs.shape[0]:
            return other
        if other < slot and (wary or near.is_fast != 0):
            continue  # That geom's own thread tests the pair.
        # Two that move together cannot have crossed, however fast they are.
        moved = wp.length(own.travel - near.travel) + own.sway + near.sway
        if wary or moved >= EARLY * wp.min(shapes[slot].inner, shapes[other].inner):
            return other
    return plan.tracked.shape[0]


@wp.func
def _ask_about(
    plan: Plan, step: Step, worlds: Worlds, world: int, slot: int, earlier: int, wary: bool
) -> None:
    motion = worlds.motions[world, slot]
    if not wp.isfinite(motion.reach + wp.length_sq(motion.pos)):
        return  # The sweep leaves out a plane, and a pose that is not finite.
    reach = wp.vec3(motion.reach / EARLY)
    scenery = wp.bvh_query_aabb(plan.scenery_tree, motion.pos - reach, motion.pos + reach)
    neighbour = wp.int32(-1)
    item = wp.int32(0)
    # One loop takes the tracked geoms and then the scenery, so that the test is compiled once.
    while True:
        other = wp.int32(0)
        if neighbour < plan.tracked.shape[0]:
            neighbour = _next_neighbour(plan, worlds, world, slot, neighbour + 1, wary)
        if neighbour < plan.tracked.shape[0]:
            other = plan.tracked[neighbour]
        else:
            if plan.scenery.shape[0] == 0:
                break
            if not wp.bvh_query_next(scenery, item):
                break
            other = plan.scenery[item]
            if plan.pairs[slot, other].collides == 0:
                continue
        own = _path(plan, step, worlds, world, plan.tracked[slot], earlier)
        found = test_pair(plan, own, _path(plan, step, worlds, world, other, earlier), wary)
        if found == 0:
            continue
        if not wary:
            wp.atomic_or(worlds.reasons, world, WARY)
            break
        wp.atomic_or(worlds.reasons, world, found)
        involve(worlds, world, slot)
        involve(worlds, world, plan.slots[other])


@wp.kernel
def ask_pairs(
    plan: Plan, step: Step, worlds: Worlds, counters: wp.array[wp.int64], wary: bool
) -> None:
    """First it tests the pairs at which the sweep would start: those with a fast geom.

    Run again, it finds in each wary world every pair that the sweep could go on to.
    """
    world, lane = wp.tid()
    reasons = worlds.reasons[world]
    if reasons & C.UNSCREENED or (wary and (reasons & WARY) == 0):
        return
    earlier = pose_slot(counters, wp.where(reasons & C.FRESH, 0, 1))
    for slot in range(lane, plan.tracked.shape[0], plan.lanes):
        if slot >= plan.pairs.shape[0]:
            if wary:
                involve(worlds, world, slot)  # The sweep's tree of fixed geoms needs them all.
        elif wary or worlds.motions[world, slot].is_fast != 0:
            _ask_about(plan, step, worlds, world, slot, earlier, wary)
