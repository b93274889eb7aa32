health_uses = [base_dep]
health_lib = static_library('health',
  'findings.c', 'flag.c', 'frame.c', 'measure.c',
  'judge/adopt.c', 'judge/apply.c', 'judge/failure.c', 'judge/judge.c', 'judge/plain_frame.c',
  'judge/stretch.c', 'judge/validate.c',
  'policy/measures.c', 'policy/pair_rule.c', 'policy/parts.c', 'policy/read.c',
  'policy/warnings.c', 'policy/write.c',
  'rules/contacts.c', 'rules/dwell.c', 'rules/fits.c', 'rules/grasp.c',
  'rules/readings.c', 'rules/reported_faults.c', 'rules/reversed_normal.c',
  'words/accepting_override.c', 'words/advice.c',
  'words/causes.c', 'words/lean.c', 'words/problem.c', 'words/topics.c',
  'world/decode.c', 'world/encode.c', 'world/json.c', 'world/outcome.c', 'world/timeline.c',
  'world/holds.c', 'world/sightings.c', 'world/world.c',
  dependencies: health_uses)
health_dep = declare_dependency(link_with: health_lib, dependencies: health_uses)
layers += {'health': [health_lib, health_uses]}
