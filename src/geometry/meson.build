geometry_uses = [base_dep]
geometry_lib = static_library('geometry',
  'box_tree.c', 'heightfield.c', 'mesh.c', 'shape.c',
  'convex/convex.c', 'convex/epa.c', 'convex/gjk.c',
  'sweep/body_crossing.c', 'sweep/cloth.c', 'sweep/motion.c', 'sweep/neighbours.c',
  'sweep/pair_sweep.c', 'sweep/surface.c', 'sweep/sweep.c',
  dependencies: geometry_uses)
geometry_dep = declare_dependency(link_with: geometry_lib, dependencies: geometry_uses)
layers += {'geometry': [geometry_lib, geometry_uses]}
