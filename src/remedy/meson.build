remedy_uses = [simulation_dep]
remedy_lib = static_library('remedy',
  'bench.c', 'culprits.c', 'faster.c', 'measures.c', 'mjcf/edit.c', 'mjcf/files.c', 'mjcf/xml.c',
  'model_faults.c', 'motion.c', 'output.c', 'proof.c', 'recipes.c', 'remedy.c',
  'report.c', 'rerun.c', 'search.c', 'spelling.c', 'trial.c', 'tuning.c',
  dependencies: remedy_uses)
remedy_dep = declare_dependency(link_with: remedy_lib, dependencies: remedy_uses)
layers += {'remedy': [remedy_lib, remedy_uses]}
