# A released migration never changes: add the next number.
fleet_migrations_source = custom_target('fleet_migrations',
  input: [
    '0001_history.sql',
    '0002_shipping.sql',
    '0003_retention.sql',
    '0004_retention_plan.sql',
    '0005_retention_jobs.sql',
    '0006_retention_step.sql',
    '0007_views.sql',
  ],
  output: 'fleet_migrations.c',
  command: [embed_migrations, 'fleet/migrate.h', 'fleet_migration', '@OUTPUT@', '@INPUT@'])
