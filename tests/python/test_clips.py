"""A clip shows what real MuJoCo had, through the real daemon, as glTF that Khronos accepts."""

import math
import shutil
import sqlite3
from pathlib import Path

import mujoco
import numpy as np
import pytest

import simhealth
from simhealth import _mujoco
from simhealth._arrays import per_world
from simhealth._judged import Judged
from support.bulky import bulky_model, randomise
from support.cli import Cli
from support.daemon import SIMHEALTH, Daemon, wait_for
from support.glb import Glb, rotation

ZOO = """
<mujoco>
  <option timestep="0.001" integrator="{integrator}"/>
  <asset>
    <hfield name="hill" nrow="3" ncol="4" size=".3 .2 .1 .05"
            elevation="0 0 0 0  0 1 .5 0  0 0 0 .25"/>
    <mesh name="dented" vertex="0 0 0  .2 0 0  0 .2 0  0 0 .2  .03 .03 .03"
          face="0 2 1  0 1 3  0 3 2  1 2 4  2 3 4  3 1 4"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" pos="{x} 0 0"/>
    <geom name="sign" size=".1" pos="0 0 3" contype="0" conaffinity="0"/>
    <frame pos="{x} 0 0">
      <geom name="hill" type="hfield" hfield="hill" pos="2 0 .1" euler="0 0 30"/>
      <body pos="0 0 .08"><freejoint/>
        <geom name="crate" type="box" size=".1 .08 .06" solref=".1 1"/></body>
      <body pos="1 1 1" euler="10 20 30">
        <joint type="ball" pos=".1 0 .2"/><geom name="ball" size=".05"/>
        <geom name="paint" size=".06" contype="0" conaffinity="0"/>
        <body pos=".3 0 0" euler="0 40 0">
          <joint type="slide" axis="1 1 0" ref=".1"/><joint axis="0 1 1" pos="0 .1 0" ref="20"/>
          <geom name="pill" type="capsule" size=".03 .1" pos=".1 0 0" euler="170 0 50"/>
          <geom name="egg" type="ellipsoid" size=".03 .04 .05" pos="0 .2 0"/>
          <body pos="0 0 .3"><joint/>
            <geom name="wand" type="box" size=".01 .01 .1" contype="0" conaffinity="0"/></body>
        </body>
      </body>
      <body pos="-1 0 1"><freejoint/><geom name="rock" type="mesh" mesh="dented"/></body>
      <body pos="-1 1 1" mocap="true"><geom name="can" type="cylinder" size=".04 .07"/></body>
    </frame>
    <flexcomp name="cloth" type="grid" count="3 3 1" spacing=".1 .1 .1" pos="0 2 1" dim="2"
              radius=".005"><pin id="0"/><edge equality="true"/></flexcomp>
    <flexcomp name="rope" type="grid" count="3 1 1" spacing=".1 .1 .1" pos="0 3 1" dim="1"
              radius=".005"><edge equality="true"/></flexcomp>
    <flexcomp name="jelly" type="grid" count="3 2 2" spacing=".1 .1 .1" pos="0 4 1" dim="3"
              radius=".005"><contact selfcollide="none"/><edge equality="true"/></flexcomp>
  </worldbody>
</mujoco>"""
QUICK = {"limit_m": 0.005, "dwell_s": 0.01, "on_fail": "record"}
SLOPE = """
<mujoco><option gravity="4 0 -9"/><worldbody><geom name="slope" type="plane" size="1 1 1"/>
<body pos="0 0 .05"><freejoint/><geom name="box" type="box" size=".05 .05 .05"/></body>
</worldbody></mujoco>"""
ARM = """
<mujoco><worldbody>
  <body><joint name="elbow" range="-10 10" solreflimit=".2 1" damping="1"/>
    <geom name="arm" type="capsule" fromto="0 0 0 .3 0 0" size=".02"/></body>
  <body pos="0 1 0"><joint/><geom name="other" size=".1"/></body>
</worldbody><actuator><motor name="drive" joint="elbow"/></actuator></mujoco>"""


def contacts_of(model, data):
    force = np.zeros(6)
    for index, contact in enumerate(data.contact):
        mujoco.mj_contactForce(model, data, index, force)
        yield [*contact.pos, *contact.frame[:3], -contact.dist, force[0]]


def seen_in(model, data):
    poses = (data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3), data.flexvert_xpos)
    return [*(each.copy() for each in poses), list(contacts_of(model, data))]


def film(
    daemon, model, data, steps=2000, until="INVALID", each_step=None, observe=False, **options
):
    """Returns the run, and by step what the engine itself showed."""
    seen = []
    with simhealth.watch(model, data, server=daemon.server, **options) as watch:
        for step in range(steps):
            if each_step:
                each_step(step)
            if observe:
                mujoco.mj_step(model, data)
            watch.observe() if observe else watch.step()
            seen.append(seen_in(model, data))
            health = watch.health()
            if until in (health["status"], *health["seen_flags"]):
                break
    return watch.run, seen


def film_zoo(daemon, integrator="Euler", x=0, **options):
    model = mujoco.MjModel.from_xml_string(ZOO.format(integrator=integrator, x=x))
    data = mujoco.MjData(model)
    data.qvel[6:17] = np.random.default_rng(1).uniform(-3, 3, 11)

    def wave(step):
        data.mocap_pos[0, 2] = 1 + step / 1000
        data.mocap_quat[0] = [1, step / 100, 0, 0]

    run, seen = film(daemon, model, data, each_step=wave, policy=QUICK, **options)
    return model, Glb.of(daemon, run), seen


def assert_poses(model, glb, seen, within_m=1e-6):
    for index, step in enumerate(glb.steps):
        positions, turns, vertices, _ = seen[round(step["t_s"] / model.opt.timestep)]
        for name, node in glb.nodes.items():
            if node["extras"]["shape"] == "cloth":
                flex = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_FLEX, name)
                own = vertices[model.flex_vertadr[flex] :][: model.flex_vertnum[flex]]
                far_m = 2e-7 * np.abs(glb.origin).max()
                assert np.allclose(glb.vertices(name, index), own, 0, within_m + far_m)
                continue
            position, turn = glb.pose(name, index)
            assert np.allclose(position, positions[model.geom(name).id], 0, within_m), name
            assert np.allclose(turn, turns[model.geom(name).id], 0, 10 * within_m), name


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("clips")) as running:
        yield running


@pytest.fixture(scope="module")
def zoo(daemon):
    return film_zoo(daemon, name="zoo")


def test_every_shape_passes_the_validator(zoo):
    _, glb, _ = zoo
    shapes = {name: node["extras"]["shape"] for name, node in glb.nodes.items()}
    assert shapes == {
        **{"floor": "plane", "hill": "heightfield", "crate": "box", "ball": "sphere"},
        **{"pill": "capsule", "egg": "ellipsoid", "wand": "box", "rock": "mesh", "can": "cylinder"},
        **dict.fromkeys(["cloth", "rope", "jelly"], "cloth"),
    }
    assert glb.complaints() == []
    assert [name for name, node in glb.nodes.items() if not node["extras"]["collides"]] == ["wand"]
    assert np.allclose(
        rotation(glb.json["nodes"][glb.json["scenes"][0]["nodes"][0]]["rotation"]) @ [0, 0, 1],
        [0, 1, 0],
    )
    assert (glb.extras["flag"], glb.side("a"), glb.side("b")) == ("PEN_FAIL", {"crate"}, {"floor"})
    assert glb.steps[-1]["time"] == pytest.approx(4)


def test_each_shape_has_its_size_and_faces_out(zoo):
    model, glb, _ = zoo
    volumes = {
        "crate": 8 * 0.1 * 0.08 * 0.06,
        "ball": 4 / 3 * math.pi * 0.05**3,
        "pill": math.pi * 0.03**2 * (0.2 + 4 / 3 * 0.03),
        "egg": 4 / 3 * math.pi * 0.03 * 0.04 * 0.05,
        "can": math.pi * 0.04**2 * 0.14,
        "rock": 0.2**3 / 6,  # its dent does not collide
    }
    assert {name: glb.volume(name) for name in volumes} == pytest.approx(volumes, rel=0.02)
    assert [len(glb.corners(name)) for name in ("cloth", "rope", "jelly")] == [8, 2, 20]
    assert glb.volume("hill") > 0.6 * 0.4 * 0.05
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    hill, down = model.geom("hill").id, np.array([0.0, 0, -1])
    for centre in glb.vertices("hill")[glb.corners("hill")[:12]].mean(axis=1):
        assert mujoco.mj_rayHfield(model, data, hill, centre - down, down) == pytest.approx(1)


def test_every_step_has_the_engines_poses(zoo):
    model, glb, seen = zoo
    assert len(glb.steps) == len(seen) > 20
    assert_poses(model, glb, seen)


def test_steps_that_warned_have_the_engines_contacts(zoo):
    _, glb, seen = zoo
    deep = [index for index, step in enumerate(glb.steps) if step["depth_m"] > 0.005]
    assert len(deep) > 2
    for index in deep:
        shown = [
            [*(glb.origin + each["pos_m"]), *each["normal"], each["depth_m"], each["force_n"]]
            for each in glb.steps[index]["contacts"]
            if {each["a"], each["b"]} == {"floor", "crate"}
        ]
        assert len(shown) == 4
        for contact in shown:
            assert any(np.allclose(contact, real, 1e-6, 1e-7) for real in seen[index][3])
    assert [glb.steps[0]["contacts"], glb.steps[1]["contacts"]] == [[], None]


def test_a_step_that_the_program_takes_with_rk4_shows_its_end(daemon):
    model, glb, seen = film_zoo(daemon, "RK4", observe=True)
    # The poses that RK4 leaves are those of its last stage.
    assert_poses(model, glb, seen, within_m=1e-4)


def test_ten_kilometres_out_it_is_still_right_to_a_micrometre(daemon):
    assert_poses(*film_zoo(daemon, x=10_000))


@pytest.mark.parametrize("autoreset", [True, False])
def test_a_blow_up_blames_what_was_lost_and_holds_it_still(daemon, load, autoreset):
    model, data = load(ARM)
    if not autoreset:
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET

    def spoil(step):
        data.qpos[1] = math.nan if step == 5 else step / 10

    glb = Glb.of(daemon, film(daemon, model, data, each_step=spoil)[0])
    assert (glb.extras["flag"], glb.extras["at_fault"]) == ("DIVERGED", ["other"])
    assert glb.nodes["other"]["extras"]["lost_from_step"] == len(glb.steps) - 1 == 5
    assert np.allclose(glb.pose("other")[1], rotation([0, 0, math.sin(0.2), math.cos(0.2)]))
    assert glb.complaints() == []


def test_only_the_first_episode_that_creeps_has_a_clip_and_it_shows_the_slide(daemon, load):
    model, data = load(SLOPE)
    with simhealth.watch(model, data, server=daemon.server, name="slope") as watch:
        for _ in range(2):
            mujoco.mj_resetData(model, data)
            watch.step(1000)
            creep = watch.health()["seen"]["CREEP"]
    first, second = (daemon.get(f"/v1/runs/slope/worlds/0?episode={each}") for each in (0, 1))
    url = f"/v1/runs/{watch.run}/worlds/0/incident.glb?episode=0&flag=CREEP"
    assert first["clips"] == [{"flag": "CREEP", "state": "stored", "url": url}]
    assert "clips" not in second and daemon.request(url.replace("=0", "=1"))[0] == 404

    glb = Glb.of(daemon, "slope")
    span_s = glb.extras["t_s"] - glb.steps[0]["t_s"]
    assert (glb.extras["flag"], glb.side("a"), glb.side("b")) == ("CREEP", {"box"}, {"slope"})
    assert span_s > 0.5
    slid_m = glb.pose("box")[0][0] - glb.pose("box", 0)[0][0]
    assert slid_m > 0.8 * creep["amount"] * span_s
    assert all(len(step["contacts"]) == 4 for step in glb.steps[1:8])

    cli = Cli(".", daemon.env)
    assert "has failed" in cli.error("replay", "slope", "--out", "creep")
    cli("replay", "slope", "--episode", 0, "--out", "creep")
    assert Path("creep/incident.glb").read_bytes() == glb.data


def test_an_edit_in_mid_episode_leaves_its_earlier_clips_as_they_were(daemon, load):
    rock = """<geom name="rock" type="mesh" mesh="rock" pos="0 2 0"/>
    <geom name="chip" type="mesh" mesh="chip" pos="0 3 0"/></worldbody><asset>
    <mesh name="rock" vertex="0 0 0  .2 0 0  0 .2 0  0 0 .2"/>
    <mesh name="chip" vertex="0 0 0  .1 0 0  0 .1 0  0 0 .1"/></asset>"""
    model, data = load(SLOPE.replace("</worldbody>", rock))
    with simhealth.watch(model, data, server=daemon.server) as watch:
        watch.step(1000)
        model.geom("rock").contype = model.geom("rock").conaffinity = 0
        model.geom("box").size = 0.08
        data.qpos[2] = 0
        assert not watch.step(200)
    for flag, half_m, has_rock in (
        ("CREEP", 0.05, True),
        ("PEN_WARN", 0.08, False),
        (None, 0.08, False),
    ):
        glb = Glb.of(daemon, watch.run, flag=flag)
        assert (glb.nodes["box"]["scale"], "rock" in glb.nodes) == ([half_m] * 3, has_rock)
        assert glb.volume("chip") == pytest.approx(0.1**3 / 6, rel=1e-4)


@pytest.mark.parametrize(("flag", "control"), [("LIMIT_OVERRUN", 30), ("BAD_CONTROL", math.nan)])
def test_a_joint_or_its_actuator_blames_the_body_that_it_moves(daemon, load, flag, control):
    model, data = load(ARM)
    run, _ = film(daemon, model, data, until=flag, each_step=lambda _: data.ctrl.fill(control))
    assert Glb.of(daemon, run, flag=flag).extras["at_fault"] == ["arm"]


def test_a_long_dwell_is_thinned_but_ends_step_by_step(daemon, load):
    model, data = load(SLOPE)
    policy = {
        "warn_m": 1e-5,
        "limit_m": 2e-5,
        "dwell_s": 1,
        "hard_checks": 999,
        "on_fail": "record",
    }
    run, seen = film(daemon, model, data, policy=policy)
    glb = Glb.of(daemon, run)
    gaps = np.diff([step["t_s"] for step in glb.steps]) / model.opt.timestep
    assert len(glb.steps) == 128 and gaps.sum() * model.opt.timestep >= 1
    assert np.allclose(gaps[-64:], 1) and np.ptp(gaps[:63]) < 1.01
    assert_poses(model, glb, seen)


@pytest.mark.parametrize(
    "names",
    [
        (),
        ("qpos", "mocap_pos", "mocap_quat"),
        ("xpos", "xquat"),
        ("geom_xpos", "geom_xmat", "flexvert_xpos"),
    ],
)
def test_a_pool_shows_the_history_that_it_is_given(daemon, load, names):
    model, data = load(ZOO.format(integrator="Euler", x=0))
    setup = (_mujoco.engine(), _mujoco.model_arrays(model), False, model)
    arrays, invalid = _mujoco.instance(model, data).data_arrays, np.zeros(1, bool)
    # It starts with steps from before the episode, which are left out.
    kept, seen = {name: [getattr(data, name) * math.nan] * 3 for name in names}, []
    with Judged({"server": daemon.server, "policy": QUICK}, 1, setup=setup) as run:
        run._native.set_history(
            lambda _: {k: per_world(np.array(v)) for k, v in kept.items()} or None
        )
        while not invalid[0]:
            mujoco.mj_forward(model, data)
            for name in names:
                kept[name].append(getattr(data, name).copy())
            seen.append(seen_in(model, data))
            run._native.pool(arrays, invalid)
            mujoco.mj_step(model, data)
    glb = Glb.of(daemon, run.run)
    assert len(glb.steps) == (len(seen) if names else 1)
    assert_poses(model, glb, seen)
    assert all(len(step["contacts"]) == 4 for step in glb.steps[-3:])


def test_meshes_are_stored_once_until_they_change(daemon):
    model, random = bulky_model(), np.random.default_rng(0)
    data = mujoco.MjData(model)
    with simhealth.watch(model, data, server=daemon.server) as watch:
        for episode in range(4):
            randomise(model, random)
            model.hfield_data[0] = episode == 3
            mujoco.mj_resetData(model, data)
            watch.reset()
            assert not watch.step(1000)
    path = f"/v1/runs/{watch.run}/worlds/0/attachment?name=clip-meshes&episode="
    meshes = [daemon.request(f"{path}{episode}")[2] for episode in range(4)]
    assert meshes[0] == meshes[1] == meshes[2] != meshes[3]
    glb = Glb.of(daemon, watch.run, 3)
    assert glb.vertices("terrain")[0] == pytest.approx([-4, -4, 0.01])
    assert glb.nodes["goal"]["scale"] == model.geom("goal").size.tolist()
    with sqlite3.connect(f"file:{daemon.db}?mode=ro", uri=True) as store:
        query = "SELECT count(*) FROM contents WHERE size = ?"
        assert store.execute(query, [len(meshes[0])]).fetchone() == (2,)


def test_a_robots_clip_is_under_100_kb_however_many_contacts_it_has(daemon, load):
    links = 38  # the collision geoms of Menagerie's G1
    box = '<body pos="{} 0 .049"><freejoint/><geom type="box" size=".05 .05 .05"/></body>'
    boxes = "".join(box.format(link / 5) for link in range(links))
    model, data = load(
        f'<mujoco><worldbody><geom type="plane" size="1 1 1"/>{boxes}</worldbody></mujoco>'
    )
    policy = {"warn_m": 1e-5, "limit_m": 2e-5, "dwell_s": 0.2, "hard_checks": 999}
    with simhealth.watch(model, data, server=daemon.server, policy=policy) as watch:
        assert not watch.step(200)
    counts = [len(step["contacts"]) for step in Glb.of(daemon, watch.run).steps]
    assert counts == [16] * 52 + [64]
    assert (
        len(daemon.request(f"/v1/runs/{watch.run}/worlds/0/attachment?episode=0&name=clip")[2])
        < 100_000
    )


def test_sampling_keeps_the_episode_with_a_flags_clip_though_others_ended_first(tmp_path, load):
    model, _ = load(ARM)
    datas = [mujoco.MjData(model) for _ in range(2)]
    with Daemon(tmp_path, "--keep-episodes", "4") as sparing:
        with simhealth.watch([model] * 2, datas, server=sparing.server) as watch:

            def play(world, episodes):
                for _ in range(episodes):
                    watch.reset(world)
                    datas[world].ctrl[0] = math.nan
                    watch.step(world=world)

            play(1, 1)
            play(0, 300)
            assert watch.sync()
            play(1, 300)
        path = f"/v1/runs/{watch.run}/episodes?limit=1000"
        wait_for(lambda: len(sparing.get(path)["episodes"]) < 10, "the sample to be thinned")
        assert sparing.get(f"/v1/runs/{watch.run}/worlds/1?episode=0")["clips"]
        assert Glb.of(sparing, watch.run, world=1).extras["flag"] == "BAD_CONTROL"


def test_a_clip_over_the_quota_says_so(tmp_path, load):
    with Daemon(tmp_path, "--max-attachments", "1KiB") as small:
        with pytest.warns(Warning, match="quota"):
            run, _ = film(small, *load(ZOO.format(integrator="Euler", x=0)))
        (clip, *_) = small.get(f"/v1/runs/{run}/worlds/0/incident")["clips"]
        assert clip == {"flag": None, "state": "over_quota", "url": None}
        status, _, body = small.request(f"/v1/runs/{run}/worlds/0/incident.glb?episode=0")
        assert status == 404 and b"over_quota" in body


def test_replay_writes_the_same_file_with_or_without_mujoco(daemon, zoo, tmp_path):
    alone = shutil.copy(SIMHEALTH, tmp_path)
    assert "needs MuJoCo" in Cli(tmp_path, daemon.env, alone)("replay", "zoo", status=2).stderr
    for folder, program in [("with", SIMHEALTH), ("with/out", alone)]:
        assert (
            "incident.glb"
            in Cli(tmp_path, daemon.env, program)("replay", "zoo", "--out", folder).stderr
        )
        assert (tmp_path / folder / "incident.glb").read_bytes() == zoo[1].data
