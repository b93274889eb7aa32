rig_dep = declare_dependency(
  link_with: static_library('rig', '../support/rig.c', dependencies: [test_dep, wire_dep]),
  dependencies: [test_dep, wire_dep])

test('health', executable('test-health',
  'test_advice.c', 'test_contacts.c', 'test_dwell.c', 'test_episodes.c', 'test_faults.c',
  'test_fits.c', 'test_grasp.c',
  'test_outcome.c', 'test_policy.c', 'test_shortcuts.c', 'test_stretch.c', 'test_timeline.c',
  'fixture.c',
  dependencies: rig_dep))

executable('judge-stream', 'judge_stream.c', dependencies: wire_dep)
