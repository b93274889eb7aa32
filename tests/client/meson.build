wrapped = []
foreach name : ['malloc', 'calloc', 'realloc', 'strdup', 'strndup']
  wrapped += '-Wl,--wrap=' + name
endforeach

test('client', executable('test-client',
  'failing_heap.c', 'replayer.c', 'script.c', 'test_calls.c', 'test_link.c', 'test_same_worlds.c',
  dependencies: [rig_dep, client_dep], link_args: wrapped), timeout: 120)

executable('attacher', 'attacher.c', dependencies: client_dep)
