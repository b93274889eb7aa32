from collections.abc import Callable
from typing import Any, SupportsIndex, TypeVar, final

from . import _intercept
from ._arrays import Array, Arrays, Mask
from ._loader import Scratch
from ._mujoco import Instance
from ._options import Setup

VERSION: str
RELEASE_OLDEST_SUPPORTED: int
RELEASE_LOG_LAYOUT_UNKNOWN: int
MODEL_ARRAYS: tuple[str, ...]
DETAIL_ARRAYS: tuple[str, ...]
SETTING_ARRAYS: tuple[str, ...]
DATA_ARRAYS: tuple[str, ...]
BULK_ARRAYS: tuple[str, ...]
STATE_ARRAYS: tuple[str, ...]
CONTACT_ARRAYS: tuple[str, ...]
MODEL_FILE: str
BULK_FILE: str
STATES_FILE: str
FLAGS: tuple[str, ...]
# Bits of what step, observe, pool and frames return.
GAUGE_CODES: tuple[str, ...]
SCREEN: dict[str, int]
INVALID: int
RAISE: int
MESSAGES: int
HELD: int
IDLE: int
# What follow can call.
STEP: int
STEP1: int
STEP2: int
TALLY_BYTES: int
OUTCOME_MAX_VALUES: int

AnyDict = TypeVar("AnyDict", bound=dict[str, Any])

class Episodes:
    own_key: int | None
    seed: Any
    @property
    def notes(self) -> dict[str, float]: ...
    success: bool | None
    length: int
    limit: int
    outcome: int
    is_last: bool
    is_eventful: bool
    begun: bool
    over: bool
    settling: bool
    stepped: bool
    def follow(
        self, step: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any] = ..., /
    ) -> Any: ...
    def settle(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any: ...
    def remember(self, env: object, /) -> None: ...
    def set_target(self, run: Run = ..., model: Any = ..., data: Any = ..., /) -> None: ...
    def has_target_in(self, env: object, /) -> bool: ...
    def start_afresh(self) -> None: ...
    def note_totals(self, run: Run, world: int, /) -> None: ...
    def health_if_plain(self, kind: type[AnyDict], /) -> AnyDict | None: ...
    def end_if_plain(self) -> bool: ...
    def forget_noted(self) -> None: ...

@final
class Run:
    def __new__(
        cls,
        server: str | None,
        token: str | None,
        launch: str,
        record: str | None,
        name: str | None,
        run: str | None,
        engine: str | None,
        policy: str | None,
        profile: str | None,
        worlds: int,
        dt_s: float,
        buffer_bytes: int,
        tags: list[tuple[str, str]],
        parts: list[tuple[Any, ...]],
        setup: Setup | None,
        /,
    ) -> Run: ...
    def id(self) -> str: ...
    def health(self, world: SupportsIndex, /) -> dict[str, Any]: ...
    def findings(self) -> str: ...
    def add_finding(self, code: str, message: str, a: str | None, b: str | None, /) -> None: ...
    def note(self, world: SupportsIndex, values: list[tuple[str, float]], /) -> None: ...
    def reset(self, worlds: Mask, /) -> None: ...
    def reset_one(self, world: int, /) -> None: ...
    def refresh(self, worlds: Mask, /) -> None: ...
    def messages(self) -> list[str]: ...
    def has_delivered(self) -> bool: ...
    def sync(self, timeout_s: float, /) -> bool: ...
    def close(self, timeout_s: float, /) -> tuple[bool, bool]: ...
    def bind(self, world: int, instance: Instance, /) -> None: ...
    def step(self, world: SupportsIndex, steps: SupportsIndex, /) -> int: ...
    def follow(self, world: int, calls: int, steps: int, /) -> int | None: ...
    def keep_tally(self, address: int, /) -> None: ...
    def observe(self, world: SupportsIndex, /) -> int: ...
    def set_history(self, fetch: Callable[[int], dict[str, Any] | None], /) -> None: ...
    def set_stand_in(self, instance: tuple[Any, ...], engine: str, /) -> None: ...
    def take_ended(self) -> bytes: ...
    def pool(self, data: dict[str, Any], invalid: Mask, /) -> int: ...
    def saved_states(
        self, world: int, count: int, arrays: Arrays, was_float: bool, functions: tuple[Any, ...], /
    ) -> int: ...
    def gauge_plan(self) -> tuple[bytes, bytes, bytes]: ...
    def take_findings(self, other: Run, /) -> None: ...
    def screen_plan(self) -> tuple[bytes, bytes, bytes, bytes, tuple[float, ...]]: ...
    def screen_fingerprint(self) -> int: ...
    def screened(
        self,
        mirror: tuple[dict[str, Any], list[tuple[Array, int, int, bool, int]], int],
        batch: tuple[Array, Array, Array, int, int, int],
        outcome_names: list[str],
        invalid: Mask,
        /,
    ) -> tuple[int, int, str | None]: ...
    def frames(
        self,
        first_world: int,
        t_s: Array,
        ends: Array,
        columns: Arrays,
        reports: dict[int, tuple[list[Any], list[Any], list[Any]]],
        invalid: Mask,
        positions: Array = ...,
        quats: Array = ...,
        /,
    ) -> int: ...

def check(
    model: Any,
    seconds: float,
    worlds: int,
    keyframe: str | None,
    profile: str | None,
    policy: str | None,
    noise: float,
    seed: int,
    warnings: list[str],
    /,
) -> str: ...
def check_server(server: str | None, /) -> None: ...
def default_server() -> str: ...
def undiverted(function: Callable[..., Any], /) -> Callable[..., Any]: ...
def divert(
    function: Callable[..., Any],
    handler: Callable[..., Any],
    calls: int,
    claimed: dict[int, int],
    /,
) -> bool: ...
def listen(starts: bool, /) -> None: ...
def here() -> _intercept.Episodes | None: ...
def set_here(episodes: Episodes | None, /) -> None: ...
def explain(scratch: Scratch, a: str, b: str, at: float, as_version: str | None, /) -> str: ...
def put_poses(mirror: dict[str, Any], poses: Array, /) -> None: ...
def fix(
    model: Any,
    source: bytes | None,
    out: bytes | None,
    seconds: float,
    keyframe: str | None,
    profile: str | None,
    policy: str | None,
    faster: bool,
    budget_s: float,
    controller: Callable[[Any, Any], object] | None,
    progress: Callable[[str], object] | None,
    /,
) -> tuple[str, Any]: ...
def replay(states: bytes, model: bytes, bulk: bytes, /) -> str: ...
def recall(env: object, /) -> Any: ...
def keep_reals(members: dict[str, Any], /) -> dict[str, Any]: ...
