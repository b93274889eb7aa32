web_source = 'left_out.c'
if get_option('dashboard')
  node = find_program('node', 'nodejs')
  npm = find_program('npm')
  # Installs into the build folder, and again only when the lock file changes.
  web_packages = custom_target('web-packages',
    input: ['package.json', 'package-lock.json'], output: 'packages.stamp',
    command: [node, files('install.mjs'), npm.full_path(), '@OUTPUT@', '@INPUT@'])
  web_source = custom_target('web-assets',
    input: [web_packages, manual_json], output: 'assets.c', depfile: 'assets.d',
    command: [node, files('embed.mjs'), '@OUTPUT@', '@DEPFILE@', manual_json])
endif
web_lib = static_library('web', web_source, include_directories: src_include)
web_dep = declare_dependency(link_with: web_lib, include_directories: src_include)
layers += {'web': [web_lib, []]}
