"""Screened runs beside runs that judge every step, on the same arrays of MuJoCo Warp."""

import contextlib

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

import simhealth

PROFILES = ("training", "standard", "precision")
PERIODS = (1, 24, 200)


class OnWarp:
    """What Twins asks of an engine. A step is `advance` on the host, then `launch` in the graph."""

    arguments = ()  # Of scan and observe.

    def __init__(self, host, worlds, **room):
        self.host, self.count = host, worlds
        self.model = mjw.put_model(host)
        self.model.opt.warn_overflow = 0
        self.data = mjw.make_data(host, nworld=worlds, **room)

    def watch(self, **options):
        return simhealth.warp.watch(self.host, self.model, self.data, **{"server": None, **options})

    def advance(self):
        pass

    def launch(self):
        pass


class Played(OnWarp):
    """Worlds that MuJoCo steps and MuJoCo Warp's arrays show, so no physics has to be compiled."""

    def __init__(self, host, worlds, room=64):
        super().__init__(host, worlds, nconmax=room)
        self.worlds = [mujoco.MjData(host) for _ in range(worlds)]
        self.models = [host] * worlds
        self.edits = []  # Each is the name of an array, an index and the value to show there.
        self._rng = np.random.default_rng(0)

    def advance(self):
        for model, world in zip(self.models, self.worlds, strict=True):
            mujoco.mj_step(model, world)
        for name in ("time", "qpos", "qvel", "geom_xpos", "cvel", "subtree_com"):
            self._show(getattr(self.data, name), [getattr(world, name) for world in self.worlds])
        turn = "geom_xmat" if hasattr(self.data, "geom_xmat") else "geom_xquat"
        self._show(getattr(self.data, turn), [self._turns(world, turn) for world in self.worlds])
        owners = np.repeat(range(len(self.worlds)), [world.ncon for world in self.worlds])
        # A GPU's threads fill the pool in any order.
        order = self._rng.permutation(len(owners))[: len(self.data.contact.dist)]
        rows = {"worldid": owners, "type": np.ones_like(owners)}
        flex = ("flex", "elem", "vert") if self.host.nflex else ()
        for name in ("dist", "geom", "frame", "pos", "includemargin", *flex):
            rows[name] = np.concatenate([getattr(world.contact, name) for world in self.worlds])
        for name, values in rows.items():
            if len(order):
                self._show(getattr(self.data.contact, name)[: len(order)], values[order])
        self.data.nacon.fill_(len(owners))
        for name, index, value in self.edits:
            values = getattr(self.data, name).numpy().copy()
            values[index] = value
            getattr(self.data, name).assign(values)

    @staticmethod
    def _turns(world, name):
        if hasattr(world, name):
            return getattr(world, name)
        quats = np.zeros((len(world.geom_xmat), 4))
        for quat, mat in zip(quats, world.geom_xmat, strict=True):
            mujoco.mju_mat2Quat(quat, mat)
        return quats

    @staticmethod
    def _show(array, values):
        like = array.numpy()
        with np.errstate(over="ignore"):
            array.assign(np.asarray(values).astype(like.dtype).reshape(like.shape))


class Stepped(OnWarp):
    """Worlds that MuJoCo Warp steps itself, inside the graph."""

    def launch(self):
        mjw.step(self.model, self.data)


def without_run(value):
    """Also without clips: which world first shows a warning depends on the order of judging."""
    left_out = ("run", "id", "ended_at", "clips", "attachments")
    return {key: each for key, each in value.items() if key not in left_out}


def assert_same(given, expected, where):
    """Names the first place where two JSON values differ."""
    if isinstance(given, dict) and isinstance(expected, dict) and given.keys() == expected.keys():
        for key in given:
            assert_same(given[key], expected[key], f"{where}.{key}")
    assert given == expected, f"{where} is {given}, and at every step {expected}"


def answer(call, *arguments):
    """The INVALID mask, or the World that was raised."""
    try:
        return call(*arguments).tolist()
    except simhealth.SimulationError as error:
        return without_run(error.world)


class Twins(contextlib.ExitStack):
    """For each profile, a run that observes and one that scans for each period.

    Every `collect` must leave each world as the observing run has it.
    """

    def __init__(self, engine, profiles=PROFILES, periods=PERIODS, daemon=None, **options):
        super().__init__()
        self.engine, self.daemon, self.steps = engine, daemon, 0
        options["server"] = daemon.server if daemon else None

        def watch(profile):
            return self.enter_context(engine.watch(profile=profile, **options))

        self.references = {profile: watch(profile) for profile in profiles}
        self.screened = {(p, period): watch(p) for p in profiles for period in periods}
        for (_, period), w in self.screened.items():
            if period == 24:  # These have a thread for each geom, as on a GPU.
                plan = w._screen._plan.plan
                plan.lanes = max(len(plan.tracked), 1)
        self.seen = set()
        self._mask = wp.zeros(engine.count, dtype=wp.bool)
        with wp.ScopedCapture() as step:
            engine.launch()
            for w in self.screened.values():
                w.scan(*engine.arguments)
        with wp.ScopedCapture() as reset:
            for w in self.screened.values():
                w.reset(self._mask)
        self._graphs = step.graph, reset.graph

    def step(self, steps=1):
        for _ in range(steps):
            self.engine.advance()
            wp.capture_launch(self._graphs[0])
            self.steps += 1
            expected = {
                profile: answer(w.observe, *self.engine.arguments)
                for profile, w in self.references.items()
            }
            for (profile, period), w in self.screened.items():
                if self.steps % period == 0:
                    given = answer(w.collect)
                    self._compare(profile, period)
                    # A collect raises for the first failure, even of an episode that has ended.
                    if isinstance(given, list):
                        assert_same(given, expected[profile], f"{profile}: the answer")

    def reset(self, mask):
        self._mask.assign(np.asarray(mask))
        wp.capture_launch(self._graphs[1])
        for w in self.references.values():
            w.reset(np.asarray(mask))

    def finish(self):
        """Closes the runs, and compares what the daemon has of all their episodes."""
        for (profile, period), w in self.screened.items():
            answer(w.collect)
            self._compare(profile, period)
        self.close()
        for (profile, _), w in self.screened.items() if self.daemon else ():
            assert_same(self._stored(w), self._stored(self.references[profile]), profile)

    def judged_share(self, profile="training"):
        totals = next(w for (p, _), w in self.screened.items() if p == profile).screened
        return totals["judged_steps"] / totals["steps"]

    def _compare(self, profile, period):
        reference, w = self.references[profile], self.screened[profile, period]
        # A world's JSON is long, so a run that collects at every step is compared on a few.
        for world in range(w.worlds) if period > 1 else [self.steps % w.worlds]:
            expected = without_run(reference.health(world))
            self.seen.update(expected["seen_flags"])
            where = f"{profile}, every {period}, step {self.steps}: world {world}"
            assert_same(without_run(w.health(world)), expected, where)

    def _stored(self, w):
        path = f"/v1/runs/{w.run}"
        rows = self.daemon.get_all(f"{path}/episodes", "episodes")
        self.seen.update(flag for row in rows for flag in row["seen_flags"])
        worlds = {
            query: self.daemon.get(f"{path}/worlds/{query}")
            for row in rows
            for view in ("", "/timeline", "/incident")[: 2 + (row["worst_status"] == "INVALID")]
            for query in [f"{row['world']}{view}?episode={row['episode']}"]
        }
        run = self.daemon.get(path)
        totals = {name: run[name] for name in ("frames", "contacts")}
        return {query: without_run(each) for query, each in worlds.items()} | totals
