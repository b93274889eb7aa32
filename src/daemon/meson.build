daemon_uses = [api_dep, args_dep, store_dep, wire_dep, dependency('libuv'), threads_dep]
daemon_lib = static_library('daemon',
  'budget.c', 'commit.c', 'config.c', 'connection.c', 'job.c', 'listener.c', 'live.c', 'log.c', 'output.c',
  'reply.c', 'server.c', 'session.c', 'session_health.c', 'session_open.c',
  'socket.c',
  dependencies: daemon_uses)
daemon_dep = declare_dependency(link_with: daemon_lib, dependencies: daemon_uses)

simhealthd = executable('simhealthd', 'main.c', dependencies: [daemon_dep, web_dep], install: true)
install_man('simhealthd.8')
install_data('simhealthd.bash', rename: 'simhealthd',
  install_dir: get_option('datadir') / 'bash-completion/completions')
