outcomes_uses = [base_dep]
outcomes_lib = static_library('outcomes', 'compare.c', 'report.c', 'totals.c',
  dependencies: outcomes_uses)
outcomes_dep = declare_dependency(link_with: outcomes_lib, dependencies: outcomes_uses)
layers += {'outcomes': [outcomes_lib, outcomes_uses]}
