"""What a run is opened with."""

import hashlib
import json
import multiprocessing
import operator
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from . import _native
from ._arrays import Arrays

Tags = Mapping[str, str | int | float | bool]
Policy = Mapping[str, Any] | str | os.PathLike[str]
# The engine, its model, whether to keep states for a replay, and what owns the model's memory.
Setup = tuple[dict[str, Any], Arrays, bool, object]

MAX_WORLDS = 1 << 20


class Options(TypedDict, total=False):
    """The keyword arguments of everything that opens a run."""

    name: str | None
    """A label that many runs may share."""
    run: str | None
    """The unique id; made up if left out."""
    launch: str | None
    """Runs with the same launch and name are one group; "" makes the run a group by itself.

    By default SIMHEALTH_LAUNCH, or a string that this process shares only with its workers.
    """
    tags: Tags | None
    profile: str | None
    """`standard`, `precision` or `training`. It replaces the policy's own."""
    policy: Policy | None
    """A dict, JSON text, or the path of a JSON file."""
    server: str | None
    """HOST:PORT; by default SIMHEALTH_SERVER, or 127.0.0.1:7450. None sends nothing."""
    token: str | None
    """By default SIMHEALTH_TOKEN."""
    record: str | os.PathLike[str] | None
    """A file to write the stream to, instead of sending it."""
    buffer_bytes: int | None
    """How much may wait for the daemon; 64 MiB by default."""


def tag_text(key: object, value: object) -> str:
    """A number or boolean reads as it would in a JSON `open`."""
    if not isinstance(key, str):
        raise TypeError(f"a tag's key must be text, not {key!r}")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return json.dumps(value)
    raise TypeError(f"tag {key!r} must be text, a number or a boolean, not {type(value).__name__}")


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a policy cannot hold {type(value).__name__} values")


def policy_text(policy: Policy | None) -> str | None:
    if policy is None or (isinstance(policy, str) and policy.lstrip().startswith("{")):
        return policy
    if isinstance(policy, Mapping):
        return json.dumps(policy, default=_plain)
    if not isinstance(policy, str | os.PathLike):
        raise TypeError(f"policy must be a dict, JSON text or a path, not {type(policy).__name__}")
    content = Path(policy).read_bytes()
    return content.decode(json.detect_encoding(content))


def with_default_profile(options: Options, profile: str) -> Options:
    """Adds `profile`, unless the options or their policy name one."""
    policy = policy_text(options.get("policy"))
    try:
        named = policy and json.loads(policy).get("profile")
    except (ValueError, AttributeError, RecursionError):
        named = None  # Opening the run will say what is wrong with it.
    chosen = options.get("profile") or (None if named else profile)
    return {**options, "policy": policy, "profile": chosen}


def server_of(options: Options) -> str | None:
    return None if options.get("record") else options.get("server", _native.default_server())


def launch_of(options: Options) -> str:
    if (launch := options.get("launch")) is not None:
        return launch
    # Forked and spawned workers inherit this key. It is a secret, so only a hash of it is sent.
    key = b"simhealth launch" + multiprocessing.current_process().authkey
    return os.environ.get("SIMHEALTH_LAUNCH") or hashlib.sha256(key).hexdigest()[:32]


def _check(options: Options) -> None:
    for key, value in options.items():
        if key not in Options.__annotations__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"unknown option {key!r}; the options are {known}")
        if key in ("name", "run", "launch", "profile", "server", "token"):
            if not isinstance(value, str | None):
                raise TypeError(f"{key} must be text, not {type(value).__name__}")
        elif key == "tags" and not isinstance(value, Mapping | None):
            raise TypeError(f"tags must be a dict, not {type(value).__name__}")
    if (size := options.get("buffer_bytes")) is not None and operator.index(size) < 1:
        raise ValueError(f"buffer_bytes must be 1 or more, not {size}")


def open_native(
    options: Options,
    worlds: int,
    *,
    setup: Setup | None = None,
    parts: list[tuple[Any, ...]] | None = None,
    engine: str | None = None,
    dt_s: float = 0.0,
) -> _native.Run:
    """With `setup`, the parts, the engine's name and the time step come from its model."""
    _check(options)
    if not 1 <= operator.index(worlds) <= MAX_WORLDS:
        raise ValueError(f"a run has from 1 to {MAX_WORLDS} worlds, not {worlds}")
    record = options.get("record")
    return _native.Run(
        server_of(options),
        options.get("token"),
        launch_of(options),
        os.fspath(record) if record else None,
        options.get("name"),
        options.get("run"),
        engine,
        policy_text(options.get("policy")),
        options.get("profile"),
        worlds,
        dt_s,
        options.get("buffer_bytes") or 0,
        [(key, tag_text(key, value)) for key, value in (options.get("tags") or {}).items()],
        parts or [],
        setup,
    )
