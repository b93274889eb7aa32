test('base', executable('test-base', 'test_containers.c', 'test_json.c', 'test_text.c',
  dependencies: [test_dep, base_dep]))
