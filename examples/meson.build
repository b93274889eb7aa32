executable('minimal', 'minimal.c', dependencies: simhealth_dep)
