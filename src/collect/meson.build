collect_sources = files(
  'arrays.c', 'collect.c', 'contacts.c', 'depth.c', 'engine.c', 'faults.c', 'fits.c', 'frame.c',
  'history.c', 'instance.c', 'measures.c', 'names.c', 'pool.c', 'replay_read.c', 'replay_run.c',
  'replay_write.c', 'scenery.c', 'sleep.c', 'snapshot.c', 'state.c')
collect_uses = [client_dep, geometry_dep, dependency('libzstd')]
collect_lib = static_library('collect', collect_sources, dependencies: collect_uses)
collect_dep = declare_dependency(link_with: collect_lib, dependencies: collect_uses)
layers += {'collect': [collect_lib, collect_uses]}
