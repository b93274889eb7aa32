"""Starts watching in a Python process whose parent has put this folder on PYTHONPATH.

Nothing of simhealth's is imported until the program imports MuJoCo. Any Python may run this file.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = os.path.dirname(_FOLDER)


def _load(name: str, file: str):  # type: ignore[no-untyped-def]
    """Takes it from the parent's own package, which this Python's path may lack."""
    import importlib.util

    spec = importlib.util.spec_from_file_location(name, os.path.join(_PACKAGE, file))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _start(_mujoco: object) -> None:
    try:
        package = sys.modules.get("simhealth") or _load("simhealth", "__init__.py")
        package._watch_all.inherit()
    except Exception as error:
        print(f"simhealth: process {os.getpid()} is not watched: {error!r}", file=sys.stderr)


def _run_hidden_sitecustomize() -> None:
    """The one that this file stands in front of, if there is one."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
    except ModuleNotFoundError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


if sys.version_info >= (3, 11):  # noqa: UP036
    _load("_simhealth_imports", "_imports.py").AfterImport("mujoco", _start)
_run_hidden_sitecustomize()
