"""A sender of many three-frame episodes, as fast as the daemon takes them."""

import json
import socket

import numpy as np

from support import binary
from support.daemon import PATIENCE_S

FRAME = np.dtype(
    [
        *[("length", "<u4"), ("kind", "u1"), ("world", "<u4"), ("t_s", "<f8")],
        *[("contacts", "<u4"), ("details", "<u4"), ("dist_m", "<f8"), ("parts", "<u8")],
    ]
)
RESET = np.dtype([("length", "<u4"), ("kind", "u1"), ("world", "<u4")])
CLEAN_M, WARNING_M, FAILING_M = 0, 0.002, 0.015


def messages(worlds, dtype, kind, **fields):
    """One binary message for each world."""
    array = np.zeros(worlds, dtype)
    fields |= {"length": dtype.itemsize - 4, "kind": kind, "world": np.arange(worlds)}
    for name, value in fields.items():
        array[name] = value
    return array.tobytes()


class Trainer:
    """Its parts are `part0` and up, and each contact is between `part0` and another."""

    def __init__(self, daemon, run, worlds, parts=20, **opening):
        self.worlds = worlds
        host, port = daemon.server.rsplit(":", 1)
        self.socket = socket.create_connection((host, int(port)), timeout=PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.replies = self.socket.makefile("rb")
        self.socket.sendall(binary.PREAMBLE)
        named = [{"name": f"part{number}"} for number in range(parts)]
        self.ask({"type": "open", "run": run, "worlds": worlds, "parts": named, **opening})

    def ask(self, message):
        self.socket.sendall(binary.encode(message))
        reply = json.loads(self.replies.read(int.from_bytes(self.replies.read(4), "little"))[1:])
        assert reply["type"] != "error", reply
        return reply

    def frames(self, depth_m, part=1, start_m=0):
        """An episode in each world. Each argument is one number, or one for each world."""
        for t_s, each_m in ((0, start_m), (0.1, depth_m), (0.2, depth_m)):
            fields = {"t_s": t_s, "dist_m": -np.asarray(each_m), "parts": part, "contacts": 1}
            self.socket.sendall(messages(self.worlds, FRAME, 2, **fields))

    def reset(self):
        self.socket.sendall(messages(self.worlds, RESET, 3))

    def episodes(self, depth_m, part=1, rounds=1):
        """Ends that many episodes in each world, and waits until they are stored."""
        for _ in range(rounds):
            self.frames(depth_m, part)
            self.reset()
        return self.sync()

    def attach(self, world, episode, name, content, sent_before=False):
        size = len(content)
        head = np.array([episode, hash(content) % 2**64, size, size * sent_before], "<u8")
        body = world.to_bytes(4, "little") + head.tobytes() + binary.sized(name)
        self.socket.sendall(binary.message(5, body + (b"" if sent_before else content)))

    def sync(self):
        return self.ask({"type": "sync"})

    def disconnect(self):
        self.replies.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if not error and not self.replies.closed:
            self.ask({"type": "close"})
        self.disconnect()


def typical(random, worlds):
    """Depths and parts for one round: 1% fail, by any of 19 pairs, and 30% warn."""
    depth_m = random.choice([CLEAN_M, WARNING_M, FAILING_M], worlds, p=[0.69, 0.3, 0.01])
    return depth_m, random.integers(1, 20, worlds)
