# What the wheel's simhealthd and simhealth run. build-wheel adds their entry points.
python.install_sources('__init__.py', subdir: 'simhealth_programs')
fs.copyfile('__init__.py')

executable('simhealthd', objects: simhealthd.extract_all_objects(recursive: false),
  dependencies: [daemon_dep, web_dep],
  install: true, install_tag: 'python-runtime',
  install_dir: python.get_install_dir() / 'simhealth_programs')

python.extension_module('_cli', 'cli.c', link_with: native_lib,
  dependencies: [model_commands_dep, native_uses], kwargs: extension_options,
  subdir: 'simhealth_programs')
