# The store is reached only through the table in store/reader.h, so none is linked here.
api_uses = [clip_dep, health_dep, outcomes_dep, threads_dep, dependency('libmicrohttpd', version: '>=0.9.75')]
api_lib = static_library('api',
  'access.c', 'answer.c', 'connections.c', 'handlers.c', 'health.c',
  'metrics.c', 'request.c', 'routes.c', 'server.c',
  'run_changes.c', 'stream.c', 'tokens.c',
  'views/attachments.c', 'views/compare.c', 'views/episodes.c', 'views/events.c', 'views/findings.c',
  'views/causes.c', 'views/cause_example.c', 'views/open_episodes.c',
  'views/outcomes.c', 'views/pairs.c', 'views/runs.c', 'views/sample.c', 'views/trend.c', 'views/view.c', 'views/worlds.c',
  'views/clips.c', 'views/hosts.c',
  dependencies: api_uses)
api_dep = declare_dependency(link_with: api_lib, dependencies: api_uses)
layers += {'api': [api_lib, api_uses]}
