"""SOLVER_CUTOFF, as solver_cutoff.c. MuJoCo Warp keeps M qacc, so no mass matrix is needed."""

import warp as wp

from .panel import NO_ID, M, Panel, Subject, reading_of, report_once, steps_in

wp.set_module_options({"enable_backward": False})

SAMPLES = 16
_SAMPLE_PERIOD_S = 0.02
_NEGLIGIBLE_M_S2 = 0.01
_NEGLIGIBLE_RATIO = 0.05
_ASLEEP = 0


@wp.struct
class Tree:
    """Each span is its first number, and the one after its last."""

    bodies: wp.vec2i
    joints: wp.vec2i
    dofs: wp.vec2i
    positions: wp.vec2i
    mass_kg: float


@wp.struct
class Solver:
    trees: wp.array[Tree]
    errors: wp.array3d[float]
    subjects: wp.array2d[Subject]
    samples_left: wp.array[int]  # Until all of the world's errors are 0 again.
    sleeping: int
    enableflags: int
    iterations: int
    dof_invweight0: wp.array2d[float]
    solver_niter: wp.array[int]
    body_awake: wp.array2d[int]
    efc_Ma: wp.array2d[float]
    qfrc_smooth: wp.array2d[float]
    qfrc_constraint: wp.array2d[float]


@wp.func
def _error_ratio(g: Solver, world: int, tree: Tree) -> float:
    if (g.enableflags & g.sleeping) != 0 and g.body_awake[world, tree.bodies[0]] == _ASLEEP:
        return 0.0
    weights = world % g.dof_invweight0.shape[0]
    squares = wp.vec4()
    for dof in range(tree.dofs[0], tree.dofs[1]):
        smooth, given = g.qfrc_smooth[world, dof], g.qfrc_constraint[world, dof]
        needed = g.efc_Ma[world, dof] - smooth
        forces = wp.vec4(given - needed, needed, given, smooth)
        squares += g.dof_invweight0[weights, dof] * wp.cw_mul(forces, forces)
    least = tree.mass_kg * _NEGLIGIBLE_M_S2 * _NEGLIGIBLE_M_S2
    ratio = wp.sqrt(squares[0] / wp.max(wp.vec4(least, squares[1], squares[2], squares[3])))
    return wp.where(ratio > _NEGLIGIBLE_RATIO, wp.min(ratio, 1.0), 0.0)


@wp.kernel
def read_solver(panel: Panel, g: Solver) -> None:
    world = wp.tid()
    tick = panel.ticks[world]
    if tick == 0:
        g.samples_left[world] = 0
        for index in range(g.trees.shape[0]):
            g.subjects[world, index] = Subject()
            for sample in range(g.errors.shape[2]):
                g.errors[world, index, sample] = 0.0
    is_cut_off = g.solver_niter[world] >= g.iterations
    if not is_cut_off and g.samples_left[world] == 0:
        return
    # A solver that is cut off often alternates between two answers, so the period is odd.
    period = steps_in(panel, _SAMPLE_PERIOD_S) | 1
    if tick % period != 0:
        return
    g.samples_left[world] = wp.max(g.samples_left[world] - 1, 0)
    for index in range(g.trees.shape[0]):
        error = float(0.0)
        if is_cut_off:
            error = _error_ratio(g, world, g.trees[index])
        g.errors[world, index, tick // period % SAMPLES] = error
        if error > 0.0:
            g.samples_left[world] = SAMPLES
            mean = float(0.0)
            for sample in range(g.errors.shape[2]):
                mean += g.errors[world, index, sample] / float(SAMPLES)
            if mean > panel.floors[M.SOLVER_ERROR_RATIO]:
                body = g.trees[index].bodies[0]
                found = reading_of(M.SOLVER_ERROR_RATIO, body, NO_ID, mean, 0.0)
                g.subjects[world, index] = report_once(
                    panel, world, g.subjects[world, index], found
                )
