test('cli', executable('test-cli', 'test_commands.c', dependencies: [test_dep, cli_dep]))
