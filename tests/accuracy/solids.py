"""Random solids for shots: each knows its MJCF, and how far it reaches along a direction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MISSILES = ("sphere", "capsule", "cylinder", "box", "ellipsoid", "mesh", "plate", "cluster")
WALLS = ("pane", "disc", "lens", "mesh pane", "tiles", "heightfield")
BLOCKS = ("sphere", "capsule", "cylinder", "box", "ellipsoid", "mesh")


@dataclass
class Solid:
    """Centred on its body's origin, and nearly symmetric about it."""

    geoms: str
    reach: Callable[[np.ndarray], float]
    inner: float
    outer: float
    assets: str = ""


def text(numbers) -> str:
    return " ".join(repr(float(number)) for number in np.ravel(numbers))


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def direction(rng) -> np.ndarray:
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def primitive(kind: str, size) -> Solid:
    size = np.asarray(size, float)
    r, h = size[:2]
    reach, inner, outer, used = {
        "sphere": (lambda u: r, r, r, 1),
        "capsule": (lambda u: r + h * abs(u[2]), r, r + h, 2),
        "cylinder": (lambda u: r * np.hypot(*u[:2]) + h * abs(u[2]), min(r, h), np.hypot(r, h), 2),
        "box": (lambda u: size @ np.abs(u), size.min(), np.linalg.norm(size), 3),
        "ellipsoid": (lambda u: np.linalg.norm(size * u), size.min(), size.max(), 3),
    }[kind]
    return Solid(f'<geom type="{kind}" size="{text(size[:used])}"/>', reach, inner, outer)


def hull(name: str, points: np.ndarray, inner: float) -> Solid:
    return Solid(
        f'<geom type="mesh" mesh="{name}"/>',
        lambda u: (points @ u).max(),
        inner,
        np.linalg.norm(points, axis=1).max(),
        f'<mesh name="{name}" vertex="{text(points)}"/>',
    )


def pebble(rng, name: str, size: np.ndarray) -> Solid:
    """An octahedron with a few more corners of its own."""
    corners = np.vstack([np.eye(3), -np.eye(3), [direction(rng) for _ in range(6)]])
    return hull(name, corners * size, 1 / np.linalg.norm(1 / size))


def cluster(rng, size: np.ndarray) -> Solid:
    """A bar with a ball at each end."""
    ball, half = size[0], 2 * size[0] + size[1]
    bar = primitive("capsule", [ball * rng.uniform(0.3, 0.9), half])
    ends = "".join(f'<geom size="{ball}" pos="0 0 {z}"/>' for z in (-half, half))
    return Solid(bar.geoms + ends, lambda u: ball + half * abs(u[2]), bar.inner, ball + half)


def missile(rng, kind: str) -> Solid:
    size = log_uniform(rng, 0.003, 0.04) * log_uniform(rng, 0.5, 2, 3)
    if kind == "plate":
        return primitive("box", [*rng.uniform(0.01, 0.06, 2), rng.uniform(0.0005, 0.002)])
    if kind == "cluster":
        return cluster(rng, size / 2)
    return pebble(rng, "missile", size) if kind == "mesh" else primitive(kind, size)


def block(rng, kind: str) -> Solid:
    size = log_uniform(rng, 0.01, 0.08) * log_uniform(rng, 0.6, 1.6, 3)
    return pebble(rng, "target", size) if kind == "mesh" else primitive(kind, size)


def tiles(size: np.ndarray, count: int) -> Solid:
    whole, tile = primitive("box", size), size / [count, count, 1]
    places = np.arange(1 - count, count, 2)
    whole.geoms = "".join(
        f'<geom type="box" size="{text(tile)}" pos="{text(tile * [x, y, 0])}"/>'
        for x in places
        for y in places
    )
    return whole


def heightfield(rng, size: np.ndarray) -> Solid:
    """Bumps that are as high as half its thickness."""
    whole, half = primitive("box", size), size[2]
    whole.geoms = '<geom type="hfield" hfield="target"/>'
    whole.assets = (
        f'<hfield name="target" nrow="9" ncol="9" size="{text([*size[:2], half, half])}"'
        f' elevation="{text(rng.uniform(size=81))}"/>'
    )
    return whole


def wall(rng, kind: str, span: float) -> Solid:
    """It lies in its own xy plane, and covers at least a disc of radius `span`."""
    half = log_uniform(rng, 0.0005, 0.04)
    size = np.array([span, span, half])
    if kind == "tiles":
        return tiles(size, rng.integers(2, 7))
    if kind == "heightfield":
        return heightfield(rng, size)
    if kind == "mesh pane":
        angles = np.arange(6) * np.pi / 3
        ring = np.c_[np.cos(angles), np.sin(angles)] * span / np.cos(np.pi / 6)
        return hull("target", np.array([[*xy, z] for xy in ring for z in (-half, half)]), half)
    if kind == "disc":
        return primitive("cylinder", [span, half])
    return primitive("box" if kind == "pane" else "ellipsoid", size)
