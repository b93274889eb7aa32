store_uses = [health_dep, dependency('sqlite3', version: '>=3.35'), threads_dep]
store_lib = static_library('store',
  'attachments.c', 'backup.c', 'commit.c', 'compare.c', 'contents.c', 'db.c', 'episodes.c',
  'events.c', 'file.c', 'inserter.c', 'journal.c', 'marks.c', 'page.c', 'pairs.c', 'purge.c', 'resume.c',
  'retention.c', 'run.c', 'runs.c', 'store.c', 'tally.c', 'trend.c', 'view.c', 'worlds.c',
  'writer.c', migrations_source,
  dependencies: store_uses)
store_dep = declare_dependency(link_with: store_lib, dependencies: store_uses)
layers += {'store': [store_lib, store_uses]}
