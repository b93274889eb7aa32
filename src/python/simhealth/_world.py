"""A World, its metrics, and the error that carries one."""

import json
from typing import Any

from . import _native

World = dict[str, Any]

_FLAG_KEYS = {flag: f"simhealth/flag/{flag}" for flag in _native.FLAGS}

_DECODER = json.JSONDecoder(object_hook=_native.keep_reals)


def parse(text: str) -> dict[str, Any]:
    """Reads a depth of `0` as a float: an array typed by its first value would cut off the rest."""
    read: tuple[dict[str, Any], int] = _DECODER.raw_decode(text)
    document, end = read
    if text[end:].strip():
        raise json.JSONDecodeError("Extra data", text, end)
    return document


def metrics_of(world: World) -> dict[str, float]:
    """A World as a flat dict of finite numbers, for TensorBoard or W&B.

    Statuses and flags are 0 or 1 for the whole episode, so a mean over episodes is a share. An
    episode with no frame has only `judged` and `frames`, since a 0 elsewhere would look healthy.
    """
    frames = world["frames"]
    metrics = {"simhealth/judged": float(frames > 0), "simhealth/frames": float(frames)}
    if frames:
        for status in ("OK", "DEGRADED", "INVALID"):
            metrics[f"simhealth/{status.lower()}"] = float(world["worst_status"] == status)
        metrics["simhealth/peak_penetration_m"] = float(world["peak_penetration_m"])
        metrics["simhealth/warned_share"] = world.get("warned_checks", 0) / frames
        for flag, key in _FLAG_KEYS.items():
            metrics[key] = float(flag in world["seen_flags"])
    return metrics


def read_more(world: World) -> str:
    """Ends a message about a failed World, by naming its pages of the manual."""
    return f"Read more: {world.get('help') or 'simhealth help flags'}"


class SimulationError(RuntimeError):
    """A world failed under `on_fail: "raise"`. `world` is its World."""

    world: World

    def __init__(self, world: "World | SimulationError") -> None:
        # Gymnasium passes on a worker's error by calling its type with the error itself.
        self.world = world.world if isinstance(world, SimulationError) else world
        super().__init__(self.world)

    def __str__(self) -> str:
        flag = self.world["failure"]["flag"]
        lines = [f"{flag} in world {self.world['world']}: {self.world['problem']}"]
        lines += [f"- {each['message']}" for each in self.world.get("advice", ())]
        return "\n".join([*lines, read_more(self.world)])
