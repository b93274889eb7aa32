"""The kernels that write a batch, and that hand it over. src/collect/screen reads what they write.

A record's room is claimed with one atomic addition, so records lie in any order. The log, which
says where each is, has a fixed place for every step of every world.

What only the sweep needs of a step waits in its world's hold, for as long as no crossing can come
of it. Most of that is dropped there, when the geoms come apart.
"""

import warp as wp

from .questions import LAST_ROW, pose_slot
from .tables import (
    COUNTERS,
    DEEP,
    DEEP_ROW,
    FOLLOWED,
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

_FOR_SWEEP = C.FRESH | C.SUNK
# A record for one of these reasons holds every tracked geom.
_WHOLE = C.FRESH | C.UNSCREENED | C.FLEX


@wp.func
def _claim(ring: Ring, words: int) -> int:
    """Where that many words begin, or -1 if they do not fit."""
    start = wp.atomic_add(ring.counters, USED, wp.int64(words))
    if start + wp.int64(words) > wp.int64(ring.room):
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
def _lay_out(worlds: Worlds, ring: Ring, world: int, reasons: int, contacts: int) -> Layout:
    """Its places are counted from its start, which is yet to be found."""
    layout = Layout()
    layout.reasons = reasons
    # The host has the earlier poses only if it was sent them all.
    missed_poses = worlds.age[world] == 2 and (reasons & (C.SUNK | C.UNSCREENED)) == C.SUNK
    layout.poses = wp.where(missed_poses, 3, 1)
    world_words = int(C.RECORD_WORDS)
    contact_words = wp.int32(1)
    geom_words = 1 + layout.poses * ring.pose_words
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
    geoms = wp.where(reasons & _WHOLE, worlds.shapes.shape[1], worlds.geom_count[world])
    layout.contacts = world_words
    layout.contact_words = contact_words
    layout.geoms = world_words + contacts * contact_words
    layout.geom_words = geom_words
    layout.end = layout.geoms + geoms * geom_words
    return layout


@wp.func
def _begin_record(
    step: Step, worlds: Worlds, ring: Ring, world: int, layout: Layout, entry: int, held: int
) -> None:
    at = layout.start
    ring.words[at + C.RECORD_ENTRY] = entry
    ring.words[at + C.RECORD_TIME_BEFORE] = wp.cast(worlds.time_before[world], wp.int32)
    ring.words[at + C.RECORD_WANTED] = step.ncon[0]
    ring.words[at + C.RECORD_GEOMS] = (layout.end - layout.geoms) // layout.geom_words
    ring.words[at + C.RECORD_POSES] = layout.poses
    ring.words[at + C.RECORD_HELD] = held
    at += C.RECORD_WORDS
    for index in range(ring.fields.shape[0]):
        field = ring.fields[index]
        if field.scope == C.OF_WORLD and _is_in(field, layout.reasons):
            for row in range(field.words.shape[1]):
                at = _copy_row(ring, at, field, world, row)


@wp.func
def _hold_start(ring: Ring, world: int) -> int:
    return ring.room + world * ring.hold_room


@wp.func
def _sweep_can_wait(found: int) -> bool:
    if found & C.FRESH:
        # Only after a reset is the host sure to forget what went before. Sizes go by geom.
        return (found & (C.RESET | C.RESIZED | C.UNSCREENED | DEEP)) == C.RESET
    return (found & (C.SUNK | DEEP | FOLLOWED)) == C.SUNK


@wp.func
def _hold(step: Step, worlds: Worlds, ring: Ring, world: int, found: int) -> int:
    """Keeps back the sweep's share of the step if it can. Returns the reasons that are left."""
    reasons = found & REASONS
    ring.held_layouts[world].start = -1
    if (reasons & _FOR_SWEEP) != C.SUNK:
        worlds.held[world] = wp.vec2i()
    if not _sweep_can_wait(found):
        return reasons
    left = reasons & ~_FOR_SWEEP
    if (found & (C.FRESH | LINGERS)) == 0:
        worlds.held[world] = wp.vec2i()
        return left
    held, contacts = worlds.held[world], worlds.deep_count[world]
    layout = _lay_out(worlds, ring, world, reasons & _FOR_SWEEP, contacts)
    if layout.end > ring.hold_room - held[1]:
        return reasons
    layout.start = _hold_start(ring, world) + held[1]
    ring.held_layouts[world] = layout
    _begin_record(step, worlds, ring, world, layout, left | (contacts << C.REASON_BITS), 0)
    worlds.held[world] = held + wp.vec2i(1, layout.end)
    return left


@wp.func
def _send(step: Step, worlds: Worlds, ring: Ring, world: int, reasons: int) -> int:
    """Where the step's record begins, or -1. A step for the sweep takes the hold with it."""
    held, contacts = wp.vec2i(), worlds.contact_count[world]
    if reasons & C.SUNK:
        held = wp.vec2i(worlds.held[world][0], worlds.held[world][1])
        worlds.held[world] = wp.vec2i()
    layout = _lay_out(worlds, ring, world, reasons, contacts)
    layout.held_words = held[1]
    layout.start = _claim(ring, layout.end + layout.held_words)
    if layout.start >= 0:
        ring.layouts[world] = layout
        entry = reasons | (contacts << C.REASON_BITS)
        _begin_record(step, worlds, ring, world, layout, entry, held[0])
    return layout.start


@wp.kernel
def log_worlds(step: Step, contacts: Contacts, worlds: Worlds, ring: Ring) -> None:
    world = wp.tid()
    found = worlds.reasons[world]
    reasons = _hold(step, worlds, ring, world, found)
    owed = worlds.owed[world] | (found & C.UNSCREENED)
    if found & LINGERS:
        owed |= WARY | wp.where(reasons & C.SUNK, FOLLOWED, 0)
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
            start = _send(step, worlds, ring, world, reasons)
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


@wp.func
def _record_contact(ring: Ring, layout: Layout, place: int, row: int) -> None:
    at = layout.start + layout.contacts + place * layout.contact_words
    ring.words[at] = row
    at += 1
    for index in range(ring.fields.shape[0]):
        field = ring.fields[index]
        if field.scope == C.OF_CONTACT and _is_in(field, layout.reasons):
            at = _copy_row(ring, at, field, 0, row)


@wp.kernel
def record_contacts(step: Step, contacts: Contacts, worlds: Worlds, ring: Ring) -> None:
    row = wp.tid()
    if row >= step.ncon[0] or worlds.contact_places[row] < 0:
        return
    world, place = contacts.worldid[row], worlds.contact_places[row]
    if ring.layouts[world].start >= 0:
        _record_contact(ring, ring.layouts[world], place & ~DEEP_ROW, row)
    if (place & DEEP_ROW) != 0 and ring.held_layouts[world].start >= 0:
        left = wp.atomic_sub(worlds.deep_count, world, 1)
        _record_contact(ring, ring.held_layouts[world], left - 1, row)


@wp.func
def _record_geom(
    plan: Plan, worlds: Worlds, ring: Ring, layout: Layout, world: int, slot: int
) -> None:
    place = wp.where(layout.reasons & _WHOLE, slot, worlds.geom_places[world, slot])
    if place < 0:
        return
    geom = plan.tracked[slot]
    at = layout.start + layout.geoms + place * layout.geom_words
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
        layout = ring.layouts[world]
        for slot in range(lane, plan.tracked.shape[0], plan.lanes):
            _record_geom(plan, worlds, ring, layout, world, slot)
        end, hold = layout.start + layout.end, _hold_start(ring, world)
        for word in range(lane, layout.held_words, plan.lanes):
            ring.words[end + word] = ring.words[hold + word]
    if ring.held_layouts[world].start >= 0:
        for slot in range(lane, plan.tracked.shape[0], plan.lanes):
            _record_geom(plan, worlds, ring, ring.held_layouts[world], world, slot)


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
    used = int(wp.min(ring.counters[USED], wp.int64(ring.room)))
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
