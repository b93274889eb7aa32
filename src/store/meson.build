store_uses = [health_dep, outcomes_dep, dependency('sqlite3', version: '>=3.35'), threads_dep]
store_lib = static_library('store',
  'store.c', migrations_source,
  'read/attachments.c', 'read/episodes.c', 'read/events.c', 'read/pairs.c', 'read/run_candidates.c', 'read/run_lists.c',
  'read/runs.c',
  'read/snapshots.c', 'read/worlds.c',
  'sqlite/content_table.c', 'sqlite/convert_episodes.c', 'sqlite/convert_tallies.c', 'sqlite/db.c',
  'sqlite/file.c', 'sqlite/finding_table.c',
  'sqlite/group_table.c', 'sqlite/id_bitmaps.c', 'sqlite/inserter.c',
  'sqlite/migrate.c', 'sqlite/pair_table.c', 'sqlite/run_index.c',
  'sqlite/run_table.c', 'sqlite/series_table.c',
  'sqlite/tally_table.c', 'sqlite/trend_table.c',
  'upkeep/backup.c', 'upkeep/delete_run.c', 'upkeep/retention.c',
  'write/attachments.c', 'write/claim.c', 'write/commit.c', 'write/journal.c', 'write/requests.c',
  'write/writer_thread.c',
  'sqlite/event_table.c', 'write/change_run.c', 'write/close_run.c',
  'sqlite/cause_table.c', 'sqlite/convert_samples.c', 'sqlite/episode_table.c',
  'sqlite/sample_table.c', 'upkeep/age_clock.c', 'upkeep/age_limit.c', 'upkeep/pruner.c',
  'upkeep/removal_log.c', 'upkeep/size_limit.c', 'upkeep/thinning.c', 'write/keeper.c',
  dependencies: store_uses)
store_dep = declare_dependency(link_with: store_lib, dependencies: store_uses)
layers += {'store': [store_lib, store_uses]}
