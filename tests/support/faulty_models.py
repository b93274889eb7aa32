"""Seeded models with one mistake each, and their healthy twins.

Each maker takes a random generator and whether to make the mistake. It draws the same numbers
either way, so one seed gives a pair that differ only in that.
"""

from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np

SOLIDS = ("box", "cylinder", "ellipsoid", "capsule", "mesh")
FLOOR = '<geom name="floor" type="plane" size="0 0 .1"/>'


@dataclass
class Case:
    xml: str
    part: str  # that the finding must name
    steps: int = 150
    drive: Callable[[mujoco.MjModel, mujoco.MjData, int], None] = lambda *_: None
    is_wrong: Callable[[mujoco.MjModel, mujoco.MjData], bool] | None = None
    """Plain MuJoCo's word on the state at the end, where the mistake need not always show."""


def text(values) -> str:
    return " ".join(f"{value:.9g}" for value in np.ravel(values))


def spread(rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def solid(rng, name: str, half, kinds=SOLIDS, more: str = "") -> tuple[str, str]:
    """An asset, which may be empty, and a geom with about these half-widths."""
    kind = rng.choice(kinds)
    points = rng.normal(size=(40, 3))
    if kind == "mesh":
        vertices = points / np.linalg.norm(points, axis=1, keepdims=True) * half
        asset = f'<mesh name="{name}" vertex="{text(vertices)}"/>'
        return asset, f'<geom name="{name}" type="mesh" mesh="{name}" {more}/>'
    size = half if kind in ("box", "ellipsoid") else [half[0], half[2]]
    return "", f'<geom name="{name}" type="{kind}" size="{text(size)}" {more}/>'


def model(rng, world: str, asset: str = "", option: str = "", rest: str = "") -> str:
    step_s = rng.choice([0.001, 0.002, 0.004])
    integrator = rng.choice(["Euler", "implicitfast", "RK4"])
    return (
        f'<mujoco><option timestep="{step_s}" integrator="{integrator}" {option}/>'
        f"<asset>{asset}</asset><worldbody>{world}</worldbody>{rest}</mujoco>"
    )


def stale_bounds(rng, faulty: bool) -> Case:
    """A platform is grown or moved under a ball, at the start or later. The twin's is shrunk."""
    scale, factor = spread(rng, 0.02, 1), rng.uniform(4, 8)
    moves, when = rng.random() < 0.3, rng.choice([0, 1, 40])
    half = np.array([1, 1, 0.5]) * scale
    start = half if faulty or moves else half * [factor + 1, factor + 1, 1]
    x = (factor - 1) * scale
    _, platform = solid(rng, "platform", start, ("box", "cylinder"), 'pos="0 .001 0"')
    post = f'<geom name="post" size="{scale / 4}" pos="{-2 * scale} 0 0"/>'
    ball = f'<body pos="{x} 0 {scale}"><freejoint/><geom name="ball" size="{scale / 4}"/></body>'
    world = f"<body>{platform}{post}</body>{ball}"

    def drive(m, _d, step):
        if step != when:
            return
        geom = m.geom("platform")
        if moves and faulty:
            geom.pos[0] = x
        elif moves:
            m.body_pos[geom.bodyid[0], 0] = x
        else:
            geom.size[: 2 if geom.type == mujoco.mjtGeom.mjGEOM_BOX else 1] = factor * scale

    return Case(model(rng, world), "platform", drive=drive)


def implausible_inertia(rng, faulty: bool) -> Case:
    """A link's moments are those of its shape, within what real links vary by, or far off."""
    half = spread(rng, 0.01, 1) * rng.uniform(0.3, 1, 3)
    asset, geom = solid(rng, "link", half)
    joint = rng.choice(["<freejoint/>", '<joint type="ball"/>', f'<joint pos="{half[0]} 0 0"/>'])
    bare = f"<mujoco><asset>{asset}</asset><worldbody><body>{geom}</body></worldbody></mujoco>"
    true = mujoco.MjModel.from_xml_string(bare).body(1)
    density = spread(rng, 0.1, 8)
    far = rng.choice([1 / spread(rng, 100, 1e4), spread(rng, 50, 1e6)])
    near = spread(rng, 0.3, 2.5)
    moments = true.inertia * density * (far if faulty else near)
    inertial = (
        f'<inertial pos="{text(true.ipos)}" mass="{true.mass[0] * density}" '
        f'diaginertia="{text(moments)}"/>'
    )
    return Case(model(rng, f"<body>{joint}{inertial}{geom}</body>", asset), "link", steps=1)


def implausible_scale(rng, faulty: bool) -> Case:
    """A mesh in millimetres, or one scaled twice, with its mass given or worked out."""
    half = spread(rng, 0.015, 0.3) * rng.uniform(0.5, 1, 3)
    mass = f'mass="{2000 * half.prod()}"' if rng.random() < 0.5 else ""
    wrong = 1e-3 if mass and rng.random() < 0.4 and half.min() > 0.1 else 1e3
    asset, geom = solid(rng, "part", half * (wrong if faulty else 1), ("mesh",), mass)
    world = f"<body>{rng.choice(['<freejoint/>', '<joint/>'])}{geom}</body>"
    return Case(model(rng, world, asset), "part", steps=1)


def permanent_overlap(rng, faulty: bool) -> Case:
    """A link turns or slides on a fixed base, a little way into it or as far clear of it."""
    scale = spread(rng, 0.02, 0.5)
    depth = spread(rng, 1e-4, 9e-4) * (1 if faulty else -1)
    _, base = solid(rng, "base", np.array([3, 3, 1]) * scale, ("box", "cylinder"))
    _, link = solid(rng, "link", np.array([1, 1, 1]) * scale, ("box", "cylinder"))
    joint = rng.choice(['axis="0 0 1"', f'type="slide" axis="1 0 0" range="{-scale} {scale}"'])
    body = f'<body name="link" pos="0 0 {2 * scale - depth}"><joint {joint}/>{link}</body>'
    tilted = f'<body name="base" euler="{text(rng.uniform(-20, 20, 3))}">{base}{body}</body>'
    return Case(model(rng, tilted), "link")


def mocap_contact(rng, faulty: bool) -> Case:
    """A tray under a load is slid, lifted or turned. The twin's is welded to it, or stays put."""
    scale = spread(rng, 0.02, 0.3)
    asset, load = solid(rng, "load", scale * np.ones(3), ("box", "cylinder", "ellipsoid"))
    tray = f'<geom name="tray" type="box" size="{text(np.array([4, 4, 0.5]) * scale)}"/>'
    stays, every, way = rng.random() < 0.3, rng.choice([1, 5, 20]), rng.integers(3)
    world, rest = f'<body name="target" mocap="true">{tray}</body>', ""
    if not faulty and not stays:
        world = f'<body name="target" mocap="true"/><body name="hand"><freejoint/>{tray}</body>'
        rest = '<equality><weld body1="target" body2="hand"/></equality>'
    world += f'<body pos="{scale} 0 {1.5 * scale}"><freejoint/>{load}</body>'

    def drive(_m, d, step):
        if step % every or (stays and not faulty):
            return
        if way == 2:
            d.mocap_quat[0] = np.cos(d.time), 0, 0, np.sin(d.time)
        else:
            d.mocap_pos[0, 2 * way] = 0.05 * d.time

    return Case(model(rng, world, asset, rest=rest), "tray", drive=drive)


def depth_understated(rng, faulty: bool) -> Case:
    """A finger is pressed into a mesh, by a collider that has too few iterations."""
    scale = spread(rng, 0.02, 0.2)
    asset, egg = solid(rng, "egg", scale * rng.uniform(0.7, 1, 3), ("mesh",))
    turned = f'euler="{text(rng.uniform(-30, 30, 3))}" mass=".05"'
    _, finger = solid(rng, "finger", np.array([0.2, 0.2, 0.4]) * scale, SOLIDS[1:4], turned)
    place = text(np.array([-1.4, *rng.uniform(-0.25, 0.25, 2)]) * scale)
    joint = '<joint name="press" type="slide" axis="1 0 0" damping="10" armature="1"/>'
    few = f'ccd_iterations="{rng.integers(1, 4)}"'
    rest = (
        '<default><geom solref=".008 1" solimp=".99 .999 .001"/></default>'
        '<actuator><position joint="press" kp="100"/></actuator>'
    )
    world = f'{egg}<body pos="{place}">{joint}{finger}</body>'

    def drive(_m, d, _step):
        d.ctrl[0] = 1.2 * scale * min(d.time / 0.4, 1)

    def is_wrong(m, d):
        said = -min(d.contact.dist, default=0)
        m.opt.ccd_iterations = 200
        true = -mujoco.mj_geomDistance(m, d, 0, 1, 1, None)
        return true > 3 * max(said, 0) + 0.003

    xml = model(rng, world, asset, few if faulty else "", rest)
    return Case(xml, "finger", steps=500, drive=drive, is_wrong=is_wrong)


MAKERS = (
    stale_bounds,
    implausible_inertia,
    implausible_scale,
    permanent_overlap,
    mocap_contact,
    depth_understated,
)
