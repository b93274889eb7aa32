collect_sources += files(
  'convex.c', 'epa.c', 'filter.c', 'gjk.c', 'heightfield.c', 'meeting.c', 'mesh.c', 'motion.c',
  'passage.c', 'shape.c', 'surface.c', 'sweep.c', 'tree.c',
)
