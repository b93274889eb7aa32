embed_migrations = [find_program('python3'), files('embed.py')]

# A released migration never changes: add the next number.
migrations_source = custom_target('migrations',
  input: ['0001_history.sql', '0002_identity_and_causes.sql', '0003_groups.sql',
    '0004_owners_and_pins.sql', '0005_retention.sql',
    '0006_findings.sql', '0007_reopening.sql', '0008_damage.sql',
    '0009_causes_of_warnings.sql', '0010_shipping.sql'],
  output: 'migrations.c',
  command: [embed_migrations, 'store/upgrade/migrate.h', 'migration', '@OUTPUT@', '@INPUT@'])

subdir('fleet')
