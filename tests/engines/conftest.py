"""Warp and Newton pin a MuJoCo of their own, so tests/engines/run gives them an environment."""

import contextlib
import sys

import pytest

with contextlib.suppress(ModuleNotFoundError):
    import support.quick_kernels  # noqa: F401


def pytest_terminal_summary(terminalreporter):
    if wp := sys.modules.get("warp"):
        note = "" if wp.get_device().is_cuda else "; nothing ran on a GPU, as Warp found none"
        terminalreporter.write_line(f"Warp's device was {wp.get_device()}{note}")


@pytest.fixture
def transfers(monkeypatch):
    """The Warp arrays that are read on the host: on a GPU, each would be one transfer."""
    import warp as wp

    arrays, to_numpy = [], wp.array.numpy

    def counted(array, *arguments, **keywords):
        # One without a deleter or an owner is a view of memory that is on the host already.
        if array.deleter or array._ref is not None:
            arrays.append(array)
        return to_numpy(array, *arguments, **keywords)

    monkeypatch.setattr(wp.array, "numpy", counted)
    return arrays
