"""Real failures of each kind for the 3D view, and where MuJoCo itself has their parts."""

import json
import subprocess
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import mujoco
import numpy as np

from support.daemon import ROOT, SCENES, SIMHEALTH

# Only WebGL goes through the software GPU. The rest of the page is far cheaper without it.
SOFTWARE_WEBGL = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-compositing",
]


@dataclass(frozen=True)
class Kind:
    flag: str
    model: Path
    a: str  # a pattern for the parts that are drawn orange
    b: str = ""  # and blue
    options: tuple = ()


OWN, REPORTED, PEG = ROOT / "tests/web/scenes", SCENES / "reported", ROOT / "examples/peg"
KINDS = {
    "stack": Kind("PEN_FAIL", ROOT / "examples/demo/stack.xml", "cube", "load"),
    "floor": Kind("PEN_FAIL", OWN / "buried.xml", "crate", "floor"),
    "mesh": Kind("PEN_FAIL", OWN / "press.xml", "roller", "stone"),
    "terrain": Kind("PEN_FAIL", OWN / "terrain.xml", "foot", "ground"),
    "tunnel": Kind("TUNNEL", SCENES / "tunnel_no_contact.xml", "pellet", "pane"),
    "cloth": Kind("TUNNEL", REPORTED / "cloth_poke.xml", "pad", "cloth"),
    "diverged": Kind("DIVERGED", SCENES / "hidden_autoreset.xml", "arm"),
    "fit": Kind(
        "FIT_FAIL", OWN / "soft_peg.xml", "peg", "wall*", ("--policy", PEG / "policy.json")
    ),
    "creep": Kind("CREEP", REPORTED / "grasp_creep.xml", "block", "left_pad"),
    "joint": Kind("LIMIT_OVERRUN", REPORTED / "limit_overrun.xml", "finger"),
}


def stream(daemon, name):
    """Runs that kind's scene once, as the run of that name, and returns its page's URL."""
    kind = KINDS[name]
    command = [SIMHEALTH, "run", kind.model, "--run", name, "--seconds", "1.5", *kind.options]
    if daemon.request(f"/v1/runs/{name}")[0] != 200:
        done = subprocess.run([*command, "--json"], env=daemon.env, capture_output=True)
        assert kind.flag in json.loads(done.stdout)["worlds"][0]["seen_flags"], done.stderr
    return f"{daemon.url}/#/runs/{name}/worlds/0/episodes/0"


class Engine:
    """The scene, stepped by plain MuJoCo up to a time."""

    def __init__(self, kind, t_s):
        self.model = model = mujoco.MjModel.from_xml_path(str(kind.model))
        self.data = data = mujoco.MjData(model)
        if model.nkey:
            mujoco.mj_resetDataKeyframe(model, data, 0)
        for _ in range(round(t_s / model.opt.timestep)):
            mujoco.mj_step(model, data)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_flex(model, data)

    def hits(self, pattern, origins, direction):
        """For each ray, whether it meets a part whose name matches."""
        model, data = self.model, self.data
        if pattern == "cloth":
            return self._meet_cloth(origins, direction)
        model.geom_group[:] = [not fnmatch(model.geom(i).name, pattern) for i in range(model.ngeom)]
        # The engine's planes have no edge, whatever size they are drawn at.
        model.geom_size[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE] = 0
        only, found = np.array([1, 0, 0, 0, 0, 0], np.uint8), np.zeros(1, np.int32)
        return np.array(
            [mujoco.mj_ray(model, data, at, direction, only, 1, -1, found) >= 0 for at in origins]
        )

    def _meet_cloth(self, origins, direction):
        """A ray meets a triangle if it passes on the same side of all three edges."""
        met = np.zeros(len(origins), bool)
        for corners in self.data.flexvert_xpos[self.model.flex_elem.reshape(-1, 3)]:
            inward = np.cross(np.roll(corners, 1, axis=0) - corners, direction)
            sides = inward @ origins.T - (inward * corners).sum(axis=1, keepdims=True)
            met |= (sides >= 0).all(axis=0) | (sides <= 0).all(axis=0)
        return met
