test('outcomes',
  executable('test-outcomes', 'test_report.c', 'test_simulated.c', 'training.c',
    dependencies: [test_dep, outcomes_dep]),
  timeout: 180)
