fs = import('fs')
private_dir = get_option('libdir') / 'simhealth'

cli_uses = [args_dep, client_dep, manual_dep, store_dep, dependency('libcurl')]
cli_lib = static_library('cli',
  'args/args.c', 'args/command.c', 'args/dispatch.c', 'args/help.c',
  'commands/backup.c', 'commands/commands.c', 'commands/compare.c', 'commands/changes.c',
  'commands/events.c', 'commands/explain_command.c', 'commands/export.c',
  'commands/model_commands.c', 'commands/run_filter.c', 'commands/runs.c', 'commands/send.c',
  'commands/show.c', 'input/recording.c', 'input/source.c', 'interrupt.c', 'net/endpoint.c',
  'net/http.c', 'net/http_transfer.c', 'net/ingest_link.c', 'net/upload.c', 'output/compare_view.c',
  'output/csv.c', 'output/fit_view.c', 'output/print.c', 'output/run_view.c', 'output/text_table.c',
  'output/view.c', 'output/world_view.c', 'output/worlds_view.c',
  'commands/show_json.c', 'net/subject.c', 'net/worlds.c', 'output/episodes_csv.c',
  'output/outcome_view.c', 'net/notifier.c', 'net/post_state.c', 'net/webhook.c',
  'commands/causes.c', 'output/cause_view.c', 'output/manual_view.c',
  'input/lacks.c', 'input/policy_file.c', 'input/rejudge.c',
  'commands/new_store.c', 'commands/recovery.c',
  'commands/clip_file.c', 'net/incident.c',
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
subdir('model')

if not have_mujoco
  subdir_done()
endif

# mujoco_dep would leave the engine's build-time folder in the installed helper's search path.
executable('simhealth-model', 'model/main.c',
  objects: mujoco_lib.extract_all_objects(recursive: false),
  dependencies: [model_commands_dep, engine_dep.partial_dependency(compile_args: true)],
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
