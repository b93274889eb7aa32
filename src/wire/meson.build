wire_uses = [health_dep]
wire_lib = static_library('wire',
  'binary_read.c', 'json_frame.c', 'json_message.c', 'message.c', 'reader.c', 'reply.c', 'writer.c',
  dependencies: wire_uses)
wire_dep = declare_dependency(link_with: wire_lib, dependencies: wire_uses)
layers += {'wire': [wire_lib, wire_uses]}
