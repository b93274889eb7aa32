health_uses = [base_dep]
health_lib = static_library('health',
  'advice.c', 'check_apply.c', 'check_clocks.c', 'check_contacts.c', 'check_fits.c', 'failure.c',
  'flag.c', 'frame.c', 'judge.c', 'judge_adopt.c', 'parts.c', 'policy_read.c', 'policy_write.c',
  'problem.c', 'timeline.c', 'warnings.c', 'world.c', 'world_decode.c', 'world_encode.c', 'world_json.c',
  dependencies: health_uses)
health_dep = declare_dependency(link_with: health_lib, dependencies: health_uses)
layers += {'health': [health_lib, health_uses]}
