simulation_uses = [collect_dep, inspect_dep]
simulation_lib = static_library('simulation',
  'loader.c', 'model_run.c', 'playback.c', 'simulation.c', dependencies: simulation_uses)
simulation_dep = declare_dependency(link_with: simulation_lib, dependencies: simulation_uses)
layers += {'simulation': [simulation_lib, simulation_uses]}
