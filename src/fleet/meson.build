# libpq is not among these: fleet/libpq.h loads it when a fleet is asked for.
fleet_uses = [store_dep, threads_dep, cc.find_library('dl', required: false)]
fleet_lib = static_library('fleet',
  fleet_migrations_source,
  'libpq.c',
  'migrate.c',
  'pg.c',
  'pg_connect.c',
  'pg_encode.c',
  'read/attachments.c',
  'read/batch.c',
  'read/changes.c',
  'read/episodes.c',
  'read/events.c',
  'read/monitor.c',
  'read/run_lists.c',
  'read/runs.c',
  'read/snapshots.c',
  'read/store.c',
  'read/totals.c',
  'read/worlds.c',
  'ship/batch.c',
  'ship/run_rows.c',
  'ship/shipper.c',
  'ship/uplink.c',
  'world_block.c',
  dependencies: fleet_uses)
fleet_dep = declare_dependency(link_with: fleet_lib, dependencies: fleet_uses)
layers += {'fleet': [fleet_lib, fleet_uses]}
