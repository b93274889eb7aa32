"""BAD_CONTROL, LIMIT_OVERRUN and reversing velocities, as controls.c, limits.c and reversals.c."""

import warp as wp

from .panel import NO_ID, M, Panel, Subject, is_sample, reading_of, report_held, report_once

wp.set_module_options({"enable_backward": False})

FREE, BALL, SLIDE = 0, 1, 2
SAMPLE_PERIOD_S = 0.1
PROBE_STEPS = 32
LEAST_CHANGE = 0.005
_BEATS_TO_FORGIVE = 6
_SHORTEST_RANGE = 0.1
_LONGEST_RANGE = 4.0
_LOCKED_PER_S = 1.0e4


@wp.struct
class Controls:
    actuators: wp.array[int]
    subjects: wp.array[Subject]
    ctrl: wp.array2d[float]


@wp.kernel
def read_controls(panel: Panel, g: Controls) -> None:
    world = wp.tid()
    if panel.ticks[world] == 0:
        g.subjects[world] = Subject()
    zero_if_finite = float(0.0)
    for index in range(g.ctrl.shape[1]):
        zero_if_finite += g.ctrl[world, index] * 0.0
    if zero_if_finite == 0.0:
        return
    for index in range(g.ctrl.shape[1]):
        if not wp.isfinite(g.ctrl[world, index]):
            bad = reading_of(M.BAD_CONTROL, g.actuators[index], index, g.ctrl[world, index], 0.0)
            g.subjects[world] = report_once(panel, world, g.subjects[world], bad)
            return


@wp.struct
class Limits:
    limited: wp.array[int]  # The joints.
    widths_m: wp.array[float]  # Of the bodies that they move.
    subjects: wp.array2d[Subject]
    suspects: wp.array[int]
    disabling: int
    disableflags: int
    jnt_type: wp.array[int]
    jnt_qposadr: wp.array[int]
    jnt_dofadr: wp.array[int]
    jnt_range: wp.array2d[wp.vec2]
    qpos0: wp.array2d[float]
    dof_damping: wp.array2d[float]
    dof_invweight0: wp.array2d[float]
    qpos: wp.array2d[float]


@wp.func
def size_of_slide_m(range_m: float, width_m: float) -> float:
    if width_m == 0.0:
        return range_m
    return wp.clamp(range_m, _SHORTEST_RANGE * width_m, _LONGEST_RANGE * width_m)


@wp.func
def _is_locked_outside(g: Limits, world: int, joint: int, limits: wp.vec2) -> bool:
    dof = g.jnt_dofadr[joint]
    reference = g.qpos0[world % g.qpos0.shape[0], g.jnt_qposadr[joint]]
    damping = g.dof_damping[world % g.dof_damping.shape[0], dof]
    is_locked = damping * g.dof_invweight0[world % g.dof_invweight0.shape[0], dof] > _LOCKED_PER_S
    return is_locked and (reference < limits[0] or reference > limits[1])


@wp.kernel
def read_limits(panel: Panel, g: Limits) -> None:
    world = wp.tid()
    if g.suspects[world] == 0 and not is_sample(panel, world, SAMPLE_PERIOD_S):
        return
    suspects = int(0)
    ranges = world % g.jnt_range.shape[0]
    for slot in range(g.limited.shape[0]):
        if panel.ticks[world] == 0:
            g.subjects[world, slot] = Subject()
        joint = g.limited[slot]
        limits, at = g.jnt_range[ranges, joint], g.jnt_qposadr[joint]
        past = wp.max(limits[0] - g.qpos[world, at], g.qpos[world, at] - limits[1])
        if g.jnt_type[joint] == BALL:
            axis = wp.vec3(g.qpos[world, at + 1], g.qpos[world, at + 2], g.qpos[world, at + 3])
            past = 2.0 * wp.atan2(wp.length(axis), wp.abs(g.qpos[world, at])) - wp.max(limits)
        elif past > 0.0 and _is_locked_outside(g, world, joint, limits):
            past = 0.0
        if g.disableflags & g.disabling:
            past = 0.0
        if past > 0.0 or g.subjects[world, slot].due != 0:
            reading = reading_of(M.LIMIT_OVERRUN_RAD, joint, NO_ID, past, 0.0)
            if g.jnt_type[joint] == SLIDE:
                size_m = size_of_slide_m(limits[1] - limits[0], g.widths_m[slot])
                reading = reading_of(M.LIMIT_OVERRUN_M, joint, NO_ID, past, size_m)
            g.subjects[world, slot] = report_held(panel, world, g.subjects[world, slot], reading)
            suspects |= g.subjects[world, slot].due
    g.suspects[world] = suspects


@wp.struct
class Swing:
    """A velocity that is followed for as long as it keeps reversing."""

    is_followed: int
    velocity: float
    reversals: int
    beats: int  # The reversals since the last skip.
    subject: Subject


@wp.func
def follow_swing(
    panel: Panel, world: int, before: Swing, velocity: float, least: float, code: int, part: int
) -> Swing:
    swing = before
    if panel.ticks[world] == 0:
        swing = Swing()
    if swing.is_followed != 0:
        if velocity * swing.velocity < 0.0 and wp.abs(velocity - swing.velocity) > least:
            swing.reversals += 1
            swing.beats += 1
            if float(swing.reversals) > panel.floors[code]:
                reading = reading_of(code, part, NO_ID, float(swing.reversals), 0.0)
                swing.subject = report_once(panel, world, swing.subject, reading)
        else:
            swing.is_followed = int(swing.beats >= _BEATS_TO_FORGIVE)
            swing.beats = 0
    if swing.is_followed == 0 and panel.ticks[world] % PROBE_STEPS == 0:
        swing.is_followed = 1
        swing.reversals = 0
    swing.velocity = velocity
    return swing


@wp.struct
class Reversals:
    dofs: wp.array[wp.vec3i]  # A dof, its measure's code, and the joint or body that it names.
    least_changes: wp.array[float]
    swings: wp.array2d[Swing]
    followed: wp.array[int]
    qvel: wp.array2d[float]


@wp.kernel
def read_reversals(panel: Panel, g: Reversals) -> None:
    world = wp.tid()
    is_probe = panel.ticks[world] % PROBE_STEPS == 0
    if g.followed[world] == 0 and not is_probe:
        return
    followed = int(0)
    for slot in range(g.dofs.shape[0]):
        if is_probe or g.swings[world, slot].is_followed != 0:
            dof, least = g.dofs[slot], g.least_changes[slot]
            velocity = g.qvel[world, dof[0]]
            swing = follow_swing(
                panel, world, g.swings[world, slot], velocity, least, dof[1], dof[2]
            )
            g.swings[world, slot] = swing
            followed |= swing.is_followed
    g.followed[world] = followed
