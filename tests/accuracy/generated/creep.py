"""Objects in grasps and on slopes, and others that slide, roll or are pushed as they should.

The truth is how far the geom `object` drifts from the geom `holder`, set beside the same run with
an elliptic cone and MuJoCo's no-slip pass. What moves as far with hard friction was meant to move.
"""

import copy
import math

import mujoco
import numpy as np
from accuracy.generated import case
from accuracy.generated.case import Case, Draws, numbers

G = 9.81
SETTLE_S = 0.5
FAULTY_M_S, HEALTHY_M_S = 0.6e-3, 0.15e-3


def scene(draw: Draws, friction: float, world: str, more: str = "") -> str:
    grip = draw.pick(
        'cone="pyramidal"',
        'cone="pyramidal"',
        'cone="elliptic"',
        'cone="elliptic"',
        f'cone="elliptic" impratio="{draw.scale(2, 200)}"',
        'cone="elliptic" impratio="10" noslip_iterations="5"',
    )
    return f"""<mujoco><compiler angle="radian"/>
    <option timestep="{draw.scale(0.001, 0.005)}"
    integrator="{draw.pick(*case.INTEGRATORS)}" {grip}/>
    <default><geom friction="{friction}" condim="{draw.pick(3, 3, 4, 6)}"
      solref="{draw.pick(0.02, 0.02, 0.012, 0.04)} 1"/></default>
    <worldbody>{world}</worldbody>{more}</mujoco>"""


def free_object(shape: str, mass: float, pos) -> str:
    return f"""<body pos="{numbers(pos)}"><freejoint/>
    <geom name="object" {shape} mass="{mass}"/></body>"""


def flat_based(draw: Draws, size: float) -> tuple[str, float]:
    """A geom that neither rolls away nor tips on a slope, and the height of its centre."""
    height = size * draw.between(0.2, 0.5)
    shape = draw.pick(
        f'type="box" size="{numbers(size, size * draw.between(0.7, 1.5), height)}"',
        f'type="cylinder" size="{numbers(size, height)}"',
        f'type="ellipsoid" size="{numbers(2 * size, 2 * size, height)}"',
    )
    return shape, height


def ground(draw: Draws, size: float, tilt: float, things: str) -> str:
    """Tilted about an axis that is not one of the friction pyramid's."""
    heading = draw.between(0, 2 * math.pi)
    slab = f'type="box" size="{numbers(200 * size, 200 * size, size)}" pos="0 0 {-size}"'
    axis_angle = numbers(math.cos(heading), math.sin(heading), 0, tilt)
    return f"""<frame axisangle="{axis_angle}">
    <geom name="holder" {draw.pick(slab, 'type="plane" size="1 1 1"')}/>{things}</frame>"""


def on_slope(draw: Draws, kind: str, friction_in_use: float) -> Case:
    size, friction = draw.scale(0.005, 0.5), draw.between(0.3, 1.1)
    shape, height = flat_based(draw, size)
    thing = free_object(shape, draw.scale(0.005, 200), (0, 0, height))
    tilt = math.atan(friction * friction_in_use)
    return Case(kind, scene(draw, friction, ground(draw, size, tilt, thing)))


def slope(draw: Draws) -> Case:
    return on_slope(draw, "slope", draw.between(0.1, 0.6))


def sliding(draw: Draws) -> Case:
    return on_slope(draw, "real sliding", draw.between(1.01, 1.4))


def rolling(draw: Draws) -> Case:
    size = draw.scale(0.005, 0.3)
    lying = f'size="{size} {2 * size}" euler="1.5707963 0 0"'
    shape = draw.pick(f'size="{size}"', f'type="cylinder" {lying}', f'type="capsule" {lying}')
    thing = free_object(shape, draw.scale(0.005, 50), (0, 0, size))
    world = f"""<frame euler="0 {draw.scale(0.0005, 0.3)} 0">
    <geom name="holder" type="plane" size="1 1 1"/>{thing}</frame>"""
    return Case("slow rolling", scene(draw, draw.between(0.5, 1.2), world))


def servo(joint: str, mass: float, rate: float) -> str:
    return f'<position joint="{joint}" kp="{mass * rate**2}"/>'


def slide(name: str, axis: str, mass: float, rate: float) -> str:
    """Damped to suit `servo`."""
    return f'<joint name="{name}" type="slide" axis="{axis}" damping="{2 * mass * rate}"/>'


def grasp(draw: Draws, moves: bool = False) -> Case:
    size, mass, friction = draw.scale(0.01, 0.2), draw.scale(0.01, 20), draw.between(0.4, 1.5)
    shape = draw.pick(
        f'type="box" size="{numbers(size, size, 2 * size)}"',
        f'type="cylinder" size="{numbers(size, 2 * size)}"',
        f'type="capsule" size="{numbers(size, 2 * size)}"',
        f'size="{size}"',
    )
    pad_mass = mass * draw.scale(1, 5)
    squeeze = mass * G / (2 * friction * draw.scale(0.05, 0.45))
    pads = "".join(
        f"""<body pos="{side * 1.25 * size} 0 0">{slide(name, f"{-side} 0 0", pad_mass, 20)}
        <geom name="{name}" type="box" size="{numbers(size / 4, 1.5 * size, 3 * size)}"
        mass="{pad_mass}"/></body>"""
        for name, side in (("holder", -1), ("other", 1))
    )
    hand_mass = 20 * pad_mass
    joints = slide("lift", "0 0 1", hand_mass, 0) + slide("swing", "0 1 0", hand_mass, 0)
    world = f"""<body>{joints}<inertial pos="0 0 0" mass="{hand_mass}"
    diaginertia="1 1 1"/>{pads}</body>{free_object(shape, mass, (0, 0, 0))}"""
    motors = "".join(f'<motor joint="{name}" gear="{squeeze}"/>' for name in ("holder", "other"))
    whole_mass = hand_mass + 2 * pad_mass + mass
    motors += "".join(f'<motor joint="{name}" gear="{whole_mass}"/>' for name in ("lift", "swing"))
    rate = draw.between(2, 12)
    up, across = moves * draw.between(0, 4), moves * draw.between(0, 4)

    def driver(_model, data) -> None:
        wave = math.cos(rate * data.time)
        data.ctrl[:] = 1, 1, G + up * wave, across * wave

    xml = scene(draw, friction, world, f"<actuator>{motors}</actuator>")
    return Case("moving grasp" if moves else "grasp", xml, driver)


def moving_grasp(draw: Draws) -> Case:
    return grasp(draw, moves=True)


def pushed(draw: Draws) -> Case:
    """So slowly that soft friction stays inside its cone."""
    size, mass, speed = draw.scale(0.01, 0.3), draw.scale(0.02, 20), draw.scale(0.001, 0.1)
    height = size * draw.between(0.2, 0.5)
    shape = f'type="box" size="{numbers(size, size, height)}"'
    world = f"""<geom name="holder" type="plane" size="1 1 1"/>
    {free_object(shape, mass, (0, 0, height))}
    <body pos="{numbers(-size - height / 2, size * draw.between(-0.4, 0.4), height)}">
    {slide("push", "1 0 0", 100 * mass, 40)}<geom size="{height / 2}" mass="{100 * mass}"/>
    </body>"""

    def driver(_model, data) -> None:
        data.ctrl[0] = speed * data.time

    actuator = f"<actuator>{servo('push', 100 * mass, 40)}</actuator>"
    return Case("pushed slowly", scene(draw, draw.between(0.3, 1), world, actuator), driver)


def shaken(draw: Draws) -> Case:
    size, mass, friction = draw.scale(0.01, 0.3), draw.scale(0.02, 20), draw.between(0.5, 1.2)
    shape, height = flat_based(draw, size)
    world = f"""<body>{slide("tray", "1 0 0", 50 * mass, 2)}<geom name="holder" type="box"
    size="{numbers(20 * size, 20 * size, size)}" pos="0 0 {-size}" mass="{50 * mass}"/></body>
    {free_object(shape, mass, (0, 0, height))}"""
    rate = 2 * math.pi * draw.pick(10, 25, 50, draw.scale(3, 40))

    def driver(_model, data) -> None:
        data.qfrc_applied[0] = 25 * mass * friction * G * math.cos(rate * data.time)

    return Case("vibration", scene(draw, friction, world), driver)


def dropped(draw: Draws) -> Case:
    size = draw.scale(0.01, 0.3)
    shape, _ = flat_based(draw, size)
    turned = f'{shape} euler="{draw.between(0, 1)} {draw.between(0, 1)} 0"'
    thing = free_object(turned, draw.scale(0.01, 50), (0, 0, size * draw.between(3, 6)))
    return Case("bouncing", scene(draw, draw.between(0.3, 1.2), ground(draw, size, 0, thing)))


def robot(draw: Draws) -> Case:
    """Its feet slip, but it is no object."""
    size, mass = draw.scale(0.05, 0.5), draw.scale(0.5, 50)
    legs = "".join(
        f"""<body pos="{numbers(x * size, y * size, 0)}"><joint axis="0 1 0"
        stiffness="{20 * mass * G * size}" damping="{mass * G * size}" armature="{mass * size**2}"/>
        <geom size="{size / 8}" pos="{numbers(x * size / 4, 0, -size / 2)}" mass="{mass / 20}"/>
        </body>"""
        for x in (-1, 1)
        for y in (-1, 1)
    )
    trunk = f"""<body pos="0 0 {size * 5 / 8}"><freejoint/>
    <geom type="box" size="{numbers(size, size, size / 8)}" mass="{mass}"/>{legs}</body>"""
    return Case("robot", scene(draw, 1, ground(draw, size, draw.between(0.1, 0.4), trunk)))


KINDS = (grasp, slope, moving_grasp) * 2 + (sliding, rolling, pushed, shaken, dropped, robot)


def generate(seed: int) -> Case:
    return KINDS[seed % len(KINDS)](Draws(seed))


def drift_m_s(model, driver, seconds: float) -> float:
    """The mean speed of the object's centre, as its holder sees it, once it has settled."""
    own, holder = model.geom("object").id, model.geom("holder").id
    ends = (case.step_count(model, SETTLE_S), case.step_count(model, seconds))
    places = [
        (data.geom_xpos[own] - data.geom_xpos[holder]) @ data.geom_xmat[holder].reshape(3, 3)
        for count, data in enumerate(case.plain_steps(model, driver, seconds), 1)
        if count in ends
    ]
    return float(np.linalg.norm(places[1] - places[0])) / (seconds - SETTLE_S)


def truth(model, driver, seconds: float) -> str:
    if all(model.geom(geom).name != "object" for geom in range(model.ngeom)):
        return case.HEALTHY
    speed = drift_m_s(model, driver, seconds)
    if speed < HEALTHY_M_S:
        return case.HEALTHY
    hard = copy.copy(model)
    hard.opt.cone, hard.opt.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    hard.opt.noslip_iterations, hard.opt.noslip_tolerance = 10, 1e-12
    hard_speed = drift_m_s(hard, driver, seconds)
    if hard_speed > 0.7 * speed:
        return case.HEALTHY
    if speed < FAULTY_M_S or hard_speed > 0.2 * speed:
        return case.UNCLEAR
    # What rocks further than it drifts is both rolling and creeping.
    body = model.geom("object").bodyid[0]
    turns = [
        np.linalg.norm(data.cvel[body, :3]) for data in case.plain_steps(model, driver, seconds)
    ]
    rocks = np.median(turns) * model.geom("object").size[0] > 2 * speed
    return case.UNCLEAR if rocks else case.FAULTY
