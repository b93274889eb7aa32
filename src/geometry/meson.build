geometry_uses = [base_dep]
geometry_lib = static_library('geometry',
  'convex.c', 'epa.c', 'filter.c', 'gjk.c', 'heightfield.c', 'meeting.c', 'mesh.c', 'motion.c',
  'passage.c', 'shape.c', 'surface.c', 'sweep.c', 'tree.c',
  dependencies: geometry_uses)
geometry_dep = declare_dependency(link_with: geometry_lib, dependencies: geometry_uses)
layers += {'geometry': [geometry_lib, geometry_uses]}
