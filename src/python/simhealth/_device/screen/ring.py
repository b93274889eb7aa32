"""The kernels that write a batch, and that hand it over. src/collect/screen reads what they write.

A record's room is claimed with one atomic addition, so records lie in any order. The log, which
says where each is, has a fixed place for every step of every world.
"""

import warp as wp

from .questions import LAST_ROW, pose_slot
from .tables import (
    COUNTERS,
    LINGERS,
    REASONS,
    STARTS,
    STEPS,
    THINNER,
    USED,
    WARY,
    C,
    Contacts,
    Field,
    Layout,
    Plan,
    Ring,
    Step,
    Worlds,
)

wp.set_module_options({"enable_backward": False})

# A record for one of these reasons holds every tracked geom.
_WHOLE = C.FRESH | C.UNSCREENED | C.FLEX


@wp.func
def _claim(ring: Ring, words: int) -> int:
    """Where that many words begin, or -1 if they do not fit."""
    start = wp.atomic_add(ring.counters, USED, wp.int64(words))
    if start + wp.int64(words) > wp.int64(ring.words.shape[0]):
        return -1
    return int(start)


@wp.func
def _log_row(ring: Ring, steps_ago: int) -> int:
    """The last row takes in all the steps for which there is no room."""
    return int(wp.min(ring.counters[STEPS] - wp.int64(steps_ago), wp.int64(ring.log.shape[0] - 1)))


@wp.func
def _is_in(field: Field, reasons: int) -> bool:
    return field.when == 0 or (field.when & reasons) != 0


@wp.func
def _copy_row(ring: Ring, at: int, field: Field, world: int, row: int) -> int:
    own = world % field.words.shape[0]
    for column in range(field.words.shape[2]):
        ring.words[at + column] = field.words[own, row, column]
    return at + field.words.shape[2]


@wp.func
def _lay_out(ring: Ring, reasons: int, contacts: int, geoms: int, poses: int) -> Layout:
    layout = Layout()
    layout.reasons = reasons
    layout.poses = poses
    world_words = int(C.RECORD_WORDS)
    contact_words = wp.int32(1)
    geom_words = 1 + poses * ring.pose_words
    for index in range(ring.fields.shape[0]):
        field = ring.fields[index]
        if not _is_in(field, reasons):
            continue
        if field.scope == C.OF_WORLD:
            world_words += field.words.shape[1] * field.words.shape[2]
        elif field.scope == C.OF_CONTACT:
            contact_words += field.words.shape[2]
        else:
            geom_words += field.words.shape[2]
    layout.start = _claim(ring, world_words + contacts * contact_words + geoms * geom_words)
    layout.contacts = layout.start + world_words
    layout.contact_words = contact_words
    layout.geoms = layout.contacts + contacts * contact_words
    layout.geom_words = geom_words
    return layout


@wp.func
def _begin_record(step: Step, worlds: Worlds, ring: Ring, world: int, reasons: int) -> int:
    geoms = wp.where(reasons & _WHOLE, worlds.shapes.shape[1], worlds.geom_count[world])
    # The host has the earlier poses only if it was sent them all.
    missed_poses = worlds.age[world] == 2 and (reasons & (C.SUNK | C.UNSCREENED)) == C.SUNK
    poses = wp.where(missed_poses, 3, 1)
    layout = _lay_out(ring, reasons, worlds.contact_count[world], geoms, poses)
    if layout.start < 0:
        return -1
    ring.layouts[world] = layout
    ring.words[layout.start + C.RECORD_TIME_BEFORE] = wp.cast(worlds.time_before[world], wp.int32)
    ring.words[layout.start + C.RECORD_WANTED] = step.ncon[0]
    ring.words[layout.start + C.RECORD_GEOMS] = geoms
    ring.words[layout.start + C.RECORD_POSES] = poses
    at = layout.start + C.RECORD_WORDS
    for index in range(ring.fields.shape[0]):
        field = ring.fields[index]
        if field.scope == C.OF_WORLD and _is_in(field, reasons):
            for row in range(field.words.shape[1]):
                at = _copy_row(ring, at, field, world, row)
    return layout.start


@wp.kernel
def log_worlds(step: Step, contacts: Contacts, worlds: Worlds, ring: Ring) -> None:
    world = wp.tid()
    found = worlds.reasons[world]
    reasons = found & REASONS
    owed = worlds.owed[world] | (found & C.UNSCREENED) | wp.where(found & LINGERS, WARY, 0)
    depth_bits = int(worlds.deepest[world] >> wp.int64(32))
    worlds.depths[world] = wp.cast(depth_bits, wp.float32)
    ring.layouts[world].start = -1
    row = _log_row(ring, 1)
    has_entry = row < ring.log.shape[0] - 1
    if reasons == 0 and has_entry:
        pair = wp.vec2i()
        if depth_bits != 0:
            pair = contacts.geom[LAST_ROW - int(worlds.deepest[world] & wp.int64(LAST_ROW))]
        ring.log[row, world, C.ENTRY_DEPTH] = depth_bits
        both = (wp.uint32(pair[0]) << wp.uint32(16)) | wp.uint32(pair[1])
        ring.log[row, world, C.ENTRY_PAIR] = wp.cast(both, wp.int32)
    else:
        start = wp.int32(-1)
        if has_entry:
            start = _begin_record(step, worlds, ring, world, reasons)
        ring.log[row, world, C.ENTRY_RECORD] = start
        if start < 0:
            reasons |= C.LOST | wp.where(found & STARTS, C.RESET, 0)
            owed |= C.FRESH | (found & (C.RESIZED | C.THINNER | C.MOVED))
        if reasons & C.THINNER:
            wp.atomic_max(ring.counters, THINNER, wp.int64(1))
    worlds.owed[world] = owed
    if has_entry:
        count = worlds.contact_count[world]
        ring.log[row, world, C.ENTRY_REASONS] = reasons | (count << C.REASON_BITS)
        ring.log[row + 1, world, C.ENTRY_REASONS] = 0
        ring.log[row + 1, world, C.ENTRY_OUTCOME] = 0
    else:
        ring.log[row, world, C.ENTRY_REASONS] = ring.log[row, world, C.ENTRY_REASONS] | reasons


@wp.kernel
def record_contacts(step: Step, contacts: Contacts, worlds: Worlds, ring: Ring) -> None:
    row = wp.tid()
    if row >= step.ncon[0] or worlds.contact_places[row] < 0:
        return
    if ring.layouts[contacts.worldid[row]].start < 0:
        return
    layout = ring.layouts[contacts.worldid[row]]
    at = layout.contacts + worlds.contact_places[row] * layout.contact_words
    ring.words[at] = row
    at += 1
    for index in range(ring.fields.shape[0]):
        field = ring.fields[index]
        if field.scope == C.OF_CONTACT and _is_in(field, layout.reasons):
            at = _copy_row(ring, at, field, 0, row)


@wp.func
def _record_geom(plan: Plan, worlds: Worlds, ring: Ring, world: int, slot: int) -> None:
    layout = ring.layouts[world]
    place = wp.where(layout.reasons & _WHOLE, slot, worlds.geom_places[world, slot])
    if place < 0:
        return
    geom = plan.tracked[slot]
    at = layout.geoms + place * layout.geom_words
    ring.words[at] = geom
    at += 1
    for index in range(layout.poses):
        pose = worlds.poses[pose_slot(ring.counters, layout.poses - 1 - index), world, slot]
        for axis in range(3):
            ring.words[at + axis] = wp.cast(pose.pos[axis], wp.int32)
        for word in range(ring.pose_words - 3):
            ring.words[at + 3 + word] = wp.cast(pose.turn[word // 3, word % 3], wp.int32)
        at += ring.pose_words
    for index in range(ring.fields.shape[0]):
        field = ring.fields[index]
        if field.scope >= C.OF_GEOM and _is_in(field, layout.reasons):
            row = wp.where(field.scope == C.OF_BODY, plan.geoms[geom].body, plan.geoms[geom].root)
            at = _copy_row(ring, at, field, world, wp.where(field.scope == C.OF_GEOM, geom, row))


@wp.kernel
def record_geoms(plan: Plan, worlds: Worlds, ring: Ring) -> None:
    world, lane = wp.tid()
    if ring.layouts[world].start >= 0:
        for slot in range(lane, plan.tracked.shape[0], plan.lanes):
            _record_geom(plan, worlds, ring, world, slot)


@wp.kernel
def log_resets(
    mask: wp.array[wp.bool], outcomes: wp.array2d[wp.float32], worlds: Worlds, ring: Ring
) -> None:
    """Marks the entry that the next step will get, so that it is seen even if none follows."""
    world = wp.tid()
    if not mask[world] or (worlds.owed[world] & C.RESET) != 0:
        return
    worlds.owed[world] = worlds.owed[world] | C.RESET | C.FRESH | STARTS
    row = _log_row(ring, 0)
    ring.log[row, world, C.ENTRY_REASONS] = ring.log[row, world, C.ENTRY_REASONS] | C.RESET
    if outcomes.shape[1] > 0 and ring.log[row, world, C.ENTRY_OUTCOME] == 0:
        start = _claim(ring, outcomes.shape[1])
        if start >= 0:
            ring.log[row, world, C.ENTRY_OUTCOME] = start + 1
            for index in range(outcomes.shape[1]):
                ring.words[start + index] = wp.cast(outcomes[world, index], wp.int32)


@wp.kernel
def hand_over(
    ring: Ring,
    log: wp.array[wp.int32],
    threads: int,
    counters_out: wp.array[wp.int64],
    log_out: wp.array[wp.int32],
    words_out: wp.array[wp.int32],
) -> None:
    """Writes to pinned host memory, since a copy would need its size to be known on the host."""
    thread = wp.tid()
    if thread == 0:
        for index in range(COUNTERS):
            counters_out[index] = ring.counters[index]
    log_words = (_log_row(ring, 0) + 1) * ring.log.shape[1] * C.ENTRY_WORDS
    for index in range(thread, log_words, threads):
        log_out[index] = log[index]
    used = int(wp.min(ring.counters[USED], wp.int64(ring.words.shape[0])))
    for index in range(thread, used, threads):
        words_out[index] = ring.words[index]


@wp.kernel
def begin_batch(ring: Ring) -> None:
    world = wp.tid()
    if world == 0:
        for index in range(STEPS, COUNTERS):
            ring.counters[index] = wp.int64(0)
    ring.log[0, world, C.ENTRY_REASONS] = 0
    ring.log[0, world, C.ENTRY_OUTCOME] = 0
