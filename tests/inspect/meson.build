test('inspect', executable('test-inspect',
  'random_model.c', 'test_bands.c', 'test_findings.c', 'test_predict.c', 'test_random_models.c',
  dependencies: [test_dep, inspect_dep, mujoco_dep]), timeout: 120)
