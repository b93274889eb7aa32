# Only MuJoCo's headers: each program that uses this library says where to find libmujoco.
model_commands_uses = [cli_dep, collect_dep, inspect_dep]
model_commands_lib = static_library('model-commands',
  'check.c', 'explain.c', 'explain_ruler.c', 'explain_text.c', 'model_report.c', 'model_run.c',
  'replay.c', 'run.c',
  dependencies: [model_commands_uses, engine_dep.partial_dependency(compile_args: true)])
layers += {'model-commands': [model_commands_lib, [model_commands_uses, mujoco_dep]]}
