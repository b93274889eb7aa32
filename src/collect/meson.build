collect_sources = files('engine.c')
subdir('geometry')
collect_uses = [base_dep, dependency('libzstd')]
collect_lib = static_library('collect', collect_sources, dependencies: collect_uses)
collect_dep = declare_dependency(link_with: collect_lib, dependencies: collect_uses)
layers += {'collect': [collect_lib, collect_uses]}
