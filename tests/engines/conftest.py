"""These need `./dev engines`, which installs the engines. Without them they are not collected."""

from importlib.util import find_spec

import pytest

collect_ignore = [
    name
    for name, engine in [("test_warp.py", "mujoco_warp"), ("test_newton.py", "newton")]
    if not find_spec(engine)
]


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
