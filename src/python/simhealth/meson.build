python_sources = [
  '__init__.py', '_arrays.py', '_client.py', '_frames.py', '_inspect.py', '_judged.py',
  '_episodes.py', '_fix.py', '_loader.py', '_saved.py', '_shapes.py',
  '_mujoco.py', '_native.pyi', '_options.py', '_replay.py',
  '_watch.py', '_world.py', 'gym.py', 'newton.py', 'py.typed', 'warp.py',
  '__main__.py', '_child.py', '_environments.py', '_imports.py', '_intercept.py', '_session.py',
  '_tally.py', '_watch_all.py',
  'mjlab.py',
]
python.install_sources(python_sources, subdir: 'simhealth')
# With these copies, PYTHONPATH=BUILD/src/python imports the package without installing it.
foreach source : python_sources
  import('fs').copyfile(source)
endforeach
subdir('_device')
subdir('_startup')

python.extension_module('_native', '../native/module.c', link_with: native_lib,
  dependencies: native_uses, kwargs: extension_options, subdir: 'simhealth')
