"""Audits a robosuite or robomimic file of demonstrations: python audit_hdf5.py demo.hdf5

It needs h5py, and the robosuite that made the file, for its meshes. It exits 1 if any
demonstration is invalid.
"""

import importlib.util
import re
import sys
from pathlib import Path

import h5py
import mujoco

import simhealth


def load_model(xml: str) -> mujoco.MjModel:
    """The file names its assets by their paths on the machine that recorded it."""
    robosuite = importlib.util.find_spec("robosuite")
    if robosuite is None or robosuite.origin is None:
        sys.exit("install the robosuite that made this file")
    here = f'file="{Path(robosuite.origin).parent}/'
    return mujoco.MjModel.from_xml_string(re.sub(r'file="[^"]*/robosuite/', lambda _: here, xml))


def audit(path: str) -> dict[str, simhealth.World]:
    with h5py.File(path) as file:
        names = sorted(file["data"], key=lambda name: int(name.removeprefix("demo_")))
        xmls = [file["data"][name].attrs["model_file"] for name in names]
        states = [file["data"][name]["states"][:] for name in names]
    first = load_model(xmls[0])
    nq, nv = first.nq, first.nv
    # A state is the time, qpos and qvel. Each demonstration has its own model, since a reset may
    # resize and move things, and those are loaded one at a time.
    worlds = simhealth.judge(
        map(load_model, xmls),
        [each[:, 1 : 1 + nq] for each in states],
        [each[:, 1 + nq : 1 + nq + nv] for each in states],
        t_s=[each[:, 0] for each in states],
        profile="training",
        name=Path(path).stem,
    )
    return dict(zip(names, worlds, strict=True))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    audited = audit(sys.argv[1])
    for name, world in audited.items():
        if world["worst_status"] != "OK":
            # A mere warning has no problem to tell.
            told = world["problem"] or f"at most {world['peak_penetration_m'] * 1000:.1f} mm deep"
            print(name, world["worst_status"], *world["seen_flags"], "-", told)
    invalid = sum(world["status"] == "INVALID" for world in audited.values())
    print(f"{invalid} of {len(audited)} demonstrations are invalid")
    sys.exit(invalid > 0)
