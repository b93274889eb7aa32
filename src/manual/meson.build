embed_pages = [find_program('python3'), '-B', files('embed_pages.py'), '@OUTPUT@', '@DEPFILE@']
manual_json = custom_target('manual-json', output: 'manual.json', depfile: 'manual.json.d',
  command: embed_pages, depend_files: 'pages.py')
manual_source = custom_target('manual-source', output: 'manual.c', depfile: 'manual.c.d',
  command: embed_pages, depend_files: 'pages.py')
manual_lib = static_library('manual', manual_source, include_directories: src_include)
manual_dep = declare_dependency(link_with: manual_lib, include_directories: src_include)
layers += {'manual': [manual_lib, []]}
