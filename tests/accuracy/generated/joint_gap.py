"""Equalities under load. The truth is the residual in MuJoCo's own constraint rows."""

import mujoco
import numpy as np
from accuracy.generated import links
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
from accuracy.generated.links import Link

SECONDS = 1.2


class Scene:
    """What every kind draws."""

    def __init__(self, seed: int):
        self.draws = draws = Draws(seed)
        self.step_s = links.draw_step_s(draws)
        self.link = Link.draw(draws)
        self.other = Link.draw(draws, self.link.length_m * draws.scale(0.5, 2))
        # The load, as the frequency of a spring that would give it over a link's length.
        self.rate = draws.scale(8, 0.8 / self.step_s)
        solref, solimp = links.softness(draws, self.step_s)
        self.tie = f'name="tie" solref="{solref}" solimp="{solimp}"'

    def load(self, link: Link, joint_type: str) -> float:
        return link.inertia(joint_type) * link.unit(joint_type) * self.rate**2

    def driver(self, control):
        draws = self.draws
        return draws.pick(
            links.steady(control),
            links.steady(control),
            links.steady(control),
            links.waving(control, draws.between(2, 5)),
            links.at_random(draws, control, draws.between(0.01, 0.05)),
        )

    def case(self, kind: str, bodies: str, rest: str, driver, flags: str = "") -> Case:
        xml = links.document(self.draws, self.step_s, bodies, rest, flags)
        return Case(kind, xml, driver, SECONDS)


def sprung(link: Link, joint_type: str, rate: float) -> str:
    inertia = link.inertia(joint_type)
    return f'stiffness="{inertia * rate**2}" damping="{inertia * rate}"'


def linkage(scene: Scene) -> Case:
    """A parallelogram, whose crank turns its rocker against a spring."""
    crank, coupler, up = scene.link, scene.other, (0, 0, 1)
    tip, far = numbers(0, 0, crank.length_m), numbers(coupler.length_m, 0, 0)
    bodies = f"""
      <body><joint name="crank" axis="0 1 0" {sprung(crank, "hinge", scene.rate)}/>{crank.geom(up)}
        <body name="coupler" pos="{tip}">{coupler.geom()}<site name="pin" pos="{far}"/>
          <joint axis="0 1 0" damping="{coupler.inertia("hinge") * 20}"/></body></body>
      <body name="rocker" pos="{far}">{crank.geom(up)}<site name="hole" pos="{tip}"/>
        <joint axis="0 1 0" {sprung(crank, "hinge", scene.rate)}/></body>"""
    ends = scene.draws.pick(
        'site1="pin" site2="hole"', f'body1="coupler" body2="rocker" anchor="{far}"'
    )
    rest = f"""<equality><connect {scene.tie} {ends}/></equality>
      <actuator><motor joint="crank" gear="{scene.load(crank, "hinge")}"/></actuator>"""
    return scene.case("linkage", bodies, rest, scene.driver(scene.draws.between(0.5, 1.5)))


def payload(scene: Scene, holder: str, more: str = "") -> tuple[str, str]:
    """A free link, tied to the end of another, that is pulled or twisted."""
    draws, link = scene.draws, scene.link
    at = f'pos="{scene.other.length_m} 0 0" euler="{numbers(draws.rng.uniform(-1, 1, 3))}"'
    damping = link.inertia("hinge") * 5
    bodies = f"""
      <body name="holder" {holder}{scene.other.geom()}<site name="hook" {at}/></body>
      <body name="load" {at}><joint type="free" damping="{damping}"/>{link.geom()}
        <site name="eye"/></body>"""
    tie = draws.pick(
        'weld site1="eye" site2="hook"',
        'weld body1="load" body2="holder"',
        f'weld body1="holder" body2="load" torquescale="{link.length_m}"',
        'connect body1="load" body2="holder" anchor="0 0 0"',
    )
    gear = numbers(scene.load(link, "slide"), np.zeros(5))
    if tie.startswith("weld") and draws.chance(0.4):
        gear = numbers(np.zeros(4), scene.load(link, "hinge"), 0)
    rest = f"""<equality><{tie} {scene.tie} {more}/></equality>
      <actuator><motor site="eye" gear="{gear}"/></actuator>"""
    return bodies, rest


def hung(scene: Scene) -> Case:
    arm = f'><joint axis="0 1 0" {sprung(scene.other, "hinge", 0.5 / scene.step_s)}/>'
    return scene.case("hung", *payload(scene, scene.draws.pick(">", arm)), scene.driver(1))


def coupled(scene: Scene) -> Case:
    """A motor moves one joint, and through the equality another that a spring holds back."""
    draws, pair = scene.draws, (scene.link, scene.other)
    types = [draws.pick("hinge", "slide") for _ in pair]
    by = draws.pick("joint", "joint", "fixed", "spatial")
    if by == "spatial":
        types = ["slide", "slide"]
    bodies, tendons = "", ""
    units = [link.unit(joint_type) for link, joint_type in zip(pair, types, strict=True)]
    for name, link, joint_type in zip("ab", pair, types, strict=True):
        bodies += f"""<site name="post_{name}" pos="0 0 {-2 * link.length_m}"/>
          <body>{link.geom()}<site name="{name}"/>
            <joint name="{name}" type="{joint_type}" {sprung(link, joint_type, scene.rate)}/>
          </body>"""
        if by == "fixed":
            tendons += f'<fixed name="{name}"><joint joint="{name}" coef="0.02"/></fixed>'
        if by == "spatial":
            route = f'<site site="post_{name}"/><site site="{name}"/>'
            tendons += f'<spatial name="{name}">{route}</spatial>'
    element = "joint" if by == "joint" else "tendon"
    ratio = draws.pick(-1, 1) * draws.scale(0.3, 3) * units[0] / units[1]
    rest = f"""<tendon>{tendons}</tendon>
      <equality><{element} {scene.tie} {element}1="a" {element}2="b" polycoef="0 {ratio} 0 0 0"/>
      </equality>
      <actuator><motor joint="a" gear="{scene.load(pair[0], types[0])}"/></actuator>"""
    return scene.case(f"coupled by {by}", bodies, rest, scene.driver(draws.between(0.5, 1.5)))


def mocap(scene: Scene) -> Case:
    speed_m_s = scene.link.length_m * scene.draws.scale(1, 20)

    def drive(_model, data):
        data.mocap_pos[0, 0] = speed_m_s * data.time

    return scene.case("mocap", *payload(scene, 'mocap="true">'), drive)


def switched(scene: Scene) -> Case:
    """The load falls away while the equality is off. It may be switched on, and snap shut."""
    draws = scene.draws
    fall_s = np.sqrt(2 * scene.link.length_m * draws.scale(0.1, 3) / 9.81)
    on_s = draws.pick(min(fall_s, 0.6), np.inf)

    def drive(_model, data):
        data.eq_active[0] = data.time > on_s

    if draws.chance(0.2):
        return scene.case("disabled", *payload(scene, ">"), drive, 'equality="disable"')
    return scene.case("switched", *payload(scene, ">", 'active="false"'), drive)


def generate(seed: int) -> Case:
    scene = Scene(seed)
    return scene.draws.pick(*[linkage, hung, coupled] * 3, mocap, switched)(scene)


def residuals(model, data, equality: int) -> tuple[float, float]:
    """In metres and in radians."""
    is_equality = data.efc_type[: data.ne] == mujoco.mjtConstraint.mjCNSTR_EQUALITY
    rows = np.flatnonzero(is_equality & (data.efc_id[: data.ne] == equality))
    error = data.efc_pos[rows]
    if len(rows) == 0:
        return 0, 0
    if len(rows) > 1:
        sine = np.linalg.norm(error[3:]) / model.eq_data[equality, 10] if len(rows) == 6 else 0
        return np.linalg.norm(error[:3]), 2 * np.arcsin(min(sine, 1))
    # The least that one joint would have to move to close it. A slide is preferred.
    gains = np.abs(data.efc_J.reshape(-1, model.nv)[rows[0]])
    slides = model.jnt_type[model.dof_jntid] == mujoco.mjtJoint.mjJNT_SLIDE
    if gains[slides].any():
        return abs(error[0]) / gains[slides].max(), 0
    return 0, abs(error[0]) / gains.max()


def follows_mocap(model, equality: int) -> bool:
    ends = [model.eq_obj1id[equality], model.eq_obj2id[equality]]
    if model.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE:
        ends = model.site_bodyid[ends]
    ties_bodies = model.eq_type[equality] <= mujoco.mjtEq.mjEQ_WELD.value
    return ties_bodies and max(model.body_mocapid[ends]) >= 0


def truth(model, driver, seconds: float) -> str:
    """Faulty: half a second at 5% of the longest link, or 10 degrees.

    Healthy: never 0.2 s at 1% of the shortest link, or 3 degrees.
    """
    equalities = [each for each in range(model.neq) if not follows_mocap(model, each)]
    if not equalities:
        return HEALTHY
    rows = []
    for data in plain_steps(model, driver, seconds):
        rows.append([residuals(model, data, each) for each in equalities])
    if blew_up(data):
        return UNCLEAR
    gaps_m, gaps_rad = np.moveaxis(rows, -1, 0)
    lengths_m, step_s = 2 * model.geom_rbound, model.opt.timestep

    def exceeds(seconds: float, limit_m: float, limit_deg: float) -> bool:
        amounts = np.hstack([gaps_m / limit_m, np.degrees(gaps_rad) / limit_deg])
        return links.held(amounts, step_s, seconds) > 1

    if exceeds(0.5, 0.05 * lengths_m.max(), 10):
        return FAULTY
    return UNCLEAR if exceeds(0.2, 0.01 * lengths_m.min(), 3) else HEALTHY
