"""Slow passes, which the shots do not cover: through cloth, and through stale collision bounds.

Something named `missile` comes down on a level cloth or platform, or a cloth comes down on it.
"""

import numpy as np
from accuracy.generated.case import (
    FAULTY,
    HEALTHY,
    UNCLEAR,
    Case,
    Draws,
    blew_up,
    numbers,
    plain_steps,
)

# In place of the training profile's own.
POLICY = {"flex_fails": True}
STIFF = 'solref=".004 1" solimp=".99 .999 .001"'


def missile(draws: Draws, radius: float, more: str = "") -> tuple[str, str, float]:
    """Its assets, its geom, and how far that reaches. It is about two radii thick."""
    long = radius * draws.between(1, 4)
    kind, size = draws.pick(
        ("sphere", [radius]),
        ("capsule", [radius, long]),
        ("cylinder", [radius, long]),
        ("ellipsoid", [radius, 1.3 * radius, long]),
        ("box", [radius, radius, long]),
        ("box", [long, long, radius]),
        ("mesh", [radius, radius, long]),
    )
    shape, assets = f'size="{numbers(size)}"', ""
    if kind == "mesh":
        corners = np.vstack([np.eye(3), -np.eye(3)]) * size * 1.5
        shape, assets = 'mesh="gem"', f'<mesh name="gem" vertex="{numbers(corners.ravel())}"/>'
    tilt = [draws.between(-90, 90) * draws.chance(0.5) for _ in range(3)]
    geom = f'<geom name="missile" type="{kind}" {shape} euler="{numbers(tilt)}" {more}/>'
    return f"<asset>{assets}</asset>", geom, 1.5 * (long + radius)


def cloth_case(draws: Draws) -> Case:
    kind = draws.pick("poke", "poke", "poke", "drop", "edge", "drape", "masked")
    count, spacing = draws.pick(4, 5, 6), draws.scale(0.02, 0.1)
    half, radius = spacing * (count - 1) / 2, spacing * draws.between(0.1, 0.4)
    is_thin = kind in ("poke", "masked") and draws.chance(0.8)
    masks = 'contype="2" conaffinity="2"' if kind == "masked" else ""
    assets, geom, reach = missile(draws, radius, f'mass="{draws.scale(0.01, 0.05)}" {masks}')
    place = [draws.between(-0.4, 0.4) * half, draws.between(-0.4, 0.4) * half, reach + 0.01]
    pins = f'<pin id="0 {count - 1} {count * (count - 1)} {count * count - 1}"/>'
    joint, rest = "<freejoint/>", ""
    if kind == "edge":
        place[0] = half + radius * draws.between(-0.5, 1)
    elif kind == "drape":
        # The cloth falls on it, and wraps it or slides off.
        place[2], pins, joint = -place[2], "", ""
    elif kind != "drop":
        joint = '<joint name="push" type="slide" axis="0 0 -1" damping="20"/>'
        rest = f"""<actuator><position joint="push" kp="100"/></actuator>
            <keyframe><key ctrl="{2 * reach + 2 * half + 0.05}"/></keyframe>"""
    xml = f"""<mujoco>{assets}
        <option timestep="{draws.pick(0.001, 0.002)}"
                integrator="{draws.pick("Euler", "implicitfast", "RK4")}"/><worldbody>
        <flexcomp name="cloth" type="grid" dim="2" count="{count} {count} 1"
                  spacing="{numbers([spacing] * 3)}" mass="{draws.scale(0.03, 0.2)}"
                  radius="{radius * draws.between(0.03, 0.1) if is_thin else spacing / 10}">
          <edge equality="true" {STIFF}/>{pins}
          <contact selfcollide="none" {"" if is_thin else STIFF + ' priority="1"'}/></flexcomp>
        <body pos="{numbers(place)}">{joint}{geom}</body></worldbody>{rest}</mujoco>"""
    return Case(f"cloth {kind}", xml, seconds=0.6)


def platform_case(draws: Draws) -> Case:
    kind = draws.pick("grown", "grown", "moved", "unmasked", "inside", "beside", "masked")
    radius = draws.scale(0.005, 0.08)
    assets, geom, reach = missile(draws, radius, STIFF)
    thick, wide, aside = radius * draws.scale(0.5, 3), 3 * reach, 10 * reach
    shape = draws.pick("box", "cylinder")
    small = [wide, wide, thick] if shape == "box" else [wide, thick, 0]
    large = [2 * aside, 2 * aside, thick] if shape == "box" else [2 * aside, thick, 0]
    x = {"unmasked": 0, "inside": 0, "beside": 2 * aside + 1.1 * reach}.get(kind, aside)
    masks = 'contype="2" conaffinity="2"' if kind in ("masked", "unmasked") else ""
    mount = draws.pick("", '<joint type="slide" armature="1e6"/>')
    edit_at_s = draws.pick(0, 0.01)

    def driver(model, data):
        platform = model.geom("platform")
        if data.time < edit_at_s * (kind == "grown"):
            return
        if kind == "moved":
            platform.pos[0] = aside
        elif kind == "unmasked":
            platform.contype[0] = 1
        else:
            platform.size[:] = large

    # The second geom gives the body a tree of boxes, which is what a move makes stale.
    xml = f"""<mujoco>{assets}<option timestep="{draws.pick(0.0005, 0.001)}" gravity="0 0 -1"
                integrator="{draws.pick("Euler", "implicitfast", "RK4")}"/><worldbody>
        <body>{mount}<geom size="{radius}" pos="{-wide} 0 {-aside}" {masks}/>
          <geom name="platform" type="{shape}" size="{numbers(small)}" pos="0 .001 0" {masks}/>
        </body>
        <body pos="{x} 0 {thick + reach}"><freejoint/>{geom}</body></worldbody></mujoco>"""
    return Case(f"platform {kind}", xml, driver, seconds=(5 * (thick + reach)) ** 0.5)


def generate(seed: int) -> Case:
    draws = Draws(seed)
    return cloth_case(draws) if draws.chance(0.5) else platform_case(draws)


def cloth_height(model, data, point) -> float:
    """Of the cloth straight above or below a point. NaN if there is none."""
    corners = data.flexvert_xpos[model.flex_elem.reshape(-1, 3)] - point
    following = np.roll(corners, -1, axis=1)
    areas = corners[..., 0] * following[..., 1] - corners[..., 1] * following[..., 0]
    over = np.flatnonzero((areas > 0).all(axis=1) | (areas < 0).all(axis=1))
    if not over.size:
        return np.nan
    weights = np.roll(areas[over[0]], -1)
    return point[2] + weights @ corners[over[0], :, 2] / weights.sum()


def platform_height(model, data, point) -> float:
    platform = model.geom("platform")
    centre = data.geom_xpos[platform.id]
    return centre[2] if np.linalg.norm((point - centre)[:2]) < platform.size[0] else np.nan


def truth(model, driver, seconds) -> str:
    """It went through if its middle passed the sheet once, and then got well clear of it."""
    geom = model.geom("missile").id
    inner_m = model.geom_aabb[geom, 3:].min()
    height_at = cloth_height if model.nflex else platform_height
    sheet_m = model.flex_radius[0] if model.nflex else model.geom_aabb[model.geom("platform").id, 5]
    before_m, passes, deepest_m, got_clear = np.nan, 0, 0.0, False
    for data in plain_steps(model, driver, seconds):
        middle = data.geom_xpos[geom]
        above_m = middle[2] - height_at(model, data, middle)
        # Cloth that wraps round it changes sides too, but by a jump.
        passes += before_m * above_m < 0 and abs(above_m - before_m) < inner_m
        got_clear |= passes == 1 and abs(above_m) > model.geom_rbound[geom] + sheet_m
        before_m, deepest_m = above_m, max(deepest_m, -data.contact.dist.min(initial=0))
    other = model.flex_contype[0] if model.nflex else model.geom("platform").contype[0]
    if not other & model.geom_conaffinity[geom]:
        return HEALTHY
    if blew_up(data):
        return UNCLEAR
    if got_clear:
        return FAULTY
    return HEALTHY if passes == 0 and deepest_m < inner_m / 2 else UNCLEAR
