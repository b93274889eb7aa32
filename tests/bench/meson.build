subdir('step')

executable('bench-sink', 'sink.c', dependencies: dependency('libuv'))
executable('bench-parse', 'parse.c', dependencies: base_dep)
executable('bench-apply', 'apply.c', dependencies: wire_dep)
