fs = import('fs')
private_dir = get_option('libdir') / 'simhealth'

cli_uses = [wire_dep, dependency('libcurl')]
cli_lib = static_library('cli',
  'args.c', 'backup.c', 'command.c', 'compare.c', 'compare_view.c', 'csv.c', 'delete.c',
  'dispatch.c', 'endpoint.c', 'events.c', 'export.c', 'grid.c', 'help.c', 'http.c', 'interrupt.c',
  'link.c', 'model_commands.c', 'print.c', 'recording.c', 'run_view.c', 'runs.c', 'send.c',
  'show.c', 'suggest.c', 'world_view.c', 'worlds_view.c',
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

