clip_uses = [base_dep]
clip_lib = static_library('clip',
  'gltf.c', 'incident.c', 'read.c', 'surface.c', 'write.c',
  dependencies: clip_uses)
clip_dep = declare_dependency(link_with: clip_lib, dependencies: clip_uses)
layers += {'clip': [clip_lib, clip_uses]}
