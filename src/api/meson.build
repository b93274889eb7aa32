api_uses = [store_dep, dependency('libmicrohttpd', version: '>=0.9.75')]
api_lib = static_library('api',
  'access.c', 'answer.c', 'handlers.c', 'metrics.c', 'request.c', 'server.c', 'stream.c',
  'tokens.c',
  dependencies: api_uses)
api_dep = declare_dependency(link_with: api_lib, dependencies: api_uses)
layers += {'api': [api_lib, api_uses]}
