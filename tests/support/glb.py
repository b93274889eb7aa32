"""Reads an incident.glb as any glTF viewer would, and has Khronos's validator check it."""

import fcntl
import json
import shutil
import struct
import subprocess

import numpy as np

from support.daemon import BUILD, ROOT

_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_TYPES = {5125: np.uint32, 5126: np.float32}
_WARNING = 1


def rotation(xyzw):
    x, y, z, w = np.asarray(xyzw, float)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross


def _validator():
    source, folder = ROOT / "tests/clip", BUILD / "tests/gltf-validator"
    folder.mkdir(parents=True, exist_ok=True)
    wanted, stamp = (source / "package-lock.json").read_text(), folder / "installed"
    with stamp.open("a+") as installed:
        fcntl.flock(installed, fcntl.LOCK_EX)
        if stamp.read_text() != wanted:
            for name in ("package.json", "package-lock.json"):
                shutil.copy(source / name, folder)
            quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
            subprocess.run(["npm", "ci", *quietly], cwd=folder, check=True)
            stamp.write_text(wanted)
        return shutil.copy(source / "validate.cjs", folder)


class Glb:
    def __init__(self, data):
        self.data = data
        (size,) = struct.unpack_from("<I", data, 12)
        self.json, self.numbers = json.loads(data[20 : 20 + size]), data[28 + size :]
        self.extras = self.json["scenes"][0]["extras"]
        self.steps, self.origin = self.extras["steps"], np.array(self.extras["origin_m"])
        self.nodes = {node["name"]: node for node in self.json["nodes"] if "mesh" in node}

    @classmethod
    def of(cls, daemon, run, episode=0, world=0, flag=None):
        path = f"/v1/runs/{run}/worlds/{world}/incident.glb?episode={episode}"
        status, headers, body = daemon.request(f"{path}&flag={flag}" if flag else path)
        assert (status, headers["Content-Type"]) == (200, "model/gltf-binary"), body
        return cls(body)

    def complaints(self):
        """The validator's errors and warnings."""
        done = subprocess.run(["node", _validator()], input=self.data, capture_output=True)
        assert done.returncode == 0, done.stderr
        return [each for each in json.loads(done.stdout) if each["severity"] <= _WARNING]

    def accessor(self, index):
        accessor = self.json["accessors"][index]
        start = self.json["bufferViews"][accessor["bufferView"]]["byteOffset"]
        width, kind = _WIDTHS[accessor["type"]], _TYPES[accessor["componentType"]]
        return np.frombuffer(self.numbers, kind, accessor["count"] * width, start).reshape(
            -1, width
        )

    def _animated(self, part, path, step):
        node = self.nodes[part]
        for animation in self.json.get("animations", []):
            for channel in animation["channels"]:
                target = channel["target"]
                if self.json["nodes"][target["node"]] is node and target["path"] == path:
                    values = self.accessor(animation["samplers"][channel["sampler"]]["output"])
                    return values.reshape(len(self.steps), -1)[step].astype(float)
        return node.get(path)

    def pose(self, part, step=-1):
        """A position and a rotation matrix, in the engine's world."""
        position = self.origin + self._animated(part, "translation", step)
        return position, rotation(self._animated(part, "rotation", step))

    def _primitive(self, part):
        return self.json["meshes"][self.nodes[part]["mesh"]]["primitives"][0]

    def corners(self, part):
        primitive = self._primitive(part)
        return self.accessor(primitive["indices"]).reshape(-1, 2 if "mode" in primitive else 3)

    def vertices(self, part, step=-1):
        """In the engine's world."""
        primitive = self._primitive(part)
        local = self.accessor(primitive["attributes"]["POSITION"]).astype(float)
        if "targets" in primitive:
            shifts = [self.accessor(target["POSITION"]) for target in primitive["targets"]]
            local += np.tensordot(self._animated(part, "weights", step), shifts, 1)
        position, turn = self.pose(part, step)
        return position + local * self.nodes[part].get("scale", 1) @ turn.T

    def volume(self, part):
        """It is positive if the triangles close round the part and face out."""
        vertices = self.vertices(part)
        return np.linalg.det((vertices - vertices.mean(axis=0))[self.corners(part)]).sum() / 6

    def side(self, side):
        return {name for name, node in self.nodes.items() if node["extras"].get("side") == side}
