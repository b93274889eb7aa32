test('mujoco', executable('test-mujoco',
  'rig.c', 'test_depth.c', 'test_faults.c', 'test_fits.c', 'test_model.c', 'test_parts.c',
  'test_reference.c', 'test_replay.c', 'test_stepping.c',
  dependencies: [test_dep, mujoco_dep, wire_dep]), timeout: 120)
