test('store',
  executable('test-store',
    'disk.c', 'rig.c', 'test_attachments.c', 'test_faults.c', 'test_file.c', 'test_lists.c',
    'test_migration.c', 'test_schema.c', 'test_upkeep.c',
    dependencies: [test_dep, store_dep, api_dep]),
  timeout: 180)
