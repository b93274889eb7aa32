"""Warp builds for CUDA without a driver, so this much of a GPU is tested everywhere."""

import importlib
from pathlib import Path

import pytest

import simhealth

wp = pytest.importorskip("warp", reason="`./dev test engines` installs it and runs these")

PACKAGE = Path(simhealth.__file__).parent
MODULES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if "@wp.kernel" in path.read_text()
)


def test_the_screen_is_among_the_kernels():
    assert {"simhealth._device.screen.questions", "simhealth._device.screen.ring"} <= set(MODULES)


@pytest.mark.parametrize("name", MODULES)
def test_every_kernel_compiles_for_cuda(name, tmp_path, monkeypatch):
    # This is what users get, and NVRTC takes several times as long at quick_kernels' level.
    monkeypatch.setattr(wp.config, "optimization_level", None)
    module = importlib.import_module(name)
    wp.compile_aot_module(module, arch=90, module_dir=tmp_path, use_ptx=True)
    code = next(tmp_path.glob("*.ptx")).read_text()
    kernels = [each for each in vars(module).values() if isinstance(each, wp.Kernel)]
    own = [kernel.func.__name__ for kernel in kernels if kernel.func.__module__ == name]
    assert own
    assert all(f".entry {kernel}_" in code for kernel in own)
