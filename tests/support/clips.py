"""A clip's attachments, written from proto/clip.md alone, as another sender would."""

import math
import struct


def _start(letters, count):
    return letters + struct.pack("<II", 1, count)


def _part(name, shape, bits, mesh, sizes, pose=()):
    return name + b"\0\0" + struct.pack(f"<BBI{4 + len(pose)}d", shape, bits, mesh, *sizes, *pose)


def _step(t_s, z_m, contacts):
    poses = struct.pack("<2d14f", t_s, math.nan, *[0, 0, z_m, 1, 0, 0, 0], *[1, 0, 0, 0, 0, 0, 2])
    rope = struct.pack("<6f", 0, 1, z_m, 1, 1, z_m)
    count = struct.pack("<I", 0xFFFFFFFF if contacts is None else len(contacts))
    return poses + rope + count + b"".join(struct.pack("<2I8f", *each) for each in contacts or [])


def alike(count, shape, sizes, steps, mesh=b"", moves=False):
    """Parts of one shape, all at fault. `steps` has one part's numbers at each step."""
    pose = () if moves else [0, 0, 0, 1, 0, 0, 0]
    parts = [_part(b"part%d" % i, shape, 2 + moves, 0, sizes(i), pose) for i in range(count)]
    motion = _start(b"SHMOTION", len(steps)) + b"DIVERGED\0"
    motion += struct.pack("<3dI", 0, 0, 0, count) + b"\1" * count
    for t_s, numbers in enumerate(steps):
        motion += struct.pack(f"<2d{count * len(numbers)}fI", t_s, 0, *numbers * count, 0)
    files = {"clip-shapes": _start(b"SHSHAPES", count) + b"".join(parts), "clip": motion}
    return files | ({"clip-meshes": _start(b"SHMESHES", 1) + mesh} if mesh else {})


def attachments():
    """A ball sinks into terrain, beside a tetrahedron and a rope."""
    still = [100, 0, 0, 1, 0, 0, 0]
    corners = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
    return {
        "clip-meshes": _start(b"SHMESHES", 3)
        + struct.pack("<4I4f", 0, 2, 2, 0, *[0, 0, 0, 1])
        + struct.pack("<4I12f12I", 1, 4, 3, 4, *[0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1], *corners)
        + struct.pack("<4I2I", 3, 2, 0, 1, 0, 1),
        "clip-shapes": _start(b"SHSHAPES", 4)
        + _part(b"terrain", 1, 2, 0, [2, 2, 0.1, 0.5], still)
        + _part('ball "é"'.encode(), 2, 3, 0, [0.1, 0, 0, 0])
        + _part(b"wedge", 7, 3, 1, [1, 1, 1, 0])
        + _part(b"rope", 8, 2, 2, [0.01, 0, 0, 0], still),
        "clip": _start(b"SHMOTION", 2)
        + b"PEN_FAIL\0"
        + struct.pack("<3dI4B", 100, 0, 0, 4, *[2, 1, 0, 0])
        + _step(0.5, 0.25, None)
        + _step(0.75, 0.125, [(0, 1, *[0, 0, 0], *[0, 0, 1], 0.03125, math.nan)]),
    }
