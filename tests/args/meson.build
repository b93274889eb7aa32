test('args', executable('test-args', 'test_option.c', dependencies: [test_dep, args_dep]))
