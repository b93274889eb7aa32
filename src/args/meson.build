args_uses = [base_dep]
args_lib = static_library('args', 'option.c', 'quantity.c', 'value.c', dependencies: args_uses)
args_dep = declare_dependency(link_with: args_lib, dependencies: args_uses)
layers += {'args': [args_lib, args_uses]}
