screen_sources = [
  '__init__.py', 'clearance.py', 'mirror.py', 'pairs.py', 'plan.py', 'questions.py', 'ring.py',
  'tables.py', 'views.py',
]
python.install_sources(screen_sources, subdir: 'simhealth/_device/screen')
foreach source : screen_sources
  import('fs').copyfile(source)
endforeach
