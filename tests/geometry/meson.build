test('geometry', executable('test-geometry',
  'stage.c', 'test_heightfield.c', 'test_motion.c', 'test_shape.c', 'test_sweep.c',
  dependencies: [test_dep, geometry_dep]))
