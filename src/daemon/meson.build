daemon_uses = [api_dep, args_dep, fleet_dep, store_dep, wire_dep, dependency('libuv'), threads_dep]
daemon_lib = static_library('daemon',
  'config.c', 'early_stop.c', 'fleet_retention.c', 'fleet_view.c', 'log.c', 'server.c',
  'net/connection.c', 'net/listener.c', 'net/memory_budget.c', 'net/reply.c', 'net/reply_queue.c',
  'net/socket.c', 'net/turns.c',
  'runs/closer.c', 'runs/commit_schedule.c', 'runs/live_run.c',
  'session/dispatch.c', 'session/open.c', 'session/store_job.c', 'session/health.c',
  'session/parking.c',
  dependencies: daemon_uses)
daemon_dep = declare_dependency(link_with: daemon_lib, dependencies: daemon_uses)
layers += {'daemon': [daemon_lib, daemon_uses]}

simhealthd = executable('simhealthd', 'main.c', dependencies: [daemon_dep, web_dep], install: true)
install_man('simhealthd.8')
install_data('simhealthd.bash', rename: 'simhealthd',
  install_dir: get_option('datadir') / 'bash-completion/completions')
