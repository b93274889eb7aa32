collect_sources += files(
  'convex.c', 'epa.c', 'gjk.c', 'heightfield.c', 'mesh.c', 'shape.c', 'surface.c', 'tree.c',
)
