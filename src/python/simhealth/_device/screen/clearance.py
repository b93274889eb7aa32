"""Proofs that two geoms did not sink into each other in a step, as the sweep would have it.

These may fail to find a proof that exists. That only sends the step to the host.
"""

import warp as wp

from .tables import DEEP, LINGERS, C, Geom, Plan, Pose, Shape

# What a test could not rule out, as a world's reasons.
CLEAR = 0
PASSED = C.SUNK  # They may have been sunk in the step, but are not at its end.
STAYED = C.SUNK | LINGERS

# Of a length: well above what float32 loses in a few products.
ROUNDING = 4e-6
# Axes that are tried: one between the nearest points, six faces, and some steps of a search.
_AXES = 19
_FIRST_SEARCHED = 7
_MAX_CELLS = 16


@wp.struct
class Path:
    geom: Geom  # With the world's own shape.
    pos: wp.vec3
    mat: wp.mat33
    pos_before: wp.vec3
    mat_before: wp.mat33
    bend: wp.float32  # How far any of its points may have strayed from a straight line.


@wp.func
def rotation(pose: Pose, has_quaternion: bool) -> wp.mat33:
    turn = pose.turn
    if has_quaternion:
        w, x, y, z = turn[0, 0], turn[0, 1], turn[0, 2], turn[1, 0]
        s = 2.0 / (w * w + x * x + y * y + z * z)
        turn = wp.matrix_from_rows(
            wp.vec3(1.0 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)),
            wp.vec3(s * (x * y + w * z), 1.0 - s * (x * x + z * z), s * (y * z - w * x)),
            wp.vec3(s * (x * z - w * y), s * (y * z + w * x), 1.0 - s * (x * x + y * y)),
        )
    return turn


@wp.func
def is_primitive(kind: int) -> bool:
    return kind >= C.SPHERE and kind <= C.BOX


@wp.func
def is_round(kind: int) -> bool:
    """Turning about its own z axis leaves it where it was."""
    return kind == C.CAPSULE or kind == C.CYLINDER


@wp.func
def primitive(kind: int, size: wp.vec3) -> Shape:
    """As shape_primitive. Sizes change inside the graph, where the host cannot measure them."""
    half = size
    outer = wp.length(size)
    if kind == C.SPHERE:
        half = wp.vec3(size[0])
        outer = size[0]
    elif kind == C.CAPSULE:
        outer = size[0] + size[1]
        half = wp.vec3(size[0], size[0], outer)
    elif kind == C.ELLIPSOID:
        outer = wp.max(size)
    elif kind == C.CYLINDER:
        half = wp.vec3(size[0], size[0], size[1])
        outer = wp.length(wp.vec2(size[0], size[1]))
    inner = wp.min(half)
    swing = wp.sqrt(wp.max((outer - inner) * (outer + inner), 0.0))
    if kind == C.CAPSULE:
        swing = size[1]
    return Shape(kind, half, inner, swing, outer)


@wp.func
def bend_of(path: Path, spin: float) -> float:
    """`spin` is the angle that the geom's velocity makes of a step."""
    shape = path.geom.shape
    change = wp.transpose(path.mat - path.mat_before)
    chord_squared = wp.length_sq(change[2])
    if not is_round(shape.kind):
        chord_squared += wp.length_sq(change[0])
    arm = wp.where(shape.kind == C.SPHERE or shape.kind == C.CAPSULE, shape.swing, shape.outer)
    # An arc is at most pi / 2 times its chord.
    angle_squared = chord_squared * wp.half_pi * wp.half_pi
    return (wp.length(path.pos - path.pos_before) * spin + arm * angle_squared) / 8.0


@wp.func
def _core(shape: Shape) -> wp.vec3:
    """The half-widths of a box that holds the shape, or for a rounded one its centre line."""
    core = shape.half
    if shape.kind == C.SPHERE or shape.kind == C.CAPSULE:
        core = shape.half - wp.vec3(shape.half[0])
    return core


@wp.func
def _hull_support(plan: Plan, geom: Geom, along: wp.vec3, shrink: float) -> wp.vec3:
    scale = wp.vec3()
    for axis in range(3):
        if geom.extent[axis] > shrink:
            scale[axis] = 1.0 - shrink / geom.extent[axis]
    stretched = wp.cw_mul(along, scale)
    best = geom.middle
    best_reach = float(-wp.inf)
    for index in range(geom.count):
        at = geom.first + 3 * index
        point = wp.vec3(plan.numbers[at], plan.numbers[at + 1], plan.numbers[at + 2])
        if wp.dot(point, stretched) > best_reach:
            best = point
            best_reach = wp.dot(point, stretched)
    return geom.middle + wp.cw_mul(best - geom.middle, scale)


@wp.func
def _support(plan: Plan, geom: Geom, mat: wp.mat33, direction: wp.vec3, shrink: float) -> wp.vec3:
    """The furthest point from its origin along a unit direction, shrunk as by convex_of_shape."""
    along = direction * mat
    kind = geom.shape.kind
    half = wp.max(geom.shape.half - wp.vec3(shrink), wp.vec3())
    point = wp.cw_mul(half, wp.sign(along))
    if kind == C.SPHERE or kind == C.CAPSULE:
        point = wp.cw_mul(_core(geom.shape), wp.sign(along)) + along * half[0]
    elif kind == C.ELLIPSOID:
        point = wp.cw_mul(half, wp.normalize(wp.cw_mul(half, along)))
    elif kind == C.CYLINDER:
        rim = wp.normalize(wp.vec2(along[0], along[1])) * half[0]
        point = wp.vec3(rim[0], rim[1], point[2])
    elif kind != C.BOX:
        point = _hull_support(plan, geom, along, shrink)
    return mat * point


@wp.func
def _nearest_in_core(path: Path, point: wp.vec3) -> wp.vec3:
    """Both points are taken from the geom's origin."""
    core = _core(path.geom.shape)
    return path.mat * wp.min(wp.max(point * path.mat, -core), core)


@wp.func
def _between_cores(a: Path, b: Path) -> wp.vec3:
    apart = b.pos - a.pos
    on_a = wp.vec3()
    on_b = wp.vec3()
    for _ in range(3):
        on_b = _nearest_in_core(b, on_a - apart) + apart
        on_a = _nearest_in_core(a, on_b)
    return on_b - on_a


@wp.func
def _face_normal(a: Path, b: Path, face: int) -> wp.vec3:
    normal = wp.transpose(b.mat)[face % 3]
    if face < 3:
        normal = wp.transpose(a.mat)[face]
    return normal * wp.sign(wp.dot(normal, b.pos - a.pos))


@wp.func
def _test_axes(plan: Plan, a: Path, b: Path, shrink: float, apart: float) -> int:
    """Looks for an axis that keeps `b` that far `apart` from what is left of `a` when shrunk."""
    margin = apart + ROUNDING * (a.geom.shape.outer + b.geom.shape.outer) + 1e-6
    found = int(STAYED)
    nearest = _between_cores(a, b)
    for attempt in range(_AXES):
        axis = wp.normalize(nearest)
        if attempt > 0 and attempt < _FIRST_SEARCHED:
            axis = _face_normal(a, b, attempt - 1)
        across = wp.vec3()
        least = float(wp.inf)
        before = wp.int32(0)
        # At the step's end, and then at its start. A `for` would be compiled twice.
        while before < 2 and least > margin:
            mat_a = wp.where(before, a.mat_before, a.mat)
            mat_b = wp.where(before, b.mat_before, b.mat)
            way = wp.where(before, b.pos_before - a.pos_before, b.pos - a.pos)
            way += _support(plan, b.geom, mat_b, -axis, 0.0)
            way -= _support(plan, a.geom, mat_a, axis, shrink)
            across = wp.where(before, across, way)
            gap = wp.dot(way, axis)
            least = wp.where(gap >= least, least, gap)
            before += 1
        if least > margin + a.bend + b.bend:
            return CLEAR
        if before == 2:
            found = PASSED
        # Gilbert's search for the shortest way across.
        if attempt == 0:
            nearest = across
        elif attempt >= _FIRST_SEARCHED:
            line = across - nearest
            share = -wp.dot(nearest, line) / wp.max(wp.length_sq(line), 1e-20)
            nearest += line * wp.clamp(share, 0.0, 1.0)
    return found


@wp.func
def _test_convex(plan: Plan, first: Path, second: Path, asks_depth: bool) -> int:
    """Up to three tests, in a loop so that the search is compiled once.

    The first is whether they sank. If so, they are still not DEEP if the thinner one stayed out of
    the thicker one's core, and its middle outside that geom.
    """
    thinner = wp.min(first.geom.shape.inner, second.geom.shape.inner)
    thicker = wp.max(first.geom.shape.inner, second.geom.shape.inner)
    has_sdf = first.geom.shape.kind == C.SDF or second.geom.shape.kind == C.SDF
    a, b = first, second
    shrink = wp.where(has_sdf, 0.0, plan.clear_share * thinner)
    apart = wp.float32(0.0)
    sunk = wp.int32(0)
    test = wp.int32(0)
    while test < 3:
        found = _test_axes(plan, a, b, shrink, apart)
        if test == 0:
            if found == CLEAR or not asks_depth:
                return found
            # Between two of one thickness, rounding could have the host choose the other.
            if has_sdf or not thicker > 1.01 * thinner:
                return found | DEEP
            sunk = found
            shrink = plan.pierced_share * thicker
            apart = plan.touch_share * thinner
        elif found != CLEAR:
            return sunk | DEEP
        else:
            shrink = float(wp.inf)
            b.geom.shape.half = wp.vec3()  # Shrinking would leave a capsule's centre line.
        # It is `a` that is shrunk: the thicker one, and then the thinner.
        if test > 0 or a.geom.shape.inner < b.geom.shape.inner:
            other = a
            a = b
            b = other
        test += 1
    return sunk


@wp.func
def _grid_place(field: Geom, point: wp.vec3) -> wp.vec2:
    x = (point[0] / field.extent[0] + 1.0) * 0.5 * float(field.columns - 1)
    y = (point[1] / field.extent[1] + 1.0) * 0.5 * float(field.count - 1)
    return wp.vec2(
        wp.clamp(x, 0.0, float(field.columns - 1)), wp.clamp(y, 0.0, float(field.count - 1))
    )


@wp.func
def _cell(field: Geom, place: wp.vec2) -> wp.vec2i:
    column = wp.clamp(int(place[0]), 0, field.columns - 2)
    return wp.vec2i(column, wp.clamp(int(place[1]), 0, field.count - 2))


@wp.func
def _corners(plan: Plan, field: Geom, cell: wp.vec2i) -> wp.vec4:
    """The heights at a cell's near corner, along x, along y, and at its far corner."""
    near = field.first + cell[1] * field.columns + cell[0]
    far = near + field.columns
    heights = wp.vec4(
        plan.numbers[near], plan.numbers[near + 1], plan.numbers[far], plan.numbers[far + 1]
    )
    return heights * field.extent[2]


@wp.func
def _height(plan: Plan, field: Geom, place: wp.vec2) -> float:
    cell = _cell(field, place)
    h = _corners(plan, field, cell)
    x, y = place[0] - float(cell[0]), place[1] - float(cell[1])
    if y > x:
        return h[0] + y * (h[2] - h[0]) + x * (h[3] - h[2])
    return h[0] + x * (h[1] - h[0]) + y * (h[3] - h[1])


@wp.func
def _test_terrain(plan: Plan, terrain: Path, other: Path) -> int:
    """The sweep follows only the geom's middle, along a straight line in the terrain's frame."""
    field = terrain.geom
    end = (other.pos - terrain.pos + other.mat * other.geom.middle) * terrain.mat
    start = other.pos_before - terrain.pos_before + other.mat_before * other.geom.middle
    start = start * terrain.mat_before
    margin = ROUNDING * field.shape.outer
    low, high = wp.min(start, end) - wp.vec3(margin), wp.max(start, end) + wp.vec3(margin)
    if low[0] > field.extent[0] or high[0] < -field.extent[0] or low[2] > field.extent[2]:
        return CLEAR
    if low[1] > field.extent[1] or high[1] < -field.extent[1]:
        return CLEAR
    if high[2] < -2.0 * (field.shape.inner + other.geom.shape.outer):
        return CLEAR
    first = _cell(field, _grid_place(field, low))
    last = _cell(field, _grid_place(field, high))
    if last[0] - first[0] >= _MAX_CELLS or last[1] - first[1] >= _MAX_CELLS:
        return STAYED
    # The most that the ground rises from one grid line to the next, in x and in y.
    steepest = wp.vec2()
    for row in range(first[1], last[1] + 1):
        for column in range(first[0], last[0] + 1):
            h = _corners(plan, field, wp.vec2i(column, row))
            in_x = wp.max(wp.abs(h[1] - h[0]), wp.abs(h[3] - h[2]))
            in_y = wp.max(wp.abs(h[2] - h[0]), wp.abs(h[3] - h[1]))
            steepest = wp.max(steepest, wp.vec2(in_x, in_y))
    from_place, to_place = _grid_place(field, start), _grid_place(field, end)
    margin += ROUNDING * wp.dot(steepest, wp.vec2(float(field.columns), float(field.count)))
    above = end[2] - _height(plan, field, to_place)
    above_before = start[2] - _height(plan, field, from_place)
    change = wp.abs(end[2] - start[2]) + wp.dot(steepest, wp.abs(to_place - from_place))
    if above + above_before - change > 2.0 * margin:
        return CLEAR
    if above > margin:
        return PASSED
    return STAYED


@wp.func
def test_pair(plan: Plan, a: Path, b: Path, asks_depth: bool) -> int:
    """Neither may be a plane. DEEP can be trusted only with `asks_depth`."""
    swap = a.geom.weld <= b.geom.weld
    if a.geom.shape.kind == C.HEIGHTFIELD or b.geom.shape.kind == C.HEIGHTFIELD:
        swap = b.geom.shape.kind == C.HEIGHTFIELD
    first, second = a, b
    if swap:
        first, second = b, a
    if second.geom.shape.kind == C.HEIGHTFIELD:
        return STAYED | DEEP
    if first.geom.shape.kind == C.HEIGHTFIELD:
        found = _test_terrain(plan, first, second)
        return wp.where(found == CLEAR, CLEAR, found | DEEP)
    return _test_convex(plan, first, second, asks_depth)
