"""A batched trainer: many worlds in staggered episodes of 100 steps, of which 1% fail.

Each step has one contact of a random depth under 1 mm. A failing episode ends with a pair far past
its limit. It needs no simulator, and its frames suit release 0.1.0 too.
"""

import json
import select
import socket
import struct
import time

import numpy as np

from support import binary
from support.daemon import PATIENCE_S
from support.trainer import FAILING_M, FRAME, RESET, Trainer

WORLDS = 4096
STEPS_PER_S = 200_000
EPISODE_STEPS = 100
FAILING_STEPS = 8
DT_S = 0.02
# How many steps a world sends at a time, when it sends stretches.
COLLECT_STEPS = 24
PAIRS = 19
STRETCH_HEAD = struct.Struct("<IBIQIIId")


class Training(Trainer):
    """One run. Like the client library, it always has one patient sync waiting."""

    def __init__(self, daemon, run, worlds=WORLDS, stretches=False):
        self.is_syncing = False
        super().__init__(daemon, run, worlds, parts=PAIRS + 1, dt_s=DT_S)
        self.stretches = stretches
        self.repeated = None
        self.steps = 0  # that each world has taken
        random = np.random.default_rng(1)
        self.phases = random.integers(0, EPISODE_STEPS, worlds)
        self.luck = random.permutation(worlds) % 100
        self.pairs = random.integers(1, PAIRS + 1, worlds)
        self.depths_m = random.uniform(0, 0.0009, 2 * worlds).astype("<f4")
        self.template = np.zeros(worlds, FRAME)
        fixed = {"length": FRAME.itemsize - 4, "kind": 2, "contacts": 1, "parts": self.pairs}
        for name, value in {**fixed, "world": np.arange(worlds)}.items():
            self.template[name] = value

    def _step(self, step):
        """Each world's place in its episode, and its depth."""
        episodes, places = np.divmod(self.phases + step, EPISODE_STEPS)
        depths_m = self.depths_m[step * 61 % self.worlds :][: self.worlds].copy()
        ending = np.flatnonzero(places >= EPISODE_STEPS - FAILING_STEPS)
        depths_m[ending[(self.luck[ending] + episodes[ending]) % 100 == 0]] = FAILING_M
        return places, depths_m

    def _frames(self, step):
        places, depths_m = self._step(step)
        self.template["t_s"] = places * DT_S
        self.template["dist_m"] = -depths_m
        ended = np.flatnonzero(places == EPISODE_STEPS - 1)
        resets = np.zeros(len(ended), RESET)
        resets["length"], resets["kind"], resets["world"] = RESET.itemsize - 4, 3, ended
        return self.template.tobytes() + resets.tobytes()

    def _piece(self, world, first, depths_m):
        """Steps of one episode: a stretch for the quiet ones, and a frame for each other."""
        quiet = len(depths_m)
        if depths_m[-1] > 0.001:
            quiet = int(np.argmax(depths_m > 0.001))
        pair, data = int(self.pairs[world]), b""
        if quiet:
            length = STRETCH_HEAD.size - 4 + 4 * quiet
            data = STRETCH_HEAD.pack(length, 7, world, first, quiet, pair, 0, np.nan)
            data += depths_m[:quiet].tobytes()
        for at in range(quiet, len(depths_m)):
            contact = {"a": pair, "b": 0, "dist_m": -float(depths_m[at])}
            frame = {"world": world, "t_s": (first + at) * DT_S, "contacts": [contact]}
            data += binary.encode({"type": "frame", **frame})
        if first + len(depths_m) == EPISODE_STEPS:
            data += binary.encode({"type": "reset", "world": world})
        return data

    def _stretches(self):
        steps = [self._step(self.steps + at) for at in range(COLLECT_STEPS)]
        by_world = np.stack([depths_m for _, depths_m in steps], axis=1)
        pieces = []
        for world, first in enumerate(steps[0][0].tolist()):
            left = EPISODE_STEPS - first
            pieces.append(self._piece(world, first, by_world[world, :left]))
            if left < COLLECT_STEPS:
                pieces.append(self._piece(world, 0, by_world[world, left:]))
        return b"".join(pieces)

    def _take_reply(self):
        length = int.from_bytes(self.socket.recv(4, socket.MSG_WAITALL), "little")
        reply = json.loads(self.socket.recv(length, socket.MSG_WAITALL)[1:])
        assert reply["type"] == "ack", reply
        self.is_syncing = False

    def repeat_first_episode(self):
        """Prepares its frames in advance, so that the sender is never what limits the rate."""
        self.repeated = [self._frames(step) for step in range(EPISODE_STEPS)]

    def _next_bytes(self):
        if self.repeated:
            return self.repeated[self.steps % EPISODE_STEPS]
        return self._stretches() if self.stretches else self._frames(self.steps)

    def advance(self):
        """Sends one step of every world as frames, or COLLECT_STEPS of them as stretches."""
        data = self._next_bytes()
        self.steps += COLLECT_STEPS if self.stretches else 1
        if self.is_syncing and select.select([self.socket], [], [], 0)[0]:
            self._take_reply()
        if not self.is_syncing:
            data += binary.encode({"type": "sync", "patient": True})
            self.is_syncing = True
        self.socket.sendall(data)

    def ask(self, message):
        if self.is_syncing:
            assert select.select([self.socket], [], [], PATIENCE_S)[0]
            self._take_reply()
        return super().ask(message)


def train(trainings, steps, steps_per_s=STEPS_PER_S):
    """Takes each run that many steps on, over all its worlds, side by side and in real time."""
    begun_s = time.monotonic()
    firsts = {training: training.steps for training in trainings}

    def taken(training):
        return (training.steps - firsts[training]) * training.worlds

    while taken(behind := min(trainings, key=taken)) < steps:
        time.sleep(max(0, begun_s + taken(behind) / steps_per_s - time.monotonic()))
        behind.advance()
