"""The structs that the kernels share. src/collect/screen/screen.h explains the constants."""

from types import ModuleType

import warp as wp

from ... import _native

# A module, since that is where a kernel may look constants up.
C = ModuleType("constants")
vars(C).update(_native.SCREEN)

# Bits beside the host's reasons, which stay on the device.
STARTS = 1 << (C.REASON_BITS + 0)  # The step begins an episode, so sizes are read again.
WARY = 1 << (C.REASON_BITS + 1)  # Every pair must be tested, however slow.
LINGERS = 1 << (C.REASON_BITS + 2)  # A pair may still be sunk, so the next step is wary.
DEEP = 1 << (C.REASON_BITS + 3)  # A pair may have sunk far enough to be part of a crossing.
FOLLOWED = 1 << (C.REASON_BITS + 4)  # The host's sweep has had the overlaps that linger.
REASONS = (1 << C.REASON_BITS) - 1

# The places in `Ring.counters`.
SCANS = 0  # ever
POSE_SLOT = 1  # of the latest scan
STEPS = 2  # in this batch, like the rest
USED = 3  # words of the ring that were asked for
THINNER = 4
COUNTERS = 5

# The step and the two before it.
POSES = 3

# A bit in `Worlds.contact_places`: the sweep may take that contact as deep.
DEEP_ROW = 1 << 30


@wp.struct
class Shape:
    kind: wp.int32
    half: wp.vec3
    inner: wp.float32
    swing: wp.float32
    outer: wp.float32


@wp.struct
class Geom:
    """The host's struct screen_geom."""

    shape: Shape
    role: wp.int32
    row: wp.int32
    body: wp.int32
    root: wp.int32
    weld: wp.int32
    asset: wp.int32
    has_gap_pair: wp.int32
    half_thickness: wp.float32
    first: wp.int32
    count: wp.int32
    columns: wp.int32
    middle: wp.vec3
    extent: wp.vec3


@wp.struct
class Pair:
    quiet: wp.float32
    collides: wp.int32


@wp.struct
class Pose:
    """The engine's own numbers. If it has a quaternion, that is the first four of `turn`."""

    pos: wp.vec3
    turn: wp.mat33


@wp.struct
class Motion:
    """How a geom moved in the latest step."""

    pos: wp.vec3
    reach: wp.float32  # A ball of this radius round `pos` holds its whole path.
    travel: wp.vec3
    sway: wp.float32  # How far turning moved its surface.
    is_fast: wp.int32


@wp.struct
class Plan:
    """A tracked geom has a slot, and the moving ones come first. The scenery has none."""

    geoms: wp.array[Geom]
    pairs: wp.array2d[Pair]
    numbers: wp.array[wp.float32]
    unscreened: wp.array[wp.int32]
    slots: wp.array[wp.int32]
    tracked: wp.array[wp.int32]
    scenery: wp.array[wp.int32]
    scenery_poses: wp.array[Pose]
    scenery_sizes: wp.array[wp.vec3]
    scenery_tree: wp.uint64
    lanes: wp.int32  # The threads that share a world's slots.
    raises_fast: wp.int32
    deep_share: wp.float32
    clear_share: wp.float32
    pierced_share: wp.float32
    touch_share: wp.float32
    thinnest: wp.float32


@wp.struct
class Step:
    """The engine's arrays, by MuJoCo's names. One that it lacks is empty."""

    timestep: wp.array[wp.float32]
    time: wp.array[wp.float32]
    overflow: wp.array[wp.int32]
    diverged: wp.array[wp.int32]
    qpos: wp.array2d[wp.float32]
    qvel: wp.array2d[wp.float32]
    geom_xpos: wp.array2d[wp.vec3]
    geom_xmat: wp.array2d[wp.mat33]
    geom_xquat: wp.array2d[wp.vec4]
    cvel: wp.array2d[wp.spatial_vector]
    subtree_com: wp.array2d[wp.vec3]
    geom_size: wp.array2d[wp.vec3]
    geom_rbound: wp.array2d[wp.float32]
    geom_aabb: wp.array2d[wp.spatial_vector]
    geom_dataid: wp.array2d[wp.int32]
    geom_gap: wp.array2d[wp.float32]
    ncon: wp.array[wp.int32]


@wp.struct
class Contacts:
    dist: wp.array[wp.float32]
    geom: wp.array[wp.vec2i]
    frame: wp.array[wp.vec3]
    pos: wp.array[wp.vec3]
    worldid: wp.array[wp.int32]
    type: wp.array[wp.int32]
    includemargin: wp.array[wp.float32]


@wp.struct
class Worlds:
    """What is kept for each world, and for each of its tracked geoms."""

    reasons: wp.array[wp.int32]
    owed: wp.array[wp.int32]  # Reasons for the next step.
    age: wp.array[wp.int32]  # Steps since the sweep started, up to 2.
    time: wp.array[wp.float32]
    time_before: wp.array[wp.float32]
    deepest: wp.array[wp.int64]  # A depth's bits above its row's complement, so ties are decided.
    depths: wp.array[wp.float32]
    contact_count: wp.array[wp.int32]
    deep_count: wp.array[wp.int32]  # Of those contacts.
    geom_count: wp.array[wp.int32]
    held: wp.array[wp.vec2i]  # The records in its hold, and their words.
    contact_places: wp.array[wp.int32]  # For each row of the pool, in its world's record, or -1.
    geom_places: wp.array2d[wp.int32]
    shapes: wp.array2d[Shape]
    size_hashes: wp.array2d[wp.vec2ul]
    motions: wp.array2d[Motion]
    poses: wp.array3d[Pose]  # By POSE_SLOT.


@wp.struct
class Field:
    words: wp.array3d[wp.int32]  # By world, row and column.
    scope: wp.int32
    when: wp.int32


@wp.struct
class Layout:
    """Where a world's record has its parts, counted from `start`, which is -1 without one."""

    start: wp.int32
    end: wp.int32
    held_words: wp.int32  # Those of the hold, which follow its end.
    reasons: wp.int32
    contacts: wp.int32
    contact_words: wp.int32
    geoms: wp.int32
    geom_words: wp.int32
    poses: wp.int32


@wp.struct
class Ring:
    counters: wp.array[wp.int64]
    log: wp.array3d[wp.int32]  # By step, world and word.
    words: wp.array[wp.int32]  # The ring's `room`, and after that each world's hold.
    room: wp.int32
    hold_room: wp.int32
    layouts: wp.array[Layout]
    held_layouts: wp.array[Layout]
    fields: wp.array[Field]
    pose_words: wp.int32
