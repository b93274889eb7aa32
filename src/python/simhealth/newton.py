"""Watching Newton."""

import math
from typing import Any, Unpack

import newton
import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Arrays, Mask, indices, shared, world_mask
from ._newton_shapes import Shapes
from ._options import Options, with_default_profile
from ._pool import Fetcher, Pool, first_rows

__all__ = ["Watch", "watch"]

_SIZES = ("shape_scale", "shape_transform", "shape_margin", "body_mass", "body_com")
_CONTACT = ("shape0", "shape1", "point0", "point1", "margin0", "margin1", "normal")
_WORLD_POSE = (0, 0, 0, 0, 0, 0, 1)


# A pose is a position and then a quaternion, x y z w.
def _rotate(poses: Array, vectors: Array) -> Array:
    twice = 2 * np.cross(poses[..., 3:6], vectors)
    rotated: Array = vectors + poses[..., 6:] * twice + np.cross(poses[..., 3:6], twice)
    return rotated


def _place(poses: Array, points: Array) -> Array:
    placed: Array = poses[..., :3] + _rotate(poses, points)
    return placed


def _combined_wxyz(outer: Array, inner: Array) -> Array:
    u, s, v, t = outer[..., 3:6], outer[..., 6:], inner[..., 3:6], inner[..., 6:]
    scalar = s * t - (u * v).sum(axis=-1, keepdims=True)
    return np.concatenate([scalar, s * v + t * u + np.cross(u, v)], axis=-1)


def _with_world_body(values: Array) -> Array:
    return np.pad(values, ((0, 0), (1, 0), (0, 0)))


class Watch(Pool):
    """One run of all the worlds in a newton.Model, made by `watch`."""

    def __init__(self, model: Any, *, dt_s: float, **options: Unpack[Options]) -> None:
        if not isinstance(model, newton.Model):
            raise TypeError(f"expected a newton.Model, not {type(model).__name__}")
        if not 0 < dt_s < math.inf:
            raise ValueError(f"dt_s must be more than 0, not {dt_s}")
        self._model = model
        self._shapes = Shapes(model)
        self._fetcher, self._size_fetcher = Fetcher(), Fetcher()
        self._sizes = self._fetch_sizes()
        self._arrays = {
            **self._shapes.arrays,
            **self._shapes.sizes(self._sizes),
            "timestep": shared(np.array([float(dt_s)])),
        }
        super().__init__(
            with_default_profile(options, "training"),
            self._shapes.worlds,
            setup=({"name": f"newton {newton.__version__}"}, self._arrays, False, None),
        )
        self._was_reset = True

    def observe(self, state: Any, contacts: Any) -> Mask:
        """Judges one step: `contacts`, at the poses in `state`. Returns the INVALID worlds."""
        if not isinstance(state, newton.State) or not isinstance(contacts, newton.Contacts):
            raise TypeError("expected a newton.State and a newton.Contacts")
        if state.body_count != self._model.body_count:
            raise ValueError("the state was made for another model")
        if self._was_reset:
            self._sizes = self._fetch_sizes()
            for name, array in self._shapes.sizes(self._sizes).items():
                self._arrays[name][:] = array
            self._was_reset = False
        count = contacts.rigid_contact_count.numpy().copy()
        pool = {name: getattr(contacts, f"rigid_contact_{name}") for name in _CONTACT}
        wanted = {name: first_rows(array, int(count[0])) for name, array in pool.items()}
        host = self._fetcher.fetch({"body_q": state.body_q, "body_qd": state.body_qd, **wanted})
        # With the world last, body -1 finds it.
        poses = np.vstack([host["body_q"], _WORLD_POSE]).astype(np.float64)
        with np.errstate(all="ignore"):  # A NaN is for the judge to report.
            found = self._contacts({name: host[name][: count[0]] for name in _CONTACT}, poses)
            motion = self._motion(poses, host["body_qd"])
        return self._judge({**motion, "ncon": shared(count), "contact": found})

    def reset(self, worlds: ArrayLike | None = None) -> None:
        """Ends the episode of every world, or of those in an index, a list or a boolean mask.

        Their sizes are read again at the next `observe`. The engine's state is left alone.
        """
        mask = world_mask(worlds, self.worlds)
        super().reset(mask)
        self._was_reset |= bool(mask.any())

    def _fetch_sizes(self) -> Arrays:
        return self._size_fetcher.fetch({name: getattr(self._model, name) for name in _SIZES})

    def _contacts(self, pool: Arrays, poses: Array) -> Arrays:
        shapes = self._shapes
        pair = np.stack([pool["shape0"], pool["shape1"]], axis=1)
        rigid = pair.min(axis=1) >= 0
        pair = indices("a contact's shapes", np.maximum(pair, 0), len(shapes.body))
        points = _place(poses[shapes.body[pair]], np.stack([pool["point0"], pool["point1"]], 1))
        # A contact's margin is a rounded shape's radius plus the shape's own margin, which is no
        # part of its surface. SolverMuJoCo gives points on the surfaces, and leaves both at 0.
        margins = np.stack([pool["margin0"], pool["margin1"]], axis=1)
        radii = np.maximum(margins - self._sizes["shape_margin"][pair], 0)
        normal = pool["normal"]
        start = points[:, 0] + radii[:, :1] * normal
        end = points[:, 1] - radii[:, 1:] * normal
        return {
            "dist": shared(((end - start) * normal).sum(axis=1)),
            "pos": shared((start + end) / 2),
            "frame": shared(normal),
            "geom": shared(shapes.geoms.of_item[pair]),
            "worldid": shared(np.maximum(shapes.world[pair].max(axis=1), 0)),
            "type": shared(rigid),
        }

    def _motion(self, poses: Array, velocities: Array) -> Arrays:
        geoms, bodies = self._shapes.geoms, self._shapes.bodies
        owners, offsets = poses[self._shapes.body], self._sizes["shape_transform"]
        centres = _place(poses[:-1], self._sizes["body_com"])
        # A world must not take on the NaN of another, whose body fills a slot that it leaves empty.
        present = (bodies.items >= 0)[..., np.newaxis]
        own_velocities = np.where(present, bodies.gather(velocities), 0)
        return {
            "qpos": np.where(present, bodies.gather(poses), 0),
            "qvel": own_velocities,
            "geom_xpos": geoms.gather(_place(owners, offsets[:, :3])),
            "geom_xquat": geoms.gather(_combined_wxyz(owners, offsets)),
            # Newton puts the linear part first, and MuJoCo the angular.
            "cvel": _with_world_body(np.roll(own_velocities, 3, axis=-1)),
            "subtree_com": _with_world_body(bodies.gather(centres)),
        }


def watch(model: Any, *, dt_s: float, **options: Unpack[Options]) -> Watch:
    """Opens a run. `dt_s` is the simulated time from one `observe` to the next.

    The profile is `training` unless one is named.
    """
    return Watch(model, dt_s=dt_s, **options)
