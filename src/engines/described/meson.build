described_uses = [geometry_dep, health_dep]
described_lib = static_library('described',
  'arrays.c', 'bounds.c', 'engine.c', 'filter.c', 'names.c', 'release.c',
  dependencies: described_uses)
described_dep = declare_dependency(link_with: described_lib, dependencies: described_uses)
layers += {'described': [described_lib, described_uses]}
