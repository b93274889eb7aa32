model_commands_uses = [cli_dep, remedy_dep]
model_commands_lib = static_library('model-commands',
  'check.c', 'explain.c', 'explain_ruler.c', 'explain_text.c', 'fix.c', 'fix_text.c',
  'model_mains.c', 'replay.c', 'run.c', 'stepping.c', 'stepping_report.c', 'stored_failure.c',
  dependencies: model_commands_uses)
model_commands_dep = declare_dependency(
  link_with: model_commands_lib, dependencies: model_commands_uses)
layers += {'model-commands': [model_commands_lib, model_commands_uses]}
