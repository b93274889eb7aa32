"""Chooses the gauges that a MuJoCo Warp model needs, and makes their tables from the host model."""

import math
from typing import Any

import mujoco
import numpy as np
import warp as wp

from ... import _native
from . import Gauge, Gauges, energy, equalities, joints, objects, solver
from .panel import M, Subject

_DISABLE = mujoco.mjtDisableBit
# With any of these, a tree has energy that the gauge does not know.
_HIDDEN_ENERGY = (
    *("tendon_stiffness", "tendon_stiffnesspoly", "jnt_stiffnesspoly"),
    *("tendon_armature", "actuator_armature", "flex_dim"),
)


def _trees(host: Any) -> list[Any]:
    trees = []
    for number in range(host.ntree):
        bodies = np.flatnonzero(host.body_treeid == number)
        own = np.flatnonzero(host.body_treeid[host.jnt_bodyid] == number)
        span = [own[0], own[-1] + 1]
        tree = solver.Tree()
        tree.bodies = wp.vec2i(int(bodies[0]), int(bodies[-1]) + 1)
        tree.joints = wp.vec2i(*map(int, span))
        tree.dofs = wp.vec2i(*np.append(host.jnt_dofadr, host.nv)[span].tolist())
        tree.positions = wp.vec2i(*np.append(host.jnt_qposadr, host.nq)[span].tolist())
        tree.mass_kg = float(host.body_mass[bodies].sum())
        trees.append(tree)
    return trees


class _Builder:
    def __init__(self, gauges: Gauges, host: Any, engine: Any) -> None:
        self.gauges, self.host, self.engine = gauges, host, engine
        self.widths_m = gauges.widths_m
        self.trees = _trees(host)
        self.on_mocap = host.body_mocapid[host.body_rootid] >= 0
        self.moves = host.body_treeid >= 0
        self.objects = [
            tree
            for tree in self.trees
            if host.jnt_type[tree.joints[0]] == joints.FREE and tree.joints[1] - tree.joints[0] == 1
        ]

    def add(self, kernel: Any, dim: Any, **own: Any) -> None:
        names = (name for name in kernel.adj.args[1].type.vars if name not in own)
        self.gauges.items.append(Gauge(kernel, dim, own, {k: self._path(k) for k in names}))

    def _path(self, name: str) -> str:
        if name.startswith(("contact_", "efc_")):
            return f"data.{name.replace('_', '.', 1)}"
        if hasattr(self.engine.data, name):
            return f"data.{name}"
        return f"model.{name}" if hasattr(self.engine.model, name) else f"model.opt.{name}"

    def structs(self, values: list[Any], dtype: Any) -> Any:
        return wp.array(values, dtype=dtype, device=self.gauges.device)

    def add_controls(self) -> None:
        g, host = self.gauges, self.host
        if host.nu and g.wants(M.BAD_CONTROL):
            # In newer releases an actuator may have several controls, or none.
            counts = getattr(host, "actuator_ctrlnum", np.ones(host.nu, int))
            actuators = np.repeat(np.arange(len(counts)), counts)
            own = {"actuators": g.table(actuators, int), "subjects": g.zeros(Subject)}
            self.add(joints.read_controls, g.worlds, **own)

    def add_limits(self) -> None:
        g, limited = self.gauges, np.flatnonzero(self.host.jnt_limited)
        if len(limited) and g.wants(M.LIMIT_OVERRUN_M, M.LIMIT_OVERRUN_RAD):
            self.add(
                joints.read_limits,
                g.worlds,
                limited=g.table(limited, int),
                widths_m=g.table(self.widths_m[self.host.jnt_bodyid[limited]], float),
                subjects=g.zeros(Subject, len(limited)),
                suspects=g.zeros(int),
                disabling=int(_DISABLE.mjDSBL_LIMIT) | int(_DISABLE.mjDSBL_CONSTRAINT),
            )

    def add_reversals(self) -> None:
        g, host = self.gauges, self.host
        lone_joints = {tree.joints[0] for tree in self.objects}
        dofs, sizes = [], []
        for dof, (joint, body) in enumerate(zip(host.dof_jntid, host.dof_bodyid, strict=True)):
            kind, width_m = host.jnt_type[joint], self.widths_m[body] or 1
            # A robot's free base only echoes its joints, which are the ones to name.
            if kind != joints.FREE:
                dofs.append((dof, M.CHATTER_STEPS, joint))
                sizes.append(width_m if kind == joints.SLIDE else 1)
            elif joint in lone_joints:
                dofs.append((dof, M.SHAKE_STEPS, body))
                sizes.append(width_m if dof < host.jnt_dofadr[joint] + 3 else 1)
        if dofs and g.wants(M.CHATTER_STEPS, M.SHAKE_STEPS):
            self.add(
                joints.read_reversals,
                g.worlds,
                dofs=g.table(dofs, wp.vec3i),
                least_changes=g.table(np.multiply(sizes, joints.LEAST_CHANGE), float),
                swings=g.zeros(joints.Swing, len(dofs)),
                followed=g.zeros(int),
            )

    def _tie_ends(self, equality: int) -> list[Any]:
        """Empty for a tie to a mocap body, which the other end lags by design."""
        host, ends, sizes_m = self.host, [equalities.End(), equalities.End()], []
        by_sites = host.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE
        for end, item in zip(
            ends, (host.eq_obj1id[equality], host.eq_obj2id[equality]), strict=True
        ):
            end.body = body = int(host.site_bodyid[item] if by_sites else item)
            end.site = int(item) if by_sites else -1
            if self.on_mocap[body] and not self.moves[body]:
                return []
            sizes_m.append(self.moves[body] * self.widths_m[[body, host.body_weldid[body]]].max())
        ends[0].size_m = math.sqrt(math.prod(sizes_m)) or float(sum(sizes_m))
        return ends

    def _coupling_end(self, kind: int, item: int) -> Any:
        host, end = self.host, equalities.End()
        end.place = item
        if item < 0:
            return end
        levers = [(item, 1.0)]
        if kind == equalities.JOINT:
            end.place = int(host.jnt_qposadr[item])
        elif host.wrap_type[host.tendon_adr[item]] == mujoco.mjtWrap.mjWRAP_JOINT:
            wraps = host.tendon_adr[item] + np.arange(host.tendon_num[item])
            levers = list(zip(host.wrap_objid[wraps], abs(host.wrap_prm[wraps]), strict=True))
        else:
            end.gain, end.in_metres, end.size_m = 1.0, 1, float(host.tendon_length0[item])
            return end
        slides = host.jnt_type == joints.SLIDE
        joint, gain = max(levers, key=lambda each: (each[1] > 0 and slides[each[0]], each[1]))
        end.gain, end.in_metres = float(gain), int(slides[joint])
        end.size_m = float(self.widths_m[host.jnt_bodyid[joint]])
        return end

    def add_equalities(self) -> None:
        g, host, found = self.gauges, self.host, {}
        for equality, kind in enumerate(host.eq_type.tolist()):
            items = (int(host.eq_obj1id[equality]), int(host.eq_obj2id[equality]))
            if kind in (equalities.JOINT, equalities.TENDON):
                found[equality] = [self._coupling_end(kind, item) for item in items]
            elif kind <= equalities.WELD and (ends := self._tie_ends(equality)):
                found[equality] = ends
        if found and g.wants(M.JOINT_GAP_M, M.JOINT_GAP_RAD):
            flat = [end for pair in found.values() for end in pair]
            self.add(
                equalities.read_equalities,
                g.worlds,
                ids=g.table(list(found), int),
                ends=self.structs(flat, equalities.End).reshape((len(found), 2)),
                subjects=g.zeros(Subject, len(found), 2),
                suspects=g.zeros(int),
                disabling=int(_DISABLE.mjDSBL_EQUALITY) | int(_DISABLE.mjDSBL_CONSTRAINT),
            )

    def add_solver(self) -> None:
        g, count = self.gauges, len(self.trees)
        has_noslip = getattr(self.engine.model.opt, "noslip_iterations", 0) > 0
        if count and not has_noslip and g.wants(M.SOLVER_ERROR_RATIO):
            self.add(
                solver.read_solver,
                g.worlds,
                trees=self.structs(self.trees, solver.Tree),
                errors=g.zeros(float, count, solver.SAMPLES),
                subjects=g.zeros(Subject, count),
                samples_left=g.zeros(int),
                sleeping=int(mujoco.mjtEnableBit.mjENBL_SLEEP),
            )

    def add_energy(self) -> None:
        g, host = self.gauges, self.host
        trees = [tree for tree in self.trees if not self.on_mocap[tree.bodies[0]]]
        is_known = not any(np.any(getattr(host, name, 0)) for name in _HIDDEN_ENERGY)
        # RK4 leaves the arrays of its last stage, and keeps energy anyway.
        is_rk4 = self.engine.model.opt.integrator == int(mujoco.mjtIntegrator.mjINT_RK4)
        if trees and is_known and not is_rk4 and g.wants(M.ENERGY_GAIN_RATIO):
            self.add(
                energy.read_energy,
                (g.worlds, len(trees)),
                trees=self.structs(trees, solver.Tree),
                accounts=g.zeros(energy.Account, len(trees)),
                kept_qpos=g.zeros(float, host.nq),
                kept_qvel=g.zeros(float, host.nv),
                no_gravity=int(_DISABLE.mjDSBL_GRAVITY),
            )

    def add_objects(self) -> None:
        g, host, count = self.gauges, self.host, len(self.objects)
        if not count or not host.ngeom or not g.wants(M.CREEP_M_S, M.HOP_STEPS):
            return
        of_body = np.where(self.on_mocap & ~self.moves, objects.UNKNOWN_SPEED, objects.NO_OBJECT)
        for index, tree in enumerate(self.objects):
            of_body[tree.bodies[0] : tree.bodies[1]] = index
        of_geom = of_body[host.geom_bodyid]
        if hasattr(host, "geom_surfacevel"):
            of_geom[host.geom_surfacevel.any(axis=1)] = objects.UNKNOWN_SPEED
        lists = {
            "geom_objects": g.table(of_geom, int),
            "counts": g.zeros(int, count),
            "rows": g.zeros(int, count, objects.MAX_TOUCHES),
        }
        self.add(objects.list_touches, len(self.engine.data.contact.dist), **lists)
        self.add(
            objects.read_objects,
            (g.worlds, count),
            trees=self.structs(self.objects, solver.Tree),
            creeps=g.zeros(objects.Creep, count),
            hops=g.zeros(objects.Hops, count),
            **lists,
        )


def make(run: _native.Run, host_model: Any, engine: Any) -> Gauges:
    """`engine` has the mujoco_warp.Model and Data, as `model` and `data`."""
    gauges = Gauges(run, engine.data.nworld, engine.model.opt.timestep, engine.data.time)
    builder = _Builder(gauges, host_model, engine)
    builder.add_controls()
    builder.add_limits()
    builder.add_equalities()
    builder.add_reversals()
    builder.add_objects()
    builder.add_energy()
    builder.add_solver()
    return gauges
