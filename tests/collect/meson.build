test('collect', executable('test-collect', 'test_pool.c', dependencies: [test_dep, collect_dep]))
