test('daemon', executable('test-daemon', 'test_config.c', 'test_reply_queue.c',
  dependencies: [test_dep, daemon_dep]))

# Used by the Python tests beside this file.
executable('sender', 'sender.c', dependencies: client_dep)
if get_option('b_sanitize') == 'none'
  shared_module('fail_allocation', 'fail_allocation.c', name_prefix: '')
  shared_module('shift_clock', 'shift_clock.c', name_prefix: '')
endif
