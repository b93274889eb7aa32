inspect_sources = files(
  'bands.c', 'changes.c', 'concavity.c', 'distance.c', 'explicit_pairs.c', 'filters.c', 'ghosts.c',
  'hulls.c', 'inspector.c', 'joints.c', 'ledger.c', 'predict.c', 'reasons.c',
  'scene.c', 'streaks.c', 'words.c',
)
