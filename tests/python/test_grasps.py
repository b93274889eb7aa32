"""A real gripper whose thin pads sink into what it holds."""

import mujoco
import pytest

import simhealth

FINGER = """<body name="{name}" euler="0 0 {turn}">
    <joint name="{name}" type="slide" axis="-1 0 0" damping="20"/>
    <geom name="{pads[0]}" type="box" size=".003 .01 .004" pos=".024 0 .006" mass=".05"/>
    <geom name="{pads[1]}" type="box" size=".002 .01 .004" pos=".0245 0 -.006" mass=".05"/>
    </body>"""
NAMES = [("port", ("q1", "rubber")), ("starboard", ("Tip[2]", "z")), ("third", ("a", "b"))]


def grasp(fingers, flags="", **policy):
    names = NAMES[:fingers]
    bodies = "".join(
        FINGER.format(name=name, pads=pads, turn=360 * index / fingers)
        for index, (name, pads) in enumerate(names)
    )
    motors = "".join(f'<motor joint="{name}"/>' for name, _ in names)
    model = mujoco.MjModel.from_xml_string(f"""<mujoco>
        <option gravity="0 0 0" integrator="implicitfast"><flag {flags}/></option>
        <worldbody>{bodies}
        <body><freejoint/><geom name="can" type="cylinder" size=".02 .03" mass=".05"/></body>
        </worldbody><actuator>{motors}</actuator></mujoco>""")
    data = mujoco.MjData(model)
    data.ctrl[:] = 30
    with simhealth.watch(model, data, server=None, policy=policy) as watcher:
        for _ in range(400):
            if not watcher.step():
                break
        return watcher.health()


BESIDE = {
    "alone": "",
    "a die": '<body pos=".2 0 .01"><freejoint/><geom type="box" size=".01 .01 .01"/></body>',
    "its twin": """<body pos=".2 0 .003"><geom {tip} mass=".2"/>
        <joint type="slide" damping="300" stiffness="5000" springref="-.02"/></body>""",
}

pytestmark = pytest.mark.filterwarnings("ignore:.*frozen")


@pytest.mark.parametrize("fingers", [2, 3])
def test_one_override_covers_every_finger_and_pad(fingers):
    steady = 'multiccd="enable"'  # On older releases it is off, and the can chatters.
    failed = grasp(fingers, steady)
    assert failed["failure"]["flag"] == "PEN_FAIL"
    assert failed["accepting_override"]["parts"] == ["can"]
    assert grasp(fingers, steady, overrides=[failed["accepting_override"]])["seen_flags"] == []


def test_training_is_advised_for_a_grasp_and_takes_it():
    assert "training_profile" in [entry["code"] for entry in grasp(2)["advice"]]
    assert grasp(2, profile="training")["failure"] is None
    assert grasp(2, profile="training", grasp_m=0)["failure"]["flag"] == "PEN_FAIL"


@pytest.mark.parametrize(
    "tip", ['size=".002"', 'type="box" size=".04 .02 .001"'], ids=["bead", "plate"]
)
@pytest.mark.parametrize("joint", ["", "<freejoint/>"], ids=["table", "free crate"])
@pytest.mark.parametrize("beside", BESIDE)
def test_training_still_fails_a_small_or_thin_part_that_is_crushed(tip, joint, beside):
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><option integrator="implicitfast"/>
        <worldbody><geom type="plane" size="1 1 1" pos="0 0 -.2"/>
        <body pos="0 0 -.1">{joint}<geom type="box" size=".3 .3 .1"/></body><body pos="0 0 .003">
        <joint name="z" type="slide" damping="300"/><geom {tip} mass=".2"/></body>
        {BESIDE[beside].format(tip=tip)}</worldbody>
        <actuator><position joint="z" kp="5000"/></actuator></mujoco>""")
    data = mujoco.MjData(model)
    data.ctrl[:] = -0.02
    with simhealth.watch(model, data, server=None, profile="training") as watcher:
        for _ in range(400):
            watcher.step()
        world = watcher.health()
    assert world["failure"]["flag"] == "PEN_FAIL"
    assert world["peak_penetration_m"] < 0.008
