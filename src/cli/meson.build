fs = import('fs')
private_dir = get_option('libdir') / 'simhealth'

cli_uses = [wire_dep, dependency('libcurl')]
cli_lib = static_library('cli',
  'args.c', 'backup.c', 'command.c', 'compare.c', 'compare_view.c', 'csv.c', 'delete.c',
  'dispatch.c', 'endpoint.c', 'events.c', 'explain_command.c', 'export.c', 'grid.c', 'help.c',
  'http.c', 'interrupt.c', 'link.c', 'model_commands.c', 'print.c', 'recording.c', 'run_view.c',
  'runs.c', 'send.c', 'show.c', 'suggest.c', 'world_view.c', 'worlds_view.c',
  dependencies: cli_uses)
cli_dep = declare_dependency(link_with: cli_lib, dependencies: cli_uses)
layers += {'cli': [cli_lib, cli_uses]}

private_from_bin = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / private_dir,
  check: true).stdout().strip()
executable('simhealth', 'main.c',
  c_args: [
    '-DPRIVATE_FOLDER="@0@"'.format(private_from_bin),
    '-DMUJOCO_FILE="@0@"'.format(have_mujoco ? fs.name(mujoco_library) : ''),
  ],
  dependencies: cli_dep, install: true)

subdir('describe')

if not have_mujoco
  subdir_done()
endif

# mujoco_dep would leave the engine's build-time folder in the installed helper's search path.
executable('simhealth-model',
  'check.c', 'model_main.c', 'replay.c', 'run.c', 'trial.c', 'trial_report.c',
  'explain.c', 'explain_json.c', 'explain_names.c', 'explain_ruler.c', 'explain_text.c',
  objects: mujoco_lib.extract_all_objects(recursive: false),
  dependencies: [cli_dep, collect_dep, engine_dep.partial_dependency(compile_args: true)],
  link_args: mujoco_library, build_rpath: fs.parent(mujoco_library),
  install: true, install_dir: private_dir, install_rpath: '$ORIGIN')

# The helper gets a MuJoCo of its own, since the one it was built with may be in a checkout.
install_data(mujoco_library, install_dir: private_dir)
foreach source, extra : {
  fs.parent(mujoco_library) / 'plugin': ['*.so', 'plugin'],
  fs.parent(mujoco_library) / '../bin/mujoco_plugin': ['*.so', 'plugin'],
  fs.parent(mujoco_dir): ['*/mujoco_core-*/LICENSE*', 'mujoco-licenses'],
}
  found = run_command('find', source, '-maxdepth', '3', '-path', extra[0], check: false).stdout()
  if found != ''
    install_data(found.strip().split('\n'), install_dir: private_dir / extra[1])
  endif
endforeach
