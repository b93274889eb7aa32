base_uses = [dependency('libcjson'), cc.find_library('m')]
src_include = include_directories('..')
base_lib = static_library('base',
  'address.c', 'buf.c', 'clock.c', 'error.c', 'file.c', 'glob.c', 'json_read.c', 'json_scan.c',
  'json_write.c', 'suggest.c', 'table.c', 'tcp.c', 'text.c',
  include_directories: src_include, dependencies: base_uses)
base_dep = declare_dependency(
  link_with: base_lib, include_directories: src_include, dependencies: base_uses)
layers += {'base': [base_lib, base_uses]}
