"""JOINT_GAP, as equalities.c."""

from typing import Any

import warp as wp

from .joints import SAMPLE_PERIOD_S
from .panel import (
    NO_ID,
    M,
    Panel,
    Subject,
    angle_of,
    is_sample,
    quat_of,
    reading_of,
    report_held,
)

wp.set_module_options({"enable_backward": False})

CONNECT, WELD, JOINT, TENDON = 0, 1, 2, 3
_Data: Any = wp.types.vector(11, wp.float32)


@wp.struct
class End:
    """A body or site of a connect or weld, or else a joint or tendon with its strongest lever."""

    body: int
    site: int  # Or -1.
    place: int  # In qpos or ten_length, or -1.
    gain: float
    in_metres: int
    size_m: float


@wp.struct
class Equalities:
    ids: wp.array[int]
    ends: wp.array2d[End]
    subjects: wp.array3d[Subject]  # For a length, and for an angle.
    suspects: wp.array[int]
    disabling: int
    disableflags: int
    eq_type: wp.array[int]
    eq_data: wp.array2d[_Data]
    site_pos: wp.array2d[wp.vec3]
    site_quat: wp.array2d[wp.vec4]
    qpos0: wp.array2d[float]
    tendon_length0: wp.array2d[float]
    eq_active: wp.array2d[wp.bool]
    xpos: wp.array2d[wp.vec3]
    xquat: wp.array2d[wp.vec4]
    qpos: wp.array2d[float]
    ten_length: wp.array2d[float]


@wp.func
def _pose(g: Equalities, world: int, end: End, anchor: wp.vec3, turn: wp.quat) -> wp.transform:
    local = wp.transform(anchor, turn)
    if end.site >= 0:
        place = g.site_pos[world % g.site_pos.shape[0], end.site]
        local = wp.transform(place, quat_of(g.site_quat[world % g.site_quat.shape[0], end.site]))
    return wp.transform(g.xpos[world, end.body], quat_of(g.xquat[world, end.body])) * local


@wp.func
def _tie_gaps(g: Equalities, world: int, slot: int, kind: int, data: _Data) -> wp.vec3:
    """In metres, in radians, and the size that the first is judged by."""
    first, second = wp.vec3(data[0], data[1], data[2]), wp.vec3(data[3], data[4], data[5])
    turn = wp.where(kind == WELD, wp.quat(data[7], data[8], data[9], data[6]), wp.quat_identity())
    # A weld has its anchors the other way round.
    a = _pose(g, world, g.ends[slot, 0], wp.where(kind == WELD, second, first), turn)
    b = _pose(g, world, g.ends[slot, 1], wp.where(kind == WELD, first, second), wp.quat_identity())
    gap_m = wp.length(wp.transform_get_translation(a) - wp.transform_get_translation(b))
    gap_rad = angle_of(wp.quat_inverse(wp.transform_get_rotation(a)) * wp.transform_get_rotation(b))
    is_twistable = kind == WELD and data[10] != 0.0
    return wp.vec3(gap_m, wp.where(is_twistable, gap_rad, 0.0), g.ends[slot, 0].size_m)


@wp.func
def _moved(g: Equalities, world: int, kind: int, place: int) -> float:
    if place < 0:
        return 0.0
    if kind == JOINT:
        return g.qpos[world, place] - g.qpos0[world % g.qpos0.shape[0], place]
    return g.ten_length[world, place] - g.tendon_length0[world % g.tendon_length0.shape[0], place]


@wp.func
def _coupling_gaps(g: Equalities, world: int, slot: int, kind: int, data: _Data) -> wp.vec3:
    lever = g.ends[slot, 0]
    leader = g.ends[slot, 1]
    led = _moved(g, world, kind, leader.place)
    wanted = data[0] + led * (data[1] + led * (data[2] + led * (data[3] + led * data[4])))
    slope = data[1] + led * (2.0 * data[2] + led * (3.0 * data[3] + led * 4.0 * data[4]))
    residual = wp.abs(_moved(g, world, kind, lever.place) - wanted)
    leader.gain *= wp.abs(slope)
    if lever.in_metres != leader.in_metres and lever.gain > 0.0 and leader.gain > 0.0:
        if leader.in_metres != 0:
            lever = leader
    elif leader.gain > lever.gain:
        lever = leader
    if not lever.gain > 0.0:
        return wp.vec3()
    if lever.in_metres != 0:
        return wp.vec3(residual / lever.gain, 0.0, lever.size_m)
    return wp.vec3(0.0, residual / lever.gain, 0.0)


@wp.func
def report_gaps(
    panel: Panel, world: int, subjects: wp.array[Subject], part: int, gaps: wp.vec3
) -> int:
    """Returns other than 0 while either is past its threshold."""
    if panel.ticks[world] == 0:
        subjects[0] = Subject()
        subjects[1] = Subject()
    length = reading_of(M.JOINT_GAP_M, part, NO_ID, gaps[0], gaps[2])
    angle = reading_of(M.JOINT_GAP_RAD, part, NO_ID, gaps[1], 0.0)
    subjects[0] = report_held(panel, world, subjects[0], length)
    subjects[1] = report_held(panel, world, subjects[1], angle)
    return subjects[0].due | subjects[1].due


@wp.kernel
def read_equalities(panel: Panel, g: Equalities) -> None:
    world = wp.tid()
    if g.suspects[world] == 0 and not is_sample(panel, world, SAMPLE_PERIOD_S):
        return
    suspects = int(0)
    for slot in range(g.ids.shape[0]):
        equality = g.ids[slot]
        gaps = wp.vec3()
        if g.eq_active[world, equality] and (g.disableflags & g.disabling) == 0:
            kind, data = g.eq_type[equality], g.eq_data[world % g.eq_data.shape[0], equality]
            if kind <= WELD:
                gaps = _tie_gaps(g, world, slot, kind, data)
            else:
                gaps = _coupling_gaps(g, world, slot, kind, data)
        suspects |= report_gaps(panel, world, g.subjects[world, slot], equality, gaps)
    g.suspects[world] = suspects
