"""Joints that are pushed or thrown at their stops. The truth is in MuJoCo's own limit rows."""

import mujoco
import numpy as np
from accuracy.generated import links
from accuracy.generated.case import FAULTY, HEALTHY, UNCLEAR, Case, Draws, blew_up, plain_steps
from accuracy.generated.links import Link

SECONDS = 1.2
KINDS = (*["servo", "motor", "load"] * 3, "hard stop", "bang-bang", "random", "limits off")


def generate(seed: int) -> Case:
    draws = Draws(seed)
    kind, joint_type = draws.pick(*KINDS), draws.pick("hinge", "hinge", "slide", "ball")
    step_s, link = links.draw_step_s(draws), Link.draw(draws)
    inertia, unit = link.inertia(joint_type), link.unit(joint_type)
    high = unit * draws.scale(0.2, 1.5)
    low = 0 if joint_type == "ball" else -high * draws.between(0, 1)
    side = 1 if joint_type == "ball" else draws.pick(-1, 1)
    # The push, as the frequency of a spring that would give it over a large move.
    rate = draws.scale(40, 1 / step_s)
    stiffness = inertia * rate**2
    gear = "0 1 0" if joint_type == "ball" else "1"
    actuator, weight, key = f'<motor joint="stop" gear="{gear}"/>', "", ""
    driver = links.steady(side * stiffness * unit * draws.between(1, 4))

    if kind == "servo":
        actuator = f'<position joint="stop" gear="{gear}" kp="{stiffness}"/>'
        driver = links.steady(side * min(high * draws.scale(0.8, 8), 3 * unit))
    elif kind == "load":
        # A heavy weight on a cord, which the limit's stiffness knows nothing of.
        mass_kg = link.mass_kg * draws.scale(1, 3000)
        weight = f"""<body pos="{link.length_m} 0 {-3 * link.length_m}"><site name="weight"/>
          <joint type="slide"/><geom size="{link.radius_m}" mass="{mass_kg}" contype="0"/></body>"""
        actuator, driver = "", links.steady(0)
    elif kind == "hard stop":
        speed = side * unit * draws.scale(5, 100)
        velocity = f"0 {speed} 0" if joint_type == "ball" else speed
        key, driver = f'<keyframe><key qvel="{velocity}"/></keyframe>', links.steady(0)
    elif kind == "bang-bang":
        driver = links.bang_bang(stiffness * unit, draws.between(0.02, 0.12))
    elif kind == "random":
        driver = links.at_random(draws, stiffness * unit, draws.between(0.01, 0.05))

    solref, solimp = links.softness(draws, step_s)
    axis = "0 0 1" if joint_type == "slide" else "0 1 0"
    damping = inertia * (1 if kind == "hard stop" else rate * draws.between(0.2, 1))
    bodies = f"""<body>{link.geom()}<site name="tip" pos="{link.length_m} 0 0"/>
      <joint name="stop" type="{joint_type}" axis="{axis}" range="{low} {high}"
             damping="{damping}" solreflimit="{solref}" solimplimit="{solimp}"/></body>{weight}"""
    rest = f"<actuator>{actuator}</actuator>{key}"
    if weight:
        rest += f"""<tendon><spatial range="0 {3 * link.length_m}" solimplimit="0.999 0.999 0.001">
          <site site="tip"/><site site="weight"/></spatial></tendon>"""
    flags = 'limit="disable"' if kind == "limits off" else ""
    xml = links.document(draws, step_s, bodies, rest, flags)
    return Case(f"{kind}, {joint_type}", xml, driver, SECONDS)


def truth(model, driver, seconds: float) -> str:
    """Faulty: half a second at 20 degrees past a stop, or a quarter of a slide's range.

    Healthy: never 0.2 s at 8 degrees, or 4% of the range.
    """
    rows = []
    for data in plain_steps(model, driver, seconds):
        limits = data.efc_type == mujoco.mjtConstraint.mjCNSTR_LIMIT_JOINT.value
        rows.append(np.zeros(model.njnt))
        rows[-1][data.efc_id[limits]] = -data.efc_pos[limits]
    if blew_up(data):
        return UNCLEAR
    sliding = (model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE.value) & (model.jnt_limited > 0)

    def exceeds(seconds: float, share: float, degrees: float) -> bool:
        allowed = np.where(sliding, share * np.ptp(model.jnt_range, axis=1), np.radians(degrees))
        return links.held(rows / allowed, model.opt.timestep, seconds) > 1

    if exceeds(0.5, 0.25, 20):
        return FAULTY
    return UNCLEAR if exceeds(0.2, 0.04, 8) else HEALTHY
