test('described', executable('test-described', 'test_filter.c',
  dependencies: [test_dep, described_dep]))
