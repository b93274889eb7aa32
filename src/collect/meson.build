collect_uses = [client_dep, clip_dep, described_dep, geometry_dep, inspect_dep, dependency('libzstd')]
collect_lib = static_library('collect',
  'collect.c', 'frame/contact_cap.c', 'frame/contacts.c',
  'frame/engine_faults.c', 'frame/fit_readings.c',
  'frame/frame_builder.c', 'frame/sleeping_contacts.c', 'frame/snapshot.c', 'frame/true_depth.c',
  'gauges/device.c', 'gauges/panel.c', 'gauges/subjects.c',
  'gauges/controls.c', 'gauges/equalities.c', 'gauges/hops.c', 'gauges/limits.c',
  'gauges/reversals.c', 'gauges/sizes.c',
  'model/cloth_set.c', 'model/declared_parts.c', 'model/model_cache.c', 'model/shape_set.c',
  'model/path_patterns.c',
  'replay/model_diff.c', 'replay/model_map.c', 'replay/pack.c', 'replay/patch.c', 'replay/read.c',
  'replay/run.c', 'replay/whole.c', 'replay/stand_in.c', 'replay/write.c',
  'screen/batch.c', 'screen/plan.c', 'screen/record.c',
  'stepping/bind.c', 'stepping/findings.c',
  'stepping/freeze.c', 'stepping/observe.c', 'stepping/pool.c',
  'stepping/own_frames.c', 'stepping/saved_states.c',
  'stepping/state_copy.c', 'stepping/state_ring.c', 'stepping/step.c',
  'gauges/creep.c', 'gauges/energy.c', 'gauges/energy_gain.c', 'gauges/pgs_error.c',
  'gauges/grip.c', 'gauges/solver_cutoff.c', 'gauges/trees.c',
  'clip/blame.c', 'clip/clips.c', 'clip/contact_log.c', 'clip/kinematics.c', 'clip/meshes.c',
  'clip/parts.c', 'clip/steps.c',
  dependencies: collect_uses)
collect_dep = declare_dependency(link_with: collect_lib, dependencies: collect_uses)
layers += {'collect': [collect_lib, collect_uses]}
