"""The gauges that Newton's own arrays allow, whatever its solver.

Solvers in maximal coordinates leave joint_q alone, so each joint is measured from its two bodies.
"""

from typing import Any

import newton
import numpy as np
import warp as wp

from ... import _native
from ..newton_shapes import Shapes
from . import Gauge, Gauges, joints
from .equalities import report_gaps
from .joints import PROBE_STEPS, SAMPLE_PERIOD_S, Swing, follow_swing, size_of_slide_m
from .panel import (
    NO_ID,
    M,
    Panel,
    Subject,
    angle_of,
    is_sample,
    reading_of,
    report_held,
    report_once,
)

wp.set_module_options({"enable_backward": False})

# What is measured of a joint.
_NOTHING, _JOINT, _FREE_BODY = 0, 1, 2
_MAX_DOFS = 6


@wp.struct
class Joints:
    """A slot is the joints that have the same place in their worlds."""

    items: wp.array2d[int]  # By world and slot; -1 if the world has none.
    roles: wp.array[int]
    bodies: wp.array[int]  # The run's number for its child.
    widths_m: wp.array[wp.vec2]  # Of its child, and of both its bodies.
    gaps: wp.array3d[Subject]
    limits: wp.array3d[Subject]
    swings: wp.array3d[Swing]
    attention: wp.array2d[wp.vec2i]  # Whether a place is suspect, and a velocity followed.
    joint_enabled: wp.array[wp.bool]
    joint_parent: wp.array[int]
    joint_child: wp.array[int]
    joint_X_p: wp.array[wp.transform]
    joint_X_c: wp.array[wp.transform]
    joint_qd_start: wp.array[int]
    joint_dof_dim: wp.array2d[int]
    joint_axis: wp.array[wp.vec3]
    joint_limit_lower: wp.array[float]
    joint_limit_upper: wp.array[float]
    body_com: wp.array[wp.vec3]
    body_q: wp.array[wp.transform]
    body_qd: wp.array[wp.spatial_vector]


@wp.func
def _frame(g: Joints, body: int, local: wp.transform) -> wp.transform:
    if body < 0:
        return local
    return g.body_q[body] * local


@wp.func
def _motion_at(g: Joints, body: int, point: wp.vec3) -> wp.spatial_vector:
    """The linear part comes first."""
    if body < 0:
        return wp.spatial_vector()
    spin = wp.spatial_bottom(g.body_qd[body])
    arm = point - wp.transform_point(g.body_q[body], g.body_com[body])
    return wp.spatial_vector(wp.spatial_top(g.body_qd[body]) + wp.cross(spin, arm), spin)


@wp.func
def _read_place(panel: Panel, g: Joints, world: int, slot: int, place: wp.transform) -> int:
    """`place` is the child's end as the parent's sees it. Returns other than 0 if it is suspect."""
    joint, suspects = g.items[world, slot], int(0)
    slides, hinges = g.joint_dof_dim[joint, 0], g.joint_dof_dim[joint, 1]
    offset, turn = wp.transform_get_translation(place), wp.transform_get_rotation(place)
    # The angles of several hinges in one joint depend on the solver's order, so they are left out.
    for index in range(slides + wp.where(hinges == 1, 1, 0)):
        dof = g.joint_qd_start[joint] + index
        axis, low, high = g.joint_axis[dof], g.joint_limit_lower[dof], g.joint_limit_upper[dof]
        code, size_m, past = M.LIMIT_OVERRUN_RAD, float(0.0), float(0.0)
        if index < slides:
            code, size_m = M.LIMIT_OVERRUN_M, size_of_slide_m(high - low, g.widths_m[slot][0])
            past = wp.max(low - wp.dot(offset, axis), wp.dot(offset, axis) - high)
            offset -= axis * wp.dot(offset, axis)
        else:
            angle = 2.0 * wp.atan2(wp.dot(wp.vec3(turn[0], turn[1], turn[2]), axis), turn[3])
            turn = turn * wp.quat_from_axis_angle(axis, -angle)
            # Poses do not count whole turns, so the angle is the one nearest the range.
            from_middle = angle - (low + high) / 2.0
            past = wp.abs(wp.atan2(wp.sin(from_middle), wp.cos(from_middle))) - (high - low) / 2.0
        if panel.ticks[world] == 0:
            g.limits[world, slot, index] = Subject()
        reading = reading_of(code, slot, NO_ID, past, size_m)
        subject = report_held(panel, world, g.limits[world, slot, index], reading)
        g.limits[world, slot, index] = subject
        suspects |= subject.due
    gaps = wp.vec3(
        wp.length(offset), wp.where(hinges > 1, 0.0, angle_of(turn)), g.widths_m[slot][1]
    )
    return suspects | report_gaps(panel, world, g.gaps[world, slot], slot, gaps)


@wp.func
def _read_speeds(
    panel: Panel, g: Joints, world: int, slot: int, speed: wp.vec3, spin: wp.vec3
) -> int:
    """Both are the child's, as the parent's end sees them. Returns whether any is followed."""
    joint, followed = g.items[world, slot], int(0)
    slides = g.joint_dof_dim[joint, 0]
    code, part = M.CHATTER_STEPS, slot
    if g.roles[slot] == _FREE_BODY:
        code = M.SHAKE_STEPS
        part = g.bodies[slot]
    for index in range(slides + g.joint_dof_dim[joint, 1]):
        axis, least = g.joint_axis[g.joint_qd_start[joint] + index], float(joints.LEAST_CHANGE)
        velocity = wp.dot(wp.where(index < slides, speed, spin), axis)
        if index < slides and g.widths_m[slot][0] > 0.0:
            least *= g.widths_m[slot][0]
        swing = follow_swing(
            panel, world, g.swings[world, slot, index], velocity, least, code, part
        )
        g.swings[world, slot, index] = swing
        followed |= swing.is_followed
    return followed


@wp.kernel
def read_joints(panel: Panel, g: Joints) -> None:
    world, slot = wp.tid()
    joint = g.items[world, slot]
    attention = g.attention[world, slot]
    reads_place = attention[0] != 0 or is_sample(panel, world, SAMPLE_PERIOD_S)
    reads_speeds = attention[1] != 0 or panel.ticks[world] % PROBE_STEPS == 0
    if not (reads_place or reads_speeds) or joint < 0 or g.roles[slot] == _NOTHING:
        return
    if not g.joint_enabled[joint]:
        return
    parent, child = g.joint_parent[joint], g.joint_child[joint]
    seen_from = wp.transform_inverse(_frame(g, parent, g.joint_X_p[joint]))
    end = _frame(g, child, g.joint_X_c[joint])
    if reads_place and g.roles[slot] == _JOINT:
        attention[0] = _read_place(panel, g, world, slot, seen_from * end)
    if reads_speeds:
        point = wp.transform_get_translation(end)
        motion = _motion_at(g, child, point) - _motion_at(g, parent, point)
        speed = wp.transform_vector(seen_from, wp.spatial_top(motion))
        spin = wp.transform_vector(seen_from, wp.spatial_bottom(motion))
        attention[1] = _read_speeds(panel, g, world, slot, speed, spin)
    g.attention[world, slot] = attention


@wp.struct
class Controls:
    owners: wp.array[wp.vec2i]  # For each value, its world and its joint's slot.
    subjects: wp.array[Subject]
    values: wp.array[float]


@wp.kernel
def read_controls(panel: Panel, g: Controls) -> None:
    index = wp.tid()
    world = g.owners[index][0]
    if panel.ticks[world] == 0:
        g.subjects[index] = Subject()
    if not wp.isfinite(g.values[index]):
        bad = reading_of(M.BAD_CONTROL, g.owners[index][1], NO_ID, g.values[index], 0.0)
        g.subjects[index] = report_once(panel, world, g.subjects[index], bad)


def _widths_m(model: Any) -> Any:
    """Of each body, and last of the world."""
    bodies = model.shape_body.numpy()
    centres = np.vstack([model.body_com.numpy(), np.zeros(3)])[bodies]
    away_m = np.linalg.norm(model.shape_transform.numpy()[:, :3] - centres, axis=1)
    widths_m = np.zeros(model.body_count + 1)
    np.maximum.at(widths_m, bodies, 2 * (away_m + model.shape_collision_radius.numpy()))
    widths_m[-1] = 0
    return widths_m


def _add_joints(gauges: Gauges, model: Any, shapes: Shapes) -> None:
    slots = shapes.joints
    all_parents = model.joint_parent.numpy()
    types, parents = model.joint_type.numpy()[slots.first], all_parents[slots.first]
    children = model.joint_child.numpy()[slots.first]
    kinds = [int(newton.JointType[k]) for k in ("PRISMATIC", "REVOLUTE", "BALL", "FIXED", "D6")]
    roles = np.where(np.isin(types, kinds), _JOINT, _NOTHING)
    roles[(types == int(newton.JointType.FREE)) & ~np.isin(children, all_parents)] = _FREE_BODY
    # The program places a kinematic body, and what is tied to one lags by design.
    is_placed = np.append(model.body_flags.numpy() & int(newton.BodyFlags.KINEMATIC), 0) != 0
    roles[is_placed[children] | is_placed[parents]] = _NOTHING
    widths_m = _widths_m(model)[np.stack([children, parents])]
    both_m = np.where(widths_m.all(axis=0), np.sqrt(widths_m.prod(axis=0)), widths_m.sum(axis=0))
    count = len(roles)
    own = {
        "items": gauges.table(slots.items, int),
        "roles": gauges.table(roles, int),
        "bodies": gauges.table(shapes.bodies.of_item[children] + 1, int),
        "widths_m": gauges.table(np.stack([widths_m[0], both_m], axis=1), wp.vec2),
        "gaps": gauges.zeros(Subject, count, 2),
        "limits": gauges.zeros(Subject, count, _MAX_DOFS),
        "swings": gauges.zeros(Swing, count, _MAX_DOFS),
        "attention": gauges.zeros(wp.vec2i, count),
    }
    paths = {name: f"model.{name}" for name in Joints.vars if name not in own}
    paths |= {name: f"state.{name}" for name in ("body_q", "body_qd")}
    gauges.items.append(Gauge(read_joints, (gauges.worlds, count), own, paths))


def _add_controls(gauges: Gauges, model: Any, shapes: Shapes, control: Any) -> None:
    def add(path: str, owners: Any) -> None:
        subjects = wp.zeros(len(owners), dtype=Subject, device=gauges.device)
        own = {"owners": gauges.table(owners, wp.vec2i), "subjects": subjects}
        gauges.items.append(Gauge(read_controls, len(owners), own, {"values": f"control.{path}"}))

    owners = np.stack([np.maximum(model.joint_world.numpy(), 0), shapes.joints.of_item], axis=1)
    for name in ("joint_f", "joint_target_q", "joint_target_qd", "joint_act"):
        if (values := getattr(control, name, None)) is not None and len(values):
            by_dof = len(values) == model.joint_dof_count
            starts = (model.joint_qd_start if by_dof else model.joint_q_start).numpy()
            add(name, np.repeat(owners, np.diff(starts), axis=0))
    # SolverMuJoCo's own actuators, of which each world has as many.
    direct = getattr(getattr(control, "mujoco", None), "ctrl", None)
    if direct is not None and len(direct) and len(direct) % gauges.worlds == 0:
        worlds = np.repeat(np.arange(gauges.worlds), len(direct) // gauges.worlds)
        add("mujoco.ctrl", np.stack([worlds, np.full_like(worlds, NO_ID)], axis=1))


def make(run: _native.Run, shapes: Shapes, engine: Any, timestep: Any) -> Gauges:
    """`engine` has the `model` and a `control` or None, and at each step the `state` too."""
    gauges = Gauges(run, shapes.worlds, timestep)
    if engine.model.joint_count:
        if engine.control is not None and gauges.wants(M.BAD_CONTROL):
            _add_controls(gauges, engine.model, shapes, engine.control)
        _add_joints(gauges, engine.model, shapes)
    return gauges
