device_sources = [
  '__init__.py', 'fetcher.py', 'history.py', 'newton_arrays.py', 'newton_kernels.py',
  'newton_pipeline.py', 'newton_shapes.py', 'pool.py', 'recent_states.py', 'stand_in.py',
  'warp_overflow.py',
]
python.install_sources(device_sources, subdir: 'simhealth/_device')
foreach source : device_sources
  import('fs').copyfile(source)
endforeach
subdir('gauges')
subdir('screen')
