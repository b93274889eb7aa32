mujoco_dir = get_option('mujoco_dir')
if mujoco_dir == '' and not get_option('mujoco').disabled()
  mujoco_dir = run_command('python3', '-c',
    'import importlib.util as u; print(u.find_spec("mujoco").submodule_search_locations[0])',
    check: false).stdout().strip()
endif

# A wheel holds only libmujoco.so.VERSION, which find_library does not look for.
mujoco_library = ''
if mujoco_dir != '' and not get_option('mujoco').disabled()
  mujoco_library = run_command('find', mujoco_dir, '-maxdepth', '2', '-name', 'libmujoco.so.*',
    '-print', '-quit', check: false).stdout().strip()
endif
have_mujoco = get_option('mujoco').require(mujoco_library != '',
  error_message: 'no libmujoco found: pip install mujoco, or set -Dmujoco_dir').allowed()
if not have_mujoco
  subdir_done()
endif

engine_dep = declare_dependency(
  compile_args: ['-isystem', mujoco_dir / 'include'],
  link_args: [mujoco_library, '-Wl,-rpath,' + import('fs').parent(mujoco_library)],
)

mujoco_sources = files('binding.c', 'loader.c', 'model.c')
mujoco_uses = [simulation_dep, engine_dep, threads_dep]
mujoco_lib = static_library('mujoco-adapter', mujoco_sources, dependencies: mujoco_uses)
mujoco_dep = declare_dependency(link_with: mujoco_lib, dependencies: mujoco_uses)
layers += {'mujoco': [mujoco_lib, mujoco_uses]}
