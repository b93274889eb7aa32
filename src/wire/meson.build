wire_uses = [health_dep]
wire_lib = static_library('wire',
  'apply.c', 'binary_message.c', 'feature.c', 'json_frame.c', 'json_message.c', 'open.c', 'reader.c',
  'reply_reader.c', 'writer.c',
  dependencies: wire_uses)
wire_dep = declare_dependency(link_with: wire_lib, dependencies: wire_uses)
layers += {'wire': [wire_lib, wire_uses]}
