"""Acts on a module once the program has imported it, so that we never import it first.

Programs set variables such as MUJOCO_GL and OMP_NUM_THREADS before their imports. For the same
reason _startup/sitecustomize.py runs this file by itself, so it uses only the standard library.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class AfterImport:
    """Calls `act` with the module: now if it is loaded, or else when it has been."""

    def __init__(self, name: str, act: Callable[[ModuleType], None]) -> None:
        self._name = name
        self._act = act
        sys.meta_path.insert(0, self)
        self._act_if_loaded()

    def cancel(self) -> None:
        # A new list, since an import in another thread may be going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        self._act_if_loaded()
        if name != self._name or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader:
                    spec.loader = _Loader(spec.loader, self._loaded)  # type: ignore[assignment]
                return spec
        return None

    def _act_if_loaded(self) -> None:
        """A module that was half loaded when we began is caught at a later import."""
        module = sys.modules.get(self._name)
        if module and not getattr(getattr(module, "__spec__", None), "_initializing", False):
            self._loaded(module)

    def _loaded(self, module: ModuleType) -> None:
        if self in sys.meta_path:
            self.cancel()
            self._act(module)


class _Loader:
    """Stands in for a loader until the module runs."""

    def __init__(self, loader: Any, then: Callable[[ModuleType], None]) -> None:
        self._loader = loader
        self._then = then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        module.__spec__._initializing = False  # Python is about to say so too.
        self._then(module)
