"""A World, and the error that carries one."""

import json
from typing import Any

World = dict[str, Any]

_REAL_SUFFIXES = ("_m", "_s", "_rad", "_n", "_kg", "_ratio")


def _keep_reals(members: dict[str, Any]) -> dict[str, Any]:
    for key, value in members.items():
        if type(value) is int and key.endswith(_REAL_SUFFIXES):
            members[key] = float(value)
    return members


_DECODER = json.JSONDecoder(object_hook=_keep_reals)


def parse(text: str) -> dict[str, Any]:
    """Reads a depth of `0` as a float: an array typed by its first value would cut off the rest."""
    document: dict[str, Any] = _DECODER.raw_decode(text)[0]
    return document


class SimulationError(RuntimeError):
    """A world failed under `on_fail: "raise"`. `world` is its World."""

    world: World

    def __init__(self, world: "World | SimulationError") -> None:
        # Gymnasium passes on a worker's error by calling its type with the error itself.
        self.world = world.world if isinstance(world, SimulationError) else world
        super().__init__(self.world)

    def __str__(self) -> str:
        flag = self.world["failure"]["flag"]
        return f"{flag} in world {self.world['world']}: {self.world['problem']}"
