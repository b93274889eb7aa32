inspect_uses = [described_dep, geometry_dep]
inspect_lib = static_library('inspect',
  'bands.c', 'distance.c', 'scene.c', 'stale.c', 'words.c',
  'explain/changes.c', 'explain/explain.c', 'explain/explain_json.c', 'explain/geom_lookup.c',
  'explain/predict.c', 'explain/reasons.c',
  'findings/concave_meshes.c', 'findings/concavity.c', 'findings/explicit_pairs.c',
  'findings/finding_groups.c', 'findings/inspector.c', 'findings/joint_poses.c',
  'findings/lasting_contacts.c', 'findings/mask_misses.c',
  'findings/jammed_joints.c', 'findings/lookout.c', 'findings/mocap_contacts.c',
  'findings/proportions.c', 'findings/stale_bounds.c', 'findings/understated_depths.c',
  dependencies: inspect_uses)
inspect_dep = declare_dependency(link_with: inspect_lib, dependencies: inspect_uses)
layers += {'inspect': [inspect_lib, inspect_uses]}
