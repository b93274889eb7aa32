"""What every gauge's kernel shares: each world's count of steps, and the way to report."""

from types import ModuleType
from typing import Any

import warp as wp

from ... import _native
from ..screen.tables import C

wp.set_module_options({"enable_backward": False})

# Each measure's code in a reading. src/collect/gauges/device.h describes a reading's columns.
M = ModuleType("codes")  # A kernel can read the members of a module.
vars(M).update({name: code for code, name in enumerate(_native.GAUGE_CODES)})
Reading: Any = wp.types.vector(5, wp.float32)
NO_ID = -1
# For one step of a world. A reading that finds no room is tried again.
ROWS = 8

# A reading has its step judged in full, so a subject that stays past its threshold gets few. With
# a hold time they come often enough to keep its clock running, and pause once that has run out.
_HELD_PERIOD_S = 0.03
_HELD_PAUSE_S = 2.0
_OTHER_PERIOD_S = 0.5


@wp.struct
class Panel:
    floors: wp.array[float]  # By code. No amount up to this is past any threshold.
    holds_s: wp.array[float]  # The longest of the policy's.
    timestep: wp.array[float]
    ticks: wp.array[int]  # At 0 an episode has begun, and each gauge forgets what went before.
    counts: wp.array[int]
    readings: wp.array2d[Reading]
    reasons: wp.array[int]


@wp.struct
class Subject:
    """All zeros while it is within its threshold. Both are ticks."""

    since: int
    due: int


@wp.kernel
def begin_step(panel: Panel, time: wp.array[float], time_before: wp.array[float]) -> None:
    world = wp.tid()
    restarts = (panel.reasons[world] & C.RESET) != 0
    if time.shape[0] > 0:
        elapsed_s, step_s = time[world] - time_before[world], panel.timestep[0]
        # Late in a long run, a float32 time is too coarse to show skipped steps.
        skipped = elapsed_s > 1.5 * step_s and wp.abs(time[world]) * 1.1920929e-7 < step_s / 4.0
        restarts = restarts or skipped or elapsed_s < 0.0
        time_before[world] = time[world]
    panel.ticks[world] = wp.where(restarts, 0, wp.max(panel.ticks[world] + 1, 0))
    for row in range(wp.min(panel.counts[world], ROWS)):
        panel.readings[world, row] = Reading()
    panel.counts[world] = 0


@wp.func
def steps_in(panel: Panel, period_s: float) -> int:
    return int(wp.clamp(period_s / panel.timestep[0] + 0.5, 1.0, 1.0e9))


@wp.func
def is_sample(panel: Panel, world: int, period_s: float) -> bool:
    return panel.ticks[world] % steps_in(panel, period_s) == 0


@wp.func
def send(panel: Panel, world: int, reading: Reading) -> bool:
    row = wp.atomic_add(panel.counts, world, 1)
    if row < ROWS:
        panel.readings[world, row] = reading
        wp.atomic_or(panel.reasons, world, C.READING)
    return row < ROWS


@wp.func
def reading_of(code: int, a: int, b: int, amount: float, size_m: float) -> Reading:
    return Reading(float(code), float(a), float(b), amount, size_m)


@wp.func
def floor_of(panel: Panel, code: int, size_m: float) -> float:
    return panel.floors[code] * wp.where(size_m > 0.0, size_m, 1.0)


@wp.func
def report_once(panel: Panel, world: int, subject: Subject, reading: Reading) -> Subject:
    """For a subject that is past a threshold with no hold time. Returns its new state."""
    after = subject
    if panel.ticks[world] < subject.due:
        return subject
    if send(panel, world, reading):
        after.due = panel.ticks[world] + steps_in(panel, _OTHER_PERIOD_S)
    return after


@wp.func
def report_held(panel: Panel, world: int, subject: Subject, reading: Reading) -> Subject:
    """For a measure with a hold time, at any amount. Returns the subject's new state."""
    tick, code = panel.ticks[world], int(reading[0])
    after = subject
    if not reading[3] > floor_of(panel, code, reading[4]):
        if subject.due != 0:
            send(panel, world, reading)  # This stops its clock at once.
        return Subject()
    if tick < subject.due:
        return subject
    if subject.due == 0 or subject.since < 0:
        after.since = tick
    if not send(panel, world, reading):
        return subject
    after.due = tick + wp.max(int(_HELD_PERIOD_S / panel.timestep[0]), 1)
    if tick - after.since > steps_in(panel, panel.holds_s[code]):
        after.since = -1
        after.due = tick + steps_in(panel, _HELD_PAUSE_S)
    return after


@wp.func
def quat_of(wxyz: wp.vec4) -> wp.quat:
    return wp.quat(wxyz[1], wxyz[2], wxyz[3], wxyz[0])


@wp.func
def angle_of(turn: wp.quat) -> float:
    return 2.0 * wp.atan2(wp.length(wp.vec3(turn[0], turn[1], turn[2])), wp.abs(turn[3]))
