client_uses = [wire_dep, threads_dep]
client_lib = static_library('client',
  'attach.c', 'catch_up.c', 'conversation.c', 'delivery.c', 'dial.c', 'findings.c', 'fork_gate.c', 'frame.c',
  'gap.c', 'open.c', 'outbox.c', 'recorder.c', 'run.c', 'sender.c', 'spool.c', 'stream.c',
  'stretch.c', 'worlds.c',
  dependencies: client_uses)
client_dep = declare_dependency(link_with: client_lib, dependencies: client_uses)
layers += {'client': [client_lib, client_uses]}

if get_option('service')
  simhealth_lib = shared_library('simhealth',
    link_whole: client_lib, dependencies: client_uses,
    version: meson.project_version(), soversion: '0', install: true)
  # What a program outside the project gets: the public header and nothing else.
  simhealth_dep = declare_dependency(
    link_with: simhealth_lib, include_directories: include_directories('.'))
  install_headers('simhealth.h')
  import('pkgconfig').generate(
    name: 'simhealth',
    description: 'Judge a simulator\'s contacts and stream them to simhealthd',
    version: meson.project_version(),
    libraries: ['-L${libdir}', '-lsimhealth'])
endif
