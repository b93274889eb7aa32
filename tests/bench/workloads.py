"""Frames recorded from real MuJoCo by the real client, and streams arranged from them."""

import itertools
import json
import struct
from dataclasses import dataclass, replace
from functools import cached_property

import gymnasium
import mujoco

import simhealth
from support import binary

WRITE_BYTES = 16 << 10
PILE_STEPS = 20_000
HUMANOID_STEPS = 4_000
# Within a frame's body.
CONTACT_COUNT = struct.Struct("<12xI")


@dataclass
class Workload:
    """An `open`, and binary messages that can be sent over and over: each pass is a rewind."""

    opening: dict
    messages: list[bytes]
    write_bytes: int = WRITE_BYTES

    @cached_property
    def data(self):
        return b"".join(self.messages)

    @cached_property
    def frames(self):
        return [message for message in self.messages if message[4] == 2]

    @cached_property
    def contacts(self):
        return sum(CONTACT_COUNT.unpack_from(frame, 5)[0] for frame in self.frames)

    @cached_property
    def seq(self):
        return len(self.messages)

    @cached_property
    def description(self):
        sample = [c for frame in self.frames[::23] for c in binary.decode_frame(frame)["contacts"]]
        deep = sum(contact["dist_m"] < -0.001 for contact in sample) / len(sample)
        return (
            f"{self.contacts / len(self.frames):.1f} contacts a frame, {deep:.0%} past 1 mm, "
            f"{len(self.data) / self.contacts:.0f} bytes each"
        )

    def lines(self):
        return b"".join(
            json.dumps(binary.decode_frame(frame), separators=(",", ":")).encode() + b"\n"
            for frame in self.frames
        )


def read_recording(path):
    (_, opening), *rest = binary.split(path.read_bytes())
    frames_and_resets = [binary.message(kind, body) for kind, body in rest if kind in (2, 3)]
    return Workload(json.loads(opening), frames_and_resets)


def pile(scratch, stacks=1, softness_s=0.01):
    """Stacks of two boxes and two balls at rest, ten contacts each. The first ball is bouncing."""
    # With one contact to a box's four, a ball needs a stiffer one to sink as little.
    ball = f'priority="1" solref="{max(softness_s / 2, 0.01)} 1"'
    bodies = "".join(
        f"""<body pos="{x} 0 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1"/></body>
        <body pos="{x} 0 0.28"><freejoint/><geom type="box" size="0.08 0.08 0.08"/></body>
        <body pos="{x} 0.4 0.1"><freejoint/><geom size="0.1" {ball}/></body>
        <body pos="{x} 0.8 0.1"><freejoint/><geom size="0.1" {ball}/></body>"""
        for x in range(stacks)
    )
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><default><geom solref="{softness_s} 1"/></default>
        <worldbody><geom type="plane" size="0 0 1"/>{bodies}</worldbody></mujoco>"""
    )
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 1000)
    path = scratch / "pile.bin"
    policy = {"on_fail": "record", "dwell_s": 1e6, "hard_checks": None}
    with simhealth.watch(model, data, record=path, policy=policy, replay=False) as watch:
        for _ in range(PILE_STEPS // stacks // 100):
            data.qvel[14] = -0.006 / softness_s
            watch.step(100)
    return read_recording(path)


def one_contact_a_pair(workload):
    """A box's four contacts are judged together, which a ball's or a mesh's one cannot be."""
    frames = [binary.decode_frame(frame) for frame in workload.frames]
    for frame in frames:
        frame["contacts"] = list({(c["a"], c["b"]): c for c in frame["contacts"]}.values())
    return replace(workload, messages=[binary.encode(frame) for frame in frames])


def humanoid(scratch, terminate, profile):
    """Humanoid-v5 under random actions: lying and flailing, or reset as soon as it falls."""
    path = scratch / "humanoid.bin"
    env = gymnasium.make("Humanoid-v5", terminate_when_unhealthy=terminate)
    policy = {"profile": profile, "on_fail": "record"}
    with simhealth.gym.Watch(env, record=path, policy=policy, replay=False) as env:
        env.reset(seed=0)
        env.action_space.seed(0)
        for _ in range(HUMANOID_STEPS):
            if any(env.step(env.action_space.sample())[2:4]):
                env.reset()
    return read_recording(path)


def in_world(message, world):
    return message[:5] + struct.pack("<I", world) + message[9:]


def start_of_each(workload, worlds, steps):
    return [world * 7919 % (len(workload.messages) - steps) for world in range(worlds)]


def spread(workload, worlds, steps):
    """A batched simulator: each world plays `steps` messages from its own place in a recording."""
    messages = workload.messages
    starts = start_of_each(workload, worlds, steps)
    order = itertools.product(range(steps), range(worlds))
    return Workload(
        {**workload.opening, "worlds": worlds},
        [in_world(messages[starts[world] + step], world) for step, world in order],
    )


def is_quiet(message):
    """The adapter gives a contact more than its depth as soon as it nears a limit."""
    return message[4] == 2 and len(message) == 25 + 16 * CONTACT_COUNT.unpack_from(message, 5)[0]


def as_stretch(messages, dt_s):
    frames = [binary.decode_frame(message) for message in messages]
    contacts = [contact for frame in frames for contact in frame["contacts"]]
    return binary.stretch(
        {
            "first_step": round(frames[0]["t_s"] / dt_s),
            "depths_m": [max([0, *(-c["dist_m"] for c in f["contacts"])]) for f in frames],
            "peak": min(contacts, key=lambda contact: contact["dist_m"], default={}),
            "contact_count": len(contacts),
        }
    )


def folded(workload, worlds, steps, period):
    """What `spread` gives, and the same with each world's quiet steps sent once a period."""
    frames = spread(workload, worlds, steps)
    messages = []
    for step in range(0, steps, period):
        for world, start in enumerate(start_of_each(workload, worlds, steps)):
            turn = workload.messages[start + step : start + min(step + period, steps)]
            for quiet, group in itertools.groupby(turn, is_quiet):
                sent = list(group)
                if quiet:
                    sent = [as_stretch(sent, workload.opening["dt_s"])]
                messages += [in_world(message, world) for message in sent]
    # Without these, a world's next pass could begin with a gap.
    resets = [binary.encode({"type": "reset", "world": world}) for world in range(worlds)]
    frames.messages += resets
    stretches = Workload(frames.opening, messages + resets)
    stretches.seq, stretches.contacts = frames.seq, frames.contacts
    return frames, stretches
