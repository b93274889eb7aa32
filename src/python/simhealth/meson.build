python = import('python').find_installation(pure: false)

python_sources = [
  '__init__.py', '_arrays.py', '_client.py', '_frames.py', '_inspect.py', '_judged.py',
  '_mujoco.py', '_native.pyi', '_newton_shapes.py', '_options.py', '_pool.py', '_replay.py',
  '_watch.py', '_world.py', 'gym.py', 'newton.py', 'py.typed', 'warp.py',
]
python.install_sources(python_sources, subdir: 'simhealth')
# With these copies, PYTHONPATH=BUILD/src/python imports the package without installing it.
foreach source : python_sources
  import('fs').copyfile(source)
endforeach

if meson.version().version_compare('>=1.3.0')
  python.extension_module('_native', native_sources,
    dependencies: [collect_dep, inspect_dep, python.dependency().as_system()],
    # The library's public functions are not this module's to export.
    link_args: '-Wl,--exclude-libs,ALL',
    limited_api: '3.11',
    install: true,
    install_tag: 'python-runtime',
    subdir: 'simhealth')
else
  error('the Python package needs Meson 1.3 or later')
endif
