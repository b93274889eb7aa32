"""ENERGY_GAIN, as energy_gain.c and energy.c.

A step leaves cvel and cinert as they were at its start, so the energy is taken there, with the
qpos and qvel that were kept from the step before.
"""

import warp as wp

from .joints import BALL, FREE
from .panel import NO_ID, M, Panel, Subject, angle_of, is_sample, reading_of, report_once
from .solver import Tree

wp.set_module_options({"enable_backward": False})

_SAMPLE_PERIOD_S = 0.04
_WINDOW_STEPS = 20
_REST_M_S = 1.0e-3
# What float32 may make of a sum, relative to its terms.
_ROUNDING = 4.0e-6
_Inertia = wp.types.vector(10, wp.float32)


@wp.struct
class Account:
    """A tree's energies since it has been left alone, less what passive forces have given."""

    steps: int  # 0 if it is not followed.
    parameters: float
    is_internal: int
    given_j: float
    baseline_j: float
    scale_j: float
    least_j: float  # This and the next two are the window's.
    most_j: float
    most_kinetic_j: float
    subject: Subject


@wp.struct
class Energy:
    trees: wp.array[Tree]
    accounts: wp.array2d[Account]
    kept_qpos: wp.array2d[float]
    kept_qvel: wp.array2d[float]
    no_gravity: int
    disableflags: int
    gravity: wp.array[wp.vec3]
    body_parentid: wp.array[int]
    body_rootid: wp.array[int]
    body_dofadr: wp.array[int]
    body_dofnum: wp.array[int]
    body_inertia: wp.array2d[wp.vec3]
    body_pos: wp.array2d[wp.vec3]
    jnt_type: wp.array[int]
    jnt_qposadr: wp.array[int]
    jnt_dofadr: wp.array[int]
    jnt_stiffness: wp.array2d[float]
    qpos_spring: wp.array2d[float]
    dof_armature: wp.array2d[float]
    qpos: wp.array2d[float]
    qvel: wp.array2d[float]
    xpos: wp.array2d[wp.vec3]
    xquat: wp.array2d[wp.vec4]
    cvel: wp.array2d[wp.spatial_vector]
    cdof: wp.array2d[wp.spatial_vector]
    cinert: wp.array2d[_Inertia]
    subtree_com: wp.array2d[wp.vec3]
    qfrc_actuator: wp.array2d[float]
    qfrc_constraint: wp.array2d[float]
    qfrc_applied: wp.array2d[float]
    qfrc_passive: wp.array2d[float]
    qfrc_spring: wp.array2d[float]
    xfrc_applied: wp.array2d[wp.spatial_vector]


@wp.func
def _has_any(numbers: wp.array[float], span: wp.vec2i) -> bool:
    for index in range(span[0], span[1]):
        if numbers[index] != 0.0:
            return True
    return False


@wp.func
def _is_forced(g: Energy, world: int, tree: Tree) -> bool:
    if _has_any(g.qfrc_actuator[world], tree.dofs) or _has_any(g.qfrc_constraint[world], tree.dofs):
        return True
    for body in range(tree.bodies[0], tree.bodies[1]):
        if wp.length_sq(g.xfrc_applied[world, body]) != 0.0:
            return True
    return _has_any(g.qfrc_applied[world], tree.dofs)


@wp.func
def _parameters(g: Energy, world: int, tree: Tree) -> float:
    """A number that changes when the program edits what the energy depends on."""
    mix = wp.vec3(0.7548777, 0.5698403, 1.3247180)
    base = g.body_parentid[tree.bodies[0]]
    total = wp.dot(g.gravity[world % g.gravity.shape[0]] + g.xpos[world, base], mix)
    total += wp.dot(g.xquat[world, base], wp.vec4(mix[0], mix[1], mix[2], 1.0))
    for body in range(tree.bodies[0], tree.bodies[1]):
        moments = wp.dot(g.body_inertia[world % g.body_inertia.shape[0], body], mix)
        total += wp.log(g.cinert[world, body][9] + 1.0e-20) + wp.log(moments + 1.0e-20)
        total += wp.dot(g.body_pos[world % g.body_pos.shape[0], body], mix)
    for joint in range(tree.joints[0], tree.joints[1]):
        total += g.jnt_stiffness[world % g.jnt_stiffness.shape[0], joint]
        total += g.qpos_spring[world % g.qpos_spring.shape[0], g.jnt_qposadr[joint]]
        total += g.dof_armature[world % g.dof_armature.shape[0], g.jnt_dofadr[joint]]
    return total


@wp.func
def _travel(kind: int, at: int, start: wp.array[float], end: wp.array[float]) -> wp.vec2:
    """How far a joint moves and turns between two values of qpos. A hinge only moves."""
    if kind > BALL:
        return wp.vec2(wp.abs(end[at] - start[at]), 0.0)
    moved, i = float(0.0), at
    if kind == FREE:
        way = wp.vec3(end[i] - start[i], end[i + 1] - start[i + 1], end[i + 2] - start[i + 2])
        moved, i = wp.length(way), at + 3
    first = wp.quat(start[i + 1], start[i + 2], start[i + 3], start[i])
    last = wp.quat(end[i + 1], end[i + 2], end[i + 3], end[i])
    return wp.vec2(moved, angle_of(wp.quat_inverse(first) * last))


@wp.func
def _could_travel(g: Energy, world: int, dofs: wp.vec2i, way: float, step_s: float) -> float:
    """By how much a way differs from all that the speeds before and after the step allow."""
    squares = wp.vec2()
    for dof in range(dofs[0], dofs[1]):
        speeds = wp.vec2(g.qvel[world, dof], g.qvel[world, dof] - g.kept_qvel[world, dof])
        squares += wp.cw_mul(speeds, speeds)
    return wp.abs(way - step_s * wp.sqrt(squares[0])) - step_s * wp.sqrt(squares[1])


@wp.func
def _began_as_kept(g: Energy, world: int, tree: Tree, step_s: float) -> bool:
    """Whether the program wrote no other state between the two steps."""
    for body in range(tree.bodies[0], tree.bodies[1]):
        motion = g.cvel[world, g.body_parentid[body]]
        size = wp.length(motion)
        for dof in range(g.body_dofadr[body], g.body_dofadr[body] + g.body_dofnum[body]):
            motion += g.cdof[world, dof] * g.kept_qvel[world, dof]
            size += wp.length(motion)
        if not wp.length(motion - g.cvel[world, body]) <= _ROUNDING * size:
            return False
    for joint in range(tree.joints[0], tree.joints[1]):
        kind, at, first = g.jnt_type[joint], g.jnt_qposadr[joint], g.jnt_dofadr[joint]
        went = _travel(kind, at, g.kept_qpos[world], g.qpos[world])
        turns = first + wp.where(kind == FREE, 3, wp.where(kind == BALL, 0, 1))
        end = turns + wp.where(kind <= BALL, 3, 0)
        size = float(1.0)
        for index in range(at, at + turns - first):
            size += wp.abs(g.qpos[world, index])
        moving = _could_travel(g, world, wp.vec2i(first, turns), went[0], step_s)
        turning = _could_travel(g, world, wp.vec2i(turns, end), went[1], step_s)
        if wp.max(moving, turning) > _ROUNDING * size:
            return False
    return True


@wp.func
def _falls_freely(g: Energy, world: int, tree: Tree) -> bool:
    translation = wp.vec2i(tree.dofs[0], tree.dofs[0] + 3)
    if g.jnt_type[tree.joints[0]] != FREE or _has_any(g.qfrc_passive[world], translation):
        return False
    return not _has_any(g.dof_armature[world % g.dof_armature.shape[0]], translation)


@wp.func
def _measure(g: Energy, world: int, tree: Tree, is_internal: bool) -> wp.vec3:
    """The kinetic energy, the whole energy, and the size of the terms that it was summed from."""
    kinetic_j, mass_kg, momentum, moment = float(0.0), float(0.0), wp.vec3(), wp.vec3()
    for body in range(tree.bodies[0], tree.bodies[1]):
        i = g.cinert[world, body]
        spin, speed = wp.spatial_top(g.cvel[world, body]), wp.spatial_bottom(g.cvel[world, body])
        offset = wp.vec3(i[6], i[7], i[8])
        inertia = wp.mat33(i[0], i[3], i[4], i[3], i[1], i[5], i[4], i[5], i[2])
        push = wp.cross(spin, offset) + i[9] * speed
        kinetic_j += 0.5 * (wp.dot(spin, inertia * spin + wp.cross(offset, speed)))
        kinetic_j += 0.5 * wp.dot(speed, push)
        momentum += push
        moment += offset + i[9] * g.subtree_com[world, g.body_rootid[body]]
        mass_kg += i[9]
    for dof in range(tree.dofs[0], tree.dofs[1]):
        armature = g.dof_armature[world % g.dof_armature.shape[0], dof]
        kinetic_j += 0.5 * armature * g.kept_qvel[world, dof] * g.kept_qvel[world, dof]
    size_j, potential_j = kinetic_j, float(0.0)
    if is_internal:
        kinetic_j -= 0.5 * wp.length_sq(momentum) / mass_kg
    elif (g.disableflags & g.no_gravity) == 0:
        gravity = g.gravity[world % g.gravity.shape[0]]
        potential_j = -wp.dot(moment, gravity)
        size_j += wp.abs(potential_j) + mass_kg * wp.length(gravity)
    if _has_any(g.qfrc_spring[world], tree.dofs):
        slack = g.qpos_spring[world % g.qpos_spring.shape[0]]
        for joint in range(tree.joints[0], tree.joints[1]):
            bent = _travel(g.jnt_type[joint], g.jnt_qposadr[joint], slack, g.kept_qpos[world])
            stiffness = g.jnt_stiffness[world % g.jnt_stiffness.shape[0], joint]
            potential_j += 0.5 * stiffness * wp.length_sq(bent)
    return wp.vec3(kinetic_j, kinetic_j + potential_j, size_j + wp.abs(potential_j))


@wp.func
def _given_j(g: Energy, world: int, tree: Tree, step_s: float) -> float:
    powers_w = wp.vec3()
    for dof in range(tree.dofs[0], tree.dofs[1]):
        force = g.qfrc_passive[world, dof] - g.qfrc_spring[world, dof]
        powers_w += force * wp.vec3(g.kept_qvel[world, dof], g.qvel[world, dof], 0.0)
    return 2.0 * wp.max(powers_w) * step_s


@wp.func
def _follow(panel: Panel, g: Energy, world: int, tree: Tree, before: Account) -> Account:
    account = before
    energy = _measure(g, world, tree, account.is_internal != 0)
    own_j = energy[1] - account.given_j
    account.given_j += _given_j(g, world, tree, panel.timestep[0])
    if account.steps % _WINDOW_STEPS == 1:
        account.least_j = own_j
        account.most_j = own_j
        account.most_kinetic_j = 0.0
    account.least_j = wp.min(account.least_j, own_j)
    account.most_j = wp.max(account.most_j, own_j)
    account.most_kinetic_j = wp.max(account.most_kinetic_j, energy[0])
    if account.steps % _WINDOW_STEPS == 0:
        account.baseline_j = wp.min(account.baseline_j, account.most_j)
        unearned_j = account.most_j - account.baseline_j
        account.scale_j = wp.max(account.scale_j, account.most_kinetic_j - unearned_j)
        gain_j = account.least_j - account.baseline_j - _ROUNDING * energy[2]
        ratio = gain_j / wp.max(account.scale_j, tree.mass_kg * _REST_M_S * _REST_M_S)
        if ratio > panel.floors[M.ENERGY_GAIN_RATIO]:
            found = reading_of(M.ENERGY_GAIN_RATIO, tree.bodies[0], NO_ID, ratio, 0.0)
            account.subject = report_once(panel, world, account.subject, found)
    return account


@wp.kernel
def read_energy(panel: Panel, g: Energy) -> None:
    world, index = wp.tid()
    if panel.ticks[world] == 0:
        g.accounts[world, index] = Account()
    if g.accounts[world, index].steps == 0 and not is_sample(panel, world, _SAMPLE_PERIOD_S):
        return
    tree = g.trees[index]
    if _is_forced(g, world, tree):
        g.accounts[world, index].steps = 0
        return
    account = g.accounts[world, index]
    parameters, is_internal = _parameters(g, world, tree), int(_falls_freely(g, world, tree))
    is_same = parameters == account.parameters and is_internal == account.is_internal
    if account.steps > 0 and is_same and _began_as_kept(g, world, tree, panel.timestep[0]):
        account = _follow(panel, g, world, tree, account)
    else:
        account.steps = 0
        account.parameters = parameters
        account.is_internal = is_internal
        account.given_j = 0.0
        account.scale_j = 0.0
        account.baseline_j = wp.inf
    account.steps += 1
    g.accounts[world, index] = account
    for at in range(tree.positions[0], tree.positions[1]):
        g.kept_qpos[world, at] = g.qpos[world, at]
    for dof in range(tree.dofs[0], tree.dofs[1]):
        g.kept_qvel[world, dof] = g.qvel[world, dof]
