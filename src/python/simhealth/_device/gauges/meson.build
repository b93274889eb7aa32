gauge_sources = [
  '__init__.py', 'energy.py', 'equalities.py', 'for_newton.py', 'for_warp.py', 'joints.py',
  'objects.py', 'panel.py', 'solver.py',
]
python.install_sources(gauge_sources, subdir: 'simhealth/_device/gauges')
foreach source : gauge_sources
  import('fs').copyfile(source)
endforeach
