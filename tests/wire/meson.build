test('wire', executable('test-wire', 'test_reader.c', 'test_refusals.c', dependencies: rig_dep))
